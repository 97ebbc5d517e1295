"""history.csv: a row an epoch."""

import csv
from collections.abc import Sequence
from pathlib import Path

COLUMNS = (
    "epoch",
    "height",
    "width",
    "loss",
    "accuracy",
    "val_loss",
    "val_accuracy",
    "val_loss_live",
    "val_accuracy_live",
    "learning_rate",
    "seconds",
)


def write_history(rows: Sequence[dict[str, float]], file: Path) -> None:
    with file.open("w", newline="") as out:
        writer = csv.DictWriter(out, COLUMNS)
        writer.writeheader()
        writer.writerows(rows)

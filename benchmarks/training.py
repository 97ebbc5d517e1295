"""A recipe's training speed beside a plain Keras `fit` of ResNet-8, on the same images in one run.

python -m benchmarks.training [DATA] [--config FILE] [--accuracy 0.8] [--patience 5] [--run DIR]
"""

import argparse
import json
from itertools import accumulate
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.runs import history, measure, record, tinykiln

_PLAIN_EPOCH_IMAGES = 50_000


def compare(run: Path, options: list[str], accuracy: float, patience: float) -> None:
    before = tinykiln("augment", run, *options)
    ours = tinykiln("train", run)
    after = tinykiln("export-tflite", run)
    trained = record(run, "train")["results"]
    rows = history(run)
    ends = accumulate(row["seconds"] for row in rows)
    deployed = [row["height"] == rows[-1]["height"] for row in rows]
    ours_to_goal = next(
        (
            end
            for end, row, counts in zip(ends, rows, deployed, strict=True)
            if counts and row["val_accuracy"] >= accuracy
        ),
        None,
    )
    images = len(rows) * sum(record(run, "data")["results"]["counts"]["train"].values())

    plain = measure(
        "-m", "benchmarks.plain_keras", run / "data", accuracy, patience * (ours_to_goal or ours.seconds)
    )
    epochs = json.loads(plain.output)
    plain_rate, last = mean(epoch["images_a_second"] for epoch in epochs), epochs[-1]
    plain_time = f"{last['elapsed']:.0f}"
    if last["val_accuracy"] < accuracy:
        plain_time = f"over {plain_time} (best {max(epoch['val_accuracy'] for epoch in epochs):.1%})"

    rate, total = images / ours.seconds, before.seconds + ours.seconds + after.seconds
    print("| | tinykiln | Plain Keras |\n|---|--:|--:|")
    print(f"| Images a second | {rate:,.0f} ({rate / plain_rate:.2f}x) | {plain_rate:,.0f} |")
    print(
        f"| Seconds to {accuracy:.0%} | {f'{ours_to_goal:.0f}' if ours_to_goal else 'never'} | {plain_time} |"
    )
    print(f"| Peak memory, MiB | {ours.peak_mib:,.0f} | {plain.peak_mib:,.0f} |")
    print(
        f"\nThe step waited for its input {trained['seconds_waited'] / trained['seconds']:.2%} of the time."
    )
    plain_epochs = total * plain_rate / _PLAIN_EPOCH_IMAGES
    print(f"Images to model.tflite: {total:.0f} s, or {plain_epochs:.1f} plain epochs.")
    tinykiln("evaluate", run)
    scores = record(run, "evaluate")["results"]
    print(f"Test accuracy of model.tflite: {scores[scores['shipped']]['accuracy']:.2%}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="the images; by default the embedded sample")
    parser.add_argument("--config", default=Path(__file__).parents[1] / "configs" / "cifar10-fast.yaml")
    parser.add_argument("--accuracy", type=float, default=0.8, help="the validation accuracy to race to")
    parser.add_argument(
        "--patience",
        type=float,
        default=0,
        help="race plain Keras for so many times our time; 0 is one epoch",
    )
    parser.add_argument("--run", type=Path, help="a new folder in which to keep our run")
    arguments = parser.parse_args()
    if arguments.run and arguments.run.exists():
        parser.error(f"{arguments.run} exists, and an up-to-date stage takes no time. Name a new folder.")
    options = [f"--config={arguments.config}", *([f"--data={arguments.data}"] if arguments.data else [])]
    with TemporaryDirectory() as scratch:
        compare(arguments.run or Path(scratch), options, arguments.accuracy, arguments.patience)


if __name__ == "__main__":
    main()

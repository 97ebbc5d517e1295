"""What is wrong or doubtful in the splits."""

from pipeline.data.findings import Cause, Finding, found
from pipeline.data.splitting import Sample, copies

Counts = dict[str, dict[str, int]]  # split -> label -> samples

_TO_LEARN = 20
_TO_SCORE = 5
_UNBALANCED = 10  # the largest class over the smallest


def count_table(counts: Counts) -> str:
    rows = [("class", *counts)]
    rows += [(name, *(f"{split[name]:,}" for split in counts.values())) for name in counts["train"]]
    rows += [("all", *(f"{sum(split.values()):,}" for split in counts.values()))]
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"  {row[0]:<{width}}" + "".join(f"{cell:>9}" for cell in row[1:]) for row in rows)


def of_copies(samples: list[Sample], leaked: list[Sample]) -> list[Finding]:
    findings, gone = found(Cause.leaked, (sample.entry.name for sample in leaked)), set(leaked)
    for alike in copies(samples):
        if len({sample.entry.label for sample in alike}) > 1:
            names = [f"{sample.entry.name} ({sample.entry.label})" for sample in alike]
            findings.append(Finding(Cause.conflicts, " = ".join(names)))
        elif len(names := [sample.entry.name for sample in alike if sample not in gone]) > 1:
            findings.append(Finding(Cause.duplicates, " = ".join(names)))
    return findings


def of_classes(counts: Counts, classes: list[str]) -> list[Finding]:
    train, val, test = ({name: split[name] for name in classes if name in split} for split in counts.values())
    largest = max(train.values(), default=0)
    return [
        *found(Cause.few_to_train, (f"{name} ({n})" for name, n in train.items() if n < _TO_LEARN)),
        *found(Cause.none_to_validate, (name for name, n in val.items() if not n)),
        *found(Cause.few_to_test, (f"{name} ({n})" for name, n in test.items() if n < _TO_SCORE)),
        *found(
            Cause.unbalanced, (k for k, n in train.items() if n * _UNBALANCED < largest), str(_UNBALANCED)
        ),
    ]

"""What progressive resolution, averaging and QAT each add to a short recipe, over three seeds.

python -m benchmarks.ablation [DATA]
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean, stdev
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.runs import record, tinykiln
from pipeline.data.store import load_split
from pipeline.scoring.inference import tflite_scores

RECIPE = ["model.name=resnet8", "train.epochs=5", "train.checkpoint.keep=last"]
# Each adds one thing to the one before.
ARMS = {
    "Fixed size, live weights, PTQ": [
        "augment.resolution.mode=fixed",
        "train.average.method=none",
        "quantize.epochs=0",
    ],
    "+ progressive resolution": ["augment.resolution.mode=progressive"],
    "+ averaged weights": ["train.average.method=ema"],
    "+ QAT": ["quantize.epochs=1"],
}
SEEDS = (0, 1, 2)


def main(data: list[str]) -> None:
    figures = defaultdict(list)
    for seed in SEEDS:
        with TemporaryDirectory() as scratch:
            run = Path(scratch)
            for arm, settings in ARMS.items():
                options = [f"--set={setting}" for setting in (*RECIPE, f"seed={seed}", *settings)]
                tinykiln("quantize", run, *options, *(f"--data={path}" for path in data))
                stages = {stage: record(run, stage)["results"] for stage in ("train", "quantize")}
                # The QAT file is scored whether or not it would ship.
                file = run / "quantize" / ("qat.tflite" if stages["quantize"]["epochs"] else "ptq.tflite")
                test = load_split(run / "data", "test")
                right = tflite_scores(file.read_bytes(), test.images).argmax(axis=1) == test.labels
                figures[arm].append((100 * float(np.mean(right)), sum(r["seconds"] for r in stages.values())))

    print("| | int8 test accuracy, % | Each seed | Training, s |\n|---|--:|--:|--:|")
    for arm, runs in figures.items():
        accuracies, seconds = zip(*runs, strict=True)
        each = ", ".join(f"{accuracy:.2f}" for accuracy in accuracies)
        print(f"| {arm} | {mean(accuracies):.2f} ± {stdev(accuracies):.2f} | {each} | {mean(seconds):.1f} |")


if __name__ == "__main__":
    main(sys.argv[1:2])

"""A sound or motion run's test accuracy through its C, and the cost of one window on a Cortex-M4.

python -m benchmarks.signals RUN...
"""

import argparse

import numpy as np

from pipeline.inputs.signal.store import Store
from pipeline.results.data import Stored
from pipeline.results.export_c import ExportedC
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.run_folder import RunFolder
from pipeline.tasks.classify.listening import listener_of, recording_accuracy
from pipeline.tasks.classify.results import ExportedClassifier
from stm32_export.firmware.emulator import emulate
from stm32_export.firmware.host import run_on_host

_EMULATED = 8  # windows


class SignalRun:
    def __init__(self, path: str) -> None:
        self.folder = RunFolder(path)
        record, exported = self.folder.record(ExportedTflite.stage), self.folder.results(ExportedClassifier)
        stored, c = self.folder.results(Stored), self.folder.results(ExportedC)
        if not (record and record.plan.signal and exported and stored and c):
            raise SystemExit(f"{path} is no run on sound or motion that has reached export-c.")
        self.stored, self.c_dir, self.store = stored, c.folder, Store(stored.folder, record.plan.signal)
        self.classes = record.plan.classes
        self.front_end, self.detector, self.tracker = listener_of(record.plan, exported.stream, exported)


def row(run: SignalRun) -> str:
    windows, test = run.store.windows("test"), run.stored.split("test")
    samples, front_end = run.store.cut(windows), run.front_end
    outputs = run_on_host(run.c_dir, samples, front_end=front_end)
    some = np.s_[:: len(samples) // _EMULATED + 1]
    m4 = emulate(run.c_dir, samples[some], "m4", "gcc", front_end=front_end)
    if not np.array_equal(m4.outputs, outputs[some]):
        raise SystemExit("The Cortex-M4's bytes differ from this computer's.")
    scores = outputs[:, : len(run.classes)] + 128.0
    whole = f"{one.accuracy:.1%} of {one.count}" if (one := recording_accuracy(scores, test, windows)) else ""
    return (
        f"| {run.folder.path.name} | {np.mean(scores.argmax(axis=1) == test.labels):.1%} of {len(scores):,} "
        f"| {whole} | {m4.instructions:,} | {m4.flash_bytes / 1024:.1f} | {m4.ram_bytes / 1024:.1f} "
        f"| {(m4.ram_bytes + front_end.buffer_bytes) / 1024:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=SignalRun, nargs="+")
    runs = parser.parse_args().runs
    print("| Run | Windows | Recordings | Instructions | Flash, KiB | RAM, KiB | With a stream |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for run in runs:
        print(row(run))


if __name__ == "__main__":
    main()

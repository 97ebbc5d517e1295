"""Scores a finished run of `find` through its C, on RGB888 frames of the test photos.

python -m benchmarks.find RUN
"""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import tinykiln
from pipeline.inputs.image.files import load_photo
from pipeline.results.data import Stored
from pipeline.results.export_c import ExportedC
from pipeline.runner import building
from pipeline.runs.run_folder import RunFolder
from pipeline.tasks.find.matching import match
from pipeline.tasks.find.truth import boxes_of
from stm32_export.firmware.host import build_for_host


def found_in_c(c_dir: Path, files: Sequence[Path]) -> list[np.ndarray]:
    """For each photo, a row an object: its class, x, y and percent."""
    photos = (load_photo(file, None, "rgb") for file in files)
    frames = b"".join(np.array(photo.shape[1::-1], np.int32).tobytes() + photo.tobytes() for photo in photos)
    with TemporaryDirectory() as folder:
        sources: list[str | Path] = [
            "-O2",
            f"-I{c_dir}",
            Path(__file__).with_suffix(".c"),
            *c_dir.glob("*.c"),
        ]
        program = build_for_host(sources, Path(folder), "zig", sanitize=False)
        lines = subprocess.run([program], input=frames, stdout=subprocess.PIPE, check=True).stdout
    return [np.array(line.split(), int).reshape(-1, 4) for line in lines.splitlines()]


def as_in_c(row: dict[str, Any], classes: list[str]) -> list[list[int]]:
    """A row of `predict`."""
    return [
        [classes.index(one["label"]), one["x"], one["y"], int(one["confidence"] * 100 + 0.5)]
        for one in row["objects"]
    ]


def main(path: str) -> None:
    run = RunFolder(path)
    with building.opened(run, None) as status:
        classes, data = status.plan.classes, status.dataset.labelled.path
    stored, exported = run.results(Stored), run.results(ExportedC)
    assert stored and exported
    origins = stored.split("test").origins
    files, right, errors, both, same = [data / origin.file for origin in origins], 0, 0, 0, 0
    predicted = tinykiln.predict(files, run=path)
    for origin, objects, row in zip(origins, found_in_c(exported.folder, files), predicted, strict=True):
        assert origin.placement
        boxes, size = boxes_of(origin.truth, classes), (origin.placement.width, origin.placement.height)
        right += match(np.column_stack([(objects[:, 1:3] + 0.5) / size, objects[:, 0]]), boxes).right.sum()
        both, errors = both + len(objects) + len(boxes), errors + abs(len(objects) - len(boxes))
        same += objects.tolist() == as_in_c(row, classes)
    print(f"F1 {2 * right / both:.3f}; a count is off by {errors / len(files):.2f}")
    print(f"predict gives the same points on {same} of {len(files)} photos")


if __name__ == "__main__":
    main(sys.argv[1])

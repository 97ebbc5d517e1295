"""The decoded splits on disk: SPLIT.npy holds the images, and SPLIT.json their labels and names."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Split:
    images: np.ndarray  # uint8 NHWC, memory-mapped and read-only
    labels: np.ndarray  # indices into the one sorted list of classes
    names: list[str]  # sorted, so a class's images usually lie together: shuffle before sampling


def load_split(folder: Path, split: str) -> Split:
    index = json.loads((folder / f"{split}.json").read_bytes())
    images = np.load(folder / f"{split}.npy", mmap_mode="r")
    return Split(images, np.array(index["labels"], np.int32), index["names"])


def write_split(
    folder: Path,
    split: str,
    images: Iterable[bytes],
    shape: tuple[int, ...],
    labels: list[int],
    names: list[str],
) -> None:
    # Plain writes, because a full disk under a memory map kills the process without a word.
    with (folder / f"{split}.npy").open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (len(labels), *shape)}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(images)
    (folder / f"{split}.json").write_text(json.dumps({"labels": labels, "names": names}))

"""The decoded splits on disk: SPLIT.npy holds the samples, and two JSON files say what each one is."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Placement(NamedTuple):
    """A point at y of the upright photo lies at y * scale_y + top of the stored pixels, and likewise x."""

    height: int  # of the upright photo
    width: int
    scale_y: float
    scale_x: float
    top: float
    left: float


class Origin(NamedTuple):
    """What a stored sample was made from."""

    file: str
    label: str  # as the listing has it, whether or not it is a class of the model
    group: str  # what stays in one split: a person or a machine, or else the file
    truth: str = ""
    start_s: float = 0  # of a window, in its recording
    placement: Placement | None = None  # of a photo
    digest: str = ""  # of the file's bytes


@dataclass(frozen=True)
class Split:
    images: np.ndarray  # uint8 NHWC, memory-mapped and read-only
    labels: np.ndarray  # indices into the classes; their count for a negative, and -1 for any other
    names: list[str]  # sorted, so a class's images usually lie together: shuffle before sampling
    origins_file: Path | None = None

    @cached_property
    def origins(self) -> list[Origin]:
        """Row for row. Of runs that stored none, the names tell the file."""
        if self.origins_file and self.origins_file.exists():
            rows = map(Origin._make, json.loads(self.origins_file.read_bytes()))
            return [row._replace(placement=row.placement and Placement(*row.placement)) for row in rows]
        files = [re.sub(r"@\d+\.\d\ds$", "", name) for name in self.names]
        return [Origin(file, "", file) for file in files]

    @property
    def groups(self) -> list[str]:
        return [origin.group for origin in self.origins]


def load_split(folder: Path, split: str) -> Split:
    index = json.loads((folder / f"{split}.json").read_bytes())
    images = np.load(folder / f"{split}.npy", mmap_mode="r")
    return Split(
        images, np.array(index["labels"], np.int32), index["names"], folder / f"{split}-origins.json"
    )


def write_split(
    folder: Path,
    split: str,
    images: Iterable[bytes],
    shape: tuple[int, ...],
    labels: list[int],
    names: list[str],
    origins: Sequence[Origin] = (),
) -> None:
    # Plain writes, because a full disk under a memory map kills the process without a word.
    with (folder / f"{split}.npy").open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (len(labels), *shape)}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(images)
    # Later stages go stale by this file's bytes, so whatever else is known of the samples lies beside it.
    (folder / f"{split}.json").write_text(json.dumps({"labels": labels, "names": names}))
    if origins:
        (folder / f"{split}-origins.json").write_text(json.dumps(origins))

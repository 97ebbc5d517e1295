"""A stream of samples through the exported C, on this computer."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from stm32_export.firmware.host import build_for_host
from stm32_export.firmware.toolchain import call


class Heard(NamedTuple):
    """A row for each hop."""

    outputs: np.ndarray
    events: np.ndarray  # a class, or -1
    percents: np.ndarray


def listen(
    c_dir: Path, samples: np.ndarray, largest_chunk: int = 4096, compiler: str = "zig", sanitize: bool = False
) -> Heard:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        sources = [Path(__file__).with_suffix(".c"), c_dir / "model.c", c_dir / "model_signal.c"]
        options = ["-O2", f"-I{c_dir.resolve()}", f"-DLARGEST_CHUNK={largest_chunk}"]
        program = build_for_host([*options, *map(Path.resolve, sources)], folder, compiler, sanitize)
        samples.tofile(folder / "samples.bin")
        call([program], folder)
        events, percents = np.fromfile(folder / "events.bin", np.int32).reshape(-1, 2).T
        return Heard(np.fromfile(folder / "outputs.bin", np.int8).reshape(len(events), -1), events, percents)

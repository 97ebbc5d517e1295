"""A stream of samples through the exported C, on this computer."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from stm32_export.firmware.host import build_for_host
from stm32_export.firmware.toolchain import SOURCES, call


class StreamAnswers(NamedTuple):
    """A row for each hop."""

    outputs: np.ndarray
    events: np.ndarray  # a class, or -1
    percents: np.ndarray


def listen(
    c_dir: Path, samples: np.ndarray, largest_chunk: int = 4096, compiler: str = "zig", sanitize: bool = False
) -> StreamAnswers:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for file in c_dir.glob("model*.[ch]"):  # their own folder may have a name that Zig cannot parse
            shutil.copyfile(file, folder / file.name)
        sources = [SOURCES / "listen.c", folder / "model.c", folder / "model_signal.c"]
        options = ["-O2", f"-I{folder}", f"-DLARGEST_CHUNK={largest_chunk}"]
        program = build_for_host([*options, *sources], folder, compiler, sanitize)
        samples.tofile(folder / "samples.bin")
        call([program], folder)
        events, percents = np.fromfile(folder / "events.bin", np.int32).reshape(-1, 2).T
        return StreamAnswers(
            np.fromfile(folder / "outputs.bin", np.int8).reshape(len(events), -1), events, percents
        )

"""A compiled model, run on this computer."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from stm32_export.firmware.toolchain import SOURCES, STRICT, ZIG, call, copy_model, model_macros
from stm32_export.frontends.front_end import FrontEnd

SANITIZERS = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def build_for_host(arguments: Sequence[str | Path], folder: Path, compiler: str, sanitize: bool) -> Path:
    """A program made of these sources and flags. `compiler` is zig, or a command such as gcc or clang."""
    if sanitize and compiler == "zig":
        compiler = "cc"  # Zig has no address sanitizer
    command = ZIG if compiler == "zig" else [compiler]
    program = folder / "host.exe"
    call([*command, *STRICT, *(SANITIZERS if sanitize else []), *arguments, "-o", program], folder)
    return program


def run_on_host(
    c_dir: Path,
    inputs: np.ndarray,
    *,
    name: str = "model",
    compiler: str = "zig",
    optimization: str = "-O2",
    sanitize: bool = False,
    flags: Sequence[str] = (),
    front_end: FrontEnd | None = None,
) -> np.ndarray:
    """The model's int8 outputs, a flat row for each of the `inputs`: int8, or a front end's raw samples."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        sources = [SOURCES / "host.c", *copy_model(c_dir, name, front_end, folder)]
        options = [optimization, *model_macros(name, front_end, folder), *flags]
        program = build_for_host([*options, *sources], folder, compiler, sanitize)
        write_inputs(inputs, folder, front_end)
        call([program], folder)
        return read_outputs(folder, len(inputs))


def write_inputs(inputs: np.ndarray, folder: Path, front_end: FrontEnd | None) -> None:
    assert inputs.dtype == np.int8 or (front_end and front_end.takes_raw_samples)
    inputs.tofile(folder / "inputs.bin")


def read_outputs(folder: Path, count: int) -> np.ndarray:
    return np.fromfile(folder / "outputs.bin", np.int8).reshape(count, -1)

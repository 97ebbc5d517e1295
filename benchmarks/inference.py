"""Compiled models against TFLite Micro with CMSIS-NN, on an emulated Cortex-M.

python -m benchmarks.inference FOLDER_OR_FILE... [--core m55] [--compiler zig] [--layers]
"""

import argparse
import hashlib
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from stm32_export.codegen.compiler import Footprint, compile_model, footprint
from stm32_export.codegen.lowering import lower
from stm32_export.cores import CORES
from stm32_export.errors import Error
from stm32_export.firmware.emulator import Emulation, emulate


class Figures(NamedTuple):
    instructions: int
    flash_bytes: int | None = None
    ram_bytes: int | None = None


# By the core and the start of each file's SHA-256. docs/compiler.md has the method.
BASELINES = {
    ("m4", "3c002613d1b2"): Figures(28_379_757, 149_284, 57_368),  # MLPerf Tiny's image classification
    ("m4", "597a384c8c2c"): Figures(22_579_029, 386_752, 103_080),  # visual wake words
    ("m4", "aeea43680070"): Figures(7_211_162, 107_400, 25_192),  # keyword spotting
    ("m4", "87cf24194ef9"): Figures(573_205, 304_096, 3_396),  # anomaly detection
    ("m55", "3c002613d1b2"): Figures(4_550_000),
    ("m55", "597a384c8c2c"): Figures(6_230_000),
    ("m55", "aeea43680070"): Figures(1_740_000),
    ("m55", "87cf24194ef9"): Figures(61_000),
    ("m55", "e844c9bc7c1f"): Figures(20_000_000),  # MobileNetV2 0.35 at 128 pixels
}
INPUTS = 32


def tflite_micro_outputs(tflite: bytes, inputs: np.ndarray) -> np.ndarray:
    try:
        from tflite_micro.python.tflite_micro.runtime import Interpreter
    except ImportError as error:
        raise Error("This needs the tflite-micro package, which exists for Linux on x86-64 alone.") from error
    interpreter = Interpreter.from_bytes(tflite, arena_size=1 << 24)
    outputs = []
    for values in inputs:
        interpreter.set_input(values.reshape(interpreter.get_input_details(0)["shape"]), 0)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0).ravel().copy())
    return np.array(outputs)


def varied_inputs(shape: tuple[int, ...]) -> np.ndarray:
    """Random walks along every axis, from flat to full contrast. White noise would saturate a softmax."""
    walks = np.random.default_rng(0).normal(size=(INPUTS, *shape))
    for axis in range(1, len(shape)):
        walks = walks.cumsum(axis)
    walks = walks.reshape(INPUTS, -1)
    contrasts = np.linspace(2, 90, INPUTS)[:, None] / np.sqrt((walks**2).mean(axis=1, keepdims=True))
    return (walks * contrasts).clip(-128, 127).astype(np.int8)


def measure(file: Path, core: str, compiler: str, by_layer: bool) -> tuple[Footprint, Emulation, bool]:
    tflite = file.read_bytes()
    program = lower(tflite)
    if [tensor.dtype for tensor in (program.file_input, *program.file_outputs)] != ["int8", "int8"]:
        raise Error("The benchmark takes models with an int8 input and one int8 output.")
    inputs = varied_inputs(program.input.shape)
    expected = tflite_micro_outputs(tflite, inputs)
    with TemporaryDirectory() as folder:
        compile_model(tflite, Path(folder))
        run = emulate(
            Path(folder), inputs, core, compiler, by_layer=by_layer, cycles=True, trap_unaligned=True
        )
    return footprint(tflite, core), run, np.array_equal(run.outputs, expected)


def row(file: Path, core: str, estimate: Footprint, run: Emulation, equal: bool) -> str:
    ours = run.instructions, run.flash_bytes, run.ram_bytes
    baseline = BASELINES.get((core, hashlib.sha256(file.read_bytes()).hexdigest()[:12]), [None] * len(ours))
    cells = [
        f"{figure:,}" + (f" ({figure / theirs:.2f})" if theirs else "")
        for figure, theirs in zip(ours, baseline, strict=True)
    ]
    per_mac = f"{run.instructions / estimate.macs:.2f}" if estimate.macs else "-"
    cycles = f"{CORES[core].cycles(run.instructions, run.modelled_cycles):,}"
    return f"| {' | '.join([file.stem, 'equal' if equal else 'DIFFERENT', per_mac, cycles, *cells])} |"


def print_layers(file: Path, estimate: Footprint, run: Emulation) -> None:
    print(f"\n| {file.stem} | Output | MACs | Instructions | Estimated |\n|---|---|--:|--:|--:|")
    for layer, measured in zip(estimate.layers, run.layer_instructions, strict=True):
        shape = "x".join(map(str, layer.output_shape))
        print(f"| {layer.operator} | {shape} | {layer.macs:,} | {measured:,} | {layer.instructions:,} |")


def files_at(path: Path) -> list[Path]:
    files = [path] if path.is_file() else sorted(path.glob("*.tflite"))
    if not files:
        raise Error(f"There is no .tflite file in {path}. Name a folder of int8 models: MODELS=dir.")
    return files


def benchmark(paths: list[Path], core: str, compiler: str, by_layer: bool) -> bool:
    """Prints the table, and tells whether every byte was TFLite Micro's."""
    files = [file for path in paths for file in files_at(path)]
    print(f"\n{CORES[core].title} in QEMU, {compiler} -O2.")
    print("In brackets: the share of what CMSIS-NN takes, where that is known.\n")
    print("| Model | Output bytes | Per MAC | Cycles, modelled | Instructions | Flash, B | RAM, B |")
    print("|---|---|--:|--:|--:|--:|--:|")
    results = {}
    for file in files:
        try:
            results[file] = measure(file, core, compiler, by_layer)
        except Error as error:
            raise Error(f"{file}: {error}") from error
        print(row(file, core, *results[file]), flush=True)
    if by_layer:
        for file, (estimate, run, _) in results.items():
            print_layers(file, estimate, run)
    return all(equal for _, _, equal in results.values())


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.inference", description=__doc__.partition("\n")[0]
    )
    parser.add_argument(
        "paths", type=Path, nargs="+", metavar="MODELS", help="int8 .tflite files, or folders"
    )
    parser.add_argument("--core", choices=CORES, action="append", help="unset: m4 and then m55")
    parser.add_argument("--compiler", choices=["gcc", "zig"], default="gcc")
    parser.add_argument("--layers", action="store_true", help="also profile each layer")
    options = parser.parse_args(arguments)
    try:
        cores = options.core or ["m4", "m55"]
        equal = [benchmark(options.paths, core, options.compiler, options.layers) for core in cores]
        return 0 if all(equal) else 1
    except Error as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())

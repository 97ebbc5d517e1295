"""A compiled model, run and measured on a Cortex-M that QEMU emulates."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from stm32_export.boards import Board
from stm32_export.cores import CORES
from stm32_export.firmware.cycles import modelled_cycles
from stm32_export.firmware.elf import Elf
from stm32_export.firmware.host import read_outputs, write_inputs
from stm32_export.firmware.linking import Linker
from stm32_export.firmware.toolchain import call, require, running_functions
from stm32_export.frontends.front_end import FrontEnd

# Virtual time then depends on the instructions alone, and each takes several ticks of a counter.
_INSTRUCTION_NS = 128
_GUARD_BYTES = 1008  # on each side of the arena
_SEMIHOSTING = ["-semihosting-config", "enable=on,target=native"]
_VECTOR_BYTES = 64
_RECORD_WORDS = 6  # in c/emulated.c, without the layers


def emulated_board(core: str) -> Board:
    """Named as QEMU's machine. Its `mhz` is the rate of that machine's counter."""
    qemu = CORES[core].qemu
    memory = (4096, 4096, 4096, qemu.ram_address, qemu.flash_address)
    return Board(qemu.machine, "MPS2", core, qemu.counter_mhz, *memory)


@dataclass(frozen=True)
class Emulation:
    outputs: np.ndarray  # int8, a flat row an input
    instructions: int  # of one inference: the most over the inputs
    layer_instructions: list[int]  # empty unless asked for
    stack_bytes: int  # the peak
    arena_bytes: int  # and the state, if there is any
    flash_bytes: int  # the model's code, constants and library routines
    modelled_cycles: int | None = None  # of the slowest input; if asked for, on a core with DSP

    @property
    def ram_bytes(self) -> int:
        return self.arena_bytes + self.stack_bytes


def qemu(machine: str, counting: bool = True) -> list[str]:
    """The command for a machine with no display, serial port or network."""
    program = require(
        "qemu-system-arm", "Install QEMU: `apt install qemu-system-arm`, or `brew install qemu`."
    )
    clock = f"shift={_INSTRUCTION_NS.bit_length() - 1},align=off,sleep=off"
    return [program, "-machine", machine, "-nodefaults", "-display", "none", *(["-icount", clock] * counting)]


def vector_options(core: str, firmware: Path) -> list[str]:
    """Options that copy the vector table to where the core looks for it, on a machine that needs that."""
    address = CORES[core].qemu.vectors_address
    if address is None:
        return []
    firmware.with_name("vectors.bin").write_bytes(Elf(firmware).section(".harness").data()[:_VECTOR_BYTES])
    return ["-device", f"loader,file=vectors.bin,addr={address:#x},force-raw=on"]


def emulate(
    c_dir: Path,
    inputs: np.ndarray,
    core: str = "m4",
    compiler: str = "zig",
    optimization: str = "-O2",
    *,
    name: str = "model",
    by_layer: bool = False,
    cycles: bool = False,
    trap_unaligned: bool = False,
    flags: Sequence[str] = (),
    timeout: float = 600,
    front_end: FrontEnd | None = None,
) -> Emulation:
    """Runs the model on each of the `inputs`, in an arena of exactly its declared size.

    They are int8, or a front end's raw samples, whose conversion then counts in every figure but the layers'.
    Every figure is of one build, except that `by_layer` profiles a second one, to within a few
    instructions a layer. A warning, a fault or a write outside the arena raises ToolError.
    """
    machine, running = emulated_board(core), running_functions(c_dir, name)
    defines = [f"-DCOUNTERS={CORES[core].qemu.counters_address:#x}", f"-DGUARD_BYTES={_GUARD_BYTES}"]
    defines += [f"-DTICK_NS={1000 // machine.mhz}", f"-DINSTRUCTION_NS={_INSTRUCTION_NS}"]
    if trap_unaligned or not CORES[core].allows_unaligned:
        defines.append("-DTRAP_UNALIGNED")

    with TemporaryDirectory() as temporary:
        folder = Path(temporary)

        def run(batch: np.ndarray, *profile: str) -> tuple[Elf, np.ndarray]:
            """The file, and the harness's records: one of an empty function, and then one an input."""
            linker = Linker(c_dir, name, core, compiler, folder, optimization, [*flags, *profile], front_end)
            file = linker.link("emulated.c", machine, defines + ["-DPROFILE"] * len(profile))
            write_inputs(batch, folder, front_end)
            options = [*_SEMIHOSTING, *vector_options(core, file), "-kernel", file.name]
            call([*qemu(machine.name), *options], folder, timeout)
            return Elf(file), np.fromfile(folder / "counts.bin", "<i4").astype(np.int64)

        elf, words = run(inputs)
        outputs = read_outputs(folder, len(inputs))
        records = words.reshape(-1, _RECORD_WORDS)
        counts = _instructions(records, machine.mhz)
        slowest, layers, traced = inputs[counts.argmax()][None], [], None
        if cycles and CORES[core].has_dsp:
            write_inputs(slowest, folder, front_end)
            first = front_end.functions[0] if front_end and front_end.takes_raw_samples else running[0]
            tracing = [*qemu(machine.name, counting=False), *_SEMIHOSTING]
            file = folder / "firmware.elf"
            traced = modelled_cycles([*tracing, *vector_options(core, file)], file, first)
        if by_layer:
            _, words = run(slowest, f"-D{name.upper()}_PROFILE")
            layers = words[2 * _RECORD_WORDS :].tolist()
    arena = elf.symbol("memory")["st_size"] - 2 * _GUARD_BYTES
    arena += elf.symbol("kept_state")["st_size"] if running[1:] else 0
    return Emulation(
        outputs, int(counts.max()), layers, int(records[:, 0].max()), arena, elf.model_flash_bytes, traced
    )


def _instructions(records: np.ndarray, mhz: float) -> np.ndarray:
    """Of each run after the first, which is one instruction long and shows what timing costs."""
    ticks, centiseconds = (records[:, 4:6] - records[:, 2:4]).T
    wraps = np.rint((centiseconds * mhz * 1e4 - ticks) / 2**32)
    counts = np.rint((ticks + wraps * 2**32) * 1000 / mhz / _INSTRUCTION_NS).astype(np.int64)
    return counts[1:] - (counts[0] - 1)

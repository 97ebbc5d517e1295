"""A board's own firmware, booted in QEMU, and its verdict read from RAM as a debugger would."""

import json
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from stm32_export.boards import Board
from stm32_export.firmware.emulator import qemu, vector_options
from stm32_export.firmware.toolchain import ToolError

_MAGIC = int.from_bytes(b"KILN", "little")
_STATUSES = dict(
    enumerate(["running", "passed", "wrong output", "corrupt flash", "stack overflow", "fault"], 1)
)


@dataclass(frozen=True)
class Verdict:
    """The struct in c/self_test.c."""

    status: str
    images: int
    passed: int
    first_wrong: int | None
    stack_bytes: int
    cycles: int


def runs_on_stm32f405(board: Board) -> bool:
    """Whether QEMU's one STM32 with a Cortex-M4 has this board's instructions and memory."""
    return (
        board.core in ("m0plus", "m4")
        and (board.flash_address, board.ram_address) == (0x0800_0000, 0x2000_0000)
        and board.flash_kib <= 1024
        and board.block_kib <= 128
    )


def boot(firmware: Path, board: Board, machine: str = "netduinoplus2", timeout: float = 600) -> Verdict:
    """Runs a .bin or .elf file, without semihosting, until it has a verdict."""
    command = [*qemu(machine), "-qmp", "stdio", "-kernel", firmware.name]
    command += vector_options(board.core, firmware)
    pipe, deadline = subprocess.PIPE, time.monotonic() + timeout
    with subprocess.Popen(
        command, cwd=firmware.parent, stdin=pipe, stdout=pipe, stderr=pipe, text=True
    ) as run:
        try:
            _ask(run, "qmp_capabilities")
            while time.monotonic() < deadline:
                dump = _ask(run, "human-monitor-command", {"command-line": f"xp /8wx {board.ram_address:#x}"})
                words = [int(word, 16) for word in re.findall(r" 0x(\w{8})", dump)]
                magic, status, images, passed, wrong, stack_bytes, low, high = words
                if magic == _MAGIC and _STATUSES[status] != "running":
                    first_wrong = wrong if wrong < images else None
                    return Verdict(
                        _STATUSES[status], images, passed, first_wrong, stack_bytes, high << 32 | low
                    )
                time.sleep(0.05)
        finally:
            run.kill()
    raise ToolError(f"The firmware had no verdict after {timeout:g} seconds.")


def _ask(run: subprocess.Popen[str], command: str, arguments: dict[str, str] | None = None) -> str:
    """One exchange in QEMU's machine protocol."""
    assert run.stdin and run.stdout and run.stderr
    print(json.dumps({"execute": command, "arguments": arguments or {}}), file=run.stdin, flush=True)
    for reply in map(json.loads, run.stdout):
        if "return" in reply:
            return reply["return"]
        if "error" in reply:
            raise ToolError(f"QEMU refused {command}: {reply['error']['desc']}")
    raise ToolError(f"QEMU stopped: {run.stderr.read()}")

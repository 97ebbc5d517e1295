"""The cycles that a Cortex-M4 would take, modelled on the path that QEMU traces through a model's code.

Each instruction costs what Arm's Technical Reference Manual for the core gives. This is not a measurement:
it has no flash wait states, and no stalls for an address that the instruction before has computed.
"""

import subprocess
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import dropwhile, pairwise
from pathlib import Path

from stm32_export.firmware import thumb
from stm32_export.firmware.elf import Elf
from stm32_export.firmware.toolchain import ToolError

REFILL = 2
"""Of the pipeline, after a branch that is taken. The manual gives 1 to 3."""
DIVISION = 7
"""The manual gives 2 to 12."""
QEMU_PAGE = 1024


def modelled_cycles(qemu: Sequence[str], file: Path, function: str) -> int:
    """Of the model's code in an ELF file, from the first call of `function` until the program exits.

    `qemu` is the command but for the file. It must not count instructions, which would restart blocks.
    """
    elf = Elf(file)
    code, base = elf.section(".model").data(), elf.section(".model")["sh_addr"]
    entry = elf.symbol(function)["st_value"] & ~1
    command = [*qemu, "-d", "exec,nochain", "-dfilter", f"{base:#x}+{len(code):#x}", "-kernel", file.name]
    with subprocess.Popen(
        command, cwd=file.parent, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        assert process.stderr
        starts = (int(line.split(b"/")[1], 16) for line in process.stderr if line.startswith(b"Trace"))
        steps = Counter(pairwise(dropwhile(entry.__ne__, starts)))
    if process.returncode or not steps:
        raise ToolError(f"QEMU traced no whole run of {function}: {' '.join(command)}")
    return sum(
        count * block_cycles(thumb.instructions(code[start - base :], start), following)
        for (start, following), count in steps.items()
    )


def block_cycles(instructions: Iterable[thumb.Instruction], following: int) -> int:
    """Of the straight code that QEMU ran before it went on at the address `following`."""
    total, after_load, before_following = 0, False, None
    for address, first, second in instructions:
        if address == following and total:
            before_following = total
        loads = _loads_one(first)
        total += (1 if after_load else 2) if loads else _cycles(first, second)  # neighbouring loads overlap
        after_load = loads
        if _branches(first, second):
            break
    # QEMU also ends a block with a page, or when it is long. Otherwise only a loop leads back into it.
    loops = _target(address, first, second) == following and (following + 2) % QEMU_PAGE > 2
    if before_following is not None and not loops:
        return before_following
    return total + REFILL * (following != address + (4 if first >= 0xE800 else 2))


def _loads_one(first: int) -> bool:
    by_register = first & 0xF000 == 0x5000 and first >= 0x5600
    return by_register or first >> 11 in (0x09, 0x0D, 0x0F, 0x11, 0x13) or first & 0xFE10 == 0xF810


def _cycles(first: int, second: int) -> int:
    if first & 0xF600 == 0xB400:  # PUSH and POP
        return 1 + (first & 0x1FF).bit_count()
    if first & 0xF000 == 0xC000:  # LDM and STM
        return 1 + (first & 0xFF).bit_count()
    if first & 0xFE40 == 0xE800:  # LDM.W and STM.W
        return 1 + second.bit_count()
    if first & 0xFE40 == 0xE840:  # LDRD and STRD, or TBB and TBH
        return 3 if first & 0x120 else 2
    return DIVISION if first & 0xFFD0 == 0xFB90 else 1


def _branches(first: int, second: int) -> bool:
    return (
        first & 0xF000 == 0xD000  # B with a condition
        or first & 0xF800 == 0xE000  # B
        or first & 0xF500 == 0xB100  # CBZ and CBNZ
        or first & 0xFF00 in (0x4700, 0xBD00)  # BX and BLX, and POP to the PC
        or first & 0xFD87 == 0x4487  # ADD and MOV to the PC
        or (first & 0xF800 == 0xF000 and second >= 0x8000)  # B.W and BL, or a hint
        or (first & 0xFE50 == 0xE810 and second >= 0x8000)  # LDM.W to the PC
        or (first & 0xFF70 == 0xF850 and second >= 0xF000)  # LDR to the PC
        or (first & 0xFFF0 == 0xE8D0 and second & 0xFFE0 == 0xF000)  # TBB and TBH
    )


def _target(address: int, first: int, second: int) -> int | None:
    """Where a branch leads, with or without a condition."""
    if first & 0xF000 == 0xD000:
        return address + 4 + 2 * ((first & 0x7F) - (first & 0x80))
    if first & 0xF800 == 0xF000 and second & 0xD000 == 0x8000:
        high = (second >> 11 & 1) << 19 | (second >> 13 & 1) << 18 | (first & 0x3F) << 12
        return address + 4 + (high | (second & 0x7FF) << 1) - ((first >> 10 & 1) << 20)
    return thumb.branch_target(address, first, second)

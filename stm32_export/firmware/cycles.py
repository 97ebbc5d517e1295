"""The cycles that a Cortex-M4 or M55 would take, modelled on the path that QEMU traces through a model.

A scalar instruction costs what Arm's Technical Reference Manual for the M4 gives, and vector instructions
overlap as in LLVM's model of the M55. This is not a measurement: it has no wait states or cache misses, and
no stalls for an address or a vector that the instruction before has computed.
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
    total, after_load, before_following, busy = 0, False, None, None
    for address, first, second in instructions:
        if address == following and total:
            before_following = total
        loads = _loads_one(first)
        total += (1 if after_load else 2) if loads else _cycles(first, second)  # neighbouring loads overlap
        pipeline = _pipeline(first, second)
        total += pipeline is not None and pipeline == busy  # else it overlaps the one before
        after_load, busy = loads, pipeline
        if _branches(first, second):
            break
    # QEMU also ends a block with a page, or when it is long. Otherwise only a loop leads back into it.
    loops = _target(address, first, second) == following and (following + 2) % QEMU_PAGE > 2
    if before_following is not None and not loops:
        return before_following
    if loops and _ends_loop(first, second):  # the core knows where its loop ends, and skips the instruction
        return total - 1
    return total + REFILL * (following != address + (4 if first >= 0xE800 else 2))


def _loads_one(first: int) -> bool:
    by_register = first & 0xF000 == 0x5000 and first >= 0x5600
    return by_register or first >> 11 in (0x09, 0x0D, 0x0F, 0x11, 0x13) or first & 0xFE10 == 0xF810


def _pipeline(first: int, second: int) -> str | None:
    """Which of Helium's an instruction holds for two cycles. None if it is scalar, or can take either."""
    if first & 0xEE00 == 0xEC00:
        return "memory" if first & 0x1A0 else None  # or a VMOV of two lanes
    if first & 0xEE00 != 0xEE00 or (first & 0xFFBF == 0xFE31 and second & 0x1FFF == 0x0F4D):  # VPST
        return None
    sums = first & 0xEF80 == 0xEE80 and second & 0x0E50 == 0x0E00  # VMLADAV, VMLALDAV and VADDV
    long_or_scalar = first & 0xEF80 == 0xEE00 and first & 0x30 != 0x30 and second & 0x0F00 == 0x0E00
    by_lane = first & 0xEF80 == 0xEF00 and second & 0x0F50 in (0x0950, 0x0B40)  # VMUL and VQRDMULH
    return "multiplier" if sums or long_or_scalar or by_lane else "arithmetic"


def _ends_loop(first: int, second: int) -> bool:
    """LE and LETP."""
    return first & 0xFFCF == 0xF00F and second & 0xF001 == 0xC001


def _cycles(first: int, second: int) -> int:
    if first & 0xFFAF in (0xED2D, 0xECAD) and second & 0x1E00 == 0x0A00:  # VPUSH and VPOP, 64 bits a cycle
        return 1 + (second & 0xFF) // 2
    if (
        first & 0xEFA0 == 0xEC80 and second & 0x1E00 == 0x0E00
    ):  # a gather or a scatter: assumed, a lane a cycle
        return (16 >> (second >> 7 & 3)) - 1
    if first & 0xF600 == 0xB400:  # PUSH and POP
        return 1 + (first & 0x1FF).bit_count()
    if first & 0xF000 == 0xC000:  # LDM and STM
        return 1 + (first & 0xFF).bit_count()
    if first & 0xFE40 == 0xE800:  # LDM.W and STM.W
        return 1 + second.bit_count()
    if first & 0xFE40 == 0xE840:  # LDRD and STRD, or TBB and TBH
        return 3 if first & 0x120 else 2
    return DIVISION if first & 0xFFD0 == 0xFB90 else 1


def _sets_up(first: int, second: int) -> bool:
    """DLS, DLSTP and VCTP, which are encoded among the branches."""
    return first & 0xFF80 == 0xF000 and second & 0xF7FF == 0xE001


def _branches(first: int, second: int) -> bool:
    return (
        first & 0xF000 == 0xD000  # B with a condition
        or first & 0xF800 == 0xE000  # B
        or first & 0xF500 == 0xB100  # CBZ and CBNZ
        or first & 0xFF00 in (0x4700, 0xBD00)  # BX and BLX, and POP to the PC
        or first & 0xFD87 == 0x4487  # ADD and MOV to the PC
        or (
            first & 0xF800 == 0xF000 and second >= 0x8000 and not _sets_up(first, second)
        )  # B.W and BL, a hint or a loop
        or (first & 0xFE50 == 0xE810 and second >= 0x8000)  # LDM.W to the PC
        or (first & 0xFF70 == 0xF850 and second >= 0xF000)  # LDR to the PC
        or (first & 0xFFF0 == 0xE8D0 and second & 0xFFE0 == 0xF000)  # TBB and TBH
    )


def _target(address: int, first: int, second: int) -> int | None:
    """Where a branch leads, with or without a condition."""
    if _ends_loop(first, second):
        return address + 4 - 2 * (second & 0x7FE | second >> 11 & 1)
    if first & 0xF000 == 0xD000:
        return address + 4 + 2 * ((first & 0x7F) - (first & 0x80))
    if first & 0xF800 == 0xF000 and second & 0xD000 == 0x8000:
        high = (second >> 11 & 1) << 19 | (second >> 13 & 1) << 18 | (first & 0x3F) << 12
        return address + 4 + (high | (second & 0x7FF) << 1) - ((first >> 10 & 1) << 20)
    return thumb.branch_target(address, first, second)

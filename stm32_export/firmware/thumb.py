"""As much of the Thumb instruction set as a stack's depth depends on."""

import struct
from collections.abc import Iterator

Instruction = tuple[int, int, int]  # its address and its two halfwords; a 16-bit one's second is 0


def instructions(code: bytes, address: int) -> Iterator[Instruction]:
    halves = enumerate(half for (half,) in struct.iter_unpack("<H", code))
    for index, first in halves:
        yield address + 2 * index, first, next(halves)[1] if first >= 0xE800 else 0


def stack_growth(first: int, second: int) -> int:
    """The bytes by which an instruction lowers the stack pointer."""
    if first & 0xFE00 == 0xB400:  # PUSH
        return 4 * (first & 0x1FF).bit_count()
    if first == 0xE92D:  # PUSH.W
        return 4 * second.bit_count()
    if first & 0xFF80 == 0xB080:  # SUB SP
        return 4 * (first & 0x7F)
    if first == 0xE96D or first & 0xFFBF == 0xED2D:  # STRD to [SP, #-n]!, and VPUSH
        return 4 * (second & 0xFF)
    if second & 0x0F00 != 0x0D00:
        return 0
    if first == 0xF84D:  # STR to [SP, #-n]!
        return second & 0xFF
    immediate = (first >> 10 & 1) << 11 | (second >> 12 & 7) << 8 | second & 0xFF
    if second < 0x8000 and first & 0xFBFF == 0xF2AD:  # SUBW SP
        return immediate
    if second < 0x8000 and first & 0xFBEF == 0xF1AD:  # SUB.W SP, whose larger values are a shifted byte
        return immediate if immediate < 0x400 else (0x80 | immediate & 0x7F) << 32 - (immediate >> 7)
    return 0


def branch_target(address: int, first: int, second: int) -> int | None:
    """Where a call or an unconditional branch leads."""
    if first & 0xF800 == 0xE000:  # B
        return address + 4 + 2 * ((first & 0x3FF) - (first & 0x400))
    if first & 0xF800 == 0xF000 and second & 0x9000 == 0x9000:  # BL and B.W
        sign = first >> 10 & 1
        high = (~(second >> 13 ^ sign) & 1) << 23 | (~(second >> 11 ^ sign) & 1) << 22
        return address + 4 + (high | (first & 0x3FF) << 12 | (second & 0x7FF) << 1) - (sign << 24)
    return None

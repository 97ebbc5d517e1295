"""Orders straight assembly so that a Cortex-M55 overlaps it.

A vector instruction holds one of three pipelines for two cycles: loads and stores, multiplications, or other
arithmetic. The next starts after one cycle if it needs another pipeline, and no result that is still to come.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

LOOKAHEAD = 16
"""Instructions among which the next is chosen."""
_MOVABLE = re.compile(r"(v(?!push|pop|ctp|cmp)\w+[.\w]*|addw?|subw?|subs|movw?) ")
_REGISTER = re.compile(r"\b(?:[qr]\d+|lr|sp)\b")
_PIPELINES = {"memory": "vldr|vstr", "multiplier": "vml|vmul|vqr?dm", "arithmetic": "v(?!mov |pst)"}
_LATENCIES = {3: "vq?movn|vqr?shrn", 2: "vml|vmul|vqr?dm|vrsh"}
"""Cycles until a result can be used, as LLVM's model of the core has them. Any other takes one."""


@dataclass(frozen=True)
class _Instruction:
    """One, or a VPST with those that it predicates."""

    lines: tuple[str, ...]
    written: frozenset[str]
    used: frozenset[str]
    pipeline: str | None
    latency: int

    @classmethod
    def of(cls, *lines: str) -> "_Instruction":
        written, used = set(), set()
        for line in lines:
            registers = _REGISTER.findall(line)
            used.update(registers)
            written.update([] if line.startswith("vstr") else registers[:1])
            written.update(re.findall(r"\[(\w+)(?:\], #|, #-?\d+\]!)", line))
            if line.startswith(("vldr", "vstr", "subs")):  # each kind stays in its order
                written.add("memory" if line.startswith("v") else "flags")
        pipeline = next((name for name, start in _PIPELINES.items() if re.match(start, lines[-1])), None)
        latency = next((cycles for cycles, start in _LATENCIES.items() if re.match(start, lines[-1])), 1)
        return cls(lines, frozenset(written), frozenset(used | written), pipeline, latency)

    def must_follow(self, other: "_Instruction") -> bool:
        return bool(self.used & other.written or self.written & other.used)


def overlapped(text: str) -> str:
    """Nothing moves past a label, a branch, a comment or an instruction that is not known here."""
    lines = iter([line for line in map(str.strip, text.splitlines()) if line])
    blocks = [[line, *(next(lines) for _ in range(_predicated(line)))] for line in lines]
    ordered = []
    for movable, run in groupby(blocks, lambda block: bool(_MOVABLE.match(block[-1]))):
        if movable:
            ordered += [
                line for chosen in _ordered([_Instruction.of(*b) for b in run]) for line in chosen.lines
            ]
        else:
            ordered += [line for block in run for line in block]
    return "\n".join(ordered)


def _predicated(line: str) -> int:
    """How many instructions belong to this one: VPST has one, and each further T adds one."""
    return len(line) - 3 if line.startswith("vpst") else 0


def _ordered(waiting: list[_Instruction]) -> Iterator[_Instruction]:
    """Always the instruction that can start soonest, and of those the one that most others wait for."""
    urgency: dict[int, int] = {}
    for index in reversed(range(len(waiting))):
        one, later = waiting[index], waiting[index + 1 : index + LOOKAHEAD]
        urgency[id(one)] = one.latency + max((urgency[id(x)] for x in later if x.must_follow(one)), default=0)
    cycle, free_from = 0, dict[str | None, int]()

    def start(one: _Instruction) -> int:
        return max(cycle, *(free_from.get(name, 0) for name in (one.pipeline, *one.used)))

    while waiting:
        near = waiting[:LOOKAHEAD]
        ready = [index for index, one in enumerate(near) if not any(map(one.must_follow, near[:index]))]
        chosen = waiting.pop(min(ready, key=lambda index: (start(near[index]), -urgency[id(near[index])])))
        cycle = start(chosen) + len(chosen.lines)
        free_from |= dict.fromkeys(chosen.written, cycle - 1 + chosen.latency)
        if chosen.pipeline:
            free_from[chosen.pipeline] = cycle + 1
        yield chosen

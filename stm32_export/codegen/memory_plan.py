"""Places every tensor, window and scratch buffer in one arena.

The model runs in steps: a kernel, or a chain of them. All that is in use during a step lies apart, except
that the step's output may overlap an input from below, and overwrite it as it is used up.
"""

from dataclasses import dataclass
from itertools import permutations

from stm32_export.codegen.fusion import Fusion, worth_saving
from stm32_export.codegen.graph import Tensor
from stm32_export.codegen.kernel import Kernel
from stm32_export.codegen.lifetimes import last_uses, sources
from stm32_export.codegen.lowering import Program
from stm32_export.codegen.packing import WORD, Packing, round_up
from stm32_export.codegen.schedule import Chain

Buffer = Tensor | Kernel | Chain | None
"""A kernel stands for its scratch, a chain for its count of rows, and None for a front end's scratch."""
ARENA_ALIGNMENT = 16
PROGRESS_BYTES = 8
"""A `struct rows`, which a chain keeps for each of its kernels."""


@dataclass(frozen=True)
class MemoryPlan:
    steps: list[Kernel | Chain]
    offsets: dict[Buffer, int]
    """An inner tensor's is that of its window."""
    arena_bytes: int

    @property
    def chains(self) -> dict[Kernel, Chain]:
        """The chain of each kernel that is in one."""
        return {kernel: step for step in self.steps if isinstance(step, Chain) for kernel in step.kernels}

    @property
    def front_end_offset(self) -> int | None:
        return round_up(self.offsets[None], ARENA_ALIGNMENT) if None in self.offsets else None


def plan_memory(program: Program, front_end_bytes: int = 0) -> MemoryPlan:
    """`front_end_bytes` of the arena are left clear of the input, for whatever writes that."""
    fusion = Fusion(program)
    runs = fusion.runs()
    plan = _place(program, runs, front_end_bytes)
    # Steps that each fit may not fit in a row, as each starts below the last. More fusion makes room.
    if plan.arena_bytes > fusion.peak_bytes and (more := fusion.runs(0.8 * fusion.peak_bytes)) != runs:
        other = _place(program, more, front_end_bytes)
        if other.arena_bytes < plan.arena_bytes - worth_saving(plan.arena_bytes):
            return other
    return plan


def _place(program: Program, runs: list[range], front_end_bytes: int) -> MemoryPlan:
    packing: Packing[Buffer] = Packing()
    packing.add(program.input, program.input.nbytes)
    if front_end_bytes:
        unaligned = front_end_bytes + ARENA_ALIGNMENT - WORD
        _keep_apart(packing, {program.input: program.input.nbytes, None: unaligned})
    last_use, held = last_uses(program), [program.input]
    steps: list[Kernel | Chain] = []
    workspaces: dict[Chain, dict[Buffer, int]] = {}
    for run in runs:
        kernels = program.kernels[run.start : run.stop]
        steps.append(step := kernels[0] if len(run) == 1 else Chain(kernels, program))
        held.append(kernels[-1].output)
        sizes: dict[Buffer, int] = {tensor: tensor.arena_bytes for tensor in held}
        margins: dict[Buffer, int] = {}
        for kernel in kernels:
            for tensor in sources(program, kernel).keys() & held:
                margins[tensor] = max(kernel.margins[0], margins.get(tensor, 0))
                sizes[tensor] = max(tensor.nbytes + kernel.margins[1], sizes[tensor])
        if isinstance(step, Chain):
            workspaces[step], sizes[step] = _workspace(step)
        elif step.scratch_bytes:
            sizes[step] = step.scratch_bytes
        freed = {tensor for tensor in held if last_use[tensor] < run.stop}
        _keep_apart(packing, sizes, margins, _overlaps(program, step, freed))
        held = [tensor for tensor in held if tensor not in freed]

    offsets, size = packing.solve(ARENA_ALIGNMENT)
    for chain, inner in workspaces.items():
        start = offsets[chain]
        offsets |= {buffer: start + offset for buffer, offset in inner.items()}
    return MemoryPlan(steps, offsets, size)


def _overlaps(program: Program, step: Kernel | Chain, freed: set[Tensor]) -> dict[tuple[Buffer, Buffer], int]:
    """How far below each input that the step uses up its output, and its scratch, must start."""
    last, leads = (step.last, dict(step.leads)) if isinstance(step, Chain) else (step, {})
    for tensor in sources(program, last):
        if last.lead is None or tensor in map(program.storage, last.broadcast):
            leads.pop(tensor, None)
        else:
            leads[tensor] = max(last.lead, leads.get(tensor, last.lead))
    freed = freed & leads.keys()
    overlaps: dict[tuple[Buffer, Buffer], int] = {(last.output, tensor): leads[tensor] for tensor in freed}
    if step is last and last.scratch_lead is not None:
        overlaps |= {(last, tensor): last.scratch_lead for tensor in freed}
    return overlaps


def _workspace(chain: Chain) -> tuple[dict[Buffer, int], int]:
    """The layout and the size of a chain's own memory. Windows that are empty by turns share theirs."""
    sizes: dict[Buffer, int] = {kernel.output: window.nbytes for kernel, window in chain.windows.items()}
    sizes |= {kernel: kernel.scratch_bytes for kernel in chain.kernels if kernel.scratch_bytes}
    packing: Packing[Buffer] = Packing()
    for buffer in sorted(sizes, key=sizes.__getitem__, reverse=True):
        packing.add(buffer, sizes[buffer])
    for together in chain.together:
        _keep_apart(packing, {buffer: size for buffer, size in sizes.items() if buffer in together})
    offsets, size = packing.solve(ARENA_ALIGNMENT)
    return offsets | {chain: size}, size + PROGRESS_BYTES * len(chain.kernels)


def _keep_apart(
    packing: Packing[Buffer],
    sizes: dict[Buffer, int],
    margins: dict[Buffer, int] | None = None,
    overlaps: dict[tuple[Buffer, Buffer], int] | None = None,
) -> None:
    """`margins` are bytes in use below a buffer. `overlaps` are the gaps of pairs that need not lie apart."""
    margins, overlaps = margins or {}, overlaps or {}
    for buffer, size in sizes.items():
        packing.add(buffer, size, margins.get(buffer, 0))
    for lower, upper in permutations(sizes, 2):
        packing.separate(lower, upper, overlaps.get((lower, upper), sizes[lower] + margins.get(upper, 0)))

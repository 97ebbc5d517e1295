"""The compiler's two entry points: what a model will cost on a core, and its C."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from stm32_export.codegen.emitter import emit
from stm32_export.codegen.lowering import Program, lower
from stm32_export.codegen.memory_plan import MemoryPlan, plan_memory
from stm32_export.codegen.sliding import Slide, plan_slide
from stm32_export.cores import CORES, Core
from stm32_export.errors import Error

DSP_STACK_BYTES, PORTABLE_STACK_BYTES = 320, 576
"""Above the deepest that either compiler's optimised code goes. No kernel recurses or has a sized local."""
RUNTIME_BYTES = 600
"""The three public functions, and what they may take from the C library, such as memset and division."""


@dataclass(frozen=True)
class Layer:
    name: str
    operator: str
    output_shape: tuple[int, ...]
    macs: int
    weight_bytes: int
    """With the biases and scales."""
    weight_bits: int
    """Of a weight as it is stored: 4 or 8, or 0 if the layer has none."""
    instructions: int
    cycles: int


@dataclass(frozen=True)
class Footprint:
    """The arena, the state and the MACs are exact. The rest are estimates, of which the sizes err high."""

    arena_bytes: int
    stack_bytes: int
    flash_bytes: int
    instructions: int
    cycles: int
    macs: int
    layers: tuple[Layer, ...]
    state_bytes: int = 0
    """Of a model with variables, or the tails of one that slides."""
    hop_instructions: int = 0
    """From one answer of a stream to the next."""
    hop_cycles: int = 0


def footprint(tflite: bytes, core: str = "m4", scratch_bytes: int = 0, slide_steps: int = 0) -> Footprint:
    """`scratch_bytes` of the arena are to lie clear of the input, for a front end to work in.

    With `slide_steps` the model can also slide along a stream, by so many steps of its input at a time.
    """
    program = lower(tflite)
    slide = plan_slide(program, slide_steps) if slide_steps else None
    return _footprint(program, plan_memory(program, scratch_bytes), CORES[core], slide)


def compile_model(
    tflite: bytes, out: Path, name: str = "model", scratch_bytes: int = 0, slide_steps: int = 0
) -> Footprint:
    """Writes <name>.h, <name>.c and two private headers, and returns the footprint on a Cortex-M4."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise Error(
            f"The name {name!r} cannot start a C identifier. "
            "Use letters, digits and underscores, with a letter first."
        )
    if name.lower() in ("stddef", "stdint", "stdio", "stdlib", "string"):
        raise Error(f"{name}.h would hide the C library's header. Choose another name.")
    program = lower(tflite)
    plan = plan_memory(program, scratch_bytes)
    slide = plan_slide(program, slide_steps) if slide_steps else None
    files = emit(program, plan, name, slide)
    out.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        (out / file).write_text(text, encoding="ascii", newline="\n")
    return _footprint(program, plan, CORES["m4"], slide)


def _footprint(program: Program, plan: MemoryPlan, core: Core, slide: Slide | None) -> Footprint:
    dsp, chains = core.has_dsp, plan.chains
    called = {kernel: kernel.with_helium if core.has_helium else kernel for kernel in program.kernels}
    costs = {kernel: own.dsp if dsp else own.portable for kernel, own in called.items()}
    hop = slide.cost(costs) if slide else None
    costs |= {kernel: costs[kernel] + chain.cost(kernel, core) for kernel, chain in chains.items()}
    layers = tuple(
        Layer(
            name=kernel.output.name.partition(";")[0],  # the converter joins the names of all that it fused
            operator=kernel.operator.kind,
            output_shape=kernel.output.shape,
            macs=kernel.macs,
            weight_bytes=called[kernel].constant_bytes,
            weight_bits=kernel.weight_bits,
            instructions=math.ceil(cost.instructions),
            cycles=core.cycles(cost.instructions, cost.cycles),
        )
        for kernel, cost in costs.items()
    )
    routines = {routine.key: routine.code_bytes for kernel in called.values() for routine in kernel.routines}
    code = RUNTIME_BYTES + sum(cost.code_bytes for cost in costs.values()) + dsp * sum(routines.values())
    code += sum(store.flash_bytes for store in program.stores) + (hop.code_bytes if hop else 0)
    instructions, cycles = sum(layer.instructions for layer in layers), sum(layer.cycles for layer in layers)
    return Footprint(
        arena_bytes=plan.arena_bytes,
        stack_bytes=DSP_STACK_BYTES if dsp else PORTABLE_STACK_BYTES,
        flash_bytes=math.ceil(code) + sum(layer.weight_bytes for layer in layers),
        instructions=instructions,
        cycles=cycles,
        macs=sum(layer.macs for layer in layers),
        layers=layers,
        state_bytes=slide.state_bytes if slide else program.state_bytes,
        hop_instructions=math.ceil(hop.instructions) if hop else instructions,
        hop_cycles=core.cycles(hop.instructions, hop.cycles) if hop else cycles,
    )

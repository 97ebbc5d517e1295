"""Which tensors of the arena a kernel reads, and for how long each is needed."""

from stm32_export.codegen.graph import Tensor
from stm32_export.codegen.kernel import Kernel
from stm32_export.codegen.lowering import Program


def sources(program: Program, kernel: Kernel) -> dict[Tensor, Tensor]:
    """Each tensor that holds the bytes of one of its inputs, and that input, which may have another shape."""
    return {program.storage(tensor): tensor for tensor in kernel.inputs if tensor.arena_bytes}


def last_uses(program: Program) -> dict[Tensor, int]:
    """The index of the last kernel that uses each tensor. The model's outputs outlast them all."""
    last = {program.input: 0}
    for index, kernel in enumerate(program.kernels):
        last |= dict.fromkeys((*sources(program, kernel), kernel.output), index)
    return last | {program.storage(tensor): len(program.kernels) for tensor in program.outputs}

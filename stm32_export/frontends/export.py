"""A model together with its front end: their C, and what they will need of a board."""

from collections.abc import Sequence
from pathlib import Path

from stm32_export.boards import Board
from stm32_export.codegen.compiler import Footprint, compile_model, footprint
from stm32_export.cores import CORES
from stm32_export.fit import Fit, Needs, Reserve, Room
from stm32_export.frontends.answers import Answers
from stm32_export.frontends.front_end import CALLER_STACK_BYTES, FrontEnd

_ANSWER_FLASH_BYTES = 160  # of model_best and model_label, without their table


def write_c(tflite: bytes, front_end: FrontEnd, answers: Answers, out: Path) -> Footprint:
    """Returns the model's own footprint, on a Cortex-M4."""
    model = compile_model(tflite, out, scratch_bytes=front_end.scratch_bytes)
    front_end.write(tflite, answers, out)
    return model


def estimate_needs(tflite: bytes, front_end: FrontEnd, labels: Sequence[str], core: str) -> Needs:
    """Without compiling any C. The model need not be trained, but its weights decide what is packed."""
    model, own = footprint(tflite, core, front_end.scratch_bytes), front_end.cost(core)
    flash_bytes, stack_bytes = model.flash_bytes, model.stack_bytes
    if front_end.functions:
        table = len(labels) * (max(len(label.encode()) for label in labels) + 1)
        flash_bytes += own.flash_bytes + _ANSWER_FLASH_BYTES + table
        stack_bytes = max(stack_bytes + CALLER_STACK_BYTES, own.stack_bytes) + CALLER_STACK_BYTES
    return Needs(
        flash_bytes,
        model.arena_bytes,
        stack_bytes,
        instructions=model.instructions + own.instructions,
        cycles=model.cycles + CORES[core].cycles(own.instructions),
        hop_cycles=model.cycles + CORES[core].cycles(own.hop_instructions),
    )


def estimate_fit(
    tflite: bytes, front_end: FrontEnd, labels: Sequence[str], board: Board, reserve: Reserve | None
) -> Fit:
    return Fit(Room(board, reserve), estimate_needs(tflite, front_end, labels, board.core), front_end)

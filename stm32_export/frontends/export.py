"""A model together with its front end: their C, and what they will need of a board."""

from pathlib import Path

from stm32_export.boards import Board
from stm32_export.codegen.compiler import Footprint, compile_model, footprint
from stm32_export.cores import CORES
from stm32_export.fit import Fit, Needs, Reservation, Room
from stm32_export.frontends.front_end import CALLER_STACK_BYTES, FrontEnd


def write_c(tflite: bytes, front_end: FrontEnd, out: Path) -> Footprint:
    """Returns the model's own footprint, on a Cortex-M4."""
    model = compile_model(
        tflite, out, scratch_bytes=front_end.scratch_bytes, slide_steps=front_end.slide_steps
    )
    front_end.write(tflite, out)
    return model


def estimate_needs(tflite: bytes, front_end: FrontEnd, core: str) -> Needs:
    """Without compiling any C. The model need not be trained, but its weights decide what is packed."""
    model, own = footprint(tflite, core, front_end.scratch_bytes, front_end.slide_steps), front_end.cost(core)
    flash_bytes, stack_bytes = model.flash_bytes, model.stack_bytes
    if front_end.functions:
        flash_bytes += own.flash_bytes + front_end.answer.flash_bytes
        stack_bytes = max(stack_bytes + CALLER_STACK_BYTES, own.stack_bytes) + CALLER_STACK_BYTES
    return Needs(
        flash_bytes,
        model.arena_bytes + model.state_bytes,
        stack_bytes,
        instructions=front_end.runs_a_sample * model.hop_instructions + own.instructions,
        cycles=front_end.runs_a_sample * model.hop_cycles + CORES[core].cycles(own.instructions),
        hop_cycles=model.hop_cycles
        + CORES[core].cycles(own.hop_instructions + front_end.answer.instructions),
    )


def estimate_fit(tflite: bytes, front_end: FrontEnd, board: Board, reserve: Reservation | None) -> Fit:
    return Fit(Room(board, reserve), estimate_needs(tflite, front_end, board.core), front_end)

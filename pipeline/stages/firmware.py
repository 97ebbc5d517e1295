"""A self-test linked for the board, and the verdict on fit that its ELF file gives."""

import os
import shlex
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.results.data import Stored
from pipeline.results.export_c import ExportedC
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.firmware import Linked, SelfTestImage
from pipeline.runs.job import Job
from stm32_export.boards import Board
from stm32_export.codegen.compiler import footprint
from stm32_export.firmware.self_test import SelfTest, first_fit
from stm32_export.firmware.vectors import sample_inputs
from stm32_export.fit import SMALLEST_FIRST, check_fit, remedies

_CANDIDATE_IMAGES = 40


def run(job: Job) -> Linked:
    target = job.config.target
    named = target.named_board()
    with TemporaryDirectory() as scratch:
        boards = [named] if named else SMALLEST_FIRST
        model, fit = first_fit(
            job.results(ExportedC).folder, boards, target.reserve, target.compiler, Path(scratch)
        )
        board = fit.room.board
        if named:
            check_fit(model, board, target.reserve)
        if fit.fits:
            print(
                fit.verdict
                if named
                else f"{fit.verdict}\nNo board was named: this is the smallest that fits."
            )
        else:
            print(f"No firmware is linked: no board that we know holds this model.\n{fit.verdict}")
            print(f"{remedies(fit)}\nOr describe your own board in target.board. The exports are unaffected.")
        self_test = _write_self_test(job, model, board) if fit.fits else None

    tflite = job.results(ExportedTflite).model_file.read_bytes()
    instructions = footprint(tflite, board.core).instructions
    return Linked(
        **fit.results(),
        board=board,
        named=named is not None,
        compiler=target.compiler,
        arena_bytes=model.arena_bytes,
        stack_bytes=model.stack_bytes,
        instructions=instructions,
        estimated_ms=board.estimated_ms(instructions),
        self_test=self_test,
    )


def _write_self_test(job: Job, model: SelfTest, board: Board) -> SelfTestImage | None:
    test = job.results(Stored).split("test")
    vectors = model.write(board, sample_inputs(test.images, test.labels, _CANDIDATE_IMAGES), job.out)
    if vectors is None:
        print(
            "No firmware is linked: the self-test needs 3 KiB of flash and 256 bytes of RAM beside the model."
        )
        return None
    if vectors.class_count == 1:
        print("The model gives every image of the self-test the same class, so that test proves little.")
    coarser = f", stored at 1/{vectors.step} of their size to fit" if vectors.step > 1 else ""
    print(f"The self-test runs {len(vectors.images)} test images{coarser}. To flash it:")
    # Where it will be once the stage is published.
    command = [
        "STM32_Programmer_CLI",
        "-c",
        "port=SWD",
        "-w",
        str(job.run.path / Linked.stage / Linked.bin_file),
    ]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    print(f"  {join(command)} {board.flash_address:#010x} -v -rst")
    return SelfTestImage(
        images=len(vectors.images),
        classes=vectors.class_count,
        step=vectors.step,
        bin_bytes=(job.out / Linked.bin_file).stat().st_size,
    )

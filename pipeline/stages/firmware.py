"""A self-test linked for the board, and the verdict on fit that its ELF file gives."""

import os
import shlex
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from pipeline.config.schema import Config
from pipeline.data.entry import counted
from pipeline.planning.remedies import refusal
from pipeline.results.data import Stored
from pipeline.results.export_c import ExportedC
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.firmware import Duty, Linked, SelfTestImage
from pipeline.runs.job import Job
from pipeline.tasks.table import task_of
from stm32_export.boards import BOARDS, KIB, Board
from stm32_export.chips import series_of
from stm32_export.firmware.ports import BAUD
from stm32_export.firmware.self_test import HARNESS_FLASH_BYTES, HARNESS_RAM_BYTES, SelfTest
from stm32_export.firmware.vectors import take_turns
from stm32_export.fit import SMALLEST_FIRST, Fit, Needs, Room, kib
from stm32_export.frontends.export import estimate_needs
from stm32_export.frontends.front_end import FrontEnd
from stm32_export.notices import add_notice

_CANDIDATES, _MADE_UP_CANDIDATES = 40, 128
_MOST_SAMPLE_BYTES = 64 * KIB * KIB  # together; only a large camera's frames come near it


def run(job: Job) -> Linked:
    target = job.config.target
    c_dir, tflite = job.results(ExportedC).folder, job.results(ExportedTflite).model_file.read_bytes()
    with TemporaryDirectory() as scratch:

        @cache
        def build(core: str, front_end: FrontEnd) -> tuple[SelfTest, Needs]:
            model = SelfTest(c_dir, core, target.compiler, Path(mkdtemp(dir=scratch)), front_end=front_end)
            needs = estimate_needs(tflite, front_end, core)
            return model, replace(needs, flash_bytes=model.flash_bytes, stack_bytes=model.stack_bytes)

        def fit_with(config: Config) -> Fit:
            """On the board that is named; or on the smallest that fits, or else the largest."""
            front_end = task_of(job.plan).front_end(replace(job, config=config))
            named = config.target.named_board()
            for board in [named] if named else SMALLEST_FIRST:
                fit = Fit(Room(board, config.target.reserve), build(board.core, front_end)[1], front_end)
                if fit.fits:
                    break
            return fit

        fit, self_test = fit_with(job.config), None
        board = fit.room.board
        if fit.fits:
            print(fit.verdict + "\nNo board was named: this is the smallest that fits." * (not target.board))
            self_test = _write_self_test(job, build(board.core, fit.front_end)[0], board)
        elif target.board:
            raise refusal(job.config, None, fit, fit_with)
        else:
            print(
                "No firmware is linked: no board that we know holds this model. The exports are unaffected."
            )
            print(refusal(job.config, None, fit, fit_with))
            print("Name your board, or describe it in target.board, to be told which models would fit it.")

    return Linked(
        board=board,
        named=target.board is not None,
        compiler=target.compiler,
        fits=fit.fits,
        verdict=fit.verdict,
        flash_bytes=fit.flash_bytes,
        ram_bytes=fit.ram_bytes,
        flash_available_bytes=fit.room.flash_bytes,
        ram_available_bytes=fit.room.ram_bytes,
        arena_bytes=fit.needs.arena_bytes,
        stack_bytes=fit.needs.stack_bytes,
        instructions=fit.needs.instructions,
        estimated_ms=fit.ms,
        self_test=self_test,
        duty=duty_of(fit),
    )


def duty_of(fit: Fit) -> Duty | None:
    if not (fit.front_end and (hop_ms := fit.front_end.hop_ms)):
        return None
    board, awake, mah = fit.room.board, min(1, fit.ms_a_hop / hop_ms), None
    if board.run_ma is not None and board.stop_ua is not None:
        mah = 24 * (awake * board.run_ma + (1 - awake) * board.stop_ua / 1000)
    return Duty(hop_ms=hop_ms, rest_ms=fit.front_end.rest_ms, awake=awake, mah_a_day=mah)


def samples_to_run(job: Job, count: int) -> np.ndarray:
    """Up to `count` of the test split, spread over its classes, as the front end is given them."""
    kind = task_of(job.plan).kind
    rows = take_turns(job.results(Stored).split("test").labels).tolist()
    affordable = _MOST_SAMPLE_BYTES // kind.raw_samples(job, rows[:1]).nbytes
    return kind.raw_samples(job, rows[: min(count, affordable)])


def _made_up(job: Job) -> np.ndarray:
    task = task_of(job.plan)
    affordable = _MOST_SAMPLE_BYTES // task.made_up_samples(job, 1).nbytes
    return task.made_up_samples(job, min(_MADE_UP_CANDIDATES, affordable))


def _write_self_test(job: Job, model: SelfTest, board: Board) -> SelfTestImage | None:
    made_up = job.config.data.path and job.config.target.self_test == "made_up"
    vectors = model.write(board, _made_up(job) if made_up else samples_to_run(job, _CANDIDATES), job.out)
    if vectors is None:
        print(
            f"No firmware is linked: beside the model, the self-test needs {HARNESS_RAM_BYTES} bytes of RAM, "
            f"and flash for {kib(HARNESS_FLASH_BYTES)} of code and its samples."
        )
        return None
    add_notice(job.out, task_of(job.plan).notice(job.plan))
    if vectors.prove_little:
        print(
            "The model gives every sample of the self-test the same output, so that test proves little."
            + " target.self_test=data gives it your test samples." * bool(made_up)
        )
    coarser = f", stored at 1/{vectors.step} of their size to fit" if vectors.step > 1 else ""
    print(
        f"The self-test runs {counted(vectors.samples, 'made-up sample' if made_up else 'test sample')}"
        f"{coarser}.",
        *_what_to_expect(board),
        sep="\n",
    )
    print(_how_to_load(job.run.path / Linked.stage / Linked.bin_file, board))  # once the stage is published
    return SelfTestImage(
        images=len(vectors.samples),
        classes=vectors.outcome_count,
        step=vectors.step,
        bin_bytes=(job.out / Linked.bin_file).stat().st_size,
    )


def _how_to_load(file: Path, board: Board) -> str:
    series, address = series_of(board.part), f"{board.flash_address:#010x}"
    if series and series.runs_from_ram:
        advice = "To run firmware.bin from RAM, power the board up with BOOT1 at 1, and run"
        options = ["mode=UR", "-halt", "-w", str(file), address, "-v", "-g", address]
    else:
        advice = "To flash firmware.bin" + ", copy it to the ST-LINK's drive, or run" * (
            board in BOARDS.values()
        )
        options = ["-w", str(file), address, "-v", "-rst"]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return f"{advice}:\n  {join(['STM32_Programmer_CLI', '-c', 'port=SWD', *options])}"


def _what_to_expect(board: Board) -> list[str]:
    series, lines = series_of(board.part), []
    if board.serial:
        lines.append(
            f"It prints PASSED or FAILED on {board.serial.uart} ({board.serial.tx}), at {BAUD} baud."
        )
    else:
        lines.append(f"With no serial port to print on, it leaves its verdict at {board.ram_address:#010x}.")
    if board.led:
        lines.append(f"The LED on {board.led} blinks slowly if it passed, and fast if it failed.")
    if series and series.checks_for_empty_flash:
        lines.append(
            "If the chip was blank, unplug it once after flashing, or it may stay in ST's bootloader."
        )
    if series and series.needs_supply and not board.supply:
        lines.append("Set target.board.supply: an STM32H7 may not start from power-on until that is chosen.")
    return lines

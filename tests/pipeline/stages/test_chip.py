"""The stages export-c, firmware and emulate, on a model that names the strongest colour."""

import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pipeline.config.target import Target
from pipeline.data.store import write_split
from pipeline.quantization.convert import to_tflite
from pipeline.quantization.fake_quant import calibrated
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.plan import Plan
from pipeline.stages import emulate, export_c, firmware
from pipeline.tasks.classify.answer import ClassAnswer
from stm32_export.boards import BOARDS
from stm32_export.errors import Error
from stm32_export.firmware.toolchain import call
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.export import estimate_fit
from tests.pipeline.quantization.networks import SHAPE, chain, layers, network, pictures
from tests.pipeline.stages import jobs
from tests.stm32_export.firmware.toy import needs_gcc, needs_qemu

PLAN = Plan(['12" red', "green??/", "l'été"], SHAPE[:2], "rgb", "resnet8", 1.0, False, False)
MANUAL = Path(__file__).parents[3] / "docs" / "integration.md"


QVGA = {"size": [240, 320], "format": "rgb565_le"}


def run_stage(run, module, **target):
    return jobs.run_stage(run, PLAN, module, target=target).model_dump()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    for stage in ("data", "export-tflite"):
        (run / stage).mkdir()
    labels = [0] * 50 + [1, 2]
    images = [
        np.full(SHAPE, (100 + i) * np.eye(3)[label], np.uint8).tobytes() for i, label in enumerate(labels)
    ]
    write_split(run / "data", "test", images, SHAPE, labels, list(map(str, labels)))
    model = network(lambda x: chain(x, layers.GlobalAveragePooling2D(), layers.Dense(3, "softmax")))
    model.set_weights([np.eye(3) / 40, np.zeros(3)])
    (run / "export-tflite" / "model.tflite").write_bytes(to_tflite(calibrated(model, pictures(64))))
    jobs.record_data(run, PLAN)
    jobs.record(run, PLAN, ExportedTflite(bytes=0, shipped="ptq", resize="crop"))
    run_stage(run, export_c)
    return run


@pytest.fixture
def run(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "l'été 2")


def test_with_no_board_named_the_smallest_gets_the_firmware(run, capsys):
    results = run_stage(run, firmware)
    assert (results["board"]["name"], results["named"], results["fits"]) == ("NUCLEO-G071RB", False, True)
    assert (results["flash_available_bytes"], results["ram_available_bytes"]) == (96 * 1024, 27 * 1024)
    assert results["ram_bytes"] > results["arena_bytes"] >= np.prod(SHAPE)
    assert results["self_test"]["classes"] == 3
    command = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert Path(command[4]).stat().st_size > results["flash_bytes"] + 10 * np.prod(SHAPE)


def test_the_reserve_moves_the_choice_of_board(run):
    assert run_stage(run, firmware, reserve={"ram_kib": 64})["board"]["name"] == "NUCLEO-F401RE"


def test_a_model_that_no_board_holds_ends_no_run(run, capsys):
    results = run_stage(run, firmware, reserve={"flash_kib": 2048})
    assert (results["fits"], results["self_test"]) == (False, None)
    assert not list(run.glob("firmware/firmware.*"))
    assert re.search("no board that we know.*Flash is over", capsys.readouterr().out, re.DOTALL)


def test_a_named_board_refuses_it(run):
    with pytest.raises(Error, match=r"does not fit the NUCLEO-F401RE\.\nRAM is over"):
        run_stage(run, firmware, board="NUCLEO-F401RE", reserve={"ram_kib": 96})


def test_with_no_camera_named_the_verdict_says_what_it_leaves_out(run):
    assert "leaves out the camera" in run_stage(run, firmware, board="NUCLEO-F411RE")["verdict"]


def test_a_whole_frame_that_cannot_fit_is_refused_with_the_fix(run):
    with pytest.raises(Error, match=r"(?s)150\.0 KiB of RAM.*target\.camera\.feed=rows"):
        run_stage(run, firmware, board="NUCLEO-F411RE", camera=QVGA)


@needs_qemu
@pytest.mark.parametrize(
    ("board", "camera", "buffer_bytes"),
    [
        ("NUCLEO-F411RE", QVGA | {"feed": "rows"}, 2 * 640),
        ("NUCLEO-G071RB", {"size": [90, 122], "format": "uyvy"}, 90 * 122 * 2),
    ],
)
def test_a_camera_is_counted_and_its_frames_are_run(run, board, camera, buffer_bytes):
    target = {"board": board, "camera": camera}
    run_stage(run, export_c, **target)
    linked, emulated = (run_stage(run, stage, **target) for stage in (firmware, emulate))
    assert (linked["self_test"]["classes"], emulated["self_test"]) == (3, "passed")
    assert linked["arena_bytes"] + buffer_bytes < emulated["ram_bytes"] <= linked["ram_bytes"]
    assert emulated["front_end_instructions"] > 0.8 * emulated["instructions"]
    assert 0.9 < linked["instructions"] / emulated["instructions"] < 1.6

    tflite, sensor = (run / "export-tflite/model.tflite").read_bytes(), Target(**target).sensor()
    planned = estimate_fit(
        tflite, Camera(SHAPE, "crop", sensor, answer=ClassAnswer(tuple(PLAN.classes))), BOARDS[board], None
    )
    assert planned.flash_bytes >= linked["flash_bytes"]
    assert planned.ram_bytes >= linked["ram_bytes"]


def test_a_missing_compiler_is_named(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Error, match="arm-none-eabi-gcc is not on the PATH"):
        run_stage(run, firmware, compiler="gcc")


def test_a_compiler_without_its_library_is_named(run, tmp_path, monkeypatch):
    (tmp_path / "arm-none-eabi-gcc").write_text("#!/bin/sh\necho libc.a\n")
    (tmp_path / "arm-none-eabi-gcc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Error, match="Install libnewlib"):
        run_stage(run, firmware, compiler="gcc")


@needs_qemu
@needs_gcc
def test_the_emulator_confirms_the_linked_figures_on_a_users_board(run, capsys):
    board = {"name": "mine", "core": "m4", "mhz": 3, "flash_kib": 64, "ram_kib": 16}
    linked = run_stage(run, firmware, board=board, compiler="gcc")
    results = run_stage(run, emulate)
    assert results["self_test"] == "passed"
    assert results["flash_bytes"] == linked["flash_bytes"]
    assert linked["arena_bytes"] < results["ram_bytes"] <= linked["ram_bytes"]
    by_layer = sum(layer["instructions"] for layer in results["layers"])
    assert by_layer == pytest.approx(results["instructions"], rel=0.1)
    assert results["estimated_ms"] == pytest.approx(results["cycles"] / 3000)
    assert 1 < results["cycles"] / results["instructions"] < 2
    assert "Estimated, not measured" in capsys.readouterr().out


@needs_qemu
def test_emulate_fails_when_the_chips_bytes_differ(run, monkeypatch):
    run_stage(run, firmware, board="NUCLEO-H743ZI2")
    real = emulate.emulate

    def one_bit_off(*arguments, **options):
        result = real(*arguments, **options | {"by_layer": False, "cycles": False})
        return replace(result, outputs=result.outputs ^ np.eye(*result.outputs.shape, 2, np.int8))

    monkeypatch.setattr(emulate, "emulate", one_bit_off)
    with pytest.raises(RuntimeError, match="On 1 of 20 samples"):
        run_stage(run, emulate)


@pytest.mark.skipif(not shutil.which("cmake"), reason="CMake is not installed")
def test_the_manuals_example_builds_with_its_cmake_and_answers(exported, tmp_path):
    blocks = re.findall(r"```(?:c|cmake)\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    whole, by_rows, *_, cmake = blocks
    shutil.copytree(exported / "export-c", tmp_path / "model")
    main = """
    #include <stdio.h>
    int main(void)
    {
        for (int i = 0; i < 320 * 240; i++) blue[i] = 0x001F;
        printf("%s|", what_is_in(blue));
        return fputs(classify_next_frame().label, stdout) < 0;
    }
    """
    camera = "static uint16_t blue[320 * 240];\nstatic const void *wait_for_a_row(void) { return blue; }\n"
    (tmp_path / "main.c").write_text(whole + camera + by_rows + main)
    project = "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nadd_executable(app main.c)\n"
    (tmp_path / "CMakeLists.txt").write_text(project + cmake)
    call(["cmake", "-B", "build"], tmp_path)
    call(["cmake", "--build", "build"], tmp_path)
    assert subprocess.check_output([tmp_path / "build" / "app"]).decode() == "l'été|l'été"

"""One tiny real run through make, and what a user does with it."""

import csv
import html
import json
import re
import shutil
import sys

import numpy as np
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from tests.commands import TINYKILN, call, needs_make, snapshot, write_photos

pytestmark = needs_make

CLASSES = sorted(['12" pizza', "l'été", "a*/b", "what??/", "<b>"])
CONFIG = """
data: {path: photos/labels.csv}
input: {size: [24, 40]}
model: {name: resnet8, width: 0.5}
augment: {transforms: [HorizontalFlip]}
train: {epochs: 6, batch_size: 8}
quantize: {epochs: 1}
"""

# Loaded by every Python process of the run. It notes and refuses each use of the network.
OFFLINE = """
import sys
from pathlib import Path

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        Path(__file__).with_name("network").write_text(f"{event} {arguments}")
        raise OSError("offline")

sys.addaudithook(watch)
Path(__file__).with_name("watched").touch()
"""

NOTEBOOK = """
import io, os, sys
import keras
import tensorflow as tf
import tinykiln

sys.stderr = cell = io.StringIO()
environment, epochs = dict(os.environ), []
callback = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: epochs.append(epoch))
try:
    settings = {"train.epochs": 2, "quantize.epochs": 0, "augment.resolution.mode": "fixed"}
    folder = tinykiln.run("export-tflite", run="run", set=settings, callbacks=[callback])
    answers = tinykiln.predict(["photos/0/0.png"], run=folder)
    c = tinykiln.compile(folder / "export-tflite" / "model.tflite", "c", name="pets")
    assert sys.stderr is cell
finally:
    sys.stderr = sys.__stderr__

assert cell.getvalue() == "", cell.getvalue()
assert dict(os.environ) == environment
assert tf.keras.Model is keras.Model and keras.__version__.startswith("3")
assert epochs == [0, 1] and len(answers[0]["scores"]) == 5 and (c / "pets.h").exists()
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user's folder. Some of the classes cannot be folders' names, so a CSV file labels the photos."""
    folder = tmp_path_factory.mktemp("end") / "mes photos d'été"
    photos = write_photos(folder / "photos", classes="01234", count=20, size=(30, 50))
    with (photos / "labels.csv").open("w", encoding="utf-8", newline="") as table:
        rows = [(f"{index}/{n}.png", name) for index, name in enumerate(CLASSES) for n in range(20)]
        csv.writer(table).writerows([("file", "label"), *rows])
    (folder / "config.yaml").write_text(CONFIG)
    (folder / "offline").mkdir()
    (folder / "offline" / "sitecustomize.py").write_text(OFFLINE)
    return folder


@pytest.fixture(scope="module")
def made(home):
    return call("make", "-j4", f"RUN={home}/run", f"CONFIG={home}/config.yaml", PYTHONPATH=home / "offline")


@pytest.fixture
def run(home, made):
    return home / "run"


def pixels(home, index):
    return np.asarray(Image.open(home / "photos" / str(index) / "0.png").resize((40, 24)))[None]


def test_make_writes_every_promised_file_and_leaves_out_emulate(run):
    promised = """augment/preview.png train/model.keras train/history.csv export-tflite/model.tflite
        export-tflite/labels.txt export-onnx/model.onnx export-onnx/model_float.onnx export-c/model.h
        firmware/firmware.elf firmware/firmware.bin evaluate/metrics.json report/index.html"""
    assert [name for name in promised.split() if not (run / name).is_file()] == []
    assert not (run / "emulate").exists()


def test_the_run_ends_with_accuracies_sizes_and_files(run, made):
    metrics = json.loads((run / "evaluate" / "metrics.json").read_bytes())
    accuracy, size = (
        metrics[metrics["shipped"]]["accuracy"],
        (run / "export-tflite/model.tflite").stat().st_size,
    )
    closing = made.stdout.rpartition("[report]")[2]
    assert re.search(rf"{accuracy:.1%} .* {size / 1024:.1f} KiB, shipped", closing)
    assert re.search(r"\nFlash .*KiB\nRAM .*KiB\n", closing)
    assert str(run / "report" / "index.html") in closing


def test_the_libraries_noise_is_in_the_log_and_not_on_the_screen(run, made):
    assert made.stderr == ""
    noise = r"[IWE]\d{4} \d\d:|WARNING:"
    assert re.search(noise, (run / "tinykiln.log").read_text()) and not re.search(noise, made.stdout)


def test_a_whole_run_opens_no_connection(home, made):
    assert (home / "offline" / "watched").exists()
    assert not (home / "offline" / "network").exists()


def test_the_exports_take_height_before_width_and_know_the_classes(home, run):
    interpreter = Interpreter(str(run / "export-tflite" / "model.tflite"))
    interpreter.allocate_tensors()
    int8, floating = (
        onnxruntime.InferenceSession(run / "export-onnx" / name)
        for name in ("model.onnx", "model_float.onnx")
    )
    for index in range(len(CLASSES)):
        image = pixels(home, index)
        shifted = (image.astype(int) - 128).astype(np.int8)
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], shifted)
        interpreter.invoke()
        scores = [
            interpreter.get_tensor(interpreter.get_output_details()[0]["index"]),
            int8.run(None, {int8.get_inputs()[0].name: shifted})[0],
            floating.run(None, {floating.get_inputs()[0].name: image.astype(np.float32)})[0],
        ]
        assert [int(row.argmax()) for row in scores] == [index] * 3

    header = (run / "export-c" / "model.h").read_text()
    assert re.search(r"MODEL_INPUT_HEIGHT +24\b", header) and re.search(r"MODEL_INPUT_WIDTH +40\b", header)


def test_training_starts_small_and_ends_at_the_deployed_size(run):
    with (run / "train" / "history.csv").open() as history:
        sizes = [(int(row["height"]), int(row["width"])) for row in csv.DictReader(history)]
    assert len(sizes) == 6 and sizes[0][0] < sizes[0][1] < 40 and sizes[-1] == (24, 40)


def test_class_names_stay_text_in_the_labels_the_report_and_the_c(run, tmp_path):
    assert (run / "export-tflite" / "labels.txt").read_text(encoding="utf-8").splitlines() == CLASSES

    page = (run / "report" / "index.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page and all(name in html.unescape(page) for name in CLASSES)

    (tmp_path / "names.c").write_text(
        '#include <stdio.h>\n#include "ai_model_config.h"\nCLASSES_TABLE;\n'
        "int main(void) { for (int i = 0; i < NB_CLASSES; i++) puts(classes_table[i]); }\n"
    )
    compiler = ["cc"] if shutil.which("cc") else [sys.executable, "-m", "ziglang", "cc"]
    call(*compiler, "-std=c99", "-I", run / "export-tflite", "names.c", "-o", "names", cwd=tmp_path)
    assert call(tmp_path / "names").stdout.splitlines() == CLASSES


def test_predict_prints_json_alone_in_the_order_of_the_arguments(home, run):
    files = [f"photos/{index}/1.png" for index in (3, 0, 4)]
    answers = json.loads(call(*TINYKILN, "predict", "--run", run, *files, "--json", cwd=home).stdout)
    assert [(answer["file"], answer["label"]) for answer in answers] == [
        (file, CLASSES[index]) for file, index in zip(files, (3, 0, 4), strict=True)
    ]
    assert list(answers[0]["scores"]) == CLASSES


def test_a_second_make_changes_no_result(run):
    def results():
        return {name: content for name, content in snapshot(run).items() if name.parts[0] != ".tinykiln"}

    before = results()
    printed = call("make", f"RUN={run}").stdout
    assert "[data]" not in printed and printed.count(", shipped") == 1
    assert results() == before


@pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="needs QEMU")
def test_a_copy_of_the_run_goes_on_to_the_emulator(home, run, tmp_path):
    copy = shutil.copytree(home, tmp_path / "copy")
    printed = call(*TINYKILN, "emulate", "--run", "run", cwd=copy).stdout
    assert re.findall(r"(?m)^\[([\w-]+)\]", printed) == ["emulate"]
    assert json.loads((copy / "run/emulate/stage.json").read_bytes())["results"]["self_test"] == "passed"


def test_the_python_api_leaves_a_notebook_with_keras_3_as_it_was(home, run, tmp_path):
    copy = shutil.copytree(home, tmp_path / "copy")
    assert "[train]" in call(sys.executable, "-c", NOTEBOOK, cwd=copy).stdout

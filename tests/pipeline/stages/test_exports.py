"""Export, evaluate and predict, on a model whose answers are known: it names the strongest colour."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from pipeline.data.store import write_split
from pipeline.quantization.convert import to_tflite
from pipeline.quantization.fake_quant import calibrated
from pipeline.results.quantize import Quantized
from pipeline.results.train import Trained
from pipeline.runs.plan import Plan
from pipeline.stages import evaluate, export_onnx, export_tflite
from stm32_export.errors import Error
from tests.pipeline.quantization.networks import SHAPE, chain, layers, network, pictures
from tests.pipeline.stages import jobs
from tinykiln import predict

CLASSES = ['12" red', "gr\u2028een", "l'été"]
PLAN = Plan(CLASSES, SHAPE[:2], "rgb", "resnet8", 1.0, False, False)


def colour_model(sign):
    model = network(lambda x: chain(x, layers.GlobalAveragePooling2D(), layers.Dense(3, "softmax")))
    model.set_weights([sign * np.eye(3) / 40, np.zeros(3)])
    return model


def record_quantize(run, qat):
    accuracy = {"float": 1, "ptq": 1, "qat": qat}
    jobs.record(run, PLAN, Quantized(shipped="ptq", epochs=0, seconds=0, val_accuracy=accuracy))


def run_stage(run, module, **keys):
    return jobs.run_stage(run, PLAN, module, input={"resize": "stretch"}, **keys)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """PTQ ships, for QAT names the weakest colour. The last of four test images is labelled wrongly."""
    run = tmp_path_factory.mktemp("run")
    for stage in ("data", "train", "quantize"):
        (run / stage).mkdir()
    images = [np.full(SHAPE, 200 * np.eye(3)[colour], np.uint8).tobytes() for colour in (0, 1, 2, 2)]
    for split in ("train", "val", "test"):
        write_split(run / "data", split, images, SHAPE, [0, 1, 2, 0], ["a", "b", "c", "=d"])
    colour_model(1).save(run / "train" / "model.keras")
    for method, sign in (("ptq", 1), ("qat", -1)):
        tflite = to_tflite(calibrated(colour_model(sign), pictures(64)))
        (run / "quantize" / f"{method}.tflite").write_bytes(tflite)
    jobs.record_data(run, PLAN)
    jobs.record(
        run, PLAN, Trained(**{key: 1 for key, field in Trained.model_fields.items() if field.is_required()})
    )
    record_quantize(run, qat=0)
    for module in (export_tflite, export_onnx, evaluate):
        run_stage(run, module)
    return run


def test_the_shipped_file_is_exported_with_its_labels(run):
    folder = run / "export-tflite"
    assert (folder / "model.tflite").read_bytes() == (run / "quantize" / "ptq.tflite").read_bytes()
    assert (folder / "labels.txt").read_bytes() == "12\" red\ngr\u2028een\nl'été\n".encode()
    assert (folder / "ai_model_config.h").is_file()


def test_each_file_gets_its_own_score(run):
    metrics = json.loads((run / "evaluate" / "metrics.json").read_bytes())
    assert [metrics[name]["accuracy"] for name in ("float", "ptq", "onnx")] == [0.75] * 3
    assert metrics["qat"]["accuracy"] <= 0.25
    assert (metrics["shipped"], metrics["onnx"]["agreement"]) == ("ptq", 1)
    assert metrics["confusion"] == [[1, 0, 1], [0, 1, 0], [0, 0, 1]]
    assert metrics["onnx"]["bytes"] == (run / "export-onnx" / "model.onnx").stat().st_size
    assert np.load(run / "evaluate" / "scores.npy").argmax(axis=1).tolist() == [0, 1, 2, 2]


def test_skipped_fine_tuning_is_null(run, tmp_path):
    run = shutil.copytree(run, tmp_path / "run")
    (run / "quantize" / "qat.tflite").unlink()
    record_quantize(run, qat=None)
    run_stage(run, evaluate)
    assert json.loads((run / "evaluate" / "metrics.json").read_bytes())["qat"] is None


def test_predict_needs_the_export_alone_and_resizes_as_it_was_trained(run, tmp_path):
    shutil.copytree(run / "export-tflite", tmp_path / "export-tflite")
    wide = Image.new("RGB", (160, 12), "blue")
    wide.paste("red", (64, 0, 96, 12))  # all that a crop would see
    wide.save(tmp_path / "wide.png")
    Image.new("RGB", (50, 50), "lime").save(tmp_path / "green.jpg")
    files = [tmp_path / "wide.png", tmp_path / "green.jpg"]

    answers = predict(files, run=tmp_path)
    assert [(answer["file"], answer["label"]) for answer in answers] == [
        (str(files[0]), CLASSES[2]),
        (str(files[1]), CLASSES[1]),
    ]
    assert list(answers[0]["scores"]) == CLASSES
    assert sum(answers[0]["scores"].values()) == pytest.approx(1, abs=0.01)
    assert predict([], run=tmp_path) == []


def test_predict_names_what_is_missing(run, tmp_path):
    with pytest.raises(Error, match="export-tflite stage"):
        predict(["a.jpg"], run=tmp_path)
    with pytest.raises(Error, match=r"gone\.jpg"):
        predict([tmp_path / "gone.jpg"], run=run)


def test_predict_takes_labels_that_were_renamed_but_not_too_few(run, tmp_path):
    labels = shutil.copytree(run / "export-tflite", tmp_path / "export-tflite") / "labels.txt"
    Image.new("RGB", (8, 8), "red").save(tmp_path / "red.png")
    labels.write_bytes("\ufeffrot\r\ngrün\r\nblau\r\n\r\n".encode())
    assert predict([tmp_path / "red.png"], run=tmp_path)[0]["label"] == "rot"
    labels.write_bytes(b"rot\n")
    with pytest.raises(Error, match="the model has 3 classes"):
        predict([tmp_path / "red.png"], run=tmp_path)


def test_predict_does_not_import_tensorflow(run, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    script = (
        "import sys, pathlib; from tinykiln import predict;"
        "predict(sys.argv[1:2], run=pathlib.Path(sys.argv[2])); sys.exit('tensorflow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "a.png", run]).returncode == 0

"""A new user's first photo run: the installed wheel, an empty home, and publishers that first answer 503.

It has weights and a teacher together, and four bits through `quantize`. The weights are generated.
"""

import json
import os
import sys
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from safetensors.numpy import save

from pipeline.backend.frameworks import keras
from pipeline.catalog.weights import DINOV2, IMAGENET
from pipeline.teacher.dinov2 import PATCH, WIDTH
from stm32_export.codegen.compiler import footprint
from tests.commands import ROOT, call, write_photos
from tests.publisher import publisher

MOBILENET = IMAGENET["mobilenet_v1", 0.25]
CONFIG = """
data: {path: photos}
input: {size: 16}
model: {name: mobilenet_v1, weights: imagenet, blocks: 3}
teacher: {name: dinov2-small}
augment: {resolution: {mode: fixed}}
train: {epochs: 1}
quantize: {weight_bits: 4, epochs: 1}
"""

# The command, with the mock's address and hashes for the publishers', and a teacher of one block.
COMMAND = """
import json, os, sys

def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
        print("ONNX Runtime loads with no telemetry")
    if event in ("socket.connect", "socket.getaddrinfo"):
        assert "127.0.0.1" in str(arguments)

del os.environ["ORT_DISABLE_TELEMETRY"]
sys.addaudithook(watch)

from pipeline.catalog import weights
from pipeline.commands.cli import main
from pipeline.teacher import dinov2

assert weights.__file__.startswith(os.environ["PYTHONPATH"])
dinov2.BLOCKS, hashes = 1, json.loads(sys.argv.pop(1))
for one in weights.ALL:
    source = one.source if one.repository else os.environ["HF_ENDPOINT"]
    vars(one).update(sha256=hashes.get(one.file), source=source)
main()
"""


def generated_teacher():
    rng, block = np.random.default_rng(0), "encoder.layer.0"
    dense = [f"attention.attention.{part}" for part in ("query", "key", "value")]
    dense += ["attention.output.dense", "mlp.fc1", "mlp.fc2"]
    shapes = {f"{block}.{name}.weight": (WIDTH, WIDTH) for name in dense}
    shapes["embeddings.patch_embeddings.projection.weight"] = (WIDTH, 3, PATCH, PATCH)
    arrays = {name: rng.normal(0, 0.05, shape) for name, shape in shapes.items()}
    arrays |= {f"{name}.weight": np.ones(WIDTH) for name in (f"{block}.norm1", f"{block}.norm2", "layernorm")}
    arrays |= {name.replace(".weight", ".bias"): np.zeros(WIDTH) for name in arrays}
    arrays |= {f"{block}.layer_scale{number}.lambda1": np.ones(WIDTH) for number in (1, 2)}
    arrays["embeddings.cls_token"] = np.zeros((1, 1, WIDTH))
    arrays["embeddings.position_embeddings"] = np.zeros((1, 1 + 37 * 37, WIDTH))
    return save({name: array.astype(np.float32) for name, array in arrays.items()})


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    call(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}")
    (wheel,) = folder.glob("*.whl")
    options = ["--no-deps", "--no-index", "--no-compile", f"--target={folder / 'site'}"]
    call(sys.executable, "-m", "pip", "install", *options, wheel)

    keras.utils.set_random_seed(0)
    mobilenet = keras.applications.MobileNet((32, 32, 3), 0.25, include_top=False, weights=None)
    mobilenet.save_weights(folder / "mobilenet.h5")
    files = {MOBILENET.file: (folder / "mobilenet.h5").read_bytes(), DINOV2.file: generated_teacher()}
    hashes = json.dumps({name: sha256(content).hexdigest() for name, content in files.items()})

    home = folder / "home"
    write_photos(home / "photos", count=5, size=(16, 16))
    (home / "config.yaml").write_text(CONFIG)
    caches = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache")
    zig = os.getenv("ZIG_GLOBAL_CACHE_DIR") or caches / "zig"  # which takes long to fill
    with publisher(files) as server, pytest.MonkeyPatch.context() as patch:
        server.failures = [503]
        for name in [name for name in os.environ if name.startswith(("HF_", "KERAS_", "XDG_"))]:
            patch.delenv(name)
        done = call(
            *(sys.executable, "-P", "-c", COMMAND, hashes, "run", "--config=config.yaml", "--run=run"),
            cwd=home,
            **{"HOME": home, "PYTHONPATH": folder / "site", "ZIG_GLOBAL_CACHE_DIR": zig},
            **{"HF_ENDPOINT": server.url, "NO_PROXY": "127.0.0.1"},
        )
    return SimpleNamespace(home=home, run=home / "run", said=done.stdout, asked=server.asked, hashes=hashes)


def results(first, stage):
    return json.loads((first.run / stage / "stage.json").read_bytes())["results"]


def test_it_downloads_despite_the_503_and_trains_with_weights_and_teacher(first):
    hashes, taught = json.loads(first.hashes), results(first, "teach")
    assert first.asked == [MOBILENET.file, MOBILENET.file, DINOV2.file]
    assert results(first, "train")["weights_sha256"] == hashes[MOBILENET.file]
    assert (taught["weights_sha256"], taught["teaches"]) == (hashes[DINOV2.file], True)


def test_nothing_calls_home_or_leaves_more_than_the_weights_there(first):
    assert "ONNX Runtime loads with no telemetry" in first.said
    left = {file.name for file in first.home.glob(".*/**/*") if file.is_file()}
    assert left - {"keras.json"} == {MOBILENET.file, DINOV2.file}


def test_four_bits_reach_the_exported_model(first):
    layers = footprint((first.run / "export-tflite/model.tflite").read_bytes()).layers
    assert 4 in [layer.weight_bits for layer in layers] and results(first, "quantize")["steps"] > 0


def test_every_file_that_holds_the_weights_carries_their_notice(first):
    tflite = (first.run / "export-tflite/model.tflite").read_bytes()
    texts = [schema.Model.GetRootAs(tflite).Description().decode()]
    texts += [onnx.load(file).doc_string for file in first.run.glob("export-onnx/*.onnx")]
    texts += [file.read_text().partition("*/")[0] for file in first.run.glob("export-*/*.[ch]")]
    assert len(texts) > 8 and all("MobileNet v1 0.25" in text and "Apache" in text for text in texts)
    for stage in ("export-tflite", "export-onnx", "export-c", "firmware"):
        assert (ROOT / "LICENSE").read_text() in (first.run / stage / "NOTICE.txt").read_text()


def test_what_is_handed_over_names_no_folder(first):
    for stage in ("export-tflite", "export-onnx", "export-c", "firmware", "report"):
        for file in (first.run / stage).iterdir():
            assert first.home.parent.name.encode() + b"/" not in file.read_bytes(), file

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

from pipeline.backend import devices
from pipeline.backend.cluster import is_chief, worker_count
from pipeline.backend.frameworks import keras, tf
from stm32_export.errors import Error
from tests.commands import TINYKILN, call, write_photos
from tests.pipeline.training import tiny

# Without BatchNorm, whose statistics are each device's own, two devices must do the arithmetic of one.
TRAIN_ON_DEVICES = """
import sys
from pathlib import Path
import numpy as np
from pipeline.backend.frameworks import keras, tf

count, folder = int(sys.argv[1]), Path(sys.argv[2])
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * count)

from pipeline.backend.devices import strategy
from tests.pipeline.training import tiny

model = tiny.model()
model.get_layer("norm").trainable = False
tiny.loop(folder, model, images=7, batch_size=3, checkpoint={"keep": "last"}).fit()  # batches of 3, 3 and 1
assert strategy().num_replicas_in_sync == count
np.save(folder / "kernel.npy", model.get_layer("conv").kernel)
"""

CONFIG = """
data: {path: photos, val_fraction: 0.1}
model: {name: resnet8, width: 0.25, dropout: 0.1}
augment: {transforms: ["mine.py:die"]}
train: {epochs: 10, batch_size: 16}
quantize: {epochs: 1}
"""
DIE = """
import os, signal

def die(images, context):
    if context.step == 24 and os.getenv("DIE"):
        os.kill(os.getpid(), signal.SIGKILL)
    return images
"""
# Ends the process at any attempt to change the run folder. It may try the lock, to see if the chief lives.
READ_ONLY = """
import os, sys

def watch(event, arguments):
    changes = event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.utime")
    if event == "open":
        changes = arguments[2] & (os.O_WRONLY | os.O_RDWR)
    path = str(arguments[0]) if changes else ""
    if "shared-run" in path and not path.endswith((".tinykiln", ".tinykiln/lock")):
        print("wrote", event, arguments, flush=True)
        os._exit(9)

sys.addaudithook(watch)
from pipeline.commands.cli import main
main()
"""


def test_two_devices_train_as_one_does(tmp_path):
    for count in "12":
        call(sys.executable, "-c", TRAIN_ON_DEVICES, count, tmp_path / count)
    one, two = (np.load(tmp_path / count / "kernel.npy") for count in "12")
    assert two == pytest.approx(one, abs=1e-3)
    assert one != pytest.approx(tiny.model().get_layer("conv").kernel.numpy(), abs=1e-2)


@pytest.mark.parametrize(
    ("cores", "threads", "batch_size", "towers"),
    [
        (2, 1, 128, 2),
        (4, 1, 128, 4),
        (4, 1, 32, 2),
        (4, 1, 16, 2),
        (4, 1, 8, 1),
        (1, 1, 128, 1),
        (4, 0, 128, 1),
    ],
)
def test_towers_follow_the_cores_and_the_batch(cores, threads, batch_size, towers, monkeypatch):
    monkeypatch.setattr(devices, "core_count", lambda: cores)
    monkeypatch.setattr(tf.config.threading, "get_intra_op_parallelism_threads", lambda: threads)
    assert devices.tower_count(batch_size) == towers


@pytest.mark.skipif(sys.platform != "linux", reason="CUDA's extra is for Linux")
def test_the_run_names_its_device_and_the_extra_for_an_unused_gpu(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "cuda" not in devices.device_description()
    (tmp_path / "nvidia-smi").touch(0o755)
    tiny.loop(tmp_path, epochs=1, display="line").fit()
    said = capsys.readouterr().out
    assert "train: 4 steps on the CPU" in said and "`cuda` extra" in said


def start_workers(stack, folder, **second_workers_environment):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, two)]}
    workers = []
    for index, command in enumerate([TINYKILN, [sys.executable, "-c", READ_ONLY]]):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        worker = subprocess.Popen(
            [*command, "quantize", "--config=config.yaml", "--run=shared-run"],
            cwd=folder,
            env=os.environ | {"TF_CONFIG": config} | (second_workers_environment if index else {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        stack.callback(worker.kill)
        workers.append(worker)
    return workers


def test_two_workers_resume_after_one_is_killed_and_only_the_chief_writes(tmp_path):
    write_photos(tmp_path / "photos", classes=("a", "b", "c"), count=30, size=(16, 16))
    (tmp_path / "config.yaml").write_text(CONFIG)
    (tmp_path / "mine.py").write_text(DIE)
    with ExitStack() as stack:
        chief, other = start_workers(stack, tmp_path, DIE="1")
        assert other.wait(240) == -signal.SIGKILL, other.stdout.read()
        said = chief.communicate(timeout=240)[0]
        assert chief.returncode == 1 and "A worker has gone" in said, said

        chief, other = start_workers(stack, tmp_path)
        said = [worker.communicate(timeout=240)[0] for worker in (other, chief)]
    assert (chief.returncode, other.returncode) == (0, 0), said
    assert "train: going on from step 20 of 50" in said[1]
    accuracy = json.loads((tmp_path / "shared-run/quantize/stage.json").read_text())["results"][
        "val_accuracy"
    ]
    assert accuracy == {"float": 1, "ptq": 1, "qat": 1}


@pytest.mark.parametrize(("kind", "chief"), [("chief", True), ("worker", False)])
def test_a_cluster_with_a_chief_task_makes_it_the_chief(kind, chief, monkeypatch):
    cluster = {"chief": ["localhost:1"], "worker": ["localhost:2"]}
    monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": cluster, "task": {"type": kind, "index": 0}}))
    assert (is_chief(), worker_count()) == (chief, 2)


def test_a_broken_tf_config_is_named(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", "{cluster}")
    with pytest.raises(Error, match="TF_CONFIG"):
        is_chief()


@pytest.mark.parametrize(
    ("flags", "layer", "helps"),
    [
        ("avx2 avx512f avx512_bf16", keras.layers.Conv2D(4, 3), True),
        ("avx2 avx512f", keras.layers.Conv2D(4, 3), False),
        ("avx2 avx512f avx512_bf16", keras.layers.DepthwiseConv2D(3), False),
    ],
)
def test_bfloat16_needs_the_instructions_and_no_depthwise_layer(flags, layer, helps, tmp_path, monkeypatch):
    (tmp_path / "cpuinfo").write_text(f"flags\t\t: {flags}\n")
    monkeypatch.setattr(devices, "_CPU_INFO", tmp_path / "cpuinfo")
    assert devices.bfloat16_helps(keras.Sequential([layer])) == helps

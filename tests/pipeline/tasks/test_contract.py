"""What every task owes, with every kind that can serve it: each example, from its files to its C."""

import json
import shutil

import numpy as np
import pytest

import tinykiln
from pipeline.commands.init import write_example
from pipeline.config.schema import Config
from pipeline.inputs.kinds import KINDS
from pipeline.results.data import Stored
from pipeline.results.emulate import Emulated
from pipeline.results.evaluate import Evaluated
from pipeline.results.export_c import ExportedC
from pipeline.results.export_onnx import ExportedOnnx
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.firmware import Linked
from pipeline.runner import building
from pipeline.runs.job import Job
from pipeline.runs.run_folder import RunFolder
from pipeline.scoring.inference import onnx_scores, output_grid, tflite_outputs
from pipeline.tasks.table import EXAMPLES, TASKS, task_of
from stm32_export.errors import Error
from stm32_export.firmware.host import run_on_host
from tests.commands import snapshot
from tests.pipeline.tasks.find.finished import check_objects

# Enough to learn something, in seconds.
SHORT = {
    "photos": {"model.name": "kiln4", "model.width": 0.25, "train.epochs": 6, "quantize.epochs": 0},
    "sound": {"model.width": 0.25, "train.epochs": 8, "quantize.epochs": 0},
    "motion": {"model.width": 0.5, "train.epochs": 4, "quantize.epochs": 0},
    "anomaly": {},
    "anomaly-sound": {},
    "anomaly-photos": {"model.weights": "none", "input.size": 48},
    "wake": {"model.width": 0.375, "train.epochs": 2, "quantize.epochs": 0},
    "find": {
        **{"model.name": "mobilenet_v2", "model.blocks": 7, "input.size": [48, 64]},
        **{"train.epochs": 1, "train.batch_size": 5, "quantize.epochs": 0},
    },
}


def test_there_is_an_example_of_every_task_with_every_kind_that_can_serve_it():
    pairs = {
        (task, kind) for task in TASKS for kind in KINDS if TASKS[task].keys() & KINDS[kind].capabilities
    }
    assert {(example.task, example.kind) for example in EXAMPLES.values()} == pairs
    assert all(Config(task=task).task == task for task in TASKS)


def test_an_example_never_lands_among_other_files(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(Error, match="is not empty"):
        write_example(tmp_path, "motion")
    with pytest.raises(Error, match="Did you mean 'motion'"):
        write_example(tmp_path / "new", "motoin")
    assert list(snapshot(tmp_path).values()) == [b"mine"]


@pytest.fixture(scope="module", params=EXAMPLES)
def job(request, tmp_path_factory):
    """As a stage after the last would get it."""
    home = tmp_path_factory.mktemp(request.param)
    write_example(home, request.param)
    run = RunFolder(tinykiln.run(config=home / "config.yaml", run=home / "run", set=SHORT[request.param]))
    with building.opened(run, None) as status:
        assert (status.plan.task, status.plan.kind) == EXAMPLES[request.param][:2]
        return Job(status.config, status.plan, status.dataset, run, home, home)


def test_it_learns_and_fits_the_board(job):
    assert job.results(Evaluated).shipped_score.accuracy > 0.7
    assert job.results(Linked).fits and job.results(Linked).bin_file.exists()
    assert '<em class="good">fits</em>' in (job.run.path / "report/index.html").read_text("utf-8")


def test_the_c_and_the_onnx_give_the_tflite_files_outputs(job):
    task, tflite = task_of(job.plan), job.results(ExportedTflite).model_file.read_bytes()
    samples = job.results(Stored).split("test").images[:8]
    wanted, grid = tflite_outputs(tflite, samples).reshape(len(samples), -1).astype(int), output_grid(tflite)
    raw = task.kind.raw_samples(job, range(len(samples)))
    in_c = run_on_host(job.results(ExportedC).folder, raw, front_end=task.front_end(job))
    in_onnx = onnx_scores(job.results(ExportedOnnx).model_file.read_bytes(), samples, grid) / grid.scale
    # The three runtimes round otherwise.
    assert np.abs(in_c - wanted).mean() < 1
    assert np.abs(in_onnx.reshape(wanted.shape) + grid.zero_point - wanted).mean() < 2


def test_predict_gives_a_row_of_json_for_a_file(job, tmp_path):
    listing = job.dataset.labelled
    file = listing.path / listing.entries[0].name
    (row,) = tinykiln.predict(file, run=job.run.path)
    assert json.loads(json.dumps(row)) == row and row["file"] == str(file) and len(row) > 1
    if "objects" in row:
        check_objects(job, file, row, tmp_path)


@pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="needs QEMU")
def test_its_firmware_passes_in_the_emulator(job):
    tinykiln.run("emulate", run=job.run.path)
    assert job.results(Emulated).self_test == "passed"

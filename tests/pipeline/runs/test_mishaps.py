"""Ordinary mishaps end in no wrong model, no lost one and no traceback. The stages are light."""

import errno
import json
import shutil
import subprocess
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import tinykiln
from pipeline.commands.exit_status import plain_endings
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset, read_files
from pipeline.runner import assessing, workers
from pipeline.runs import graph
from pipeline.runs.fingerprint import questions
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Options
from pipeline.runs.signal_format import SignalFormat
from pipeline.tasks.listing import scan
from tests.commands import TINYKILN, call, snapshot, write_photos
from tests.light import stages
from tests.pipeline.runs.test_runner import EVERYTHING, job_of, refuse, run


@pytest.fixture
def finished(project):
    assert run(config="config.yaml", set=["seed=3"]) == EVERYTHING
    return project


def test_the_data_stage_gets_the_listing_that_the_plan_was_made_from(project, monkeypatch):
    def rename_while_planning(*given):
        plan = make_plan(*given)
        (project / "photos" / "cat").rename(project / "photos" / "zebra")
        return plan

    make_plan = assessing._make_plan
    monkeypatch.setattr(assessing, "_make_plan", rename_while_planning)
    job = job_of("data", config="config.yaml")
    assert job.dataset.labelled.classes == job.plan.classes == ["cat", "dog"]
    with pytest.raises(tinykiln.Error, match=r"cat/0\.png changed in .* while this command ran"):
        list(read_files(job.dataset.labelled))


def test_a_plan_counts_as_it_is_read_back_so_that_the_next_command_has_nothing_to_do(project, monkeypatch):
    make_plan, signal = assessing._make_plan, SignalFormat(16000, 8000, "log_mel")
    monkeypatch.setattr(
        assessing, "_make_plan", lambda *given: replace(make_plan(*given), signal=signal, width=2)
    )
    assert run(config="config.yaml") == EVERYTHING
    assert not assessing.is_stale(RunFolder("run"), "export-tflite")
    assert run() == []


def test_class_folders_that_trade_names_after_the_listing_are_noticed(project):
    listing = scan(project / "photos")
    for old, new in (("cat", "x"), ("dog", "cat"), ("x", "dog")):
        (project / "photos" / old).rename(project / "photos" / new)
    with pytest.raises(tinykiln.Error, match="changed"):
        list(read_files(listing))


def test_deleted_settings_come_back_from_their_copy(finished):
    Path("run/tinykiln.json").unlink()
    assert run() == []
    assert json.loads(Path("run/tinykiln.json").read_text())["config"]["seed"] == 3


def test_a_trained_run_with_no_settings_at_all_is_refused_until_they_are_given(finished):
    Path("run/tinykiln.json").unlink()
    shutil.rmtree("run/.tinykiln")
    for options in ({"config": "config.yaml"}, {"config": "config.yaml", "set": ["data.path=null"]}):
        with pytest.raises(tinykiln.Error, match=r"tinykiln\.json is missing"):
            run(**options)
    assert run(config="config.yaml", set=["seed=3"]) == []


def test_a_changed_file_is_made_again_and_kept_beside_it(finished, capsys):
    Path("run/firmware/output").write_text("firm")
    assert run() == ["firmware"]
    assert Path("run/firmware/output").read_text() == "firmware 3\n"
    assert Path("run/firmware/output.kept1").read_text() == "firm"
    assert "made again: " + str(finished / "run/firmware/output") in capsys.readouterr().out


def test_a_large_file_is_not_read_by_every_command_but_a_change_to_it_is_seen(project, monkeypatch):
    stages.BEFORE["data"] = lambda job: (job.out / "large").write_bytes(bytes(2**22))
    run("data", config="config.yaml")
    with monkeypatch.context() as patched:
        patched.setattr("pipeline.runs.run_folder.file_digest", lambda file: file.name)
        assert [file.name for file in RunFolder("run").spoilt_files("data")] == ["output", "output"]
    with Path("run/data/large").open("r+b") as file:
        file.write(b"1")
    assert run("data") == ["data"]


@pytest.mark.parametrize("change", ["relabelled", "added"])
def test_a_change_to_the_test_folder_only_scores_again(project, change):
    write_photos(project / "split" / "train")
    test = write_photos(project / "split" / "test", size=(14, 20))
    run(config="config.yaml", data="split")
    (shutil.move if change == "relabelled" else shutil.copy)(test / "cat/0.png", test / "dog/new.png")
    assert run() == ["data", "firmware", "evaluate", "report"]


def test_a_test_photo_that_takes_a_sample_out_of_training_trains_again(project):
    write_photos(project / "split" / "train")
    test = write_photos(project / "split" / "test", size=(14, 20))
    stages.BEFORE["data"] = lambda job: (job.out / "train.json").write_text(str(len([*test.glob("cat/*")])))
    run(config="config.yaml", data="split")
    shutil.copy(project / "split/train/cat/0.png", test / "cat/seen.png")
    assert run() == EVERYTHING


def test_a_run_handed_over_without_its_config_file_keeps_its_settings(finished, monkeypatch, capsys):
    elsewhere = finished.with_name("elsewhere")
    for folder in ("run", "photos"):
        shutil.copytree(folder, elsewhere / folder)
    monkeypatch.chdir(elsewhere)
    shutil.rmtree(finished)
    assert run() == []
    assert "which is gone" in capsys.readouterr().out
    assert job_of("report").config.model.name == "resnet8"


@pytest.fixture
def upgraded(finished, monkeypatch):
    """A later release, with other recipes, in which the same settings would give a wider model."""
    for name, stage in graph.STAGES.items():
        monkeypatch.setitem(graph.STAGES, name, replace(stage, revision=stage.revision + 1))
    make_plan = assessing._make_plan
    monkeypatch.setattr(assessing, "PLAN_REVISION", graph.PLAN_REVISION + 1)
    monkeypatch.setattr(assessing, "_make_plan", lambda *given: replace(make_plan(*given), width=2))
    return finished


def test_an_upgrade_keeps_the_model_and_its_plan_and_says_how_to_get_the_newer_recipe(upgraded, capsys):
    assert run() == EVERYTHING[EVERYTHING.index("export-tflite") :]
    assert "A newer recipe exists: to use it, delete run/train " in capsys.readouterr().out
    assert RunFolder("run").record("report").plan.width == 1

    shutil.rmtree("run/train")
    assert run() == EVERYTHING
    assert RunFolder("run").record("train").plan.width == 2
    assert "newer recipe" not in capsys.readouterr().out


def test_after_an_upgrade_a_later_stages_setting_or_a_lost_data_folder_still_keeps_the_model(upgraded):
    shutil.rmtree("run/data")
    assert run("quantize", set=["quantize.epochs=2"]) == ["data", "quantize"]


def test_after_an_upgrade_a_named_model_outlives_a_new_board_and_fewer_bits(upgraded):
    assert run("quantize", board="NUCLEO-F411RE") == []
    assert run("quantize", set=["quantize.weight_bits=4"]) == ["quantize"]
    assert run("quantize") == []
    assert RunFolder("run").record("quantize").plan.weight_bits == 4


def test_a_labels_file_beside_a_model_counts_only_if_it_reorders_the_outputs(project):
    config = Config(model={"file": "config.yaml"})
    dataset, asked = Dataset(scan(project / "photos")), []
    for labels in (None, "cat\ndog\n", "some\nother\nmodel's\n", "0 dog\n1 cat\n"):
        if labels:
            Path("labels.txt").write_text(labels)
        asked.append(questions(config, dataset))
    assert asked[0] == asked[1] == asked[2] != asked[3]


def test_a_spoilt_file_does_not_cost_a_model_that_this_release_cannot_repeat(upgraded):
    Path("run/train/output").write_text("saved by a spreadsheet")
    before = snapshot(upgraded / "run" / "train")
    with pytest.raises(tinykiln.Error, match=r"train/output\. An earlier release"):
        run()
    assert snapshot(upgraded / "run" / "train") == before


def test_a_name_that_starts_with_a_tilde_is_a_name(project):
    write_photos(project / "~photos")
    job = job_of("data", config="config.yaml", data="~photos", run="~run")
    assert (job.config.data.path, job.run.path) == (project / "~photos", project / "~run")


@pytest.mark.parametrize("option", ["--run", "--data", "--config"])
def test_links_that_point_at_each_other_get_one_message(project, option):
    Path("a").symlink_to("b")
    Path("b").symlink_to("a")
    errors = call(*TINYKILN, "data", "--config=config.yaml", option, "a", cwd=project, status=2).stderr
    assert errors.count("\n") == 1 and str(project / "a") in errors


def test_a_read_only_disk_gets_one_message(capsys):
    with pytest.raises(SystemExit, match="2"), plain_endings():
        raise OSError(errno.EROFS, "Read-only file system", "run/.tinykiln")
    assert "cannot use run/.tinykiln: Read-only" in capsys.readouterr().err


def test_closed_standard_streams_stop_nothing_and_spoil_no_file(finished):
    shutil.rmtree("run/report")
    subprocess.run(["sh", "-c", '"$@" run --run run <&- >&- 2>&-', "sh", *TINYKILN], check=True)
    assert stages.ran(finished) == ["report"]
    assert "Settings" not in Path("run/tinykiln.log").read_text() + Path("run/.tinykiln/lock").read_text()


def waiting_worker():
    """What a worker that waits for `augment` ends with."""
    folder, ended = RunFolder("run"), []

    def wait():
        try:
            workers.wait_for(status, "augment")
        except ConnectionError as error:
            ended.append(str(error))

    status = workers.follow_chief(folder, Options())
    worker = threading.Thread(target=wait, daemon=True)
    worker.start()
    return worker, ended


def test_a_worker_stops_with_the_reason_when_the_chief_fails_outside_training(project):
    run("data", config="config.yaml")
    worker, ended = waiting_worker()
    stages.BEFORE["augment"] = refuse
    with pytest.raises(tinykiln.Error):
        run("augment")
    worker.join(30)
    assert ended == ["The chief has stopped: No."]


def test_a_worker_stops_when_the_chief_has_gone_without_a_word(project, monkeypatch):
    run("data", config="config.yaml")
    monkeypatch.setattr(workers, "ABSENCE_SECONDS", 0.3)
    worker, ended = waiting_worker()
    worker.join(30)
    assert "The chief has gone before augment" in ended[0]


def test_the_data_is_refused_as_a_run_folder_before_anything_is_written_there(project):
    before = snapshot(project)
    with pytest.raises(tinykiln.Error, match="both the data and the run folder"):
        run(config="config.yaml", run="photos")
    assert snapshot(project) == before

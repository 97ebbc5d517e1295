"""Kills, second processes, moves, and files that are not ours. The stages are light."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tinykiln
from tests.commands import TINYKILN, call, snapshot
from tests.light import stages

TRAIN = [*TINYKILN, "train", "--run", "run", "--config", "config.yaml"]


def start(command, **environment):
    return subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True)


def wait_for(stage):
    for _ in range(3000):
        if Path("ran").exists() and stage in Path("ran").read_text():
            return
        time.sleep(0.02)
    pytest.fail(f"{stage} never began")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_moment_leaves_no_half_stage_and_the_next_run_completes(project):
    kills = call(sys.executable, stages.FOLDER / "kill_everywhere.py", cwd=project).stdout
    assert int(kills) > 30


def test_a_second_process_waits_and_repeats_nothing(project):
    with start(TRAIN, HOLD="train") as first:
        wait_for("train")
        with start(TRAIN) as second:
            said = second.stdout.readline()
            Path("go").touch()
            assert (first.wait(60), second.wait(60)) == (0, 0)
    assert said.startswith("Waiting for another tinykiln process")
    assert stages.ran(project) == ["data", "teach", "augment", "train"]


def test_a_worker_joins_only_training_and_writes_nothing(project):
    def task(index):
        cluster = {"worker": ["localhost:1", "localhost:2"]}  # light stages open no connection
        return json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})

    with start(TRAIN, TF_CONFIG=task(1)) as worker:
        said = worker.stdout.readline()
        early = Path("run").exists()
        with start(TRAIN, TF_CONFIG=task(0), HOLD="train") as chief:
            next(line for line in worker.stdout if "publish train" in line)
            Path("go").touch()
            assert (chief.wait(60), worker.wait(60)) == (0, 0)
    assert said.startswith("Waiting for the chief") and not early
    assert stages.ran(project) == ["data", "teach", "augment", "train"]
    assert stages.ran(project, "joined") == ["train"]

    before = snapshot(project / "run")
    call(*TRAIN, cwd=project, TF_CONFIG=task(1))
    assert snapshot(project / "run") == before
    assert stages.ran(project, "joined") == []


@pytest.mark.parametrize("theirs", ["data/notes.txt", "train/stage.json", "report", "tinykiln.json"])
def test_a_users_file_or_folder_with_one_of_our_names_is_refused_and_kept(project, theirs):
    file = project / "mine" / theirs
    file.parent.mkdir(parents=True)
    file.write_text("[1, 2]")
    with pytest.raises(tinykiln.Error, match=f"mine/{theirs.split('/')[0]}.*Move it"):
        tinykiln.run(run="mine", config="config.yaml")
    assert file.read_text() == "[1, 2]"
    assert stages.ran(project) == []


def test_the_users_own_folder_can_be_the_run_folder(project):
    before = snapshot(project)
    tinykiln.run(run=".", config="config.yaml")
    assert before.items() < snapshot(project).items()


def test_files_added_to_or_edited_in_a_stages_folder_outlive_a_rerun(project):
    folder = tinykiln.run("data", run="run", config="config.yaml") / "data"
    (folder / "drafts").mkdir()
    (folder / "drafts" / "main.c").write_text("added")
    (folder / "output").write_text("edited")
    tinykiln.run("data", run="run", set=["seed=1"])
    files = {str(name): text for name, text in snapshot(folder).items() if name.name != "stage.json"}
    assert files == {
        "output": b"data 1\n",
        "part/output": b"data 1\n",
        "output.kept1": b"edited",
        "drafts/main.c": b"added",
    }


def test_a_run_cannot_start_from_a_model_that_it_would_replace(project):
    tinykiln.run("train", run="run", config="config.yaml")
    with pytest.raises(tinykiln.Error, match=r"model\.file is in .*which this run replaces"):
        tinykiln.run(run="run", set=["model.file=run/train/output"])


@pytest.mark.parametrize("file", ["tinykiln.json", "train/stage.json"])
def test_a_newer_format_is_refused(project, file):
    path = tinykiln.run("train", run="run", config="config.yaml") / file
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 3}))
    with pytest.raises(tinykiln.Error, match=r"newer tinykiln.*Upgrade"):
        tinykiln.run(run="run")


def test_a_run_folder_that_moved_alone_is_still_up_to_date(project):
    tinykiln.run(run="run", config="config.yaml", data="photos")
    Path("old").mkdir()
    tinykiln.run(run=Path("run").rename("old/first"))
    assert stages.ran(project / "old") == []


def test_a_copied_project_uses_its_own_config_and_photos(project, monkeypatch):
    tinykiln.run(run="run", config="config.yaml", data="photos")
    stages.ran(project)
    copy = shutil.copytree(project, project.with_name("copy"))
    monkeypatch.chdir(copy)
    (project / "config.yaml").write_text("seed: 1")
    (project / "photos" / "cat" / "0.png").unlink()
    tinykiln.run(run="run")
    assert stages.ran(copy) == []

"""The Makefile, with light stages."""

import os
import re
import shutil
import sys

import pytest

from pipeline.runs.graph import STAGES
from tests.commands import ROOT, call, needs_make
from tests.light import stages

pytestmark = needs_make


def test_the_makefile_and_the_command_have_one_graph():
    rules = call("make", "--print-data-base", "--dry-run", "help").stdout
    found = re.findall(r"(?m)^runs/default/([\w-]+)/stage\.json:(.*)", rules)
    graph = {stage: set(re.findall(r"([\w-]+)/stage\.json", needs)) for stage, needs in found}
    assert graph == {name: set(stage.needs) for name, stage in STAGES.items()}


def test_help_lists_every_target():
    listed = set(re.findall(r"(?m)^  ([\w-]+) ", call("make", "help").stdout))
    assert listed == {*STAGES, "test", "lint", "bench-inference", "bench-training", "help"}


def test_make_starts_a_process_only_for_a_stale_stage(project, tmp_path):
    def make(*options):
        said = call("make", "--debug=b", "augment", f"RUN={tmp_path}/run", *options).stdout
        return re.findall(r"Must remake target .*/(\w+)/stage\.json", said)

    assert make(f"CONFIG={project}/config.yaml") == ["data", "teach", "augment"]
    (project / "config.yaml").touch()
    assert make() == []
    assert make("SET=train.epochs=2 input.size=[12, 20]") == ["augment"]
    assert stages.ran(tmp_path) == ["data", "teach", "augment", "augment"]


def test_a_date_in_the_future_does_not_hide_a_stale_stage(project):
    options = ["data", f"RUN={project}/run", f"CONFIG={project}/config.yaml"]
    call("make", *options)
    os.utime(project / "run" / "data" / "stage.json", (2**32, 2**32))
    call("make", *options, "SET=seed=1")
    assert stages.ran(project) == ["data", "data"]


def test_options_stay_text(project):
    name = "a b:c;d%e#f=$(error expanded)`false`'g\"h\\*é,i"
    (project / "photos").rename(project / name)
    run = project / f"run {name}"
    options = [f"RUN={run}", f"DATA={project / name}", f"CONFIG={project}/config.yaml"]
    assert f"{name}: 8 images" in call("make", "data", *options).stdout
    assert (run / "data" / "output").exists()


def test_the_environment_gives_no_option():
    planned = call("make", "--dry-run", "data", DATA="theirs", CONFIG="theirs", RUN="theirs").stdout
    assert "prepare" in planned and "theirs" not in planned


def test_a_misspelt_option_is_refused():
    assert "There is no option data" in call("make", "--dry-run", "data=photos", status=2).stderr


def test_a_mistake_exits_2_with_no_traceback(tmp_path):
    errors = call("make", f"RUN={tmp_path}/run", "SET=train.epocs=1", status=2).stderr
    assert errors.startswith("error: The setting train.epocs=1") and "Traceback" not in errors


@pytest.fixture
def checkout(tmp_path):
    """Its .venv has a `python` that only notes how it was called, and fails if the file `fail` exists."""
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    python = tmp_path / ".venv" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(
        '#!/bin/sh\ncase "$*" in *pip\\ install*) echo "$*" >> installs; echo hello; [ ! -e fail ];; esac\n'
    )
    python.chmod(0o755)
    return tmp_path


def test_the_venv_is_refreshed_when_the_pins_change_and_repaired_after_a_broken_install(checkout):
    def installs(status=0):
        call("make", "help", f"PYTHON={sys.executable}", cwd=checkout, status=status)
        return ["--force-reinstall" in line for line in (checkout / "installs").read_text().splitlines()]

    assert installs() == [False]
    (checkout / "pyproject.toml").touch()
    assert installs() == [False]
    (checkout / "constraints.txt").write_text("numpy==2.0")
    (checkout / "fail").touch()
    assert installs(status=2) == [False, False]
    (checkout / "fail").unlink()
    assert installs() == [False, False, True]


def test_pip_writes_to_a_log_whose_end_is_shown_only_when_it_fails(checkout):
    done = call("make", "help", f"PYTHON={sys.executable}", cwd=checkout)
    assert "hello" not in done.stdout + done.stderr and ".venv/install.log" in done.stdout
    assert (checkout / ".venv/install.log").read_text() == "hello\n"
    (checkout / "constraints.txt").write_text("numpy==2.0")
    (checkout / "fail").touch()
    assert "hello" in call("make", "help", f"PYTHON={sys.executable}", cwd=checkout, status=2).stderr

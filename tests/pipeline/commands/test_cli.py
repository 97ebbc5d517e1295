"""The command's messages and exit statuses. The stages are light."""

import errno
import os
import re
import sys
import tomllib
from pathlib import Path

import pytest

from pipeline.commands.cli import main
from pipeline.runs.settings import Options, Settings
from tests.commands import ROOT, TINYKILN, call
from tests.light import stages


@pytest.fixture
def tinykiln(project, monkeypatch, capfd):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["tinykiln", *arguments])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capfd.readouterr()

    return command


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--set", "train.epocs=1"], "Did you mean 'epochs'?"),
        (["--board", "NUCLEO-F401"], "Did you mean 'NUCLEO-F401RE'?"),
        (["--set", "train.class_weights={cta: 2}"], "Did you mean 'cat'?"),
        (["--data", "fotos"], "Did you mean 'photos'?"),
        (["--run", "config.yaml"], "is a file"),
        (["--run", "config.yaml/run"], "Not a directory"),
        (["--set", "augment.transforms=[HorizontalFlipp]"], "Did you mean 'HorizontalFlip'?"),
    ],
)
def test_a_mistake_exits_2_with_one_line(tinykiln, arguments, words):
    status, _, errors = tinykiln("run", "--config", "config.yaml", *arguments)
    assert status == 2
    assert words in errors and errors.count("\n") == 1


def test_a_mistake_in_a_transform_names_the_config_file(tinykiln):
    Path("config.yaml").write_text(stages.CONFIG + "augment: {transforms: [Blur: {blur_limt: 3}]}")
    status, _, errors = tinykiln("run", "--config", "config.yaml")
    assert status == 2
    assert "config.yaml" in errors and "blur_limit" in errors


def test_a_mistake_in_the_config_leaves_no_folder_behind(tinykiln):
    assert tinykiln("run", "--set", "sed=1")[0] == 2
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("error", "expected", "words"),
    [
        (KeyboardInterrupt(), 130, "Stopped."),
        (ConnectionError("A worker has gone."), 1, "A worker has gone."),
        (OSError(errno.ENOSPC, "full"), 1, "the disk is full"),
        (RuntimeError("model.h5; No space left on device"), 1, "the disk is full"),
    ],
)
def test_an_interruption_ends_with_one_line_and_keeps_the_settings(tinykiln, error, expected, words):
    def fail(job):
        raise error

    stages.BEFORE["train"] = fail
    status, _, errors = tinykiln("train", "--config", "config.yaml")
    assert status == expected
    assert words in errors and errors.count("\n") == 1

    stages.BEFORE.clear()
    assert tinykiln("train")[0] == 0
    assert stages.ran(Path("runs")) == ["data", "teach", "augment", "train", "train"]


def test_a_fault_of_ours_keeps_its_traceback(tinykiln):
    stages.BEFORE["data"] = lambda job: 1 / 0
    with pytest.raises(ZeroDivisionError):
        tinykiln("data", "--config", "config.yaml")


def test_noise_goes_to_the_log(tinykiln):
    stages.BEFORE["data"] = lambda job: os.write(2, b"E0000 cuda_dnn.cc")
    status, _, errors = tinykiln("data", "--config", "config.yaml")
    assert (status, errors) == (0, "")
    assert "cuda_dnn" in Path("runs/default/tinykiln.log").read_text()


def test_init_writes_a_config_whose_examples_are_valid_too(tinykiln):
    assert tinykiln("init", "new")[0] == 0
    config = Path("new/config.yaml")
    assert Settings().updated(Options.parse(config)).config().data.path == Path("new/photos").resolve()

    config.write_text(re.sub(r"(?m)^  # (\w+:)", r"  \1", config.read_text()))
    assert Settings().updated(Options.parse(config)).config().target.reserve.ram_kib == 24
    status, _, errors = tinykiln("init", "new")
    assert status == 2 and "exists already" in errors
    assert "\n  epochs: 30" in config.read_text()


def test_init_gives_the_next_command_as_this_one_was_called(project, monkeypatch, capfd):
    monkeypatch.setattr(sys, "argv", [".venv/bin/tinykiln", "init", "my bins"])
    with pytest.raises(SystemExit):
        main()
    assert capfd.readouterr().out.endswith("  .venv/bin/tinykiln run --config 'my bins/config.yaml'\n")


def test_version_prints_the_release(tinykiln):
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert tinykiln("--version") == (0, f"tinykiln {release}\n", "")


def test_boards_lists_memory_and_core(tinykiln):
    assert re.search(r"NUCLEO-F401RE +STM32F401RE +Cortex-M4 +84 +512 +96 +96\n", tinykiln("boards")[1])


def test_help_mistakes_and_an_up_to_date_run_import_nothing_heavy(tinykiln, project):
    Path("config.yaml").write_text(stages.CONFIG + "augment: {transforms: [HorizontalFlip]}")
    assert tinykiln("run", "--config", "config.yaml", "--board", "NUCLEO-F401RE")[0] == 0
    for arguments, status in ([["--help"], 0], [["run", "--set", "sed=1"], 2], [["run"], 0]):
        imports = call(*TINYKILN, *arguments, cwd=project, status=status, PYTHONPROFILEIMPORTTIME=1).stderr
        imports += Path("runs/default/tinykiln.log").read_text()
        assert re.search(r"\| +typer\n", imports)
        assert not re.search(r"\| +(tensorflow|albumentations|numpy)\n", imports)

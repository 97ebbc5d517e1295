"""Run folders that earlier versions wrote. tests/fixtures/make_old_run.py tells how they are made."""

import shutil

import pytest

import tinykiln
from tests.commands import ROOT, snapshot


@pytest.fixture(params=["old_run"])
def old(request, tmp_path):
    return shutil.copytree(ROOT / "tests" / "fixtures" / request.param, tmp_path / "project")


def test_its_model_still_predicts(old):
    files = [old / "photos" / name / "0.png" for name in ("b green", "a red")]
    assert [answer["label"] for answer in tinykiln.predict(files, run=old / "run")] == ["b green", "a red"]


def test_it_still_remembers_its_config_data_and_settings(old, capsys):
    tinykiln.run("data", run=old / "run")
    printed = capsys.readouterr().out
    assert all(
        words in printed for words in (f"{old / 'photos'}: 20 images", "seed=7", "width 0.25, on 8x12")
    )


def test_its_files_are_still_known_as_ours(old):
    before = snapshot(old / "run" / "data")
    tinykiln.run("data", run=old / "run", set={"input.size": 8})
    assert snapshot(old / "run" / "data") != before
    assert not list(old.rglob("*.kept*"))


def test_it_goes_on_to_the_report_without_training_again(old):
    before = snapshot(old / "run" / "train")
    tinykiln.run(run=old / "run")
    assert snapshot(old / "run" / "train") == before  # history.csv has the times, so no rerun repeats it
    assert "a red" in (old / "run" / "report" / "index.html").read_text(encoding="utf-8")

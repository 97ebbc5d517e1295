"""Run folders that earlier versions wrote. tests/fixtures/make_old_run.py tells how they are made."""

import json
import re
import shutil

import pytest

import tinykiln
from pipeline.data.labelling import Labelled, by_layout
from pipeline.inputs.signal.spooling import SignalSpool
from pipeline.results.data import Stored
from pipeline.runs.run_folder import RunFolder
from tests.commands import ROOT, snapshot, write_photos


@pytest.fixture(params=["old_run"])
def old(request, tmp_path):
    return shutil.copytree(ROOT / "tests" / "fixtures" / request.param, tmp_path / "project")


def model_files(project, *stages):
    tflite = (project / "run" / "export-tflite" / "model.tflite").read_bytes()
    files = snapshot(project / "run")
    made = {
        name: content for name, content in files.items() if name.parts[0] in ("train", "quantize", *stages)
    }
    # A record is signed anew, and keeps the time that its stage took, which no rerun would repeat.
    seconds = {name: json.loads(made[name])["seconds"] for name in made if name.name == "stage.json"}
    return tflite, made | seconds


def test_its_model_still_predicts(old):
    files = [old / "photos" / name / "0.png" for name in ("b green", "a red")]
    assert [answer["label"] for answer in tinykiln.predict(files, run=old / "run")] == ["b green", "a red"]


def test_its_first_command_rewrites_it_once_and_predict_never_calls_it_stale(old, capsys):
    def records():
        tinykiln.predict(old / "photos" / "a red" / "0.png", run=old / "run")
        return {file.parent.name: json.loads(file.read_bytes()) for file in old.glob("run/*/stage.json")}

    assert {record["format"] for record in records().values()} == {1}
    tinykiln.run("data", run=old / "run")
    once = records()
    assert {record["format"] for record in once.values()} == {2}
    tinykiln.run("data", run=old / "run")
    assert records() == once and "have changed" not in capsys.readouterr().err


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


def test_it_goes_on_to_the_report_without_training_again(old, capsys):
    before = model_files(old)
    tinykiln.run(run=old / "run")
    assert model_files(old) == before  # the records have the times, so no rerun repeats them
    assert "A newer recipe exists" in capsys.readouterr().out
    assert "a red" in (old / "run" / "report" / "index.html").read_text(encoding="utf-8")


def test_a_lost_data_folder_and_a_new_board_cost_it_no_training(old):
    before = model_files(old)
    shutil.rmtree(old / "run" / "data")
    tinykiln.run("quantize", run=old / "run", board="NUCLEO-F411RE")
    assert model_files(old) == before


@pytest.mark.parametrize(
    ("said", "says"), [("0.25", "0.5"), ("[8, 12]", "[8, 8]"), ("epochs: 20", "epochs: 9")]
)
def test_an_edit_to_its_config_before_the_first_command_still_counts(old, capsys, said, says):
    (old / "config.yaml").write_text((old / "config.yaml").read_text().replace(said, says))
    tinykiln.predict(old / "photos" / "a red" / "0.png", run=old / "run")
    tinykiln.run("data", run=old / "run")
    printed = capsys.readouterr()
    assert "have changed since" in printed.err and re.search("Out of date.* train", printed.out)


@pytest.mark.parametrize("in_file", [False, True])
def test_a_key_that_came_later_counts_in_its_first_command(old, in_file):
    others = write_photos(old / "others", classes=("x",), size=(9, 9))
    if in_file:
        (old / "config.yaml").write_text((old / "config.yaml").read_text() + "data: {negatives: others}")
    tinykiln.predict(old / "photos" / "a red" / "0.png", run=old / "run")
    tinykiln.run("data", run=old / "run", set={} if in_file else {"data.negatives": others})
    assert RunFolder(old / "run").results(Stored).negatives == 4


def test_a_history_that_a_spreadsheet_saved_costs_it_nothing(old, capsys):
    (old / "run/train/history.csv").write_text("epoch;loss\n1;0,5\n")
    before = model_files(old)
    tinykiln.run("quantize", run=old / "run")
    assert model_files(old) == before and "history.csv has changed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("fixture", "answers", "shown"),
    [
        ("taught_run", {"more/red.png": "a red", "more/green.png": "b green"}, "It labelled 2 more"),
        ("sound_run", {f"sounds/{name}/who0_0.wav": name for name in ("up", "down")}, "of sound at 8 kHz"),
    ],
)
def test_a_run_of_format_2_predicts_and_reports_without_training_or_a_teacher(
    tmp_path, fixture, answers, shown
):
    old = shutil.copytree(ROOT / "tests" / "fixtures" / fixture, tmp_path / "project")
    before = model_files(old, "teach")
    rows = tinykiln.predict([old / file for file in answers], run=old / "run")
    assert [row["label"] for row in rows] == list(answers.values())
    tinykiln.run(run=old / "run")
    assert model_files(old, "teach") == before
    assert shown in (old / "run" / "report" / "index.html").read_text(encoding="utf-8")
    if fixture == "sound_run":
        assert "#define MODEL_DETECT_PERCENT 70\n" in (old / "run/export-c/model_signal.h").read_text()


@pytest.mark.parametrize("old", ["sound_run"], indirect=True)
def test_a_sound_run_that_hashed_its_rate_as_a_whole_number_is_signed_anew(old, capsys):
    folder, before = RunFolder(old / "run"), model_files(old)
    signed = folder.record("train").fingerprint
    tinykiln.predict(old / "sounds/up/who0_0.wav", run=old / "run")
    tinykiln.run("quantize", run=old / "run")
    assert folder.record("train").fingerprint != signed
    assert model_files(old) == before and "have changed" not in capsys.readouterr().err


@pytest.fixture
def lists_otherwise(monkeypatch):
    """As if this release named the classes of the same files in another way, or refused them."""

    def list_with(change):
        def label(files):
            entries, notes, _ = by_layout(files)
            return Labelled([entry._replace(label=change(entry.label)) for entry in entries], notes)

        monkeypatch.setattr("pipeline.tasks.classify.labels.label", label)

    return list_with


def refuse(label):
    raise tinykiln.Error("It has two labels.")


@pytest.mark.parametrize("old", ["old_run", "taught_run", "sound_run"], indirect=True)
@pytest.mark.parametrize(
    ("change", "words"),
    [(str.upper, "The classes are .*, where they were"), (refuse, "refuses .* two labels")],
)
def test_it_keeps_its_model_when_the_same_files_are_listed_otherwise(
    old, lists_otherwise, change, words, capsys
):
    before = model_files(old)
    lists_otherwise(change)
    for _ in range(2):
        tinykiln.run("quantize", run=old / "run")
        assert re.search(
            f"(?s){words}.*To train again in the new way, delete .*train", capsys.readouterr().out
        )
    tinykiln.predict(next(old.glob("[ps]*/*/*")), run=old / "run")
    assert model_files(old) == before and "have changed" not in capsys.readouterr().err


@pytest.mark.parametrize("change", ["added", "changed", "removed", "train deleted"])
def test_once_its_files_change_it_is_listed_as_this_release_does(old, lists_otherwise, change):
    lists_otherwise(str.upper)
    photos = old / "photos" / "a red"
    if change == "train deleted":
        shutil.rmtree(old / "run" / "train")
    elif change == "removed":
        (photos / "0.png").unlink()
    else:
        shutil.copy(photos / "1.png", photos / ("0.png" if change == "changed" else "new.png"))
    tinykiln.run("data", run=old / "run")
    assert RunFolder(old / "run").record("data").plan.classes == ["A RED", "B GREEN"]


@pytest.mark.parametrize("old", ["sound_run"], indirect=True)
def test_it_says_which_files_would_now_be_split_otherwise(old, capsys, monkeypatch):
    before, divide = model_files(old), SignalSpool.divide
    monkeypatch.setattr(
        SignalSpool,
        "divide",
        lambda spool, samples, data, seed, *more: divide(spool, samples, data, 1, *more),
    )
    tinykiln.run("quantize", run=old / "run")
    assert re.search(r"Now in another split, or left out: \d+ files, down/", capsys.readouterr().out)
    assert model_files(old) == before


@pytest.mark.parametrize("old", ["old_run", "sound_run"], indirect=True)
def test_it_goes_on_without_its_data(old, capsys):
    before = model_files(old)
    shutil.rmtree(next(old.glob("[ps]*")))
    tinykiln.run("export-c", run=old / "run")
    assert model_files(old) == before and "not checked" in capsys.readouterr().out

"""What reruns, and what a run folder remembers. The stages are light."""

import json
import shutil
from pathlib import Path

import pytest

import tinykiln
from tests.commands import snapshot, write_photos
from tests.light import stages

FROM_QUANTIZE = ["quantize", "export-tflite", "export-onnx", "export-c", "firmware", "evaluate", "report"]
EVERYTHING = ["data", "teach", "augment", "train", *FROM_QUANTIZE]


def run(stage=None, **options):
    tinykiln.run(stage, **{"run": "run"} | options)
    return stages.ran(Path(options.get("run", "run")).resolve().parent)


def job_of(stage="train", **options):
    """What a stage is given when it is forced to run."""
    jobs = []
    stages.BEFORE[stage] = jobs.append
    shutil.rmtree(Path(options.get("run", "run")) / stage, ignore_errors=True)
    run(stage, **options)
    return jobs[0]


def refuse(job):
    raise tinykiln.Error("No.")


@pytest.fixture
def finished(project):
    assert run(config="config.yaml") == EVERYTHING
    return project


def test_a_stage_first_does_only_what_it_needs(project):
    assert run("export-c", config="config.yaml") == [*EVERYTHING[:6], "export-c"]
    assert run("emulate") == ["firmware", "emulate"]
    assert run() == ["export-onnx", "evaluate", "report"]


def test_the_report_is_redone_to_show_an_emulation(finished):
    assert run("emulate") == ["emulate"]
    assert run() == ["report"]
    assert "emulate" in job_of("report").up_to_date
    assert "emulate" not in job_of("report", set={"target.compiler": "gcc"}).up_to_date


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("quantize.epochs=7", FROM_QUANTIZE),
        ("train.label_smoothing=0.2", EVERYTHING[3:]),
        ("train.epochs=3", EVERYTHING[2:]),
        ("model.name=resnet14", EVERYTHING[1:]),
        ("input.resize=pad", EVERYTHING),
        ("seed=1", EVERYTHING),
        ("target.reserve.ram_kib=1", ["firmware", "evaluate", "report"]),
        ("train.display=silent", []),
        ("seed=0", []),
        ("input.color=rgb", []),
    ],
)
def test_a_changed_key_reruns_only_what_reads_it(finished, setting, expected):
    assert run(set=[setting]) == expected
    assert run() == []


def test_a_new_board_does_not_retrain_a_named_model(finished):
    assert run(board="nucleo-f411re") == ["firmware", "evaluate", "report"]


def test_a_model_too_large_for_the_named_board_is_refused_before_any_stage(project):
    with pytest.raises(tinykiln.Error, match=r"does not fit the NUCLEO-G071RB(.|\n)*RAM is over by"):
        run(config="config.yaml", board="NUCLEO-G071RB", set={"input.size": [96, 96]})
    assert stages.ran(project) == []


def test_touching_or_rewording_the_config_and_touching_photos_reruns_nothing(finished):
    (finished / "config.yaml").write_text("# A comment\nseed: 0\n" + stages.CONFIG)
    (finished / "photos" / "cat" / "0.png").touch()
    assert run() == []


def test_an_edit_to_the_remembered_config_counts(finished):
    (finished / "config.yaml").write_text(stages.CONFIG + "quantize: {epochs: 9}")
    assert run() == FROM_QUANTIZE


@pytest.mark.parametrize("change", ["changed", "added", "removed"])
def test_a_change_to_the_photos_retrains(finished, change):
    cats = finished / "photos" / "cat"
    if change == "removed":
        (cats / "0.png").unlink()
    else:
        shutil.copy(cats / "1.png", cats / ("0.png" if change == "changed" else "new.png"))
    assert run() == EVERYTHING


def test_the_users_code_counts_by_its_content(finished):
    code = "def mine(images, context):\n    return images\n"
    Path("a.py").write_text(code)
    assert run("augment", set=["augment.transforms=[a.py:mine]"]) == ["augment"]
    Path("b.py").write_text(code)
    assert run("augment", set=["augment.transforms=[b.py:mine]"]) == []
    Path("b.py").write_text(code.replace("return", "return 255 -"))
    assert run("augment") == ["augment"]


@pytest.mark.parametrize("deleted", ["data/part/output", "export-c/output", "train/stage.json"])
def test_a_deleted_output_is_made_again_and_nothing_else(finished, deleted):
    (finished / "run" / deleted).unlink()
    assert run() == [deleted.split("/")[0]]
    assert not list((finished / "run").rglob("*.kept*"))


def test_a_model_that_came_out_otherwise_is_exported_again(finished):
    stages.BEFORE["train"] = lambda job: (job.out / "output").write_text("other callbacks")
    shutil.rmtree("run/train")
    assert run() == EVERYTHING[3:]


def test_later_stages_left_from_earlier_settings_are_named(finished, capsys):
    run("firmware", set=["target.compiler=gcc"])
    assert "Out of date until made again: evaluate, report" in capsys.readouterr().out


def test_options_are_remembered_and_printed_in_any_working_folder(project, monkeypatch, capsys):
    run("data", data="photos", set="model.name=resnet8 input.size=[12, 20] seed=4")
    capsys.readouterr()
    monkeypatch.chdir(project.parent)
    config = job_of(run=project / "run", set={"train": {"epochs": 2}}).config
    assert (config.data.path, config.seed, config.train.epochs) == (project / "photos", 4, 2)
    printed = capsys.readouterr().out
    assert f"{project.name}/photos: 8 images, 2 classes" in printed
    assert "model.name=resnet8 input.size=[12, 20] seed=4 train.epochs=2" in printed


def test_a_refusal_of_other_data_names_what_the_run_remembers(project):
    run("data", data="photos", set="seed=4")
    (project / "nothing").mkdir()
    with pytest.raises(tinykiln.Error, match=r"(?s)holds no .* remembers from earlier commands: seed=4\. "):
        run("data", data="nothing", set="train.epochs=2")


def test_a_config_starts_the_settings_afresh_but_keeps_the_data(project):
    run("data", config="config.yaml", set=["seed=4"])
    Path("other.yaml").write_text("input: {size: 12}\nmodel: {name: resnet8}")
    config = job_of(config="other.yaml").config
    assert (config.seed, config.data.path) == (0, project / "photos")


def test_the_later_of_data_and_a_config_that_names_data_wins(project):
    write_photos(project / "more")
    assert job_of(config="config.yaml", data="more").config.data.path == project / "more"
    assert job_of().config.data.path == project / "more"
    assert job_of(config="config.yaml").config.data.path == project / "photos"


@pytest.mark.parametrize(
    "options",
    [
        {"set": ["train.epoch=1"]},
        {"data": "nowhere"},
        {"board": "F4"},
        {"config": "no.yaml"},
        {"stage": "trian"},
    ],
)
def test_a_refused_command_changes_no_setting(finished, options):
    with pytest.raises(tinykiln.Error):
        run(**{"set": ["seed=5"]} | options)
    assert run() == []


def test_settings_that_a_stage_refuses_are_taken_back_and_the_model_is_kept(finished):
    stages.BEFORE["train"] = refuse
    with pytest.raises(tinykiln.Error):
        run(set=["seed=5"])
    assert stages.ran(finished) == ["data", "teach", "augment", "train"]
    assert run() == ["data", "teach", "augment"]


def test_settings_stay_once_a_model_was_trained_with_them(finished):
    stages.BEFORE["firmware"] = refuse
    with pytest.raises(tinykiln.Error):
        run(set=["seed=5"])
    stages.ran(finished)
    stages.BEFORE.clear()
    assert run() == ["firmware", "evaluate", "report"]


def test_checkpoints_outlive_an_interruption_and_a_refusal_but_not_success(project):
    def interrupt(job):
        (job.checkpoints / "step").write_text("40")
        raise KeyboardInterrupt

    stages.BEFORE["train"] = interrupt
    with pytest.raises(KeyboardInterrupt):
        run(config="config.yaml", set=["seed=5"])

    found = []
    stages.BEFORE["train"] = lambda job: (found.append(list(snapshot(job.checkpoints).values())), refuse(job))
    with pytest.raises(tinykiln.Error):
        run(set=["train.label_smoothing=0"])
    stages.BEFORE["train"] = lambda job: found.append(list(snapshot(job.checkpoints).values()))
    run()
    assert found == [[], [b"40"]]
    assert not list((project / "run").rglob("step"))


def test_callbacks_reach_the_stage_and_the_user_hears_when_they_cannot(project, capsys):
    assert job_of(config="config.yaml", callbacks=[print]).callbacks == [print]
    assert run("train", callbacks=[print]) == []
    assert "calls no callback" in capsys.readouterr().out


def test_a_stage_records_its_format_versions_and_files(finished):
    record = json.loads(Path("run/train/stage.json").read_text())
    assert record["format"] == 2
    assert record["versions"]["tensorflow"].startswith("2.")
    assert list(record["files"]) == ["output", "part/output"]

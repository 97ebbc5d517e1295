"""A week with one tiny real run: damage to its files, and the commands that read it."""

import csv
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image

import tinykiln
from pipeline.commands.compare import compare
from tests.commands import TINYKILN, call, snapshot, write_photos

CLASSES = ("=cat", "dog")
CONFIG = """
data: {path: photos, negatives: others}
input: {size: [8, 12]}
model: {name: resnet8, width: 0.25}
augment: {transforms: [], resolution: {mode: fixed}}
train: {epochs: 20, batch_size: 8}
quantize: {epochs: 0}
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    home = tmp_path_factory.mktemp("finished")
    write_photos(home / "all", classes=(*CLASSES, "yellow"), count=14, size=(8, 12))
    (home / "all" / "yellow").rename(home / "others")
    for split, numbers in (("train", range(8)), ("test", range(8, 14))):
        for name, number in ((name, number) for name in CLASSES for number in numbers):
            (home / "photos" / split / name).mkdir(parents=True, exist_ok=True)
            (home / "all" / name / f"{number}.png").rename(home / "photos" / split / name / f"{number}.png")
    (home / "config.yaml").write_text(CONFIG)
    tinykiln.run(config=home / "config.yaml", run=home / "run")
    return home


@pytest.fixture
def home(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "project"))
    return tmp_path / "project"


def test_each_damaged_file_is_repaired_or_named(home, capsys):
    run = tinykiln.run(run="run")
    model = (run / "export-tflite" / "model.tflite").read_bytes()
    files = [file for file in snapshot(run) if (run / file).stat().st_size and file.name != "tinykiln.log"]
    assert len(files) > 50
    for name in files:
        whole = (run / name).read_bytes()
        (run / name).write_bytes(cut := whole[: len(whole) // 2])
        capsys.readouterr()
        try:
            tinykiln.run(run=run)
        except tinykiln.Error as error:
            assert str(run / name) in str(error)
            (run / name).write_bytes(whole)
            continue
        if name.parts[0] == ".tinykiln":  # copies and caches: losing one costs no stage
            assert "\n[" not in capsys.readouterr().out, name
            (run / name).write_bytes(whole)
        else:
            assert str(run / name) in capsys.readouterr().out
            assert ((run / name).read_bytes() == cut) == (name.name == "history.csv")
        assert (run / "export-tflite" / "model.tflite").read_bytes() == model


def test_every_test_answer_is_in_a_table_that_stays_text(home):
    with (home / "run/evaluate/answers.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    assert [(row["label"], row["answer"], row["right"]) for row in rows] == [
        *[("'=cat", "'=cat", "true")] * 6,
        *[("dog", "dog", "true")] * 6,
    ]
    answers = tinykiln.predict([f"photos/{row['file']}" for row in rows], run="run")
    assert [str(answer["sure"]).lower() for answer in answers] == [row["sure"] for row in rows]


def test_the_model_is_sure_of_its_classes_and_not_of_negatives(home):
    metrics = json.loads((home / "run/evaluate/metrics.json").read_bytes())
    assert metrics["sure"]["answered"] > 0.8
    assert np.mean([one["sure"] for one in metrics["per_class"]]) == pytest.approx(
        metrics["sure"]["answered"]
    )
    assert metrics["unknowns"][0] == {"title": "Held-out negatives", "count": 2, "sure": 0}
    (answer,) = tinykiln.predict("others/0.png", run="run")
    assert (answer["sure"], tuple(answer["scores"])) == (False, CLASSES)


def test_a_threshold_reaches_predict_and_the_c_without_training_again(home, capsys):
    tinykiln.run("export-c", run="run", set={"answers.threshold": 1})
    assert re.findall(r"(?m)^\[([\w-]+)", capsys.readouterr().out) == ["export-tflite", "export-c"]
    assert not any(answer["sure"] for answer in tinykiln.predict("photos/test", run="run"))
    assert re.search(r"MODEL_SURE_SCORE \(?127", (home / "run/export-c/model_camera.h").read_text())


def test_in_a_folder_an_unreadable_file_is_a_warning_and_alone_it_is_an_error(home, capsys):
    new = home / "new" / "deeper"
    new.mkdir(parents=True)
    Image.new("RGB", (12, 8), (200, 50, 50)).save(new / "a.png")
    (new / "cut.png").write_bytes((new / "a.png").read_bytes()[:40])
    (new / "notes.txt").write_text("mine")
    assert [answer["file"] for answer in tinykiln.predict("new", run="run")] == ["new/deeper/a.png"]
    warnings = capsys.readouterr().err
    assert "cut.png" in warnings and "notes.txt" in warnings and "have changed" not in warnings
    with pytest.raises(tinykiln.Error, match=r"cut\.png"):
        tinykiln.predict(new / "cut.png", run="run")


def test_the_firmware_holds_a_photo_only_if_it_is_asked_to(home):
    def photos_in_firmware():
        firmware = (home / "run/firmware/firmware.bin").read_bytes()
        photos = (np.asarray(Image.open(file)) for file in home.glob("photos/*/*/*.png"))
        return sum((photo ^ 128).tobytes() in firmware for photo in photos)

    assert photos_in_firmware() == 0
    assert json.loads((home / "run/firmware/stage.json").read_bytes())["results"]["self_test"]["classes"] > 1
    tinykiln.run("firmware", run="run", set={"target.self_test": "data"})
    assert photos_in_firmware() == 10


def test_without_its_data_it_takes_another_board_and_threshold_and_says_so(home, made, capsys):
    shutil.rmtree(home / "photos")
    (home / "config.yaml").write_text(CONFIG.replace("path: photos", "path: gone"))
    with pytest.raises(tinykiln.Error, match="gone does not exist"):
        tinykiln.run(run="run")
    (home / "config.yaml").write_text(CONFIG)
    tinykiln.run(run="run", board="NUCLEO-F411RE", set={"answers.threshold": 0.6})
    said, page = capsys.readouterr().out, (home / "run/report/index.html").read_text(encoding="utf-8")
    assert "not checked" in said and re.findall(r"(?m)^\[([\w-]+)", said)[0] == "export-tflite"
    assert all(words in page for words in ("not there to be checked", "NUCLEO-F411RE", "confidence of 60%"))
    compare([str(made / "run"), "run"])
    assert "12 test samples that they share" in capsys.readouterr().out
    with pytest.raises(tinykiln.Error, match="photos does not exist"):
        tinykiln.run(run="run", set={"train.epochs": 3})

    shutil.copytree(made / "photos", home / "photos")
    tinykiln.run("export-c", run="run")
    assert not re.search(r"(?m)^\[", capsys.readouterr().out)


def test_predict_warns_of_a_run_whose_training_photos_have_changed(home):
    (home / "photos/train/dog/0.png").unlink()
    done = call(*TINYKILN, "predict", "--run=run", "--json", "photos/test/dog/8.png", cwd=home)
    assert "have changed since" in done.stderr and json.loads(done.stdout)[0]["label"] == "dog"


def test_relabelled_test_photos_fail_a_least_accuracy_and_compare_calls_it_more_than_luck(home, capsys):
    shutil.copytree(tinykiln.run(run="run"), "before")
    capsys.readouterr()
    for file in (home / "photos/test/dog").iterdir():
        file.rename(home / "photos/test/=cat" / f"was-dog-{file.name}")
    with pytest.raises(tinykiln.Error, match=r"50\.00%, below answers\.min_accuracy=0\.9"):
        tinykiln.run(run="run", set={"answers.min_accuracy": 0.9})
    assert re.findall(r"(?m)^\[([\w-]+)", capsys.readouterr().out) == [
        "data",
        "firmware",
        "evaluate",
        "report",
    ]
    call(*TINYKILN, "run", "--run=run", cwd=home, status=2)  # with nothing left to do, too

    compare(["before", "run"])
    said = capsys.readouterr().out
    assert re.search(r"int8 test accuracy +100\.0% +50\.0%", said)
    assert (
        "12 test samples that they share: 0 more right and 6 more wrong, so -50.0 points, more than luck"
        in said
    )
    assert re.search(r"Settings that differ.*\nanswers\.min_accuracy +unset +0\.9\nWarning: .* before ", said)
    with pytest.raises(tinykiln.Error, match="nowhere has not been scored"):
        compare(["run", "nowhere"])

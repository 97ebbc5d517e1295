"""`teach` and the training after it, with a stand-in for the teacher that knows only colours."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import tinykiln
from pipeline.backend.frameworks import keras
from pipeline.planning import planner
from pipeline.results.data import Stored
from pipeline.results.teach import Taught
from pipeline.results.train import Trained
from pipeline.runs.run_folder import RunFolder
from pipeline.tasks.classify.teaching import teach as teaching
from pipeline.tasks.classify.teaching.lessons import lessons_of
from pipeline.teacher import dinov2
from pipeline.training.ridge import softmax
from tests.commands import write_photos

SETTINGS = {"model.name": "resnet8", "model.width": 0.25, "input.size": 12, "teacher.name": "dinov2-small"}


class StandIn:
    def __init__(self):
        self.seen, self.dies_after, self.blind = [], None, False

    def __call__(self, images):
        if len(self.seen) == self.dies_after:
            raise KeyboardInterrupt
        self.seen.append(images)
        colours = images.mean(axis=(1, 2)) / 64 - 2
        return np.pad(colours * (not self.blind), [(0, 0), (0, dinov2.WIDTH - 3)], constant_values=0.01)


@pytest.fixture
def teacher(tmp_path, monkeypatch):
    stand_in, file = StandIn(), tmp_path / "weights"
    file.touch()
    for module in (planner, teaching):
        monkeypatch.setattr(module, "fetch", lambda weights: file)
    monkeypatch.setattr(dinov2, "embedder", lambda weights, size: stand_in)
    monkeypatch.chdir(tmp_path)
    write_photos(tmp_path / "photos", classes=("=red", "green"), count=6, size=(24, 24))
    return stand_in


def run(stage, folder="run", **settings):
    settings = SETTINGS | {key.replace("__", "."): value for key, value in settings.items()}
    return RunFolder(tinykiln.run(stage, data="photos", run=folder, set=settings))


def rows_of(file):
    with file.open(encoding="utf-8-sig") as stream:
        return list(csv.reader(stream))


def save(colour, file):
    file.parent.mkdir(exist_ok=True)
    pixels = np.random.default_rng(colour).normal(colour, 20, (24, 24, 3))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file)


def test_a_model_learns_from_unlabelled_photos_what_its_labels_do_not_show(teacher, tmp_path):
    for name, colour in {"sure": (200, 50, 50), "between": (130, 120, 50), "green": (50, 200, 50)}.items():
        save(colour, tmp_path / "more" / f"{name}.png")
    folder = run("train", data__unlabelled="more", train__epochs=2)
    taught, trained = folder.results(Taught), folder.results(Trained)
    header, least_sure, *others = rows_of(taught.labels_file)
    assert header == ["file", "label", "confidence"] and least_sure[0] == "between.png"
    assert sorted(row[:2] for row in others) == [["green.png", "green"], ["sure.png", "'=red"]]
    assert trained.trained_on_validation and trained.steps == 2 * -(-taught.views // 32)
    model = keras.models.load_model(trained.model_file)
    plain = np.broadcast_to(np.float32([[200, 50, 50], [50, 200, 50]])[:, None, None], (2, 12, 12, 3))
    assert model(plain).numpy().argmax(axis=1).tolist() == [0, 1]


def test_a_wrong_label_is_the_first_suspect_and_a_gray_model_has_a_teacher_that_sees_colour(
    teacher, tmp_path
):
    shutil.move(tmp_path / "photos", tmp_path / "train")
    write_photos(tmp_path / "photos/test", classes=("=red", "green"), count=1, size=(30, 30))
    shutil.move(tmp_path / "train", tmp_path / "photos")
    save((45, 205, 50), tmp_path / "photos/train/=red/stray.png")
    taught = run("teach", input__color="gray").results(Taught)
    assert rows_of(taught.suspects_file)[:2] == [
        ["file", "label", "suggested"],
        ["train/=red/stray.png", "'=red", "green"],
    ]
    assert taught.judged == 13 and teacher.seen[0].shape[1:] == (154, 154, 3)


def test_an_interrupted_teacher_goes_on_and_ends_in_the_same_lessons(teacher, capsys):
    whole = run("teach", "whole").results(Taught)
    batches, teacher.seen, teacher.dies_after = len(teacher.seen), [], 3
    with pytest.raises(KeyboardInterrupt):
        run("teach")
    teacher.dies_after = None
    resumed = run("teach").results(Taught)
    assert len(teacher.seen) == batches and " of the 320 views are new" in capsys.readouterr().out
    for part in ("views", "targets", "embeddings"):
        assert (getattr(lessons_of(resumed), part) == getattr(lessons_of(whole), part)).all()


def test_an_added_photo_costs_about_its_own_views_and_gives_the_model_of_a_fresh_run(teacher, tmp_path):
    run("teach", train__epochs=1)
    save((210, 40, 60), tmp_path / "photos/=red/added.png")
    answers = tmp_path / "run/.tinykiln/cache/teacher"
    answers.write_bytes(answers.read_bytes()[:40] + b"damage" + answers.read_bytes()[46:-7])
    teacher.seen = []
    added, asked = run("train", train__epochs=1), sum(map(len, teacher.seen))
    fresh = run("train", "fresh", train__epochs=1)
    assert 32 <= asked < 64 and fresh.results(Taught).views == 11 * 32
    weights = (
        keras.models.load_model(one.results(Trained).model_file).get_weights() for one in (added, fresh)
    )
    assert all(map(np.array_equal, *weights))


def test_validation_photos_that_the_user_holds_out_are_in_no_view(teacher):
    spare, held = (
        run("teach", **keys).results(Taught) for keys in ({}, {"folder": "held", "data__val_fraction": 0.2})
    )
    assert set(lessons_of(spare).views["photos"].flat) == set(range(10))
    assert set(lessons_of(held).views["photos"].flat) == set(range(8))


def test_negatives_are_one_more_class(teacher, tmp_path):
    for number in range(5):
        save((50, 50, 200 + number), tmp_path / "others" / f"{number}.png")
    lessons = lessons_of(run("teach", data__negatives="others").results(Taught))
    assert np.bincount(lessons.targets[:14].argmax(axis=1)).tolist() == [5, 5, 4]


def test_many_negatives_leave_the_classes_half_of_the_windows(teacher, tmp_path):
    for number in range(50):
        save((50, 50, 200 + number), tmp_path / "others" / f"{number}.png")
    lessons = lessons_of(run("teach", data__negatives="others").results(Taught))
    assert 0.4 < lessons.targets[50:, :2].sum(axis=1).mean() < 0.6


def test_unlabelled_photos_of_a_test_group_or_that_copy_a_held_out_negative_are_left_out(teacher, tmp_path):
    for number in range(6):
        save((200, 50, 50 + number), tmp_path / "more" / f"{number}_later.png")
    for number in range(5):
        save((50, 50, 200 + number), tmp_path / "others" / f"other{number}.png")
    shutil.copytree(tmp_path / "others", tmp_path / "more", dirs_exist_ok=True)
    folder = run("data", data__unlabelled="more", data__negatives="others", data__group=r"^\d")
    stored = folder.results(Stored)
    held = {name.split("/")[1][0] for split in ("val", "test") for name in stored.split(split).names}
    left_out = {f"{group}_later.png" for group in held} | set(stored.split("unknown").names)
    assert {file.name for file in (tmp_path / "more").iterdir()} - set(
        stored.split("unlabelled").names
    ) == left_out
    assert stored.findings["akin"] == len(left_out) == 3


def test_a_teacher_that_is_no_good_is_done_without_and_the_user_is_told(teacher, tmp_path, capsys):
    teacher.blind = True
    save((200, 50, 50), tmp_path / "more/one.png")
    assert lessons_of(run("augment", data__unlabelled="more").results(Taught)) is None
    said = capsys.readouterr().out
    assert "learns from the labels alone" in said and "does not learn from the 1 unlabelled" in said
    assert "It labelled" not in said and len(rows_of(tmp_path / "run/teach/suspects.csv")) == 1


def test_a_turned_view_takes_nothing_from_its_photos_label(teacher):
    lessons = lessons_of(run("teach").results(Taught))
    turned = lessons.views["turn"] != 0
    from_labels = np.abs(lessons.targets - softmax(lessons.logits)).max(axis=1)
    assert 0.3 < turned.mean() < 0.7 and from_labels[turned].max() < 1e-5 < from_labels[~turned].max()


def test_lessons_whose_views_have_no_turn_are_read_as_upright(teacher):
    taught = run("teach").results(Taught)
    lessons = lessons_of(taught)
    replace(lessons, views=lessons.views[["photos", "windows", "shares"]]).save(taught.lessons_file)
    views = lessons_of(taught).views
    assert not views["turn"].any() and (views["windows"] == lessons.views["windows"]).all()

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from pipeline.tasks.listing import gather, scan
from stm32_export.errors import Error
from tests.pipeline.inputs.signal.made import hiss, swing, write_log, write_sound

RNG = np.random.default_rng(0)


def write(folder, *names):
    for name in names:
        if name.endswith(".wav"):
            write_sound(folder / name, hiss(RNG, 0.01))
        elif name.endswith(".csv"):
            write_log(folder / name, swing(1, RNG, 1))
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (4, 4)).save(folder / name)
    return folder


def found(path):
    listing = scan(path)
    return listing.kind, [entry[:3] for entry in listing.entries]


@pytest.mark.parametrize(("suffix", "kind"), [(".wav", "sound"), (".csv", "motion")])
@pytest.mark.parametrize(
    "layout",
    [
        {"a/1": ("a", None), "b/1": ("b", None)},
        {"test/a/1": ("a", "test"), "train/a/1": ("a", "train"), "train/b/1": ("b", "train")},
        {"flex": ("flex", None), "punch": ("punch", None)},
        {"no_01": ("no", None), "yes (2)": ("yes", None), "yes_01": ("yes", None)},
    ],
)
def test_recordings_come_in_folders_in_archives_and_named_for_their_class(layout, suffix, kind, tmp_path):
    folder = write(tmp_path / "data", *(name + suffix for name in layout))
    wanted = kind, [(name + suffix, *rest) for name, rest in layout.items()]
    assert found(folder) == wanted
    assert found(shutil.make_archive(tmp_path / "packed", "zip", folder)) == wanted


@pytest.mark.parametrize(("suffix", "kind"), [(".wav", "sound"), (".csv", "motion")])
@pytest.mark.parametrize(
    "table", ["file,label\n1{0},0\n2{0},1\n", "id,label\n1,0\n2,1\n", "1{0};0;3.5\n2{0};1;2.5\n"]
)
def test_a_table_of_labels_is_not_taken_for_a_log(table, suffix, kind, tmp_path):
    if table.startswith("1"):
        table = "name;label;seconds\n" + table
    (write(tmp_path, f"1{suffix}", f"2{suffix}") / "labels.csv").write_text(table.format(suffix))
    wanted = kind, [(f"1{suffix}", "0", None), (f"2{suffix}", "1", None)]
    assert found(tmp_path) == found(tmp_path / "labels.csv") == wanted


def test_a_table_whose_photos_are_missing_is_not_taken_for_a_log(tmp_path):
    rows = "".join(f"{n}.jpg,{640 + n},{'cat' if n < 20 else 'dog'}\n" for n in range(40))
    (tmp_path / "labels.csv").write_text(f"photo,width,label\n{rows}")
    with pytest.raises(Error, match="do not exist"):
        scan(tmp_path / "labels.csv")


def test_a_table_of_ids_and_numbers_is_not_taken_for_a_log(tmp_path):
    write(tmp_path, *(f"photos/{n}.png" for n in range(20)))
    (tmp_path / "labels.csv").write_text(
        "id,age,label\n" + "".join(f"{n},{n * 7 % 9},{n // 10}\n" for n in range(20))
    )
    assert scan(tmp_path / "labels.csv").kind == scan(tmp_path).kind == "image"


def test_a_log_with_a_label_column_has_an_entry_for_each_label(tmp_path):
    for name in ("train.csv", "test.csv"):
        write_log(tmp_path / name, swing(1, RNG, 2), labels=["sit"] * 40 + [""] * 20 + ["walk"] * 40)
    assert found(tmp_path / "train.csv") == (
        "motion",
        [("train.csv", "sit", None), ("train.csv", "walk", None)],
    )
    assert found(tmp_path)[1][1:3] == [("test.csv", "walk", "test"), ("train.csv", "sit", "train")]


@pytest.mark.parametrize(("name", "units", "kind"), [("audio", "wav", "sound"), ("accX", "m/s2", "motion")])
def test_an_edge_impulse_exports_kind_is_told_from_its_sensors(name, units, kind, tmp_path):
    payload = {"interval_ms": 1, "sensors": [{"name": name, "units": units}], "values": [1, 2]}
    files = [
        {"path": f"{n}.json", "category": "training", "label": {"type": "label", "label": n}} for n in "ab"
    ]
    for file in files:
        (tmp_path / file["path"]).write_text(json.dumps({"payload": payload}))
    (tmp_path / "info.labels").write_text(json.dumps({"files": files}))
    assert found(tmp_path) == (kind, [("a.json", "a", "train"), ("b.json", "b", "train")])


def test_a_mix_gets_a_message_and_input_kind_chooses(tmp_path):
    write(tmp_path, "a/1.wav", "b/1.wav", "a/1.csv", "b/1.csv", "a/2.csv")
    assert scan(tmp_path).kind == "sound"
    assert "a/1.csv" in " ".join(scan(tmp_path).notes)
    assert "input.kind=motion" in " ".join(scan(tmp_path).notes)
    assert scan(tmp_path, kind="motion").kind == "motion"


@pytest.mark.parametrize(
    ("names", "given", "cause"),
    [
        (["a/1.wav", "b/1.png"], "", "a mix of images and recordings"),
        (["rec_1.wav", "rec_2.wav"], "", "recordings all in one folder"),
        (["Accelerometer.csv", "Gyroscope.csv"], "", "logs all in one folder"),
        (["a.wav"], "a.wav", "one recording"),
        (["a.csv"], "a.csv", "no column headed 'label'"),
    ],
)
def test_what_gives_no_classes_is_refused_with_the_cause(names, given, cause, tmp_path):
    with pytest.raises(Error, match=cause):
        scan(write(tmp_path, *names) / given)


def test_background_may_be_one_file(tmp_path):
    assert len(gather(write(tmp_path, "fan.wav", "other.wav") / "fan.wav", "sound").entries) == 1

"""Which files are normal, and which are faults."""

import pytest
from PIL import Image

from pipeline.tasks.listing import scan
from stm32_export.errors import Error


def listed(folder, names, task="auto"):
    for number, name in enumerate(names):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for copy in range(2):
            Image.new("L", (8, 8), 2 * number + copy).save(folder / name / f"{copy}.png")
    return scan(folder, task=task)


def sides(listing):
    return sorted({(entry.label, entry.split or "") for entry in listing.entries})


@pytest.mark.parametrize(
    ("names", "task"),
    [
        (["train/good", "test/good", "test/crack"], "anomaly"),
        (["train/good/day1", "train/good/day2", "test/good", "test/crack"], "anomaly"),
        (["OK"], "anomaly"),
        (["good", "bad"], "classify"),
    ],
)
def test_auto_goes_by_the_only_class_to_train_on(names, task, tmp_path):
    assert listed(tmp_path, names).task == task


def test_the_refusal_of_one_other_class_says_how_to_ask(tmp_path):
    with pytest.raises(Error, match="TASK=anomaly"):
        listed(tmp_path, ["pump"])


def test_loose_files_are_normal(tmp_path):
    assert listed(tmp_path, [""], "anomaly").classes == ["normal"]


def test_a_fault_never_trains_wherever_it_lies(tmp_path):
    listing = listed(tmp_path, ["train/healthy", "train/worn", "val/healthy", "val/bent"], "anomaly")
    assert listing.classes == ["healthy"]
    assert sides(listing) == [("bent", "test"), ("healthy", "train"), ("healthy", "val"), ("worn", "test")]
    assert "bent, worn are taken for faults" in listing.notes[-1]


def test_folders_of_which_none_is_named_normal_are_all_normal_states(tmp_path):
    listing = listed(tmp_path, ["slow", "fast"], "anomaly")
    assert listing.classes == ["fast", "slow"] and "learnt as normal" in listing.notes[-1]


@pytest.mark.parametrize("faults", [["bent"], ["test/bent"], ["test/bent", "test/worn"]])
@pytest.mark.parametrize("wrapper", ["", "pump/"])
def test_loose_files_beside_a_folder_of_faults_are_the_normal_ones(faults, wrapper, tmp_path):
    listing = listed(tmp_path, [wrapper + name for name in ("", *faults)], "anomaly")
    assert sides(listing) == sorted([("normal", ""), *((name[-4:], "test") for name in faults)])


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        (["", "bottle/good", "bottle/broken"], [("broken", "test"), ("good", ""), ("normal", "")]),
        (["", "faults/bent", "faults/worn"], [("bent", "test"), ("normal", ""), ("worn", "test")]),
        (
            ["", "bottle/train/good", "bottle/test/good", "bottle/test/crack"],
            [("crack", "test"), ("good", "test"), ("good", "train")],
        ),
        (["good", "good/day2", "good/day3"], [("good", "")]),
        (["", "day2"], [("normal", "")]),
        (["train/pump", "val/broken/pump"], [("broken", "test"), ("pump", "train")]),
        (
            ["train/pump", "test/day2/pump", "val/more/pump"],
            [("pump", "test"), ("pump", "train"), ("pump", "val")],
        ),
        (
            ["train/ok", "test/normal/good", "test/normal/crack"],
            [("crack", "test"), ("good", "test"), ("ok", "train")],
        ),
        (["healthy", "healthy/day2"], [("healthy", "")]),
        (["train/good", "test/good/day1"], [("good", "test"), ("good", "train")]),
        (["train/good", "val/good/day1", "val/good/day2"], [("good", "train"), ("good", "val")]),
        (["train/good/slow", "train/good/fast", "test/slow"], [("good", "test"), ("good", "train")]),
        (["train/good/slow", "train/good/fast", "test/bent/slow"], [("bent", "test"), ("good", "train")]),
        (
            ["train/slow", "train/fast", "test/bent/slow", "test/bent/fast"],
            [("bent", "test"), ("fast", "train"), ("slow", "train")],
        ),
        (
            ["train/pump/slow", "train/pump/fast", "test/pump/slow", "test/pump/bent"],
            [("bent", "test"), ("fast", "train"), ("slow", "test"), ("slow", "train")],
        ),
        (
            ["train/good", "train/good/day2", "test/broken", "test/broken/more"],
            [("broken", "test"), ("good", "train")],
        ),
    ],
)
def test_neither_a_stray_file_nor_a_subfolder_changes_what_is_normal(names, wanted, tmp_path):
    assert sides(listed(tmp_path, names, "anomaly")) == wanted


def test_a_stray_file_beside_the_good_ones_leaves_the_task_as_it_is(tmp_path):
    assert listed(tmp_path, ["", "good"]).task == "anomaly"


def test_loose_files_beside_several_folders_are_refused_and_the_faults_never_learnt(tmp_path):
    with pytest.raises(Error, match="cannot tell what they are"):
        listed(tmp_path, ["", "bent", "worn"], "anomaly")


def test_a_folder_among_the_normal_files_is_refused_unless_it_names_an_occasion(tmp_path):
    with pytest.raises(Error, match="beside faults, which could be"):
        listed(tmp_path / "healthy", ["", "faults"])


def test_a_half_sorted_folder_is_not_taken_for_normal_data(tmp_path):
    for number in range(9):
        Image.new("L", (8, 8), 99 + number).save(tmp_path / f"new{number}.png")
    with pytest.raises(Error):
        listed(tmp_path, ["good"])

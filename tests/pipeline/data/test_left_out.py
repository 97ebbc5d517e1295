"""Nothing that the user gave is dropped, merged or misread in silence."""

import shutil
import zipfile

import pytest

from pipeline.data import sources
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.data.samples import class_folders, write

BOLTS = class_folders(m3=2, m4=2)
TABLE = "file,label\nm3/0.png,ok\nm4/0.png,bent\n"


@pytest.mark.parametrize("form", [None, "zip", "tar"])
@pytest.mark.parametrize(
    ("extra", "note"),
    [
        (["m3/scan", "m4/scan"], "Left out 2 files without the suffix of any image that we read (2 with no"),
        (["m3/drawing.pdf", "README.md", "manual.pdf"], "(1 .pdf): m3/drawing.pdf."),
        (["m5/a.dng"], "Left out 1 folder with no images: m5/."),
        ([".25 inch/0.png", ".25 inch/old/1.png"], "2 images hidden by a dot"),
        (["m3/.5.png"], "name: m3/.5.png."),
        (["cover.png"], "Left out 1 image in no class folder: cover.png."),
        (["m3/test/0.png"], "Took m3/test/ for plain folders, not splits"),
        (["testing_list.txt"], "Did not read testing_list.txt."),
    ],
)
def test_what_class_folders_leave_out_is_counted_and_named(extra, note, form, tmp_path):
    data = write(tmp_path / "bolts", BOLTS + extra)
    listing = scan(shutil.make_archive(data, form, data) if form else data)
    assert listing.classes == ["m3", "m4"]
    assert note in " ".join(listing.notes)


def test_clean_data_has_no_notes(tmp_path):
    clutter = ["LICENSE", "README.txt", ".git/a.png", ".gitignore", "runs/a/tinykiln.json"]
    assert scan(write(tmp_path, class_folders("train/", m3=2, m4=2) + clutter)).notes == []


@pytest.mark.parametrize("form", [None, "zip"])
def test_an_empty_class_folder_is_named(form, tmp_path):
    (write(tmp_path / "bolts", BOLTS) / "m5/day 1").mkdir(parents=True)
    data = shutil.make_archive(tmp_path / "b", form, tmp_path / "bolts") if form else tmp_path / "bolts"
    assert scan(data).notes == ["Left out 1 folder with no images: m5/."]


@pytest.mark.parametrize("give_table", [False, True])
def test_photos_that_a_table_lacks_are_named(give_table, tmp_path):
    write(tmp_path, [f"img/{number}.png" for number in range(9)])
    write(tmp_path, {"l.csv": "img/0.png,\nimg/1.png,ok\nimg/2.png,bent\n"})
    assert scan(tmp_path / "l.csv" if give_table else tmp_path).notes == [
        "Left out 7 images with no label in l.csv: img/0.png, img/3.png, img/4.png, img/5.png, img/6.png "
        "and 2 more."
    ]


@pytest.mark.parametrize(
    ("data", "added", "note"),
    [("", ".m5/0.png", ".m5/0.png"), ("l.csv", "m3/9.png", "m3/9.png"), ("", "m5/.keep", "m5/")],
)
def test_notes_follow_the_data_despite_the_cache(data, added, note, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_SETTLED_SECONDS", 0)
    root = write(write(tmp_path / "bolts", BOLTS), {"l.csv": TABLE})
    before = scan(root / data, tmp_path / "cache")
    after = scan(write(root, [added]) / data, tmp_path / "cache")
    assert after.entries == before.entries
    assert note in " ".join(after.notes)


def test_a_table_given_alone_names_the_tables_of_the_other_splits(tmp_path):
    write(write(tmp_path, ["m3/0.png", "m4/0.png"]), {"train.csv": TABLE, "test.csv": TABLE})
    assert "To use test.csv for the other splits" in scan(tmp_path / "train.csv").notes[0]


def test_a_link_to_a_folder_above_the_data_is_named(tmp_path):
    write(tmp_path, class_folders("bolts/", m3=1, m4=1) + class_folders("nuts/", m8=3))
    (tmp_path / "bolts/m3/all").symlink_to(tmp_path)
    (note,) = [note for note in scan(tmp_path / "bolts").notes if "link" in note]
    assert note.startswith("m3/all is a link to a folder above it, and brings in 3 images")


def test_links_that_point_at_each_other_are_unreadable_files(tmp_path):
    (write(tmp_path, BOLTS) / "m3/a.png").symlink_to("b.png")
    (tmp_path / "m3/b.png").symlink_to("a.png")
    assert [entry.name for entry in scan(tmp_path).entries if not entry.digest] == ["m3/a.png", "m3/b.png"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_archive_names_what_it_replaces_and_what_climbs_out(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in (*BOLTS, "m3/0.png", "../m3/7.png"):
            archive.writestr(name, name)
    hidden, replaced = scan(tmp_path / "a.zip").notes
    assert hidden.endswith(": ../m3/7.png.")
    assert replaced.endswith("replaces in the archive: m3/0.png.")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["a.png", "b.png", "Labels.ods"], r"If Labels\.ods holds the labels, save it .* 'CSV UTF-8'"),
        (["m3/a.png", ".m4/a.png"], r"1 image hidden by a dot .*: \.m4/a\.png"),
        (["m3/a.png", "m4/a", "m4/b"], "2 files with no suffix: m4/a, m4/b"),
    ],
)
def test_a_refusal_names_what_was_not_read(files, cause, tmp_path):
    with pytest.raises(Error, match=cause):
        scan(write(tmp_path, files))


@pytest.mark.parametrize("name", ["set.zip", "set.tar.gz", "set.npz", "set.csv"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("version https://git-lfs.github.com/spec/v1\nsize 9\n", "git lfs pull"),
        ("\n<!DOCTYPE html>", "web page"),
    ],
)
def test_a_placeholder_for_the_data_is_named_as_such(name, content, cause, tmp_path):
    with pytest.raises(Error, match=cause):
        scan(write(tmp_path, {name: content}) / name)

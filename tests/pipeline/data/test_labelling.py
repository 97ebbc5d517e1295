"""Every layout serves every kind of file."""

import pytest

from pipeline.data.file_kind import FileKind
from pipeline.data.labelling import by_layout
from pipeline.data.sources import Folder
from pipeline.inputs.kinds import KINDS
from pipeline.inputs.telling import files_of
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.data.samples import class_folders, write

CLIPS = ["go/1.clip", "stop/2.clip"]


@pytest.fixture(autouse=True)
def another_kind(monkeypatch):
    monkeypatch.setitem(KINDS, "other", FileKind("other", "clip", "clip", (".clip",), ()))


@pytest.mark.parametrize("table", [None, "go/1.clip,go\nstop/2.clip,stop\n", "id,label\n1,go\n2,stop\n"])
def test_the_kind_comes_from_the_files(table, tmp_path):
    write(write(tmp_path, [*CLIPS, "cover.png"]), {"l.csv": table} if table else {})
    listing = scan(tmp_path / "l.csv" if table else tmp_path)
    assert listing.kind == "other"
    assert [entry[:2] for entry in listing.entries] == [("go/1.clip", "go"), ("stop/2.clip", "stop")]


def test_images_come_first_and_the_other_kind_is_offered(tmp_path):
    write(tmp_path, [*CLIPS, "go/3.clip", *class_folders(go=1, stop=1)])
    assert scan(tmp_path).kind == "image"
    assert scan(tmp_path).notes[-1] == "To train on the clips instead, set input.kind=other."
    assert len(scan(tmp_path, kind="other").entries) == 3


def test_a_refusal_speaks_of_the_commonest_kind(tmp_path):
    with pytest.raises(Error, match="has its clips all in one folder"):
        scan(write(tmp_path, ["a.clip", "b.clip", "cover.png"]))


@pytest.mark.parametrize(
    "expected",
    [
        {"a.png": ("", None), "b.png": ("", None)},
        {"set/good/a.png": ("good", None)},
        {"train/a.png": ("", "train"), "test/b.png": ("", "test")},
        {"go/train/a.png": ("", "train"), "go/test/b.png": ("", "test")},
        {
            "train/ok/a.png": ("ok", "train"),
            "test/OK/a.png": ("ok", "test"),
            "test/bent/a.png": ("bent", "test"),
        },
    ],
)
def test_a_task_may_ask_for_one_class_or_none(expected, tmp_path):
    files = files_of(Folder(write(tmp_path, list(expected))), None, None)
    assert {entry.name: entry[1:3] for entry in by_layout(files, one_class=True).entries} == expected

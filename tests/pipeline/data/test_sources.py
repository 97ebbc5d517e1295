import io
import shutil
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.data import sources
from pipeline.inputs.image.native import native_format
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.data.samples import class_folders, encode, noise, write


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write(tmp_path_factory.mktemp("photos"), class_folders("pets/", cat=2, été=2))


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_lists_as_its_folder_does(kind, photos, tmp_path):
    listing = scan(shutil.make_archive(tmp_path / "photos", kind, photos))
    assert listing.digest == scan(photos).digest
    assert native_format(listing) == ((6, 8), "rgb")


def test_an_archive_neither_writes_nor_reads_outside_itself(photos, tmp_path):
    picture = encode(noise(0))
    (tmp_path / "in").mkdir()
    with tarfile.open(tmp_path / "in/odd.tar", "w") as archive:
        for name in ("cat/0.png", "dog/0.png", "../out.png", "cat/../../out.png"):
            member = tarfile.TarInfo(name)
            member.size = len(picture)
            archive.addfile(member, io.BytesIO(picture))
        for name, target in (
            ("dog/inside.png", "0.png"),
            ("dog/outside.png", str(photos / "pets/cat/0.png")),
        ):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
    readable = {entry.name: bool(entry.digest) for entry in scan(tmp_path / "in/odd.tar").entries}
    assert readable == {
        "cat/0.png": True,
        "dog/0.png": True,
        "dog/inside.png": True,
        "dog/outside.png": False,
    }
    assert {path.name for path in tmp_path.rglob("*")} == {"in", "odd.tar"}


def test_a_zip_with_windows_separators_has_folders(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("cat\\0.png", b"1")
        archive.writestr("dog\\0.png", b"2")
    assert scan(tmp_path / "a.zip").classes == ["cat", "dog"]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_FILES", "more than 3 files"), ("MAX_ARCHIVE_BYTES", "unpacks")]
)
def test_an_archive_past_a_limit_is_refused(kind, limit, cause, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, limit, 3)
    with pytest.raises(Error, match=cause):
        scan(shutil.make_archive(tmp_path / "photos", kind, photos))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(kind=st.sampled_from(["zip", "tar", "gztar"]), percent=st.integers(0, 99))
def test_an_archive_cut_short_never_passes_for_a_smaller_dataset(kind, percent, photos, tmp_path_factory):
    archive = shutil.make_archive(tmp_path_factory.mktemp("cut") / "photos", kind, photos)
    with open(archive, "r+b") as file:  # noqa: PTH123
        file.truncate(len(file.read()) * percent // 100)
    try:
        assert scan(archive).digest == scan(photos).digest
    except Error as error:
        assert "Download it" in str(error)


def windows_zip(file, names, code_page):
    """zipfile writes nothing but UTF-8, so the names are put in afterwards."""
    encoded = {f"{number}".ljust(len(name.encode(code_page)), "~"): name for number, name in enumerate(names)}
    with zipfile.ZipFile(file, "w") as archive:
        for stand_in in encoded:
            archive.writestr(stand_in, b"")
    content = file.read_bytes()
    for stand_in, name in encoded.items():
        content = content.replace(stand_in.encode(), name.encode(code_page))
    file.write_bytes(content)
    return file


@pytest.mark.parametrize(
    ("names", "code_page"),
    [
        (["болт/1.png", "гайка/1.png"], "cp866"),
        (["表a/1.png", "表b/1.png"], "cp932"),
        ([f"{label}.{number}.jpg" for label in ("søm", "bolt") for number in (1, 2)], "cp850"),
        (["søm.png", "bolt.png", "labels.csv"], "cp850"),
    ],
)
def test_a_zip_whose_labels_depend_on_a_windows_code_page_is_refused(names, code_page, tmp_path):
    with pytest.raises(Error, match=r"not UTF-8.* Unpack it"):
        scan(windows_zip(tmp_path / "a.zip", names, code_page))


def test_a_windows_code_page_is_harmless_outside_the_class_names(tmp_path):
    names = ["März/nut/größer.png", "März/pin/1.png"]
    assert scan(windows_zip(tmp_path / "a.zip", names, "cp850")).classes == ["nut", "pin"]

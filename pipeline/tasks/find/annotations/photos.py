"""Which of the data's photos an annotation means."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from functools import cached_property

from pipeline.data.entry import few, grouped, split_named
from pipeline.data.labelling import Files
from pipeline.inputs.image.geometry import Shape

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's


class PhotoIndex:
    """Tools write a bare name, a path on another computer, or the suffix that a photo had before."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._shapes: dict[str, Shape | None] = {}

    @cached_property
    def _by_spelling(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """The photos by their names, and by those without the suffix."""
        self._files.source.refuse_garbled()
        by_name, by_stem = defaultdict(list), defaultdict(list)
        for name in filter(self._files.kind.owns, self._files.source.names):
            by_name[_parts(name)[-1]].append(name)
            by_stem[posixpath.splitext(_parts(name)[-1])[0]].append(name)
        for index in (by_name, by_stem):  # as Label Studio spells an upload, unless a photo is named so
            for spelling, photos in list(index.items()):
                index.setdefault(re.sub(r"[^-\w.]", "", spelling.replace(" ", "_")), photos)
        return by_name, by_stem

    @cached_property
    def by_folder(self) -> dict[str, list[str]]:
        photos = grouped(filter(self._files.kind.owns, self._files.source.names), posixpath.dirname)
        return {posixpath.dirname(some[0]): some for some in photos}

    def shape(self, photo: str) -> Shape | None:
        """None for one that cannot be read, which the data stage lists with any others."""
        from pipeline.inputs.image.files import shape_of  # Pillow is slow to import

        if photo not in self._shapes:
            try:
                self._shapes[photo] = shape_of(self._files.source.read(photo))
            except OSError:
                self._shapes[photo] = None
        return self._shapes[photo]

    def beside(self, file: str) -> str | None:
        """The photo that `file` is named after, as 1.xml or 1.jpg.json are."""
        return self.find(posixpath.splitext(posixpath.basename(file))[0], file, by_stem=False)

    def of_sidecar(self, written: str, file: str) -> str | None:
        """An annotation in a subfolder of photos is of one of those, and not of a namesake in another."""
        photo, folder = self.beside(file) or self.find(written, file), posixpath.dirname(file)
        # YOLO keeps the boxes of images/day1/ in labels/day1/.
        mirrored = "/".join("images" if part == "labels" else part for part in folder.split("/"))
        folder = folder if folder in self.by_folder else mirrored
        elsewhere = photo and posixpath.dirname(photo) != folder
        return None if elsewhere and folder and folder in self.by_folder else photo

    def find(self, written: str, file: str, by_stem: bool = True) -> str | None:
        """`file` is the one that has `written` in it. With `by_stem`, the photo may have another suffix."""
        exact = posixpath.normpath(posixpath.join(posixpath.dirname(file), written.replace("\\", "/")))
        if self._files.kind.owns(exact) and self._files.source.has(exact):
            return exact.removeprefix(f"{self._files.source.path.as_posix()}/")
        (*folders, name), (names, stems) = _parts(written), self._by_spelling
        found: list[str] = []
        for spelling in (name, _UPLOAD_PREFIX.sub("", name)):
            found = found or names.get(spelling) or stems.get(spelling, [])
        if by_stem:
            found = found or stems.get(posixpath.splitext(name)[0], [])
        if folders and (home := posixpath.dirname(exact)) and home in self.by_folder:
            found = [photo for photo in found if posixpath.dirname(photo) == home]
        # Numbering often starts again in each split, and test/1.xml is never of train/1.jpg.
        if split := split_of(posixpath.dirname(file)):
            found = [photo for photo in found if split_of(posixpath.dirname(photo)) in (split, None)]

        def likeness(photo: str) -> tuple[int, int, int]:
            its, ours = _parts(photo)[:-1], _parts(file)[:-1]
            shared_words = len(_words(posixpath.dirname(photo)) & _words(file))
            return _in_common(its[::-1], folders[::-1]), _in_common(its, ours), shared_words

        most = max(map(likeness, found), default=None)
        if len(best := [photo for photo in found if likeness(photo) == most]) > 1:
            raise ValueError(f"'{written}' could be any of {few(best)}")
        return best[0] if best else None


def split_of(path: str) -> str | None:
    """Of the innermost folder that is named for one, such as valid/ or COCO's train2017/."""
    names = (re.sub(r"\d{4}$", "", part) for part in reversed(path.split("/")))
    return next(filter(None, map(split_named, names)), None)


def splits_in_name(file: str) -> list[str]:
    """As in instances_val2017.json or test_labels.csv. Of several, as in dev_train.csv, the last counts."""
    return list(filter(None, map(split_of, re.split(r"[ _.-]", posixpath.basename(file)))))


def _parts(path: str) -> list[str]:
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/").split("/")


def _words(path: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", path.casefold()))


def _in_common(first: list[str], second: list[str]) -> int:
    return len(posixpath.commonprefix([first, second]))

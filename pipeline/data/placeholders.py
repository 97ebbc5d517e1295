"""Text that a download or a clone leaves under the name of the real file."""

from pathlib import Path

from stm32_export.errors import Error

HEAD_BYTES = 64


def placeholder(head: bytes) -> str | None:
    """What a file that starts with `head` really is, and how to get the right one."""
    if head.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer, not the file itself; `git lfs pull` fetches that"
    if head.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return "a web page, not the file itself; download that through the page's own button"
    return None


def refuse_placeholder(file: Path) -> None:
    with file.open("rb") as stream:
        if found := placeholder(stream.read(HEAD_BYTES)):
            raise Error(f"{file} is {found}.")

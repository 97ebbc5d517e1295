"""The notice that the licence of a model's weights asks for, in each file that holds them."""

import textwrap
from importlib.metadata import distribution
from pathlib import Path


def add_notice(folder: Path, notice: str) -> None:
    """To the top of each C file, and as NOTICE.txt with the text of the Apache License, which is ours too."""
    if not notice:
        return
    comment = textwrap.fill(notice, 100, initial_indent="/* ", subsequent_indent=" * ")
    for file in folder.glob("*.[ch]"):
        file.write_bytes(f"{comment} */\n\n".encode() + file.read_bytes())
    licence = distribution("tinykiln").read_text("licenses/LICENSE")
    assert licence
    (folder / "NOTICE.txt").write_text(f"{textwrap.fill(notice, 100)}\n\n{licence}", "utf-8")

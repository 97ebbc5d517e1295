"""Text and bytes as C source."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

# Question marks can form trigraphs. With no star, the literal is safe inside a comment too.
_ESCAPES = {ord('"'): '\\"', ord("\\"): "\\\\", ord("?"): "\\?", ord("*"): "\\052"}


def c_string(text: str) -> str:
    """A literal of the text's UTF-8 bytes, in ASCII. Escapes are octal, since hex ones have no end."""
    characters = (
        _ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in text.encode()
    )
    return f'"{"".join(characters)}"'


def c_names(texts: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """A different end of an identifier for each text, in capitals. None depends on its place in the list."""
    names = list(map(_c_name, texts))
    counts = Counter([*names, *taken, ""])
    return [
        name if counts[name] == 1 else f"{name}_{zlib.crc32(text.encode()):08X}".lstrip("_")
        for name, text in zip(names, texts, strict=True)
    ]


def _c_name(text: str) -> str:
    """Accents are dropped, and a letter of another script is its code point."""
    letters = (one for one in unicodedata.normalize("NFKD", text.upper()) if not unicodedata.combining(one))
    spelt = "".join(f"_U{ord(one):04X}_" if one.isalnum() and not one.isascii() else one for one in letters)
    return "_".join(re.findall("[A-Z0-9]+", spelt.upper()))


def c_bytes(data: bytes) -> str:
    """The inside of an initializer for unsigned bytes."""
    rows = (data[start : start + 16] for start in range(0, len(data), 16))
    return "\n".join(f"    0x{row.hex(' ').replace(' ', ', 0x')}," for row in rows)


def templates_in(folders: Path | Sequence[Path], **filters: Callable[..., Any]) -> Environment:
    templates = Environment(
        loader=FileSystemLoader(folders),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= filters
    return templates


def write_from_template(folders: Path | Sequence[Path], file: Path, **values: Any) -> None:
    """Writes `file` from the template of its name."""
    templates = templates_in(folders, c_string=c_string, c_bytes=c_bytes, c_names=c_names, utf8=str.encode)
    file.write_text(templates.get_template(f"{file.name}.j2").render(values), "ascii", newline="\n")

"""Rewrites the tables of keys in docs/config.md from the schema: python scripts/config_reference.py."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from pipeline.config.validation import schema_keys

PAGE = Path(__file__).parents[1] / "docs" / "config.md"
MARK = "<!-- Below here, written by scripts/config_reference.py -->\n"


def _choices(kind: Any) -> Iterator[str]:
    if get_origin(kind) is Literal:
        yield from get_args(kind)
    else:
        for inner in get_args(kind):
            yield from _choices(inner)


def _row(key: str, field: FieldInfo) -> str:
    default = field.get_default(call_default_factory=True)
    if field.is_required():
        shown = "required"
    elif default is None:
        shown = "unset"
    elif key.endswith("_address"):
        shown = f"`{default:#010x}`"
    else:
        shown = f"`{default if isinstance(default, str) and default else json.dumps(default)}`"
    choices = [f"`{choice}`" for choice in _choices(field.annotation)]
    one_of = f" One of {', '.join(choices)}." if len(choices) > 1 else ""
    return f"| `{key}` | {shown} | {field.description}{one_of} |\n"


def page() -> str:
    text = PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK
    keys = [(key, field) for key, field in schema_keys() if field.description]
    for section, rows in groupby(keys, lambda row: row[0].partition(".")[0]):
        text += f"\n## `{section}`\n\n| Key | Default | Meaning |\n|---|---|---|\n"
        text += "".join(_row(*row) for row in rows)
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

"""From YAML text to plain values whose strings know the folder that they were written in."""

import itertools
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError

from pipeline.config.base import Written
from stm32_export.errors import Error

MAX_BYTES = 256 * 1024
MAX_VALUES = 100_000  # YAML's aliases let a few lines stand for billions


def written_in(values: Any, folder: Path, source: str) -> Any:
    """A copy of plain values in which every string knows `folder`."""
    count = itertools.count()

    def located(value: Any) -> Any:
        if next(count) > MAX_VALUES:
            raise Error(f"{source} holds more than {MAX_VALUES:,} values. Look for aliases that nest.")
        if isinstance(value, dict):
            return {Written.at(str(key), folder): located(item) for key, item in value.items()}
        if isinstance(value, list):
            return [located(item) for item in value]
        if value is None or isinstance(value, int | float):
            return value
        return Written.at(str(value), folder)  # dates too: photos may lie in a folder called 2025-06-01

    return located(values)


def parse_yaml(text: str | bytes, folder: Path, source: str) -> Any:
    """Reads YAML 1.2, in which `1e-3` is a number. `source` names the text in messages."""
    try:
        return written_in(YAML(typ="safe", pure=True).load(text), folder, source)
    except MarkedYAMLError as error:
        place = f"{source}, line {error.problem_mark.line + 1}"
        if isinstance(error, DuplicateKeyError):
            key = str(error.problem).split('"')[1]
            raise Error(f"{place}: '{key}' is given twice. Keep one, or merge the two.") from None
        raise Error(
            f"{place}: {error.problem}. Indent with spaces, close every bracket, "
            "and put text with special characters in single quotes."
        ) from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        cause = str(error).splitlines()[0]
        raise Error(f"{source} cannot be read ({cause}). It must be plain YAML, saved as UTF-8.") from None


def read_config_file(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise Error(f"There is no config file {file}. Name another with CONFIG or --config.")
    if file.stat().st_size > MAX_BYTES:
        raise Error(f"{file} is over {MAX_BYTES // 1024} KiB, the limit for a config. Is it the right file?")
    sections = parse_yaml(file.read_bytes(), file.parent, str(file))
    if not isinstance(sections, dict | None):
        raise Error(f"{file} must hold keys and values, such as 'train: {{epochs: 30}}'.")
    # A section whose keys are all commented out reads as null.
    return {name: section for name, section in (sections or {}).items() if section is not None}

"""What import-linter cannot hold: one meaning for each class's name, and who may ask for a task or a kind."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

from pipeline.inputs.kinds import KINDS
from pipeline.tasks.table import TASKS

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def sources():
    files = [file for package in ("pipeline", "stm32_export") for file in (ROOT / package).rglob("*.py")]
    return {file.relative_to(ROOT).as_posix(): ast.parse(file.read_bytes()) for file in files}


def asked_for(tree, names, package):
    """The names that the code compares with, matches or looks up, or whose own modules it imports."""
    for node in ast.walk(tree):
        match node:
            case ast.Compare() | ast.MatchValue() | ast.Subscript(value=ast.Name(id="KINDS" | "TASKS")):
                yield from (one.value for one in ast.walk(node) if getattr(one, "value", None) in names)
            case ast.ImportFrom(module=str(module)):
                yield from (name for name in names if f"{module}.".startswith(package.format(name)))


def test_no_two_classes_share_a_name(sources):
    places = defaultdict(list)
    for file, tree in sources.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(file)
    assert {name: files for name, files in places.items() if len(files) > 1} == {}


@pytest.mark.parametrize(
    ("names", "home", "package"),
    [
        (list(TASKS), "pipeline/tasks/", "pipeline.tasks.{}."),
        (list(KINDS), "pipeline/inputs/", "pipeline.inputs.{}.kind."),
    ],
)
def test_nothing_outside_its_folder_asks_which_task_or_kind_it_has(sources, names, home, package):
    asking = {file for file, tree in sources.items() if any(asked_for(tree, names, package))}
    assert asking and {file for file in asking if not file.startswith(home)} == set()

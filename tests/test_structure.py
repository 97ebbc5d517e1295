"""What import-linter cannot hold: classes' names, who may ask for a task or a kind, and late imports."""

import ast
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from pipeline.inputs.kinds import KINDS
from pipeline.tasks.table import TASKS

ROOT = Path(__file__).parents[1]
HEAVY = {
    *(
        "tensorflow",
        "albumentations",
        "cv2",
        "onnxruntime",
        "ai_edge_litert",
        "numpy",
        "PIL",
        "pydantic",
        "h5py",
    ),
    *(
        "scipy.special",
        "scipy.fft",
        "scipy.signal",
        "scipy.spatial",
        "clevercsv",
        "huggingface_hub",
        "pooch",
        "requests",
        "tqdm",
    ),
}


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


def test_an_import_inside_a_function_puts_off_a_heavy_library(sources):
    modules = {file.removesuffix(".py").replace("/", "."): tree for file, tree in sources.items()}

    def named(node):
        if isinstance(node, ast.ImportFrom):
            return [node.module, *(f"{node.module}.{one.name}" for one in node.names)]
        return [one.name for one in node.names] if isinstance(node, ast.Import) else []

    @cache
    def libraries(name):
        """Those that importing it loads."""
        if name not in modules:
            return {".".join(name.split(".")[: 2 if name.startswith("scipy") else 1])} & HEAVY
        statements = [
            one
            for node in modules[name].body
            for one in (node.body if isinstance(node, ast.With) else [node])
        ]
        return set().union(*(libraries(other) for node in statements for other in named(node)))

    needless = {
        f"{name}:{node.lineno}"
        for name, tree in modules.items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        for node in ast.walk(function)
        if named(node) and set().union(*map(libraries, named(node))) <= libraries(name)
    }
    assert needless == set()

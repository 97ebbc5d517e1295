import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts.install import obstacle
from tests.commands import ROOT


@pytest.mark.parametrize(
    ("python", "macos", "machine", "cause"),
    [
        ((3, 15), "", "x86_64", "no build for Python 3.15"),
        ((3, 12), "15.1", "x86_64", "Intel Macs"),
        ((3, 12), "13.6.1", "arm64", "macOS 14 or later"),
    ],
)
def test_a_computer_without_wheels_is_refused_with_the_cause(python, macos, machine, cause):
    assert cause in obstacle(python, macos, machine)


@pytest.mark.parametrize("computer", [((3, 14), "", "aarch64"), ((3, 11), "14.0", "arm64")])
def test_the_newest_python_and_the_oldest_macos_are_taken(computer):
    assert obstacle(*computer) is None


@pytest.mark.parametrize("python", ["3.11", "3.14"])
@pytest.mark.parametrize("system", ["linux", "darwin"])
def test_every_package_has_just_one_pin_on_each_computer(python, system):
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    computer = {"python_version": python, "sys_platform": system}
    in_force = [pin.name for pin in pins if not pin.marker or pin.marker.evaluate(computer)]
    assert sorted(in_force) == sorted({pin.name for pin in pins})


def imported_packages(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_package_that_the_product_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {canonicalize_name(Requirement(line).name) for line in project["dependencies"]}
    ours, providers = {"pipeline", "stm32_export"}, packages_distributions()
    imported = (
        {name for folder in ours for name in imported_packages(folder)} - ours - sys.stdlib_module_names
    )
    assert "numpy" in imported
    assert [name for name in imported if not declared & set(map(canonicalize_name, providers[name]))] == []

from pathlib import Path

import pytest
from packaging.requirements import Requirement

from scripts.install import obstacle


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
    lines = (Path(__file__).parents[1] / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    computer = {"python_version": python, "sys_platform": system}
    in_force = [pin.name for pin in pins if not pin.marker or pin.marker.evaluate(computer)]
    assert sorted(in_force) == sorted({pin.name for pin in pins})

"""Firmware on Renode's STM32s, which model the serial ports and the pins."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

needs_renode = pytest.mark.skipif(not shutil.which("renode"), reason="Renode is not installed")

PLATFORMS = {
    "NUCLEO-F411RE": "stm32f4",
    "STM32F746G-DISCO": "stm32f746",
    "NUCLEO-G071RB": "stm32g0",
    "NUCLEO-H743ZI2": "stm32h743",
}
# Renode has no model of the H7's power control, so it is plain memory.
H7_PWR = "\npwr: Memory.MappedMemory @ sysbus 0x58024800\n    size: 0x400\n"
SUPPLY_SETTLED = "sysbus WriteDoubleWord 0x58024804 0x2000"


def prefix():
    """Where conda-forge's renode-cli is installed."""
    return Path(shutil.which("renode")).resolve().parents[1]


def machine(board, firmware, platform=None):
    """Commands that boot a .bin file as the chip does, and keep what it prints in a .txt file beside it."""
    platform = platform or PLATFORMS[board.name]
    text = (prefix() / "share/renode-cli/platforms/cpus" / f"{platform}.repl").read_text()
    # That line would download register names.
    text = re.sub(r"(?m)^ *ApplySVD .*$", '        Tag <0xDFFFFFF0, 0xDFFFFFF3> "unused"', text)
    description = firmware.with_suffix(".repl")
    description.write_text(text + H7_PWR * (platform == "stm32h743"))
    return [
        "Clear",
        "mach create",
        "logLevel 3",
        f"machine LoadPlatformDescription @{description}",
        f"sysbus LoadBinary @{firmware} {board.flash_address:#x}",
        f"cpu VectorTableOffset {board.flash_address:#x}",
        f"{board.serial.uart.lower()} CreateFileBackend @{firmware.with_suffix('.txt')} true",
    ]


def run_for(seconds):
    return f'emulation RunFor "{seconds}"'


def read(address):
    return f"sysbus ReadDoubleWord {address:#x}"


def renode(commands, folder):
    """The words that the commands read."""
    (folder / "script.resc").write_text("\n".join([*commands, "quit", ""]))
    (folder / "scripts").symlink_to(prefix() / "share/renode-cli/scripts")  # platforms name these
    activated = {"CONDA_PREFIX": prefix(), "DOTNET_ROOT": prefix() / "lib/dotnet", "DOTNET_LTTNG": "0"}
    printed = subprocess.run(
        ["renode", "--disable-gui", "--console", "--plain", "script.resc"],
        cwd=folder,
        env=os.environ | activated | {"XDG_CONFIG_HOME": folder},
        input="quit\n",  # in case the script fails
        capture_output=True,
        text=True,
        timeout=600,
    ).stdout
    assert "There was an error" not in printed, printed
    return [int(word, 16) for word in re.findall(r"(?m)^0x\w{8}\b", printed)]

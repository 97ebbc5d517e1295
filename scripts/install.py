"""Creates or refreshes .venv for the Makefile: python scripts/install.py STAMP."""

import fcntl
import platform
import subprocess
import sys
import venv
from pathlib import Path

# Where TensorFlow and ONNX Runtime have wheels. Elsewhere pip would work for minutes, and then fail.
_NEWEST_PYTHON = (3, 14)
_OLDEST_MACOS = 14

_SHOWN_LINES = 15  # of a failed install


def obstacle(python: tuple[int, ...], macos: str, machine: str) -> str | None:
    """Why the install cannot succeed. `macos` is its version, or empty on another system."""
    if python > _NEWEST_PYTHON:
        return (
            f"TensorFlow has no build for Python {python[0]}.{python[1]}. Install Python 3.11 to "
            f"3.{_NEWEST_PYTHON[1]}, and name it: make PYTHON=/path/to/python"
        )
    if macos and machine != "arm64":
        return (
            "TensorFlow has no build for Intel Macs; use Linux there, in a container or a virtual machine. "
            "On Apple silicon, name an arm64 Python: make PYTHON=/path/to/python"
        )
    # A Python built with an old SDK reports 10.16, whatever the version.
    if macos and 10 < int(macos.partition(".")[0]) < _OLDEST_MACOS:
        return f"ONNX Runtime needs macOS {_OLDEST_MACOS} or later, and this is {macos}."
    return None


def install(stamp: Path) -> None:
    folder = stamp.parent
    folder.mkdir(exist_ok=True)
    with (folder / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists():  # another make was quicker
            return
        for earlier in folder.glob("installed-*"):
            earlier.unlink()

        # pip takes a package that a kill left half written for installed.
        unfinished = folder / "install.unfinished"
        repair = ["--force-reinstall"] if unfinished.exists() else []
        unfinished.touch()
        log = folder / "install.log"
        print(f"Installing into {folder}/. The first time, this takes some minutes; see {log}.", flush=True)
        python = folder / "bin" / "python"
        if repair or not python.exists():
            for link in filter(Path.is_symlink, python.parent.glob("python*")):
                link.unlink()  # or it would keep the Python of a failed try
            venv.create(folder, symlinks=True, with_pip=True)
        pip = [str(python), "-m", "pip", "install", "--disable-pip-version-check"]
        command = [*pip, *repair, "-c", "constraints.txt", "-e", ".[dev]"]
        with log.open("wb") as output:
            failed = subprocess.run(command, stdout=output, stderr=subprocess.STDOUT).returncode
        if failed:
            ending = "\n".join(log.read_text(errors="replace").splitlines()[-_SHOWN_LINES:])
            sys.exit(
                f"{ending}\nThe install failed; all that pip said is in {log}. The next make tries again."
            )
        unfinished.rename(stamp)


if __name__ == "__main__":
    if reason := obstacle(sys.version_info[:2], platform.mac_ver()[0], platform.machine()):
        sys.exit(reason)
    install(Path(sys.argv[1]))

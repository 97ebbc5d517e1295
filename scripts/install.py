"""Creates or refreshes .venv for the Makefile: python scripts/install.py STAMP."""

import fcntl
import subprocess
import sys
import venv
from pathlib import Path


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
        print(f"Installing into {folder}/. The first time, this takes some minutes.", flush=True)
        python = folder / "bin" / "python"
        if repair or not python.exists():
            for link in filter(Path.is_symlink, python.parent.glob("python*")):
                link.unlink()  # or it would keep the Python of a failed try
            venv.create(folder, symlinks=True, with_pip=True)
        pip = [str(python), "-m", "pip", "install", "--disable-pip-version-check"]
        if subprocess.run([*pip, *repair, "-c", "constraints.txt", "-e", ".[dev]"]).returncode:
            sys.exit("The install failed, for the reason above. The next make tries again.")
        unfinished.rename(stamp)


if __name__ == "__main__":
    install(Path(sys.argv[1]))

"""The C compilers: ziglang, which is installed with us, and the user's arm-none-eabi-gcc."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from stm32_export.cores import CORES
from stm32_export.errors import Error
from stm32_export.frontends.front_end import FrontEnd

SOURCES = Path(__file__).parent / "c"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror"]
_COPY = "export-c"

# Zig turns its sanitizer on at -O0 unless told otherwise.
ZIG = [sys.executable, "-m", "ziglang", "cc", "-fno-sanitize=undefined"]


class ToolError(RuntimeError):
    """A compiler, or a program that it built, failed. The message holds what it printed."""


def require(program: str, remedy: str) -> str:
    """The path of a program that the user has to install."""
    path = shutil.which(program)
    if path is None:
        raise Error(f"{program} is not on the PATH. {remedy}")
    return path


def call(command: Sequence[str | Path], folder: Path, timeout: float | None = None) -> None:
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"ZIG_GLOBAL_CACHE_DIR": _zig_cache()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )
    if done.returncode:
        words = " ".join(map(str, command))
        raise ToolError(f"{done.stdout}{done.stderr}Exit status {done.returncode} from: {words}")


def _zig_cache() -> str:
    """Where Zig keeps it anyway, if that can be written."""
    caches = os.getenv("LOCALAPPDATA") or os.getenv("XDG_CACHE_HOME") or "~/.cache"
    usual = Path(os.getenv("ZIG_GLOBAL_CACHE_DIR") or Path(caches) / "zig").expanduser().absolute()
    nearest = next(folder for folder in (usual, *usual.parents) if os.access(folder, os.F_OK))
    return str(usual) if nearest.is_dir() and os.access(nearest, os.W_OK) else _cache_until_exit().name


@cache
def _cache_until_exit() -> TemporaryDirectory[str]:
    return TemporaryDirectory()


def cross_compiler(compiler: str, core: str) -> list[str]:
    """The command that compiles for a core. Models are all integer, but Helium uses the FPU's registers."""
    helium = CORES[core].has_helium
    if compiler == "zig":
        target = "thumb-freestanding-eabihf" if helium else "thumb-freestanding-eabi"
        return [*ZIG, "-target", target, f"-mcpu={CORES[core].zig_cpu}"]
    gcc = require("arm-none-eabi-gcc", "Install the Arm GNU Toolchain, or set target.compiler to zig.")
    # Debian packages the C library apart, and GCC answers with the bare name of a file that it lacks.
    if subprocess.check_output([gcc, "-print-file-name=libc.a"]).strip() == b"libc.a":
        raise Error(
            f"{gcc} has no C library. Install libnewlib-arm-none-eabi, or set target.compiler to zig."
        )
    abi = "hard" if helium else "soft"
    return [gcc, "-mthumb", f"-mcpu={CORES[core].gcc_cpu}", f"-mfloat-abi={abi}", "-nostartfiles"]


def home_of(compiler: str) -> Path:
    """The folder that holds a compiler's own headers."""
    if compiler == "zig":
        return Path(str(files("ziglang")))
    return Path(cross_compiler(compiler, "m4")[0]).resolve().parents[1]


def copy_model(c_dir: Path, name: str, front_end: FrontEnd | None, folder: Path) -> list[Path]:
    """Copies our files to where the compiler runs, and returns the sources among them.

    Their own folder may hold the user's files too, and have a name that Zig cannot parse.
    """
    sources = [f"{stem}.c" for stem in ([name, front_end.stem] if front_end else [name])]
    (folder / _COPY).mkdir(exist_ok=True)
    for file in (*sources, f"{name}.h", *(header.name for header in c_dir.glob(f"{name}_*.h"))):
        shutil.copyfile(c_dir / file, folder / _COPY / file)
    if front_end:
        shutil.copyfile(front_end.answer.templates / "harness.h", folder / _COPY / "answer_harness.h")
    return [folder.resolve() / _COPY / source for source in sources]


def running_functions(c_dir: Path, name: str) -> list[str]:
    """The function that runs a model, and then the one that resets it, if it has state."""
    has_state = f"#define {name.upper()}_STATE_BYTES " in (c_dir / f"{name}.h").read_text("utf-8")
    return [f"{name}_{call}" for call in (("step", "reset") if has_state else ("run",))]


def model_macros(name: str, front_end: FrontEnd | None, folder: Path) -> list[str]:
    """Flags with which a harness reaches a model of any name, as API(run) and CONSTANT(ARENA_BYTES)."""
    return [
        # In full: under the same flags, Zig would reuse what it made of another folder's headers.
        f"-I{folder.resolve() / _COPY}",
        f"-DAPI_HEADER=<{front_end.stem if front_end else name}.h>",
        f"-DAPI(x)={name}_##x",
        f"-DCONSTANT(x)={name.upper()}_##x",
        *(["-DRAW_SAMPLES"] if front_end and front_end.takes_raw_samples else []),
    ]

"""`tinykiln compile`: any int8 .tflite file as C, in a folder that may hold the user's own files."""

import json
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from stm32_export.boards import find_board
from stm32_export.codegen.compiler import compile_model
from stm32_export.errors import Error
from stm32_export.firmware.self_test import SelfTest
from stm32_export.fit import check_fit, kib


def compile_file(tflite: Path, out: Path, name: str = "model", board: str | None = None) -> Path:
    """Writes the C and returns `out`. A refusal leaves that folder as it was."""
    target = None if board is None else find_board(board)
    try:
        content = tflite.read_bytes()
    except OSError as error:
        raise Error(f"Cannot read {tflite}: {error.strerror}. Give the path of a .tflite file.") from None

    with TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        c_dir = scratch / "c"
        c_dir.mkdir()
        try:
            footprint = compile_model(content, c_dir, name)
        except Error as error:
            raise Error(f"{tflite}: {error}") from None
        summary = f"Its arena is {kib(footprint.arena_bytes)}. Name a board to see whether it fits."
        if target:
            summary = check_fit(SelfTest(c_dir, target.core, "zig", scratch, name), target).verdict
        files = {file.name: file.read_bytes() for file in sorted(c_dir.iterdir())}

    try:
        _replace_ours(files, out, out / f".{name}.tinykiln.json")
    except OSError as error:
        raise Error(f"Cannot write in {out}: {error.strerror}. Choose another folder.") from None
    print(f"Wrote {', '.join(files)} in {out}.\n{summary}")
    return out


def _replace_ours(files: dict[str, bytes], out: Path, record: Path) -> None:
    """A file is ours if `record` has its digest, so one that the user edited is not."""
    out.mkdir(parents=True, exist_ok=True)
    digests = {name: _digest(content) for name, content in files.items()}
    try:
        before = json.loads(record.read_bytes())
    except (FileNotFoundError, ValueError):
        before = {}
    present = {
        file.name: _digest(file.read_bytes()) for file in out.iterdir() if file.name in {*digests, *before}
    }
    ours = {name for name, digest in present.items() if digest in (before.get(name), digests.get(name))}
    # Through the file system, which may ignore letter case.
    if theirs := [name for name in files if name not in ours and (out / name).exists()]:
        raise Error(
            f"{out} already has {', '.join(theirs)}, which tinykiln did not write or you changed since. "
            "Move that away, or choose another folder or name."
        )
    for name, content in files.items():
        (out / name).write_bytes(content)
    for name in ours - files.keys():
        (out / name).unlink()
    record.write_text(json.dumps(digests, indent=2) + "\n", "utf-8")


def _digest(content: bytes) -> str:
    """Blind to line ends, which Git changes on Windows."""
    return sha256(content.replace(b"\r\n", b"\n")).hexdigest()

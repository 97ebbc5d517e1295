"""`tinykiln compile`: any quantized .tflite file as C, in a folder that may hold the user's own files."""

import json
import os
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from stm32_export.boards import Board, find_board
from stm32_export.codegen.compiler import compile_model
from stm32_export.errors import Error
from stm32_export.files import our_files, replacing, write_whole
from stm32_export.firmware.self_test import SelfTest
from stm32_export.fit import Needs, check_fit, kib
from stm32_export.model_file import read_tflite


def compile_file(tflite: Path, out: Path, name: str = "model", board: str | None = None) -> Path:
    """Writes the C and returns `out`. A refusal or a full disk leaves that folder as it was."""
    target = None if board is None else find_board(board)
    try:
        content = read_tflite(tflite)
    except OSError as error:
        raise Error(f"Cannot read {tflite}: {error.strerror}. Give the path of a .tflite file.") from None

    try:
        files, summary = _compiled(content, name, target)
    except OSError as error:
        raise Error(f"Cannot work in {gettempdir()}: {error.strerror}. Free it, or set TMPDIR.") from None
    except Error as error:
        raise Error(f"{tflite}: {error}") from None
    try:
        _replace_ours(files, out, out / f".{name}.tinykiln.json")
    except OSError as error:
        raise Error(
            f"Cannot write in {out}: {error.strerror}. Mend that, or choose another folder."
        ) from None
    print(f"Wrote {', '.join(files)} in {out}.\n{summary}")
    return out


def _compiled(tflite: bytes, name: str, board: Board | None) -> tuple[dict[str, bytes], str]:
    """The content of each file, and a sentence on the model's size."""
    with TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        c_dir = scratch / "c"
        footprint = compile_model(tflite, c_dir, name)
        summary = f"Its arena is {kib(footprint.arena_bytes)}. Name a board to see whether it fits."
        if board:
            linked = SelfTest(c_dir, board.core, "zig", scratch, name)
            needs = Needs(linked.flash_bytes, linked.arena_bytes + footprint.state_bytes, linked.stack_bytes)
            summary = check_fit(needs, board).verdict
        if footprint.state_bytes:
            summary += (
                f"\nIt keeps {kib(footprint.state_bytes)} of state: "
                f"call {name}_reset once, and then {name}_step for each input."
            )
        return {file.name: file.read_bytes() for file in sorted(c_dir.iterdir())}, summary


def _replace_ours(files: dict[str, bytes], out: Path, record: Path) -> None:
    """A file is ours if a record has its digest, so one that the user edited is not."""
    digests = {name: _digest(content) for name, content in files.items()}
    # While files are being renamed, some are as `record` has them and some as `pending` does.
    pending = record.with_suffix(".pending")
    ours = {
        file.name
        for known in (digests, _recorded(record), _recorded(pending))
        for file in our_files(out, known, lambda file: _digest(file.read_bytes()))
    }
    # Through the file system, which may ignore letter case.
    if theirs := [name for name in files if name not in ours and (out / name).exists()]:
        raise Error(
            f"{out} already has {', '.join(theirs)}, which tinykiln did not write or you changed since. "
            "Move that away, or choose another folder or name."
        )
    with ExitStack() as renames:
        for name, content in files.items():
            stream = renames.enter_context(replacing(out / name))
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())  # a full disk must show before the first file is replaced
        write_whole(pending, json.dumps(digests, indent=2).encode() + b"\n")
    for name in ours - files.keys():
        (out / name).unlink()
    pending.replace(record)


def _recorded(record: Path) -> dict[str, str]:
    try:
        return json.loads(record.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _digest(content: bytes) -> str:
    """Blind to line ends, which Git changes on Windows."""
    return sha256(content.replace(b"\r\n", b"\n")).hexdigest()

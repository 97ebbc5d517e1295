"""Has the teacher embed the views that it has not seen. It is the slow part, so the run keeps its answers."""

import zlib
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

import numpy as np

from pipeline.progress import tracked
from pipeline.teacher.views import Views
from stm32_export.files import write_whole

Embed = Callable[[np.ndarray], np.ndarray]

_BATCH = 16
_KEY_BYTES, _CHECK_BYTES = 32, 4


def embeddings_of(
    views: Views, teacher: str, load: Callable[[], Embed], width: int, kept: Path
) -> np.ndarray:
    """A row of length 1 for each view. `teacher` names the function that `load` gives, if one is needed.

    The file `kept` holds the answers by the teacher and the view's very pixels, so none can be out of date.
    """
    prefix = f"{teacher} {views.size}".encode()
    keys = [sha256(prefix + views[row : row + 1].tobytes()).digest() for row in range(len(views))]
    answers = _read(kept, _KEY_BYTES + 4 * width + _CHECK_BYTES)
    answers = {key: answers[key] for key in keys if key in answers}
    write_whole(kept, b"".join(map(_record, answers, answers.values())))
    new = np.array(list({key: row for row, key in enumerate(keys) if key not in answers}.values()))
    if answers:
        print(f"teach: {len(new):,} of the {len(views):,} views are new to the teacher", flush=True)
    if len(new):
        embed = load()
        with kept.open("ab") as file:
            for rows in tracked(np.split(new, range(_BATCH, len(new), _BATCH)), "teach"):
                for row, embedding in zip(rows, embed(views[rows]).astype(np.float32), strict=True):
                    answers[keys[row]] = embedding.tobytes()
                    file.write(_record(keys[row], embedding.tobytes()))
                file.flush()
    return unit_length(np.stack([np.frombuffer(answers[key], np.float32) for key in keys]))


def unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)


def _record(key: bytes, answer: bytes) -> bytes:
    return key + answer + zlib.crc32(key + answer).to_bytes(_CHECK_BYTES)


def _read(file: Path, record_bytes: int) -> dict[bytes, bytes]:
    """Without the records that a kill has cut short, or that are damaged."""
    content = file.read_bytes() if file.exists() else b""
    records = (content[start : start + record_bytes] for start in range(0, len(content), record_bytes))
    parts = ((record, record[:_KEY_BYTES], record[_KEY_BYTES:-_CHECK_BYTES]) for record in records)
    return {key: answer for record, key, answer in parts if record == _record(key, answer)}

"""The functions that `import tinykiln` offers. Each imports what it needs when it is called."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pipeline.runs.graph import LAST
from stm32_export.environment import environment_restored


def run(
    stage: str | None = None,
    *,
    config: str | Path | None = None,
    data: str | Path | None = None,
    board: str | None = None,
    task: str | None = None,
    run: str | Path | None = None,
    set: Mapping[str, Any] | Iterable[str] | str | None = None,
    callbacks: Sequence[Any] = (),
) -> Path:
    """Do a stage, and first whatever it needs that is stale. Returns the run folder.

    With no stage, do every one but `emulate`. `set` is `{"train.epochs": 3}` or `["train.epochs=3"]`.
    The run folder remembers every argument but `callbacks`, which also make no stage stale.
    """
    from pipeline.commands import running
    from pipeline.runs.run_folder import RunFolder
    from pipeline.runs.settings import Options

    folder = RunFolder(run)
    with environment_restored():
        running.run(stage or LAST, folder, Options.parse(config, data, board, set, task), callbacks)
    return folder.path


def predict(
    files: Iterable[str | Path] | str | Path, *, run: str | Path | None = None, draw: str | Path | None = None
) -> list[dict[str, Any]]:
    """Run a run's int8 model on files and folders. Each file gets a row, as `predict --json` prints it."""
    from pipeline.runs.run_folder import RunFolder

    with environment_restored():
        from pipeline.commands.predict import predict

        paths = [files] if isinstance(files, str | Path) else list(files)
        return [one.row for one in predict(paths, RunFolder(run), Path(draw) if draw else None)]


def compile(tflite: str | Path, out: str | Path, *, name: str = "model", board: str | None = None) -> Path:
    """Compile a static int8 `.tflite` file to standalone C in the folder `out`, which is returned."""
    with environment_restored():
        from stm32_export.compile import compile_file

        # pathlib's own method raises on `~model`, which is a fair name.
        source, folder = (Path(os.path.expanduser(path)) for path in (tflite, out))  # noqa: PTH111
        compile_file(source, folder, name, board)
    return folder

"""Answer for files with a run's exported int8 model, without TensorFlow."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from PIL import Image

from pipeline.data.entry import few
from pipeline.data.file_kind import FileKind
from pipeline.data.sources import Folder
from pipeline.inputs.kinds import KINDS
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runner.assessing import is_stale
from pipeline.runs.run_folder import RunFolder
from pipeline.tasks.table import task_of
from pipeline.tasks.task import Prediction, Shipped
from stm32_export.errors import Error


def shipped_model(run: RunFolder) -> Shipped:
    record = run.record(ExportedTflite.stage)
    exported = record and run.results(task_of(record.plan).exported)
    if not (record and exported and exported.model_file.exists() and exported.labels_file.exists()):
        raise Error(f"{run.path} has no exported model. Run the export-tflite stage first, or name another.")
    if exported.model_file in run.spoilt_files(exported.stage):
        raise Error(f"{exported.model_file} has changed since it was written. Run export-tflite again.")
    if is_stale(run, exported.stage):
        _warn(f"the data or the settings of {run.path} have changed since this model was exported")
    labels = _labels(exported.labels_file, len(record.plan.classes))
    return Shipped(record.plan, exported, exported.model_file.read_bytes(), labels)


def predict(paths: Sequence[Path | str], run: RunFolder, draw: Path | None = None) -> list[Prediction]:
    """One for each file, in order. A folder stands for the files in it. Pictures go to the folder `draw`."""
    shipped = shipped_model(run)

    def answer(given: tuple[Path | str, bool], picture: Path | None) -> Prediction | None:
        file, named = given
        try:
            prediction = task_of(shipped.plan).predict(file, shipped)
        except Error as error:
            if named:
                raise
            _warn(str(error))
            return None
        if prediction.doubts:
            _warn(f"{file}: {'; '.join(prediction.doubts)}")
        if picture:
            _save_picture(prediction, picture, shipped.plan.task)
        return prediction

    files = list(_files(paths, KINDS[shipped.plan.kind]))
    pictures = _picture_files([file for file, _ in files], draw) if draw else [None] * len(files)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        rows = [row for row in pool.map(answer, files, pictures) if row]
    if files and not rows:
        raise Error(f"No file in {few(map(str, paths))} can be read.")
    return rows


def _files(paths: Sequence[Path | str], kind: FileKind) -> Iterator[tuple[Path | str, bool]]:
    """Each with whether the user named it."""
    for path in paths:
        if not Path(path).is_dir():
            yield path, True
            continue
        names = Folder(Path(path)).names
        if others := [name for name in names if not kind.owns(name)]:
            _warn(f"left out {len(others):,} files of {path} that are no {kind.file}s: {few(others)}")
        if len(others) == len(names):
            raise Error(f"{path} holds no {kind.file}s.")
        yield from ((Path(path) / name, False) for name in names if kind.owns(name))


def _picture_files(files: list[Path | str], folder: Path) -> list[Path]:
    """No two are the same, and none is one of the `files`."""
    taken, pictures = {os.path.realpath(file).casefold() for file in files}, []
    for file in files:
        tried = (folder / f"{Path(file).stem}{f'-{number}' * (number > 1)}.drawn.png" for number in count(1))
        pictures.append(next(one for one in tried if os.path.realpath(one).casefold() not in taken))
        taken.add(os.path.realpath(pictures[-1]).casefold())
    return pictures


def _save_picture(prediction: Prediction, file: Path, task: str) -> None:
    if not prediction.picture:
        raise Error(f"A run whose task is {task} has nothing to draw. Leave out --draw.")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(prediction.picture()).save(file)
    except OSError as error:
        raise Error(f"Cannot write {file}: {error.strerror}. Give --draw another folder.") from error


def _labels(file: Path, classes: int) -> list[str]:
    """The user may have renamed them."""
    try:
        # Not `splitlines`, which also splits at characters that a class name may hold.
        labels = file.read_text(encoding="utf-8-sig").rstrip("\n").split("\n")
    except UnicodeDecodeError:
        raise Error(f"{file} is not UTF-8 text. Save it as that.") from None
    if len(labels) != classes:
        raise Error(
            f"{file} has {len(labels)} lines, but the model has {classes} classes. "
            "Give each class one line, in the order of the model's outputs."
        )
    return labels


def _warn(words: str) -> None:
    print(f"Warning: {words.removesuffix('.')}.", file=sys.stderr)

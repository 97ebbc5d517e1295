"""What a command prints first, its settings, and last, its results."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.data.entry import printable
from pipeline.inputs.kinds import KINDS
from pipeline.models.weights.fetching import has_come
from pipeline.results.augment import Scheduled
from pipeline.results.data import Stored
from pipeline.results.emulate import Emulated
from pipeline.results.evaluate import Evaluated
from pipeline.results.export_c import ExportedC
from pipeline.results.export_onnx import ExportedOnnx
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.firmware import Linked
from pipeline.results.quantize import Quantized
from pipeline.results.report import Reported
from pipeline.results.table import print_table
from pipeline.results.train import Trained
from pipeline.runner.rereading import differences
from pipeline.runs.graph import STAGES, steps_to
from pipeline.runs.plan import Plan
from pipeline.runs.run_folder import R
from pipeline.runs.settings import BOARD, DATA
from pipeline.runs.status import Status
from stm32_export.fit import kib

# The file that a user comes to each stage for.
_FILES = {
    Scheduled.stage: Scheduled.preview_file,
    Trained.stage: Trained.model_file,
    ExportedTflite.stage: ExportedTflite.model_file,
    ExportedOnnx.stage: ExportedOnnx.model_file,
    ExportedC.stage: ExportedC.header_file,
    Linked.stage: Linked.bin_file,
    Evaluated.stage: Evaluated.metrics_file,
    Reported.stage: Reported.page_file,
}
_MODELS = {"float": "float", "ptq": "int8, PTQ", "qat": "int8, QAT", "onnx": "int8, ONNX"}


def print_settings(status: Status) -> None:
    config, plan, settings = status.config, status.plan, status.settings
    board = config.target.named_board()
    data = _shown(config.data.path) if config.data.path else "the embedded sample of Fashion-MNIST"
    keys = [f"{key}={setting.text}" for key, setting in settings.keys.items() if key not in (DATA, BOARD)]
    config_file = _shown(settings.file) if settings.file else "none"
    if settings.file_is_gone:
        config_file += ", which is gone: this is the copy that the run keeps"
    files = f"{len(status.dataset.labelled.entries):,} {KINDS[plan.kind].file}s"
    if not status.dataset.labelled.entries:
        files = "not found, and so not checked. The run uses its stored samples"
    classes = f"{len(plan.classes)} class{'es' * (len(plan.classes) != 1)}"
    print_table(
        [
            ("Run", _shown(status.folder.path)),
            ("Config", config_file),
            ("Data", f"{data}: {files}, {classes}"),
            ("Board", board.name if board else "none named"),
            ("Settings", " ".join(keys) or "none"),
            ("Model", model_title(plan, _shown(config.model.file) if config.model.file else None)),
        ]
    )


def model_title(plan: Plan, file: str | None) -> str:
    return f"{file or plan.title}, on {plan.input_title}"


def print_results(status: Status, goal: str) -> None:
    folder, done = status.folder, steps_to(goal)

    def results(kind: type[R]) -> R | None:
        return folder.results(kind) if kind.stage in done else None

    evaluated = results(Evaluated)
    written = {stage: folder.path / stage / _FILES[stage] for stage in done if stage in _FILES}
    for table in (
        _accuracies(evaluated, results(Quantized), results(Trained), KINDS[status.plan.kind].sample),
        evaluated.remarks if evaluated else [],
        _memory(results(Linked), results(Emulated)),
        [(stage, _shown(file)) for stage, file in written.items() if file.exists()],
    ):
        if table:
            print()
            print_table(table)
    for note in _notes(status, results(Stored), evaluated):
        print(f"\n{note}")


def _notes(status: Status, stored: Stored | None, evaluated: Evaluated | None) -> Iterator[str]:
    folder = status.folder
    if evaluated and evaluated.is_small:
        size = f"{evaluated.recordings} recordings" if evaluated.recordings else evaluated.images
        yield f"A test of {size} is too small to mean much: go by the range, not the figure."
    if stale := [name for name in STAGES if folder.record(name) and not status.is_current(name)]:
        yield f"Out of date until made again: {', '.join(stale)}"
    if stored:  # files that are left out change no fingerprint, so `data` may not have run since they came
        notes = map(printable, status.dataset.labelled.notes)
        yield from (f"Warning: {note}" for note in notes if note not in stored.warnings)

    def how(stage: str) -> str:
        return f"delete {_shown(folder.path / stage)} and give this command again, or name a new run folder."

    kept = [stage for stage in (Trained.stage, Quantized.stage) if status.is_current(stage)]
    for file in (file for stage in kept for file in folder.spoilt_files(stage)):
        yield f"Warning: {file} has changed since it was written. The model does not depend on it."
    reread = stored and status.keeps_its_model and status.is_of_older_revision(Stored.stage)
    if stored and reread and status.dataset.labelled.entries and (changes := differences(status, stored)):
        yield "\n  - ".join(
            [
                "This model comes from an earlier release, and stays as it is. "
                "This release reads or splits its data otherwise:",
                *changes,
            ]
        )
        yield f"To train again in the new way, {how(Trained.stage)}"
    elif older := [stage for stage in kept if status.is_of_older_revision(stage)]:
        yield (
            "This model comes from an earlier release, and stays as it is. "
            f"A newer recipe exists: to use it, {how(older[0])}"
        )
    elif kept and has_come(status.plan.lacks):
        yield f"Weights that this model had to do without are here now: to use them, {how(Trained.stage)}"


def _accuracies(
    evaluated: Evaluated | None, quantized: Quantized | None, trained: Trained | None, sample: str
) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    if evaluated:
        rows.append(("Model", f"Test {evaluated.measure} ({evaluated.images:,} {sample}s)", "File"))
        for key, name in _MODELS.items():
            if score := getattr(evaluated, key):
                low, high = score.interval
                shipped = ", shipped" if key == evaluated.shipped else ""
                rows.append(
                    (name, f"{score.accuracy:.1%} ({low:.1%} to {high:.1%})", kib(score.bytes) + shipped)
                )
    elif trained and trained.trained_on_validation:
        rows.append(("The model trained on the validation split too, so only `evaluate` can score it.",))
    elif quantized:
        rows.append(("Model", "Validation accuracy"))
        for key, accuracy in quantized.val_accuracy.items():
            if accuracy is not None:
                rows.append(
                    (_MODELS[key], f"{accuracy:.1%}" + (", shipped" if key == quantized.shipped else ""))
                )
    elif trained:
        rows += [("Model", "Validation accuracy"), ("float", f"{trained.val_accuracy:.1%}")]
    return rows


def _memory(linked: Linked | None, emulated: Emulated | None) -> list[tuple[str, ...]]:
    if not linked:
        return []
    rows: list[tuple[str, ...]] = [(linked.board.name, "Needs", "Has, after the application's reserve")]
    for name, needs, has in (
        ("Flash", linked.flash_bytes, linked.flash_available_bytes),
        ("RAM", linked.ram_bytes, linked.ram_available_bytes),
    ):
        rows.append((name, kib(needs), kib(has) + (": does not fit" if needs > has else "")))
    duty = linked.duty
    whole = ", for a whole window" if duty else ""
    rows.append(("Time", f"{(emulated or linked).estimated_ms:,.1f} ms, estimated{whole}"))
    if duty:
        each = f"{duty.awake_ms:,.1f} ms in each hop of {duty.hop_ms:,.0f} ms"
        rows.append(("Awake", f"{100 * duty.awake:.3g}% of the time, estimated: {each}"))
        if duty.mah_a_day is not None:
            rows.append(("Charge", f"{duty.mah_a_day:.3g} mAh a day, estimated"))
    return rows


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

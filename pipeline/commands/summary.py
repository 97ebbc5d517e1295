"""What a command prints first, its settings, and last, its results."""

from pathlib import Path
from typing import Any

from pipeline.commands.table import print_table
from pipeline.runs.graph import STAGES, steps_to
from pipeline.runs.settings import BOARD, DATA
from pipeline.runs.status import Prepared
from stm32_export.fit import kib

# The file that a user comes to each stage for.
_FILES = {
    "augment": "preview.png",
    "train": "model.keras",
    "export-tflite": "model.tflite",
    "export-onnx": "model.onnx",
    "export-c": "model.h",
    "firmware": "firmware.bin",
    "evaluate": "metrics.json",
    "report": "index.html",
}
_MODELS = {"float": "float", "ptq": "int8, PTQ", "qat": "int8, QAT", "onnx": "int8, ONNX"}


def print_settings(prepared: Prepared) -> None:
    config, plan, settings = prepared.config, prepared.plan, prepared.settings
    board = config.target.named_board()
    data = _shown(config.data.path) if config.data.path else "the embedded sample of Fashion-MNIST"
    model = _shown(config.model.file) if config.model.file else f"{plan.model}, width {plan.width:g}"
    keys = [f"{key}={setting.text}" for key, setting in settings.keys.items() if key not in (DATA, BOARD)]
    print_table(
        [
            ("Run", _shown(prepared.folder.path)),
            ("Config", _shown(settings.file) if settings.file else "none"),
            ("Data", f"{data}: {len(prepared.listing.entries):,} images, {len(plan.classes)} classes"),
            ("Board", board.name if board else "none named"),
            ("Settings", " ".join(keys) or "none"),
            ("Model", f"{model}, on {plan.size[0]}x{plan.size[1]} {plan.color}"),
        ]
    )


def print_results(prepared: Prepared, goal: str) -> None:
    folder = prepared.folder
    done = {stage: folder.record(stage)["results"] for stage in steps_to(goal)}
    written = {stage: folder.path / stage / _FILES[stage] for stage in done if stage in _FILES}
    files = [(stage, _shown(file)) for stage, file in written.items() if file.exists()]
    for table in (_accuracies(done), _memory(done), files):
        if table:
            print()
            print_table(table)
    if stale := [name for name in STAGES if folder.record(name) and not prepared.is_current(name)]:
        print(f"\nOut of date until made again: {', '.join(stale)}")


def _accuracies(done: dict[str, Any]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    if metrics := done.get("evaluate"):
        rows.append(("Model", f"Test accuracy ({metrics['images']:,} images)", "File"))
        for key, name in _MODELS.items():
            if score := metrics.get(key):
                low, high = score["interval"]
                accuracy = f"{score['accuracy']:.1%} ({low:.1%} to {high:.1%})"
                shipped = ", shipped" if key == metrics["shipped"] else ""
                rows.append((name, accuracy, kib(score["bytes"]) + shipped))
    elif quantized := done.get("quantize"):
        rows.append(("Model", "Validation accuracy"))
        for key, accuracy in quantized["val_accuracy"].items():
            if accuracy is not None:
                rows.append(
                    (_MODELS[key], f"{accuracy:.1%}" + (", shipped" if key == quantized["shipped"] else ""))
                )
    elif trained := done.get("train"):
        rows += [("Model", "Validation accuracy"), ("float", f"{trained['val_accuracy']:.1%}")]
    return rows


def _memory(done: dict[str, Any]) -> list[tuple[str, ...]]:
    if not (firmware := done.get("firmware")):
        return []
    rows = [(firmware["board"]["name"], "Needs", "Has, after the application's reserve")]
    for name, memory in (("Flash", "flash"), ("RAM", "ram")):
        needs, has = firmware[f"{memory}_bytes"], firmware[f"{memory}_available_bytes"]
        rows.append((name, kib(needs), kib(has) + (": does not fit" if needs > has else "")))
    milliseconds = done.get("emulate", firmware)["estimated_ms"]
    return [*rows, ("Time", f"{milliseconds:,.1f} ms, estimated")]


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

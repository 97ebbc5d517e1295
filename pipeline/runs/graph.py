"""The stages, and what each depends on. The Makefile shows the same graph; a test holds them together."""

from dataclasses import dataclass

from stm32_export.errors import Error, did_you_mean


@dataclass(frozen=True)
class Stage:
    summary: str
    needs: tuple[str, ...]
    # Dotted names in the config, in the plan, or `photos`. What an earlier stage reads is inherited.
    reads: tuple[str, ...] = ()
    also_shows: tuple[str, ...] = ()  # stages whose results it uses if they are up to date
    revision: int = 1  # raise it when the same inputs begin to give other results


STAGES = {
    "data": Stage(
        "Find, check, decode and split the photos",
        needs=(),
        reads=("photos", "seed", "data", "input.resize", "plan.classes", "plan.size", "plan.color"),
    ),
    "augment": Stage(
        "Fix each epoch's resolution and strength; draw a preview",
        needs=("data",),
        reads=("plan", "augment", "train.epochs", "train.batch_size"),
    ),
    "train": Stage("Train the float model, with averaged weights", ("augment",), ("model", "train")),
    "quantize": Stage("Calibrate, fine-tune in int8, and keep the better model", ("train",), ("quantize",)),
    "export-tflite": Stage("Write model.tflite, and what a project needs beside it", ("quantize",)),
    "export-onnx": Stage("Write the int8 and the float model as ONNX", ("export-tflite",)),
    "export-c": Stage("Compile the model to standalone C", ("export-tflite",)),
    "firmware": Stage("Link a self-test for the board; read its flash and RAM", ("export-c",), ("target",)),
    "emulate": Stage("Run the firmware in QEMU; compare bytes, count instructions", ("firmware",)),
    "evaluate": Stage("Score the exported files on the test split", ("export-onnx", "firmware")),
    "report": Stage("Write the report, one self-contained page", ("evaluate",), also_shows=("emulate",)),
}

# These change no result, or do so only through `photos` and the plan.
UNREAD_KEYS = ("train.display", "data.path", "model.name", "model.width", "target.max_ms")

# Doing one of these again gives the same images and loses no training.
PREPARATORY = ("data", "augment")

# Every worker of a TF_CONFIG job takes part in these; the chief does the rest alone.
DISTRIBUTED = ("train", "quantize")

LAST = "report"


def steps_to(goal: str) -> list[str]:
    """The goal and every stage that it needs, in the order in which they run."""
    if goal not in STAGES:
        raise Error(f"There is no stage '{goal}'. {did_you_mean(goal, STAGES)}")
    earlier = {step for need in STAGES[goal].needs for step in steps_to(need)}
    return [name for name in STAGES if name in earlier or name == goal]

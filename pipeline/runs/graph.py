"""The stages, and what each depends on. The Makefile shows the same graph; a test holds them together."""

from dataclasses import dataclass

from stm32_export.errors import Error, did_you_mean


@dataclass(frozen=True)
class Stage:
    summary: str
    needs: tuple[str, ...]
    # Dotted names in the config, in the plan, or `files`. What an earlier stage reads is inherited.
    reads: tuple[str, ...] = ()
    reads_test: bool = False  # the test split that the user gave. This is not inherited
    also_shows: tuple[str, ...] = ()  # stages whose results it uses if they are up to date
    revision: int = 1  # raise it when the same inputs begin to give other results


_INPUT = tuple(f"plan.{name}" for name in ("classes", "size", "color", "kind", "task", "signal"))

STAGES = {
    "data": Stage(
        "Find, check, decode and split the samples",
        needs=(),
        reads=("files", "seed", "data", "input", *_INPUT),
        reads_test=True,
        revision=2,
    ),
    "teach": Stage(
        "Have a large model label the photos, and doubt their labels",
        needs=("data",),
        # These decide whether the validation photos are learnt from.
        reads=("plan", "train.checkpoint.keep", "train.early_stopping.patience", "train.callbacks"),
        revision=2,
    ),
    "augment": Stage(
        "Fix each epoch's resolution and strength; draw a preview",
        needs=("teach",),
        reads=("augment", "train.epochs", "train.batch_size", "train.folds"),
        revision=3,
    ),
    "train": Stage(
        "Train the float model, with averaged weights",
        ("augment",),
        ("model", "train", "anomaly"),
        revision=3,
    ),
    "quantize": Stage(
        "Calibrate, fine-tune in int8, and keep the better model", ("train",), ("quantize",), revision=3
    ),
    "export-tflite": Stage(
        "Write model.tflite, and what a project needs beside it",
        ("quantize",),
        ("answers", "stream", "wake"),
        revision=3,
    ),
    "export-onnx": Stage("Write the int8 and the float model as ONNX", ("export-tflite",), revision=3),
    "export-c": Stage(
        "Compile the model to standalone C", ("export-tflite",), ("target.camera",), revision=3
    ),
    "firmware": Stage(
        "Link a self-test for the board; read its flash and RAM",
        ("export-c",),
        ("target",),
        reads_test=True,
        revision=3,
    ),
    "emulate": Stage(
        "Run the firmware in QEMU; compare bytes, count instructions",
        ("firmware",),
        reads_test=True,
        revision=2,
    ),
    "evaluate": Stage(
        "Score the exported files on the test split", ("export-onnx", "firmware"), reads_test=True, revision=2
    ),
    "report": Stage(
        "Write the report, one self-contained page",
        ("evaluate",),
        ("report",),
        reads_test=True,
        also_shows=("emulate",),
        revision=2,
    ),
}

# These change no result, or do so only through `files` and the plan.
UNREAD_KEYS = (
    *("data.path", "data.unlabelled", "data.negatives", "data.background"),
    *("input.kind", "input.size", "input.color", "model.name", "model.width", "model.weights"),
    *("train.display", "quantize.weight_bits", "target.max_ms", "answers.min_accuracy"),
)

# The plan is made from these keys and from the files, but for the test split.
PLANNED_FROM = (
    *("task", "input", "model", "teacher", "target", "stream"),
    *("quantize.per_channel_dense", "quantize.weight_bits"),
)

PLAN_REVISION = 4  # raise it when the same keys and files begin to give another plan

# Doing one of these again gives the same samples and loses no training.
PREPARATORY = ("data", "teach", "augment")

# These make the model. While it is the one that the settings ask for, a newer revision leaves them alone.
RECIPE = (*PREPARATORY, "train", "quantize")

# The keys that ask for that model, whatever the board.
RECIPE_KEYS = ("seed", "task", "data", "input", "model", "teacher", "augment", "train", "quantize", "anomaly")

# Every worker of a TF_CONFIG job takes part in these; the chief does the rest alone.
DISTRIBUTED = ("train", "quantize")

LAST = "report"


def steps_to(goal: str) -> list[str]:
    """The goal and every stage that it needs, in the order in which they run."""
    if goal not in STAGES:
        raise Error(f"There is no stage '{goal}'. {did_you_mean(goal, STAGES)}")
    earlier = {step for need in STAGES[goal].needs for step in steps_to(need)}
    return [name for name in STAGES if name in earlier or name == goal]

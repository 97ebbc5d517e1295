"""What a TFLite Micro or STM32Cube.AI project needs beside model.tflite, all read from that file."""

from collections.abc import Sequence
from pathlib import Path

from stm32_export.c_text import write_from_template
from stm32_export.codegen.reader import read_graph

_FILES = ["model_data.h", "model_data.c", "model_op_resolver.h"]


def _resolver_method(operator: str) -> str:
    """Camel case, for every operator that we write. A few others, such as PADV2, are irregular."""
    return "Add" + operator.title().replace("_", "")


def write_project_files(tflite: bytes, labels: Sequence[str], resize: str | None, out: Path) -> None:
    """For one of our classifiers, whose input and output are int8.

    `resize` is crop, pad or stretch. It is None for what is no photo, and has no use for ST's camera header.
    """
    graph = read_graph(tflite)
    _, height, width, channels = graph.input.shape
    for file in _FILES + ["ai_model_config.h"] * bool(resize):
        write_from_template(
            Path(__file__).parent / "templates",
            out / file,
            tflite=tflite,
            methods=sorted({_resolver_method(operator.kind) for operator in graph.operators}),
            labels=labels,
            resize=resize,
            height=height,
            width=width,
            channels=channels,
        )

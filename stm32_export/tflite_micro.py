"""What a TFLite Micro or STM32Cube.AI project needs beside model.tflite, all read from that file."""

from collections.abc import Sequence
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema

from stm32_export.c_text import write_from_template

_FILES = ["model_data.h", "model_data.c", "model_op_resolver.h", "ai_model_config.h"]
_OPERATORS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def _resolver_method(operator: str) -> str:
    """Camel case, for every operator that we write. A few others, such as PADV2, are irregular."""
    return "Add" + operator.title().replace("_", "")


def write_project_files(tflite: bytes, labels: Sequence[str], resize: str, out: Path) -> None:
    """For one of our classifiers, whose input and output are int8. `resize` is crop, pad or stretch."""
    model = schema.Model.GetRootAs(tflite)
    graph = model.Subgraphs(0)
    # Not the file's whole table of operators, which may list unused ones.
    codes = [model.OperatorCodes(graph.Operators(i).OpcodeIndex()) for i in range(graph.OperatorsLength())]
    # An operator's number is in one of two fields, by the file's age.
    operators = {_OPERATORS[max(code.BuiltinCode(), code.DeprecatedBuiltinCode())] for code in codes}
    _, height, width, channels = graph.Tensors(graph.Inputs(0)).ShapeAsNumpy()
    for file in _FILES:
        write_from_template(
            file,
            out / file,
            tflite=tflite,
            methods=sorted(map(_resolver_method, operators)),
            labels=labels,
            resize=resize,
            height=height,
            width=width,
            channels=channels,
        )

"""What keeps a model from compiling, and the message that lists all of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from stm32_export.codegen.graph import LARGEST_TENSOR, Graph, Obstacle, Operator, Tensor
from stm32_export.codegen.operators.table import INTEGERS, RULES, operands
from stm32_export.codegen.reader import CUSTOM
from stm32_export.codegen.shape_arithmetic import fixed_operators, has_open_size
from stm32_export.errors import Error

_FULL_INTEGER = (
    "Convert the model again with full-integer quantization: a representative dataset, "
    "TFLITE_BUILTINS_INT8 alone, and tf.int8 as the inference input and output types."
)
_SMALLER = "Export the model with a smaller, fixed input size."
_DENSE = "Convert the model without the sparsity optimization."
_ONE_BATCH = "Convert the model with a fixed batch of one."
_RECURRENT = (
    "of the recurrent operators, only UNIDIRECTIONAL_SEQUENCE_LSTM and SVDF compile",
    "Set unroll=True in the Keras layer, and convert the model again.",
)
_SETUP = (
    "it must come before any variable is used, and only give variables constant values",
    "Convert the model with no lookup table, and with constants for its variables' first values.",
)
_LOOP = (
    "control flow cannot be compiled",
    "If it comes from a Keras recurrent layer, set unroll=True there. Otherwise move it to the application.",
)
_NPU = (
    "the file was compiled for a neural processor",
    "Give the int8 file that was made before that step, which Vela or the Edge TPU compiler took as input.",
)
_BATCHES = (
    "only the pair around a dilated convolution compiles",
    "Convert the model with a fixed batch of one. If the pair remains, build the model without that layer.",
)
_UNKNOWN = (
    "there is no kernel for this operator",
    "Where such a layer comes first or last, do its work in the application. Otherwise build the model "
    f"from these operators: {', '.join(RULES)}.",
)
_REASONS = {
    "CALL_ONCE": _SETUP,
    **dict.fromkeys(("LSTM", "BIDIRECTIONAL_SEQUENCE_LSTM"), _RECURRENT),
    **dict.fromkeys(("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", "BIDIRECTIONAL_SEQUENCE_RNN"), _RECURRENT),
    **dict.fromkeys(("WHILE", "IF"), _LOOP),
    **dict.fromkeys((f"{CUSTOM}'ethos-u'", f"{CUSTOM}'edgetpu-custom-op'"), _NPU),
    **dict.fromkeys(("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"), _BATCHES),
}
_CONVERSIONS = ("QUANTIZE", "DEQUANTIZE")
_INDICES = ("int32", "int64")


def survey(graph: Graph) -> tuple[list[Obstacle], list[Operator]]:
    """The obstacles that show without lowering anything, and the operators that are fit to be tried."""
    obstacles, fit = list(_interface_obstacles(graph)), []
    fixed, explained = fixed_operators(graph), _explained(graph)
    unresolved = {operator.output for operator in fixed}
    for operator in graph.operators:
        if any(tensor.dtype == "sparse" for tensor in operator.inputs):
            obstacles.append(Obstacle("its weights are sparse", _DENSE, operator))
        elif operator in fixed:
            continue
        elif not _known(operator):
            obstacles.append(Obstacle(*_REASONS.get(operator.kind, _UNKNOWN), operator))
        elif faults := _faults(_types(operator)):
            if not (_takes_any_type(operator) and explained.issuperset(faults)):
                obstacles += [
                    Obstacle(f"its data {fault}", advice, operator) for fault, advice in faults.values()
                ]
        elif unresolved.isdisjoint(operator.inputs) and not has_open_size(graph):
            fit.append(operator)
    return obstacles or list(_leftovers(graph, fixed)), fit


def _interface_obstacles(graph: Graph) -> Iterator[Obstacle]:
    if len(graph.inputs) > 1:
        advice = "Join them into one input, and slice that inside the model."
        yield Obstacle(f"The model has {len(graph.inputs)} inputs", advice)
    if has_open_size(graph):
        shapes = (
            " x ".join(
                "?" if axis in source.open_axes else str(side) for axis, side in enumerate(source.shape)
            )
            for source in graph.inputs
        )
        problem = f"The model's input has a dynamic shape, {' and '.join(shapes)}"
        yield Obstacle(problem, "Export it with a fixed input size.")


def _known(operator: Operator) -> bool:
    return operator.kind in (*RULES, *_CONVERSIONS)


def _takes_any_type(operator: Operator) -> bool:
    """Whether it converts or moves values, or computes indices, in whatever type its neighbours need."""
    if not _known(operator):
        return False
    return operator.kind in _CONVERSIONS or RULES[operator.kind].moves or operator.output.dtype in _INDICES


def _types(operator: Operator) -> dict[Tensor, tuple[str, ...]]:
    """Its activations, each with the types that it may have."""
    if not (rule := RULES.get(operator.kind)):
        return dict.fromkeys((*operator.inputs, operator.output), ("int8",))
    return dict.fromkeys(operands(operator), rule.reads) | {operator.output: rule.writes}


def _explained(graph: Graph) -> set[Tensor]:
    """Tensors that are not int8 because of an operator that is refused anyway. They go when it does."""
    explained: set[Tensor] = set()
    for operator in (*graph.operators, *reversed(graph.operators), *graph.operators):
        types = _types(operator)
        others = {tensor for tensor in types if tensor.dtype != "int8"}
        refused = any(tensor.dtype not in allowed for tensor, allowed in types.items())
        if explained & others if _takes_any_type(operator) else refused:
            explained |= others
    return explained


def _faults(types: dict[Tensor, tuple[str, ...]]) -> dict[Tensor, tuple[str, str]]:
    """What is wrong with each that cannot be an activation, and the advice."""
    faults = {}
    for tensor, allowed in types.items():
        single = len(tensor.scales) == len(tensor.zero_points) == 1
        if tensor.dtype not in allowed:
            faults[tensor] = f"is {tensor.dtype}, not int8", _FULL_INTEGER
        elif not (single and 0 < tensor.scale < np.inf and _holds(tensor.dtype, tensor.zero_point)):
            faults[tensor] = "needs one valid scale and zero point", _FULL_INTEGER
        elif min(tensor.shape, default=1) < 1 or tensor.size > LARGEST_TENSOR:
            faults[tensor] = "is empty, or larger than any microcontroller's memory", _SMALLER
    return faults


def _holds(dtype: str, value: int) -> bool:
    return np.iinfo(dtype).min <= value <= np.iinfo(dtype).max


def _leftovers(graph: Graph, fixed: set[Operator]) -> Iterator[Obstacle]:
    """What is worth naming only if nothing else is, since any other obstacle may cause it."""
    made = {*graph.inputs, *(operator.output for operator in graph.operators)}
    for operator in graph.operators:
        if operator in fixed:
            yield Obstacle(
                "its arithmetic on shapes or constants could not be worked out", _ONE_BATCH, operator
            )
        elif any(_has_no_values(tensor, operator) for tensor in set(operator.inputs) - made):
            yield Obstacle("an input has no values", "The file is damaged: convert it again.", operator)
    for tensor, (fault, advice) in _faults(dict.fromkeys((*graph.inputs, *graph.outputs), INTEGERS)).items():
        yield Obstacle(f"The tensor {_short(tensor.name)} {fault}", advice)
    for tensor in graph.outputs:
        if tensor not in made:
            problem = f"The output {_short(tensor.name)} does not depend on the input"
            yield Obstacle(problem, "Export the model without it.")


def _has_no_values(tensor: Tensor, reader: Operator) -> bool:
    """Of a tensor that no operator makes. State is no operand, but of the operator that fetches it."""
    if tensor.place:
        return reader.kind != "READ_VARIABLE" and tensor in operands(reader)
    return tensor.data is None


def refusal(obstacles: Iterable[Obstacle]) -> Error:
    """A line for each problem, with the operators that have it, and each piece of advice once."""
    grouped: dict[str, dict[str, list[Operator]]] = defaultdict(lambda: defaultdict(list))
    for obstacle in obstacles:
        grouped[obstacle.advice][obstacle.problem] += [obstacle.operator] if obstacle.operator else []
    lines = ["The model cannot be compiled."]
    for advice, problems in grouped.items():
        for problem, operators in problems.items():
            lines.append(f"  - {_listed(operators)}: {problem}." if operators else f"  - {problem}.")
        lines.append(f"    {advice}")
    return Error("\n".join(lines))


def _listed(operators: list[Operator]) -> str:
    """Each kind, with the output of its first operator to find it by."""
    by_kind: dict[str, list[Operator]] = defaultdict(list)
    for operator in dict.fromkeys(operators):
        by_kind[operator.kind].append(operator)
    names = []
    for kind, (first, *others) in by_kind.items():
        more = sum(other.part == 0 for other in others)
        place = f" at {_short(first.output.name)}" if first.output.name else ""
        names.append(f"{kind}{place}{f' and {more} more' if more else ''}")
    return ", ".join(names)


def _short(name: str) -> str:
    return repr(name.partition(";")[0])  # the converter joins the names of all that it fused

"""What converters leave for run time when the batch is open."""

import pytest
from ai_edge_litert.schema_py_generated import TensorType

from stm32_export.codegen.compiler import footprint
from stm32_export.errors import Error
from tests.stm32_export.codegen.builder import NONE, Builder, options
from tests.stm32_export.codegen.oracle import check_on_host, check_own_types, reference_outputs


def shape_of(b, x):
    output = b.tensor([len(x.shape)], dtype="int32")
    return b.operator("SHAPE", [x], output, options("Shape", outType=TensorType.INT32))


def open_batch(b):
    for tensor in b.graph.tensors:
        if not tensor.buffer and len(tensor.shape) > 1:
            tensor.shapeSignature = [-1, *tensor.shape[1:]]


def test_a_flatten_that_asks_for_the_batch_costs_nothing(tmp_path):
    b = Builder((1, 6, 6, 3))
    x = b.conv(b.input, 4)
    shape = b.pack([b.index(shape_of(b, x), 0), b.integers(144)], 0)
    y = b.dense(b.operator("RESHAPE", [x, shape], b.like(x, (1, 144))), 10)
    open_batch(b)
    assert [layer.operator for layer in footprint(b.finish(y)).layers] == ["CONV_2D", "FULLY_CONNECTED"]
    check_on_host(b.finish(y), tmp_path)


def upsampling(computed):
    """When the size is computed, the converter also forgets the shapes that follow from it."""
    b = Builder((1, 5, 6, 3))
    x = b.resize(b.input, (10, 12))
    y = b.conv(x, 4, activation=NONE)
    if computed:
        later, b.graph.operators = b.graph.operators, []
        sides = b.index(shape_of(b, b.input), slice(1, 3))
        later[0].inputs[1] = b.operator(
            "MUL", [sides, b.integers(2)], b.like(sides, [2]), options("Mul")
        ).index
        b.graph.operators += later
        for value in (x, y):
            vars(b.graph.tensors[value.index]).update(
                shape=[1, 1, 1, value.shape[3]], shapeSignature=[-1] * 4
            )
    return b, y


def test_a_computed_size_and_the_shapes_after_it_are_worked_out(tmp_path):
    (computed, y), (constant, _) = upsampling(True), upsampling(False)
    check_own_types(computed.finish(y), tmp_path, expected=reference_outputs(constant.finish(y)))


def test_a_reshape_that_moves_rows_into_the_open_batch_is_worked_out(tmp_path):
    b = Builder((1, 5, 8))
    rows = b.operator("RESHAPE", [b.input, b.integers([-1, 8])], b.like(b.input, (5, 8)))
    y = b.dense(rows, 6)
    true_shapes = b.finish(y)
    for value in (rows, y):
        b.graph.tensors[value.index].shape[0] = 1
    open_batch(b)
    check_own_types(b.finish(y), tmp_path, expected=reference_outputs(true_shapes))


def test_shape_arithmetic_is_not_blamed_when_another_operator_stops_it():
    b, y = upsampling(True)
    y = b.unary("ABS", y)
    vars(b.model.operatorCodes[-1]).update(customCode="Mine", builtinCode=32, deprecatedBuiltinCode=32)
    with pytest.raises(Error, match="'Mine'") as caught:
        footprint(b.finish(y))
    assert str(caught.value).count("\n  - ") == 1

import re

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from stm32_export.codegen.compiler import compile_model, footprint
from stm32_export.errors import Error
from tests.stm32_export.codegen.builder import Builder, options


def small(change=lambda b: None):
    """Its tensors: 0 input, 1 convolved, 2 weights, 3 bias, 4 pooled."""
    b = Builder((1, 6, 6, 3))
    output = b.pool(b.conv(b.input, 4), "MAX")
    change(b)
    return b.finish(output)


def tensor(index, **members):
    return lambda b: vars(b.graph.tensors[index]).update(members)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            tensor(0, type=schema.TensorType.FLOAT32),
            "CONV_2D at 'tensor1': its data is float32.*full-integer",
        ),
        (tensor(0, type=schema.TensorType.UINT8), "is uint8, not int8"),
        (tensor(1, type=schema.TensorType.INT16), "CONV_2D at 'tensor1', MAX_POOL_2D at 'tensor4'.*is int16"),
        (tensor(1, quantization=None), "'tensor1'.*needs one valid scale"),
        (tensor(2, sparsity=schema.SparsityParametersT()), "sparse.*without the sparsity"),
        (tensor(0, shapeSignature=[-1, -1, -1, 3]), r"dynamic shape, \? x \? x \? x 3"),
        (tensor(0, shape=[2, 6, 6, 3]), "batch of one"),
        (tensor(0, shape=[1, 60000, 60000, 3]), "larger than any"),
        (tensor(4, shape=[1, 4, 3, 4]), "MAX_POOL_2D at 'tensor4'.*shape"),
        (tensor(2, buffer=0), "damaged"),
        (lambda b: b.graph.tensors[2].quantization.zeroPoint.fill(1), "CONV_2D.*zero point other than 0"),
        (lambda b: b.graph.tensors[4].quantization.scale.fill(9), "changes the scale"),
        (lambda b: b.graph.operators.reverse(), "damaged"),
        (lambda b: [b.unary(kind, b.input) for kind in ("ELU", "ABS")], "ELU.*ABS.*no kernel.*CONV_2D"),
        (lambda b: b.unary("RNN", b.input), "RNN at.*only UNIDIRECTIONAL_SEQUENCE_LSTM.*unroll=True"),
        (lambda b: vars(b.model.operatorCodes[0]).update(customCode="ethos-u"), "neural processor.*Vela"),
        (lambda b: vars(b.model.operatorCodes[0]).update(customCode="Mine"), "custom operator 'Mine'"),
    ],
)
def test_the_refusal_names_the_cause_and_nothing_is_written(change, message, tmp_path):
    with pytest.raises(Error, match=f"(?s){message}"):
        compile_model(small(change), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def refusal(tflite):
    with pytest.raises(Error) as caught:
        footprint(tflite)
    return str(caught.value)


def test_every_obstacle_is_listed_at_once():
    b = Builder((1, 6, 6, 3))
    unknown = b.unary("ABS", b.unary("ABS", b.input))
    rescaled = b.pool(unknown, "MAX")
    b.graph.tensors[rescaled.index].quantization.scale.fill(9)
    wide = b.unary("SOFTMAX", b.dense(b.reshape(rescaled, (1, 27)), 5000))
    floating = b.convert(b.input, "float32")
    squared = b.operator("MUL", [floating, floating], b.like(floating, floating.shape), options("Mul"))
    b.operator("WHILE", [], [])
    problems = [line for line in refusal(b.finish(wide, squared)).splitlines() if line.startswith("  - ")]
    assert problems == [
        "  - ABS at 'tensor1' and 1 more: there is no kernel for this operator.",
        "  - MUL at 'tensor11': its data is float32, not int8.",
        "  - WHILE: control flow cannot be compiled.",
        "  - MAX_POOL_2D at 'tensor3': it changes the scale or zero point.",
        "  - SOFTMAX at 'tensor9': it has more than 4095 classes.",
    ]


def test_quantizing_again_is_not_advised_for_an_operator_that_would_still_be_refused():
    b = Builder((1, 8))
    x = b.convert(b.input, "float32")
    message = refusal(b.finish(b.convert(b.operator("ELU", [x], b.like(x, x.shape)), "int8")))
    assert "ELU" in message
    assert "QUANTIZE at" not in message
    assert "full-integer" not in message


def test_an_output_of_the_wrong_type_is_listed_beside_an_unknown_operator():
    b = Builder((1, 8))
    message = refusal(b.finish(b.convert(b.unary("ABS", b.input), "int64")))
    assert re.search("(?s)ABS.*QUANTIZE.*is int64.*output types", message)


def test_float_between_two_int8_parts_is_not_taken_for_an_output():
    b = Builder((1, 8))
    assert "is float32" in refusal(b.finish(b.convert(b.convert(b.input, "float32"), "int8", scale=0.1)))


def test_a_float_input_cannot_have_two_scales():
    b = Builder((1, 8), dtype="float32")
    assert "is float32" in refusal(b.finish(*(b.convert(b.input, "int8", scale) for scale in (0.1, 0.2))))


def test_a_second_input_is_refused_beside_the_other_obstacles():
    b = Builder((1, 8))
    other = b.like(b.input, (1, 8))
    b.finish(b.unary("ABS", b.combine("ADD", b.input, other)))
    b.graph.inputs.append(other.index)
    assert re.search("(?s)2 inputs.*ABS", refusal(b.packed()))


def test_an_open_batch_counts_as_one():
    assert footprint(small(tensor(0, shapeSignature=[-1, 6, 6, 3]))) == footprint(small())


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a zip file", b"\x89HDF\r\n\x1a\n"])
def test_another_kind_of_file_is_refused(content):
    with pytest.raises(Error, match="not a TFLite file"):
        footprint(content)


def test_a_file_cut_short_anywhere_is_refused():
    whole = small()
    for length in range(8, len(whole) - 8, 5):
        with pytest.raises(Error, match="truncated"):
            footprint(whole[:length])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_changed_byte_gives_a_model_or_a_refusal():
    whole, rng, refused = small(), np.random.default_rng(0), 0
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] = rng.integers(256)
        try:
            footprint(bytes(damaged))
        except Error:
            refused += 1
    assert 100 < refused < len(whole)


@pytest.mark.parametrize("name", ["", "2fast", "my-model", "_model", "modèle", "../model", "model\n"])
def test_a_name_must_suit_c(name, tmp_path):
    with pytest.raises(Error, match="C identifier"):
        compile_model(small(), tmp_path, name)


def test_a_name_cannot_hide_a_standard_header(tmp_path):
    with pytest.raises(Error, match=r"stdint\.h would hide"):
        compile_model(small(), tmp_path, "stdint")

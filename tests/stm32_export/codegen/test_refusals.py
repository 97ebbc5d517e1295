import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from stm32_export.codegen.compiler import compile_model, footprint
from stm32_export.errors import Error
from tests.stm32_export.codegen.builder import Builder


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
        (tensor(0, type=schema.TensorType.FLOAT32), "'tensor0' is float32.*full-integer"),
        (tensor(0, type=schema.TensorType.UINT8), "'tensor0' is uint8"),
        (tensor(1, type=schema.TensorType.INT16), "'tensor1' is int16"),
        (tensor(1, quantization=None), "'tensor1' needs one valid scale"),
        (tensor(0, shapeSignature=[-1, -1, -1, 3]), r"dynamic shape, \? x \? x \? x 3"),
        (tensor(0, shape=[2, 6, 6, 3]), "batch of one"),
        (tensor(0, shape=[1, 60000, 60000, 3]), "larger than any"),
        (tensor(4, shape=[1, 4, 3, 4]), "MAX_POOL_2D that makes 'tensor4'.*shape"),
        (tensor(2, buffer=0), "damaged"),
        (lambda b: b.graph.tensors[2].quantization.zeroPoint.fill(1), "CONV_2D.*zero point other than 0"),
        (lambda b: b.graph.tensors[4].quantization.scale.fill(9), "changes the scale"),
        (lambda b: b.graph.operators.reverse(), "damaged"),
        (lambda b: [b.unary(kind, b.input) for kind in ("TANH", "ABS")], "uses ABS, TANH, which.*CONV_2D"),
        (lambda b: b.unary("SHAPE", b.input), "batch size of 1"),
        (lambda b: vars(b.model.operatorCodes[0]).update(customCode="Mine"), "custom operator 'Mine'"),
    ],
)
def test_the_refusal_names_the_cause_and_nothing_is_written(change, message, tmp_path):
    with pytest.raises(Error, match=message):
        compile_model(small(change), tmp_path / "out")
    assert not (tmp_path / "out").exists()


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

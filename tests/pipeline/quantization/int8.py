"""Making, reading and running int8 files in tests."""

from functools import cache

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from pipeline.quantization.convert import to_tflite
from pipeline.quantization.fake_quant import calibrated
from tests.pipeline.quantization.networks import network, pictures

_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


@cache
def quantized(body):
    """The float model, the fake-quantized one and the file. They are shared: change none of them."""
    model = network(body)
    fake = calibrated(model, pictures(64))
    return model, fake, to_tflite(fake)


def tensors(tflite):
    return schema.ModelT.InitFromPackedBuf(tflite).subgraphs[0].tensors


def operators(tflite):
    model = schema.ModelT.InitFromPackedBuf(tflite)
    return [_NAMES[model.operatorCodes[op.opcodeIndex].builtinCode] for op in model.subgraphs[0].operators]


def micro_scores(tflite, images):
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    interpreter = runtime.Interpreter.from_bytes(tflite, arena_size=2**20)
    outputs = []
    for image in images:
        interpreter.set_input((image[None].astype(int) - 128).astype(np.int8), 0)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0)[0].astype(int))
    return (np.array(outputs) + 128) / 256


def softmax(logits):
    powers = np.exp(logits - np.max(logits, axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)

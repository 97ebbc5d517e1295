"""Writes small .tflite files directly, with scales that keep random data away from saturation."""

import math
from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

NONE, RELU, RELU_N1_TO_1, RELU6 = range(4)
SAME, VALID = range(2)


@dataclass(frozen=True)
class Value:
    index: int
    shape: tuple
    scale: float
    zero_point: int
    dtype: str

    @property
    def size(self):
        return math.prod(self.shape)


def options(kind, **members):
    made = getattr(schema, f"{kind}OptionsT")()
    vars(made).update(members)
    return made


def slid(shape, size, stride, dilation, padding):
    spans = [1 if padding == SAME else (taps - 1) * gap + 1 for taps, gap in zip(size, dilation, strict=True)]
    return [(side - span) // step + 1 for side, span, step in zip(shape[1:3], spans, stride, strict=True)]


class Builder:
    def __init__(self, shape, seed=0, scale=0.05, zero_point=-3, dtype="int8"):
        self.rng = np.random.default_rng(seed)
        self.graph, self.model = schema.SubGraphT(), schema.ModelT()
        self.graph.tensors, self.graph.operators = [], []
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.input = self.tensor(shape, scale, zero_point, dtype=dtype)

    def finish(self, *outputs):
        self.graph.inputs, self.graph.outputs = [self.input.index], [output.index for output in outputs]
        return self.packed()

    def packed(self):
        packer = flatbuffers.Builder()
        packer.Finish(self.model.Pack(packer), b"TFL3")
        return bytes(packer.Output())

    def tensor(self, shape, scale=1.0, zero_point=0, data=None, axis=0, dtype="int8"):
        tensor, scales = schema.TensorT(), np.atleast_1d(np.float32(scale))
        tensor.name, tensor.shape = f"tensor{len(self.graph.tensors)}", [int(side) for side in shape]
        tensor.type = getattr(schema.TensorType, (dtype if data is None else data.dtype.name).upper())
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale, tensor.quantization.quantizedDimension = scales, axis
        tensor.quantization.zeroPoint = np.full(len(scales), zero_point, np.int64)
        if dtype in ("float32", "int32"):
            tensor.quantization = None
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = np.frombuffer(data.tobytes(), np.uint8)
        self.graph.tensors.append(tensor)
        return Value(
            len(self.graph.tensors) - 1, tuple(tensor.shape), float(scales[0]), int(zero_point), dtype
        )

    def integers(self, values):
        return self.tensor(np.shape(values), data=np.array(values, np.int32))

    def constant(self, shape, scale):
        return self.tensor(
            shape, scale, self.rng.integers(-40, 40), self.rng.integers(-128, 128, shape, np.int8)
        )

    def operator(self, kind, inputs, output, settings=None):
        """`output` is a list if there are several."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, kind)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs = [value.index if value else -1 for value in inputs]
        operator.outputs = [value.index for value in (output if isinstance(output, list) else [output])]
        if settings:
            operator.builtinOptions = settings
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(settings).__name__[:-1])
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return output

    def like(self, x, shape):
        return self.tensor(shape, x.scale, x.zero_point, dtype=x.dtype)

    def result(self, shape, scale, activation=NONE):
        """After a ReLU the converter's zero point is -128, but no other is an error."""
        usual = activation in (RELU, RELU6) and self.rng.random() < 0.7
        return self.tensor(
            shape, scale * self.rng.uniform(0.7, 1.4), -128 if usual else self.rng.integers(-40, 40)
        )

    def _weighted(
        self, kind, x, shape, weights_shape, settings, *, weights=None, gain=None, bias=None, per_channel=True
    ):
        """`gain` is each channel's output levels for one step of its sum. A `bias` of False leaves it out."""
        count, axis = shape[-1], 3 if kind == "DEPTHWISE_CONV_2D" else 0
        if weights is None:
            weights = self.rng.integers(-127, 128, weights_shape)
        weights = np.broadcast_to(weights, weights_shape).astype(np.int8)
        typical = 70 * math.sqrt(weights.size / count)
        if gain is None:
            gain = self.rng.uniform(0.5, 1.5, count if per_channel else 1) / typical
        if bias is None:
            bias = self.rng.normal(0, 20 * typical, count)
        output = self.result(shape, 0.03, settings.fusedActivationFunction)
        scales = np.asarray(gain) * output.scale / x.scale
        inputs = [x, self.tensor(weights_shape, scales, data=weights, axis=axis), None]
        if bias is not False:
            inputs[2] = self.tensor([count], scales * x.scale, data=np.asarray(bias).astype(np.int32))
        return self.operator(kind, inputs, output, settings)

    def conv(
        self,
        x,
        count,
        size=(3, 3),
        stride=(1, 1),
        dilation=(1, 1),
        padding=SAME,
        activation=RELU,
        groups=1,
        depthwise=False,
        **weighting,
    ):
        shape = (x.shape[0], *slid(x.shape, size, stride, dilation, padding), count)
        settings = options("DepthwiseConv2D" if depthwise else "Conv2D", padding=padding)
        settings.strideH, settings.strideW = stride
        settings.dilationHFactor, settings.dilationWFactor = dilation
        settings.fusedActivationFunction, settings.depthMultiplier = activation, count // x.shape[3]
        if depthwise:
            return self._weighted("DEPTHWISE_CONV_2D", x, shape, (1, *size, count), settings, **weighting)
        return self._weighted(
            "CONV_2D", x, shape, (count, *size, x.shape[3] // groups), settings, **weighting
        )

    def depthwise(self, x, multiplier=1, **settings):
        return self.conv(x, x.shape[3] * multiplier, depthwise=True, **settings)

    def dense(self, x, count, activation=NONE, **weighting):
        shape, settings = (
            (x.size // x.shape[-1], count),
            options("FullyConnected", fusedActivationFunction=activation),
        )
        return self._weighted("FULLY_CONNECTED", x, shape, (count, x.shape[-1]), settings, **weighting)

    def pool(self, x, kind, size=(2, 2), stride=(2, 2), padding=VALID, activation=NONE):
        settings = options("Pool2D", padding=padding, fusedActivationFunction=activation)
        settings.filterHeight, settings.filterWidth = size
        settings.strideH, settings.strideW = stride
        shape = (1, *slid(x.shape, size, stride, (1, 1), padding), x.shape[3])
        return self.operator(f"{kind}_POOL_2D", [x], self.like(x, shape), settings)

    def mean(self, x, axes, keep=False, kind="MEAN"):
        shape = np.empty(x.shape, bool).any(axis=tuple(axes), keepdims=keep).shape
        alike = kind == "REDUCE_MAX" or self.rng.random() < 0.3
        output = self.like(x, shape) if alike else self.result(shape, x.scale / 2)
        return self.operator(kind, [x, self.integers(axes)], output, options("Reducer", keepDims=keep))

    def combine(self, kind, a, b, activation=NONE):
        scale = a.scale * b.scale * 80 if kind == "MUL" else max(a.scale, b.scale) * 1.3
        output = self.result(np.broadcast_shapes(a.shape, b.shape), scale, activation)
        return self.operator(kind, [a, b], output, options(kind.title(), fusedActivationFunction=activation))

    def prelu(self, x, shape):
        return self.operator("PRELU", [x, self.constant(shape, 0.008)], self.result(x.shape, x.scale))

    def unary(self, kind, x):
        if kind in ("LOGISTIC", "SOFTMAX"):
            settings = options("Softmax", beta=self.rng.choice([1.0, 0.6])) if kind == "SOFTMAX" else None
            return self.operator(kind, [x], self.tensor(x.shape, 1 / 256, -128), settings)
        if kind == "TANH":
            return self.operator(kind, [x], self.tensor(x.shape, 1 / 128, 0))
        if kind == "LEAKY_RELU":
            settings = options("LeakyRelu", alpha=self.rng.choice([0.01, 0.1, 0.3, 1.7, -0.5]))
            return self.operator(kind, [x], self.result(x.shape, x.scale * 0.7), settings)
        return self.operator(
            kind, [x], self.like(x, x.shape) if kind == "RELU6" else self.result(x.shape, x.scale)
        )

    def convert(self, x, dtype, scale=None, zero_point=None):
        """Into or out of an int8 core. By default the real values stay as they are."""
        if zero_point is None:
            zero_point = x.zero_point + 128 * ((dtype == "uint8") - (x.dtype == "uint8"))
        output = self.tensor(x.shape, scale or x.scale, zero_point, dtype=dtype)
        return self.operator("DEQUANTIZE" if dtype == "float32" else "QUANTIZE", [x], output)

    def transpose(self, x, order):
        return self.operator("TRANSPOSE", [x, self.integers(order)], self.like(x, np.take(x.shape, order)))

    def slice(self, x, starts, lengths):
        shape = np.where(np.less(lengths, 0), np.subtract(x.shape, starts), lengths)
        return self.operator("SLICE", [x, self.integers(starts), self.integers(lengths)], self.like(x, shape))

    def index(self, x, *index):
        """x[index], for a slice or a single position on each axis."""
        spans = [entry if isinstance(entry, slice) else slice(entry, entry + 1) for entry in index]
        settings = options(
            "StridedSlice",
            beginMask=sum(1 << axis for axis, span in enumerate(spans) if span.start is None),
            endMask=sum(1 << axis for axis, span in enumerate(spans) if span.stop is None),
            shrinkAxisMask=sum(1 << axis for axis, entry in enumerate(index) if not isinstance(entry, slice)),
        )
        columns = zip(*((span.start or 0, span.stop or 0, span.step or 1) for span in spans), strict=True)
        output = self.like(x, np.empty(x.shape, bool)[index].shape)
        return self.operator("STRIDED_SLICE", [x, *map(self.integers, columns)], output, settings)

    def split(self, x, parts, axis):
        """`parts` is their number, or their lengths, of which the last is then left open."""
        equal = isinstance(parts, int)
        pieces = np.split(np.empty(x.shape, bool), parts if equal else np.cumsum(parts)[:-1], axis)
        outputs = [self.like(x, piece.shape) for piece in pieces]
        if equal:
            return self.operator(
                "SPLIT", [self.integers(axis), x], outputs, options("Split", numSplits=parts)
            )
        inputs = [x, self.integers([*parts[:-1], -1]), self.integers(axis)]
        return self.operator("SPLIT_V", inputs, outputs, options("SplitV", numSplits=len(parts)))

    def unpack(self, x, axis):
        outputs = [self.like(x, np.delete(x.shape, axis)) for _ in range(x.shape[axis])]
        return self.operator("UNPACK", [x], outputs, options("Unpack", num=len(outputs), axis=axis))

    def pack(self, parts, axis):
        output = self.like(parts[0], np.stack([np.empty(part.shape, bool) for part in parts], axis).shape)
        return self.operator("PACK", parts, output, options("Pack", valuesCount=len(parts), axis=axis))

    def resize(self, x, size, corners=False, centres=False):
        settings = options("ResizeNearestNeighbor", alignCorners=corners, halfPixelCenters=centres)
        output = self.like(x, (x.shape[0], *size, x.shape[3]))
        return self.operator("RESIZE_NEAREST_NEIGHBOR", [x, self.integers(size)], output, settings)

    def expand(self, x, axis):
        output = self.like(x, np.expand_dims(np.empty(x.shape, bool), axis).shape)
        return self.operator("EXPAND_DIMS", [x, self.integers(axis)], output)

    def squeeze(self, x, axis):
        output = self.like(x, np.delete(x.shape, axis))
        return self.operator("SQUEEZE", [x], output, options("Squeeze", squeezeDims=[axis]))

    def pad(self, x, amounts):
        shape = np.add(x.shape, np.sum(amounts, axis=1))
        return self.operator("PAD", [x, self.integers(amounts)], self.like(x, shape), options("Pad"))

    def concatenate(self, parts, axis):
        shape = np.concatenate([np.empty(part.shape, bool) for part in parts], axis).shape
        return self.operator(
            "CONCATENATION", parts, self.like(parts[0], shape), options("Concatenation", axis=axis)
        )

    def reshape(self, x, shape, scale=None, zero_point=None):
        """It copies bytes, so it can also give them another scale."""
        zero_point = x.zero_point if zero_point is None else zero_point
        output = self.tensor(shape, scale or x.scale, zero_point, dtype=x.dtype)
        return self.operator("RESHAPE", [x, self.integers(shape)], output)

    def expose(self, values):
        """One tensor with every byte of all these, so that no later layer can hide a wrong one."""
        flat = [self.reshape(value, (1, value.size), 1.0, 0) for value in values]
        while len(flat) > 1:
            flat = [self.concatenate(flat[:8], 1), *flat[8:]]  # TFLite Micro joins ten at most
        return flat[0]

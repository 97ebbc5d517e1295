"""Seeded models with state, in the forms that converters write."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.stm32_export.codegen.builder import NONE, RELU, SAME, VALID, Builder, options


class StreamBuilder(Builder):
    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self.setup = schema.SubGraphT(tensors=[], operators=[], inputs=[], outputs=[])
        self.variables = 0

    def variable(self, like, shape, initial=None):
        """Its handle. CALL_ONCE gives it the `initial` values, if there are any."""
        self.variables += 1
        settings = options("VarHandle", container="", sharedName=f"stream_{self.variables}/states")

        def handle():
            return self.operator("VAR_HANDLE", [], self.tensor((), dtype="resource"), settings)

        if initial is not None:
            if len(self.model.subgraphs) == 1:
                self.model.subgraphs.append(self.setup)
                self.operator("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
                self.graph.operators.insert(0, self.graph.operators.pop())
            main, self.graph = self.graph, self.setup
            values = np.broadcast_to(initial, shape).astype(like.dtype)
            self.assign(handle(), self.tensor(shape, like.scale, like.zero_point, values, dtype=like.dtype))
            self.graph = main
        return handle()

    def read(self, handle, like, shape):
        return self.operator("READ_VARIABLE", [handle], self.like(like, shape))

    def assign(self, handle, values):
        self.operator("ASSIGN_VARIABLE", [handle, values], [])

    def delayed(self, x, kept, drop_first=False, initial=None, axis=1):
        """The newest rows of a stream of x. `drop_first` slices before it joins, as microWakeWord 1 does."""
        shape, before = (*x.shape[:axis], kept, *x.shape[axis + 1 :]), (slice(None),) * axis
        after = (slice(None),) * (len(shape) - axis - 1)
        handle = self.variable(x, shape, initial)
        old = self.read(handle, x, shape)
        if drop_first:
            old = self.index(old, *before, slice(x.shape[axis], None), *after)
        joined = self.concatenate([old, x], axis)
        self.assign(handle, joined if drop_first else self.index(joined, *before, slice(-kept, None), *after))
        return joined

    def own_state(self, shape, scale, zero_point, dtype):
        value = self.tensor(shape, scale, zero_point, dtype=dtype)
        self.graph.tensors[value.index].isVariable = True
        return value

    def weights(self, shape, scale, dtype=np.int8, largest=127):
        return self.tensor(shape, scale, data=self.rng.integers(-largest, largest + 1, shape).astype(dtype))

    def lstm(self, x, units, cell_bits=12, clip=10.0, time_major=False):
        batches, inputs = x.shape[time_major], x.shape[2]
        hidden = self.own_state(
            (batches, units), self.rng.uniform(0.004, 0.008), self.rng.integers(-20, 20), "int8"
        )
        cells = self.own_state((batches, units), 2.0**-cell_bits, 0, "int16")

        def gates(values, depth):
            typical = 5000 * values.scale * math.sqrt(depth)
            return [self.weights((units, depth), self.rng.uniform(1, 4) / typical) for _ in range(4)]

        by_input, by_hidden = gates(x, inputs), gates(hidden, units)
        biases = [self.weights((units,), gate.scale * x.scale, np.int32, 4000) for gate in by_input]
        absent = [None]
        operands = [x, *by_input, *by_hidden, *absent * 3, *biases, *absent * 2, hidden, cells, *absent * 4]
        settings = options(
            "UnidirectionalSequenceLSTM",
            fusedActivationFunction=schema.ActivationFunctionType.TANH,
            cellClip=clip,
            timeMajor=time_major,
        )
        output = self.like(hidden, (*x.shape[:2], units))
        return self.operator("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, output, settings)

    def svdf(self, x, units, rank, memory, dtype, largest_bias=None):
        (batches, inputs), filters, wide = x.shape, units * rank, dtype == "int16"
        spread = 12000 if wide else 50
        zero_point = 0 if wide else self.rng.integers(-30, 30)
        state = self.own_state((batches, filters * memory), 1 / spread, zero_point, dtype)
        by_feature = self.weights((filters, inputs), 1 / (5000 * x.scale * math.sqrt(inputs)))
        largest = 8000 if wide else 127
        by_time = self.weights((filters, memory), 2 / (largest * math.sqrt(rank * memory)), dtype, largest)
        bias = self.weights((units,), state.scale * by_time.scale, np.int32, largest_bias or spread * largest)
        settings = options("SVDF", rank=rank, fusedActivationFunction=RELU)
        return self.operator(
            "SVDF", [x, by_feature, by_time, bias, state], self.result((batches, units), 0.02), settings
        )


def delay_lines(seed):
    """Lines of every step, length and alignment, each with another kind of reader."""
    rng = np.random.default_rng(seed)
    b = StreamBuilder((1, int(rng.integers(1, 4)), 1, int(rng.choice([3, 8, 10, 16]))), seed)

    def depthwise(window):
        taps = int(rng.integers(1, window.shape[1] + 1))
        dilation = int(rng.integers(1, (window.shape[1] - 1) // max(taps - 1, 1) + 1))
        steps = {"stride": (int(rng.integers(1, 3)), 1), "dilation": (dilation, 1)}
        return b.depthwise(window, size=(taps, 1), padding=VALID, activation=NONE, **steps)

    def mixed(window):
        first = int(rng.choice([4, 1 + window.shape[3] // 3])) % window.shape[3] or 1
        parts = b.split(window, [first, window.shape[3] - first], 3)
        return b.expose([depthwise(b.index(parts[0], *np.s_[:, -2:, :, :])), depthwise(parts[1]), parts[0]])

    readers = [
        depthwise,
        mixed,
        lambda window: b.conv(window, 8, (window.shape[1], 1), padding=VALID),
        lambda window: b.conv(window, 4, (2, 1), padding=VALID, activation=NONE),
        lambda window: b.depthwise(window, padding=SAME),  # it writes padding around its input
        lambda window: b.mean(window, [1]),
        lambda window: b.dense(b.reshape(window, (1, window.size)), 5),
        lambda window: b.index(window, *np.s_[:, :1, :, :]),
        lambda window: b.delayed(b.index(window, *np.s_[:, 1:2, :, :]), 2),
        lambda window: b.transpose(window, [0, 3, 2, 1]),
    ]
    x, results = b.input, []
    for reader in readers:
        kept, drop_first = int(rng.integers(1, 8)), rng.random() < 0.3
        kept += x.shape[1] * drop_first
        initial = [None, 7, rng.integers(-128, 128, (1, kept, 1, x.shape[3]))][rng.integers(3)]
        results.append(reader(b.delayed(x, kept, drop_first, initial)))
        if rng.random() < 0.4:
            x = b.conv(x, int(rng.choice([6, 8, 12])), (1, 1), activation=NONE)
    results.append(b.delayed(x, 5, initial=-9, axis=3))  # no line, unless x has one row
    return b.finish(b.expose(results), b.delayed(x, 3), feedback(b, x))


def feedback(b, x):
    """A running mix, which is read again after it is assigned."""
    handle = b.variable(x, x.shape)
    b.assign(
        handle, b.reshape(b.combine("ADD", b.read(handle, x, x.shape), x), x.shape, x.scale, x.zero_point)
    )
    return b.read(handle, x, x.shape)


def lstm_model(seed):
    rng = np.random.default_rng(seed)
    b = StreamBuilder((int(rng.integers(1, 3)), int(rng.integers(1, 5)), int(rng.integers(1, 40))), seed)
    layers = [b.input]
    for cell_bits in (9 + seed % 4, 13 + seed % 3):
        clip = float(rng.choice([0, 0.7, 10]))
        layers.append(b.lstm(layers[-1], int(rng.integers(3, 24)), cell_bits, clip, time_major=seed % 3 == 1))
    return b.finish(*layers[1:])


def svdf_model(seed):
    """As TFLite Micro's keyword benchmark: int16 in, a softmax to int16, and int32 out."""
    rng = np.random.default_rng(seed)
    b = StreamBuilder((1 + seed % 2, int(rng.integers(5, 40))), seed, 0.0003, 0, "int16")
    layers = [b.convert(b.input, "int8", 0.07, -11)]
    for dtype in ("int16", "int8"):
        layers.append(b.svdf(layers[-1], int(rng.integers(3, 14)), *rng.integers(1, (4, 12)).tolist(), dtype))
    # Scrambled weights overflow the sums.
    scrambled = b.svdf(layers[0], 24, 1, 8, "int16", largest_bias=2**31 - 1)
    wide = b.tensor(layers[-1].shape, 1 / 65536, -32768, dtype="int16")
    b.operator("SOFTMAX", layers[-1:], wide, options("Softmax", beta=1.0))
    total = b.operator("QUANTIZE", [wide], b.tensor(wide.shape, 1 / 3e6, 5, np.empty(0, np.int32)))
    return b.finish(b.expose([*layers[1:], scrambled]), wide, total, b.convert(wide, "float32"))

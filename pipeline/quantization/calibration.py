"""What the float model does on real images: the range of every activation, and every weight's mean input."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pipeline.backend.frameworks import tf
from pipeline.quantization.graph import WEIGHTED, Node, count_readers, in_order
from pipeline.quantization.operators import compute
from stm32_export.errors import Error
from stm32_export.tflite import PIXELS, PROBABILITIES, Grid

# Their int8 kernels cannot rescale: the output is on the input's grid.
KEEP_GRID = ("max_pool", "average_pool", "pad", "upsample", "reshape", "concat")
_FIXED_GRID = {"input": PIXELS, "sigmoid": PROBABILITIES, "softmax": PROBABILITIES}

# The share of images whose extremes a range holds. Letting the rest clip buys a finer step for all.
_COVERED = 0.99
_VALUES_PER_BATCH = 2**24


@dataclass(frozen=True)
class Calibration:
    grids: dict[Node, Grid]
    mean_inputs: dict[Node, np.ndarray]  # of a weighted node, in the shape of its kernel


def align_concatenations(output: Node) -> None:
    """Requantize each part of a concatenation that cannot be computed on the grid of the whole."""
    nodes = in_order(output)
    readers = count_readers(nodes)

    def is_free(part: Node) -> bool:
        # A ceiling can be nothing but the top of the node's own range.
        bound = part.op in _FIXED_GRID or part.ceiling not in (None, math.inf)
        return readers[part] == 1 and not bound and part.op not in KEEP_GRID

    for node in nodes:
        if node.op == "concat":
            node.inputs = [x if is_free(x) else Node("requantize", [x], x.shape) for x in node.inputs]


def calibrate(output: Node, images: np.ndarray) -> Calibration:
    """For a graph whose concatenations are aligned."""
    nodes = in_order(output)
    extremes, means = _observe(nodes, images)
    mean_inputs = {node: _mean_inputs(node, means[node.source]) for node in nodes if node.op in WEIGHTED}
    return Calibration(_grids(nodes, extremes), mean_inputs)


def _mean_inputs(node: Node, source: np.ndarray) -> np.ndarray:
    """What each weight multiplies on average, padding included: the gradient of its channel's mean."""
    kernel = tf.zeros(node.kernel.shape)
    with tf.GradientTape() as tape:
        tape.watch(kernel)
        outputs = compute(
            replace(node, ceiling=None), [tf.constant(source[None])], kernel, tf.zeros(node.shape[-1])
        )
    return tape.gradient(outputs, kernel).numpy() / math.prod(node.shape[:-1])


def _grids(nodes: list[Node], extremes: dict[Node, np.ndarray]) -> dict[Node, Grid]:
    output = nodes[-1]
    whole = {part: node for node in nodes if node.op == "concat" for part in node.inputs}
    logits = output.source if output.op == "reshape" else output

    grids: dict[Node, Grid] = {}
    for node in nodes:
        if node.op in _FIXED_GRID:
            grids[node] = _FIXED_GRID[node.op]
        elif node.op in KEEP_GRID:
            grids[node] = grids[node.source]
        elif _scales_pixels(node) and node not in whole:
            # Every pixel value must get through, however dark the calibration images are.
            ends = np.outer([0, 255], node.kernel * node.gain) + node.bias
            grids[node] = Grid.covering(ends.min(), ends.max())
        else:
            lows, highs = extremes[whole.get(node, node)]
            covered = 1 if node is logits else _COVERED  # two clipped logits would tie
            low = np.quantile(lows, 1 - covered, method="lower")
            high = np.quantile(highs, covered, method="higher")
            if node.op in ("add", "hard_swish") and node not in whole:
                # Their kernels refuse an output step that is over 128 times finer than the input's.
                high = max(high, min(low, 0) + 4 * max(grids[source].scale for source in node.inputs))
            grids[node] = Grid.covering(low, high)
    return grids


def _scales_pixels(node: Node) -> bool:
    if node.op != "depthwise" or node.window != (1, 1) or node.ceiling is not None:
        return False
    source = node.source
    while source.op in KEEP_GRID:
        source = source.source
    return source.op == "input"


def _observe(nodes: list[Node], images: np.ndarray) -> tuple[dict[Node, np.ndarray], dict[Node, np.ndarray]]:
    """The least and the greatest value of each node on each image, as 2 x images; and its mean output."""
    weights = {
        node: (tf.constant(node.kernel * node.gain, tf.float32), tf.constant(node.bias, tf.float32))
        for node in nodes
    }
    batch = max(1, _VALUES_PER_BATCH // sum(math.prod(node.shape) for node in nodes))
    sums = {node: np.zeros(node.shape) for node in nodes}
    seen: dict[Node, list[np.ndarray]] = {node: [] for node in nodes}
    for start in range(0, len(images), batch):
        values = {nodes[0]: tf.constant(np.asarray(images[start : start + batch], np.float32))}
        for node in nodes[1:]:
            values[node] = compute(node, [values[source] for source in node.inputs], *weights[node])
        for node in nodes:
            flat = np.asarray(values[node]).reshape(-1, math.prod(node.shape))
            seen[node].append(np.stack([flat.min(axis=1), flat.max(axis=1)]))
            sums[node] += flat.sum(axis=0).reshape(node.shape)
    extremes = {node: np.concatenate(batches, axis=1) for node, batches in seen.items()}
    if not all(np.isfinite(values).all() for values in extremes.values()):
        raise Error(
            "The float model computes NaN or infinity, so it cannot be quantized. "
            "Train it again with a lower learning rate."
        )
    return extremes, {node: (total / len(images)).astype(np.float32) for node, total in sums.items()}

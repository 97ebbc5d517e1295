"""DINOv2-small (Oquab et al., 2023) in ONNX Runtime, from the publisher's safetensors file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from pipeline.backend.cores import on_every_core
from stm32_export.environment import environment_restored

with environment_restored():
    import onnxruntime

REVISION = 1  # raise it when the same image begins to give another token, for runs keep the tokens
PATCH, WIDTH, BLOCKS = 14, 384, 12
_HEADS, _GRID = 6, 37  # it has positions for 37 x 37 patches
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255
# Without VNNI, x86 adds two products of a uint8 and a weight in 16 bits, which larger weights overflow.
_LARGEST_WEIGHT = 64
_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators


def embedder(file: Path, size: tuple[int, int], exact: bool = False) -> Callable[[np.ndarray], np.ndarray]:
    """A function from uint8 RGB images of `size`, in whole patches, to their class tokens.

    Each image runs alone, so its token does not depend on the others. Unless `exact`, the blocks multiply
    integers, in 0.6 of the time and at a cosine of 0.99 from the exact token.
    """
    rows, columns = size[0] // PATCH, size[1] // PATCH
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = _Transformer(load_file(file), exact).model(rows, columns)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def embed(image: np.ndarray) -> np.ndarray:
        patches = ((image - _MEAN) / _DEVIATION).reshape(rows, PATCH, columns, PATCH, 3)
        patches = patches.transpose(0, 2, 4, 1, 3).reshape(1, rows * columns, -1)
        return session.run(None, {"patches": patches})[0].ravel()

    return lambda images: np.stack(on_every_core(embed, images))


class _Transformer:
    """Writes the graph. A tensor is known by its name."""

    def __init__(self, weights: dict[str, np.ndarray], exact: bool) -> None:
        self._weights, self._exact = weights, exact
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self, rows: int, columns: int) -> bytes:
        positions = self._weights["embeddings.position_embeddings"][0]
        # OpenCV's cubic is PyTorch's, which the publisher uses.
        maps = positions[1:].T.reshape(WIDTH, _GRID, _GRID)
        places = [cv2.resize(one, (columns, rows), interpolation=cv2.INTER_CUBIC).ravel() for one in maps]
        kernel, bias = self._layer("embeddings.patch_embeddings.projection")
        x = self._op("Add", self._op("MatMul", "patches", kernel), bias + np.stack(places, 1))
        x = self._op("Concat", self._weights["embeddings.cls_token"] + positions[0], x, axis=1)
        for block in range(BLOCKS):
            x = self._block(x, f"encoder.layer.{block}", last=block == BLOCKS - 1)
        gain, shift = self._weights["layernorm.weight"], self._weights["layernorm.bias"]
        token = self._op("LayerNormalization", x, gain, shift, epsilon=1e-6)

        patches = helper.make_tensor_value_info(
            "patches", TensorProto.FLOAT, (1, rows * columns, len(kernel))
        )
        output = helper.make_tensor_value_info(token, TensorProto.FLOAT, (1, 1, WIDTH))
        graph = helper.make_graph(self._nodes, "dinov2", [patches], [output], self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def _block(self, x: str, name: str, last: bool) -> str:
        def heads(tokens: str, part: str, order: tuple[int, ...], scale: float = 1) -> str:
            y = self._dense(tokens, f"{name}.attention.attention.{part}", f"{name}.norm1", scale)
            return self._op("Transpose", self._op("Reshape", y, [-1, _HEADS, WIDTH // _HEADS]), perm=order)

        asking = tokens = self._normalized(x)
        if last:  # only the class token is read afterwards
            x, asking = (self._op("Gather", one, [0], axis=1) for one in (x, tokens))
        queries = heads(asking, "query", (1, 0, 2), (_HEADS / WIDTH) ** 0.5)
        shares = self._op("Softmax", self._op("MatMul", queries, heads(tokens, "key", (1, 2, 0))))
        y = self._op(
            "Transpose", self._op("MatMul", shares, heads(tokens, "value", (1, 0, 2))), perm=(1, 0, 2)
        )
        y, scale = self._op("Reshape", y, [1, -1, WIDTH]), self._weights[f"{name}.layer_scale1.lambda1"]
        x = self._op("Add", x, self._dense(y, f"{name}.attention.output.dense", scale=scale))
        y = self._op("Gelu", self._dense(self._normalized(x), f"{name}.mlp.fc1", f"{name}.norm2"))
        scale = self._weights[f"{name}.layer_scale2.lambda1"]
        return self._op("Add", x, self._dense(y, f"{name}.mlp.fc2", scale=scale))

    def _normalized(self, x: str) -> str:
        """The norm's gain and shift are left to the dense layer after it."""
        return self._op("LayerNormalization", x, np.ones(WIDTH, np.float32), epsilon=1e-6)

    def _dense(self, x: str, name: str, norm: str | None = None, scale: np.ndarray | float = 1) -> str:
        kernel, bias = self._layer(name)
        if norm:
            bias = bias + self._weights[f"{norm}.bias"] @ kernel
            kernel = kernel * self._weights[f"{norm}.weight"][:, None]
        kernel, bias = kernel * scale, bias * scale
        if self._exact:
            return self._op("Add", self._op("MatMul", x, kernel), bias)
        steps = np.abs(kernel).max(axis=0).clip(1e-12) / _LARGEST_WEIGHT
        integers, zeros = np.rint(kernel / steps).astype(np.int8), np.zeros(len(steps), np.int8)
        return self._op("DynamicQuantizeMatMul", x, integers, steps, zeros, bias, domain=_RUNTIME)

    def _layer(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Its kernel, as inputs x outputs, and its bias."""
        kernel = self._weights[f"{name}.weight"]
        return kernel.reshape(len(kernel), -1).T, self._weights[f"{name}.bias"]

    def _op(self, kind: str, *inputs: str | np.ndarray | list[int], **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self._constant(np.asarray(one)) for one in inputs]
        self._nodes.append(helper.make_node(kind, names, [name := f"{kind}{len(self._nodes)}"], **attributes))
        return name

    def _constant(self, values: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(values, name := f"constant{len(self._constants)}"))
        return name

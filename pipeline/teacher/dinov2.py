"""DINOv2-small (Oquab et al., 2023) in TensorFlow, from the publisher's safetensors file."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from pipeline.backend.cores import on_every_core
from pipeline.backend.frameworks import tf
from pipeline.inputs.image.library import cv2

PATCH, WIDTH, BLOCKS = 14, 384, 12
_HEADS, _GRID = 6, 37  # it has positions for 37 x 37 patches
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255
_PART = 4  # images at a time on one core; more overflow its cache

Weights = dict[str, tf.Tensor]


def embedder(file: Path, size: tuple[int, int]) -> Callable[[np.ndarray], np.ndarray]:
    """A function from uint8 RGB images of `size`, in whole patches, to their class tokens."""
    arrays = load_file(file)
    # As tensors, and not arrays, they stay out of the graph, which then takes seconds less to optimize.
    weights = {
        name: tf.constant(array.reshape(len(array), -1).T if array.ndim in (2, 4) else array)
        for name, array in arrays.items()
    }
    rows, columns = size[0] // PATCH, size[1] // PATCH
    positions = arrays["embeddings.position_embeddings"][0]
    first = arrays["embeddings.cls_token"] + positions[0]
    # OpenCV's cubic is PyTorch's, which the publisher uses; TensorFlow's has another kernel.
    maps = positions[1:].T.reshape(WIDTH, _GRID, _GRID)
    places = np.stack(
        [cv2.resize(m, (columns, rows), interpolation=cv2.INTER_CUBIC).ravel() for m in maps], 1
    )

    @tf.function(input_signature=[tf.TensorSpec((None, *size, 3), tf.uint8)], autograph=False)
    def embed(images: tf.Tensor) -> tf.Tensor:
        x = tf.reshape(
            (tf.cast(images, tf.float32) - _MEAN) / _DEVIATION, (-1, rows, PATCH, columns, PATCH, 3)
        )
        x = tf.reshape(tf.transpose(x, (0, 1, 3, 5, 2, 4)), (-1, rows * columns, 3 * PATCH**2))
        x = _dense(x, weights, "embeddings.patch_embeddings.projection") + places
        x = tf.concat([tf.tile(first, (tf.shape(x)[0], 1, 1)), x], axis=1)
        for block in range(BLOCKS):
            x = _block(x, weights, f"encoder.layer.{block}", last=block == BLOCKS - 1)
        return _normalized(x, weights, "layernorm")[:, 0]

    traced = embed.get_concrete_function()
    return lambda images: np.concatenate(
        on_every_core(traced, np.split(images, range(_PART, len(images), _PART)))
    )


def _block(x: tf.Tensor, weights: Weights, name: str, last: bool) -> tf.Tensor:
    def heads(tokens: tf.Tensor, part: str) -> tf.Tensor:
        y = _dense(tokens, weights, f"{name}.attention.attention.{part}")
        return tf.transpose(tf.reshape(y, (-1, tokens.shape[1], _HEADS, WIDTH // _HEADS)), (0, 2, 1, 3))

    asking = tokens = _normalized(x, weights, f"{name}.norm1")
    if last:  # only the class token is read afterwards
        x, asking = x[:, :1], tokens[:, :1]
    scores = (
        tf.matmul(heads(asking, "query"), heads(tokens, "key"), transpose_b=True) * (_HEADS / WIDTH) ** 0.5
    )
    y = tf.transpose(tf.nn.softmax(scores) @ heads(tokens, "value"), (0, 2, 1, 3))
    y = _dense(tf.reshape(y, (-1, x.shape[1], WIDTH)), weights, f"{name}.attention.output.dense")
    x += y * weights[f"{name}.layer_scale1.lambda1"]
    y = tf.nn.gelu(_dense(_normalized(x, weights, f"{name}.norm2"), weights, f"{name}.mlp.fc1"))
    return x + _dense(y, weights, f"{name}.mlp.fc2") * weights[f"{name}.layer_scale2.lambda1"]


def _dense(x: tf.Tensor, weights: Weights, name: str) -> tf.Tensor:
    kernel = weights[f"{name}.weight"]
    y = tf.nn.bias_add(tf.reshape(x, (-1, kernel.shape[0])) @ kernel, weights[f"{name}.bias"])
    return tf.reshape(y, (-1, x.shape[1], kernel.shape[1]))


def _normalized(x: tf.Tensor, weights: Weights, name: str) -> tf.Tensor:
    mean, variance = tf.nn.moments(x, [2], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-6) * weights[f"{name}.weight"] + weights[f"{name}.bias"]

"""The outputs of exported files, without TensorFlow."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from pipeline.progress import tracked
from stm32_export.tflite import PROBABILITIES, Grid, as_input


def tflite_scores(tflite: bytes, images: np.ndarray) -> np.ndarray:
    """The real values of `tflite_outputs`."""
    return _real(tflite_outputs(tflite, images), output_grid(tflite))


def output_grid(tflite: bytes) -> Grid:
    return Grid(*Interpreter(model_content=tflite).get_output_details()[0]["quantization"])


def tflite_outputs(tflite: bytes, images: np.ndarray) -> np.ndarray:
    """The int8 output for each of the uint8 images, on every core.

    The reference kernels are slow, but they are the ones that round as TFLite Micro does.
    """
    workers = max(1, min(os.cpu_count() or 1, len(images)))
    parts = np.array_split(images, workers)
    # All go at one pace, so the first tells how far they are.
    watched = [tracked(parts[0], "Running the int8 model"), *parts[1:]]
    with ThreadPoolExecutor(workers) as pool:  # `invoke` releases the GIL
        return np.concatenate(list(pool.map(partial(_interpret, tflite), watched, map(len, parts))))


def quick_outputs(tflite: bytes, images: np.ndarray) -> np.ndarray:
    """By LiteRT's fast kernels, which can be a few levels off. For statistics over many samples."""
    return _interpret(tflite, images, len(images), OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)


def quick_scores(tflite: bytes, images: np.ndarray) -> np.ndarray:
    """The real values of `quick_outputs`."""
    return _real(quick_outputs(tflite, images), output_grid(tflite))


def onnx_scores(onnx: bytes, images: np.ndarray, grid: Grid = PROBABILITIES) -> np.ndarray:
    """The same from `model.onnx`, whose output is on `grid`, or `model_float.onnx`, in ONNX Runtime."""
    import onnxruntime  # `predict` need not wait for it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # one small image is too little work to share out
    session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
    (image,) = session.get_inputs()
    quantized = image.type == "tensor(int8)"

    def score(pixels: np.ndarray) -> np.ndarray:
        values = as_input(pixels) if quantized else pixels.astype(np.float32)
        (scores,) = session.run(None, {image.name: values[None]})
        return _real(scores[0], grid) if quantized else scores[0]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return np.stack(list(tracked(pool.map(score, images), "Running the ONNX model", len(images))))


def _interpret(
    tflite: bytes,
    images: Iterable[np.ndarray],
    count: int,
    kernels: OpResolverType = OpResolverType.BUILTIN_REF,
) -> np.ndarray:
    interpreter = Interpreter(model_content=tflite, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    (image,), (scores,) = interpreter.get_input_details(), interpreter.get_output_details()
    outputs = np.empty((count, *scores["shape"][1:]), np.int8)
    for pixels, output in zip(images, outputs, strict=True):
        interpreter.set_tensor(image["index"], as_input(pixels)[None])
        interpreter.invoke()
        output[:] = interpreter.get_tensor(scores["index"])[0]
    return outputs


def _real(outputs: np.ndarray, grid: Grid) -> np.ndarray:
    return (outputs.astype(np.float32) - grid.zero_point) * grid.scale

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from pipeline.models.zoo.build import build
from pipeline.quantization.convert import to_tflite
from pipeline.quantization.fake_quant import calibrated
from pipeline.scoring.inference import onnx_scores
from stm32_export.onnx import float_onnx, quantized_onnx
from stm32_export.tflite import as_input
from tests.pipeline.quantization.int8 import micro_scores, quantized, tensors
from tests.pipeline.quantization.networks import BODIES, SHAPE, chain, layers, network, pictures, tutorial


def converted(tflite, folder):
    (folder / "model.tflite").write_bytes(tflite)
    return quantized_onnx(folder / "model.tflite")


def ends(graph):
    """The name, type and shape of each input and output."""
    kinds = {end.name: end.type.tensor_type for end in (*graph.input, *graph.output)}
    return [(name, kind.elem_type, [dim.dim_value for dim in kind.shape.dim]) for name, kind in kinds.items()]


@pytest.mark.parametrize("body", BODIES)
def test_the_qdq_file_is_the_tflite_model_with_plain_ends_and_one_transpose(body, tmp_path):
    tflite, images = quantized(body)[2], pictures(32, seed=1)
    file = converted(tflite, tmp_path)
    graph = onnx.load_from_string(file).graph
    int8 = onnx.TensorProto.INT8
    assert ends(graph) == [("image", int8, [1, *SHAPE]), ("scores", int8, [1, 4])]
    assert [node.op_type for node in graph.node].count("Transpose") <= 1
    read = {"scores", *(name for node in graph.node for name in node.input)}
    assert all(node.output[0] in read for node in graph.node)

    constants = {constant.name: numpy_helper.to_array(constant) for constant in graph.initializer}
    weights = {node.input[0]: node.input for node in graph.node if node.op_type == "DequantizeLinear"}
    kernels = {t.name.decode(): t.quantization.scale for t in tensors(tflite) if t.name.endswith(b"/kernel")}
    assert len(kernels) >= 3
    for name, scale in kernels.items():
        codes, its_scale, zero_point = map(constants.get, weights[f"{name}_uint8"])
        assert codes.dtype == np.uint8 and (zero_point == 128).all() and name not in constants
        np.testing.assert_array_equal(its_scale, scale)

    assert np.abs(onnx_scores(file, images) - micro_scores(tflite, images)).mean() < 1.5 / 256


def one_row(x):
    """As an imported 1-D model, whose depthwise strides are equal."""
    steps = [layers.ZeroPadding2D(((0, 0), (2, 0))), layers.Conv2D(4, (1, 3)), layers.LeakyReLU(0.1)]
    steps += [layers.SeparableConv2D(4, (1, 5), strides=2, padding="same"), layers.MaxPooling2D((1, 2))]
    return chain(x, *steps, layers.Flatten(), layers.Dense(4))


def one_column(x):
    steps = [layers.Conv2D(4, (5, 1), strides=(2, 1), activation="relu"), layers.DepthwiseConv2D((3, 1))]
    return chain(x, *steps, layers.Flatten(), layers.Dense(4))


def short_mobilenet(x):
    return build("mobilenet_v2", 3, 4, blocks=4, size=(16, 16)).call(x)


@pytest.mark.parametrize(
    ("body", "shape"), [(one_row, (1, 24, 6)), (one_column, (24, 1, 6)), (short_mobilenet, (16, 16, 3))]
)
def test_series_and_short_mobilenets_give_the_chips_scores(body, shape, tmp_path):
    model = network(body, shape)
    images = np.random.default_rng(0).integers(0, 256, (16, *shape), np.uint8)
    tflite = to_tflite(calibrated(model, images, per_channel_dense=False))
    expected = micro_scores(tflite, images)
    assert expected.std(axis=0).max() > 0.005
    assert np.abs(onnx_scores(converted(tflite, tmp_path), images) - expected).mean() < 1.5 / 256


@pytest.mark.parametrize("shape", [SHAPE, (12, 16, 1)])
def test_large_weights_on_bright_pixels_do_not_saturate(shape, tmp_path):
    # ONNX Runtime leaves the first and the last convolution in float anyway.
    steps = [*(layers.Conv2D(4, 3) for _ in range(3)), layers.Flatten(), layers.Dense(2)]
    model, images = network(lambda x: chain(x, *steps), shape), pictures(32, shape)
    # Every weight becomes 127, and a pair of 127 x 255 is twice what 16 bits hold.
    weights = [np.full_like(weight, 0.02) for weight in model.get_weights()]
    weights[-2] *= np.array([0.03, -0.03]) / shape[-1] ** 2
    model.set_weights(weights)
    tflite = to_tflite(calibrated(model, images, per_channel_dense=True))
    expected = micro_scores(tflite, images)
    assert expected[:, 0].std() > 0.01
    session = onnxruntime.InferenceSession(converted(tflite, tmp_path))  # with no option, as users open it
    scores = [session.run(None, {"image": as_input(image)[None]})[0][0] for image in images]
    np.testing.assert_allclose((np.int32(scores) + 128) / 256, expected, atol=1.5 / 256)


def test_the_float_file_takes_pixels_and_equals_keras():
    model, images = network(tutorial), pictures(4)
    file = float_onnx(model, SHAPE)
    real = onnx.TensorProto.FLOAT
    assert ends(onnx.load_from_string(file).graph) == [("image", real, [1, *SHAPE]), ("scores", real, [1, 4])]
    np.testing.assert_allclose(onnx_scores(file, images), model(images), atol=1e-4)

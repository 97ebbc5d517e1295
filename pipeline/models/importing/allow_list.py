"""What a model file may hold. Its config is checked as plain JSON, before Keras sees any of it.

Keras' own `safe_mode` is not enough: tf-keras ignores it for .h5 files, and imports any module that
a .keras file names.
"""

import re
from typing import Any

from stm32_export.errors import Error


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Layers that mean the same in Keras 2 and Keras 3.
PORTABLE = _names("""
    Conv2D DepthwiseConv2D SeparableConv2D Dense BatchNormalization Rescaling
    MaxPooling2D AveragePooling2D GlobalMaxPooling2D GlobalAveragePooling2D
    Flatten Reshape ZeroPadding2D Cropping2D UpSampling2D Dropout SpatialDropout2D
    Add Subtract Multiply Average Maximum Minimum Concatenate ReLU LeakyReLU PReLU ELU Softmax
""")
# Layers over a series. Each becomes its 2-D twin.
ONE_DIMENSIONAL = _names("""
    Conv1D DepthwiseConv1D SeparableConv1D MaxPooling1D AveragePooling1D GlobalMaxPooling1D
    GlobalAveragePooling1D ZeroPadding1D Cropping1D UpSampling1D SpatialDropout1D
""")
# Layers that pass their input on, outside training.
AUGMENTATION = _names("""
    RandomFlip RandomRotation RandomZoom RandomTranslation RandomShear RandomPerspective RandomHeight
    RandomWidth RandomElasticTransform RandomBrightness RandomContrast RandomHue RandomSaturation
    RandomSharpness RandomColorJitter RandomColorDegeneration RandomGrayscale RandomInvert RandomErasing
    RandomPosterization RandomGaussianBlur RandAugment AugMix MixUp CutMix GaussianNoise GaussianDropout
    AlphaDropout
""")
# Layers that bring an image to their own height and width.
FRAMING = _names("Resizing CenterCrop RandomCrop")
# Operators written straight into a model, by Keras 3's class or Keras 2's TensorFlow function.
OPERATORS = {
    **dict.fromkeys(("Add", "__operators__.add", "math.add"), "+"),
    **dict.fromkeys(("Subtract", "math.subtract"), "-"),
    **dict.fromkeys(("Multiply", "math.multiply"), "*"),
    **dict.fromkeys(("Divide", "TrueDivide", "math.divide", "math.truediv"), "/"),
    **dict.fromkeys(("Relu", "nn.relu"), "relu"),
    **dict.fromkeys(("Relu6", "nn.relu6"), "relu6"),
}
ACTIVATIONS = _names("""
    linear relu relu6 leaky_relu hard_sigmoid hard_swish hard_silu sigmoid tanh swish silu softmax
    elu selu gelu softplus softsign mish exponential
""")
_OTHER_CLASSES = _names("""
    Sequential Functional Model Pipeline InputLayer Activation Identity Normalization TFOpLambda
    ActivityRegularization PruneLowMagnitude ConstantSparsity PolynomialDecay
    Zeros Ones Constant RandomNormal RandomUniform TruncatedNormal VarianceScaling Orthogonal
    OrthogonalInitializer GlorotNormal GlorotUniform HeNormal HeUniform LecunNormal LecunUniform
    L1 L2 L1L2 OrthogonalRegularizer MaxNorm MinMaxNorm NonNeg UnitNorm
    TensorShape __tuple__ __numpy__ __tensor__ __keras_tensor__
""")
_CLASSES = PORTABLE | ONE_DIMENSIONAL | AUGMENTATION | FRAMING | _OTHER_CLASSES | OPERATORS.keys()
_KERAS_MODULE = re.compile(
    r"(tf_)?keras(\.src)?(\.(layers|models|engine|ops|initializers|regularizers|constraints)(\.\w+)*)?"
)
_FIX = "Save the model without it, or with standard Keras layers in its place."
_TOOLKIT_MODULE = "tensorflow_model_optimization.python.core.sparsity.keras.pruning_wrapper"
# By the start of a class's name.
_OTHER_FIXES = {
    "Cluster": "Save the model after tfmot.clustering.keras.strip_clustering.",
    "Quantize": "Give the float model from before quantize_model: the quantize stage does that part.",
}


def vetted(config: Any, layer: str = "") -> Any:
    """A copy of a model's JSON config, in float32 and without its optimizer, loss and metrics.

    Raises Error, naming the layer, at anything that is not listed above.
    """
    if isinstance(config, list):
        return [vetted(item, layer) for item in config]
    if not isinstance(config, dict):
        return config
    config = {key: value for key, value in config.items() if key != "compile_config"}
    if "class_name" in config:
        options = config.get("config")
        layer = options.get("name", layer) if isinstance(options, dict) else layer
        _check_class(config, layer)
    if "name" in config and "dtype" in config:
        config["dtype"] = "float32"
    if config.get("activation") is not None:
        config["activation"] = _activation(config["activation"], layer)
    return {key: vetted(value, layer) for key, value in config.items()}


def _check_class(entry: dict, layer: str) -> None:
    kind = entry["class_name"]
    if kind in ("Lambda", "__lambda__", "function"):
        raise Error(
            f"Layer '{layer}' holds Python code (a Lambda or a function), and code in a model file is "
            f"never run. {_FIX} If it only scales pixels, set model.input_range instead."
        )
    if (kind, entry.get("module")) == ("PruneLowMagnitude", _TOOLKIT_MODULE):
        return
    from_keras = _KERAS_MODULE.fullmatch(entry.get("module", "keras") or "")
    if kind not in _CLASSES or not from_keras or entry.get("registered_name") not in (None, kind):
        custom = "" if from_keras else "custom "
        fix = next((fix for start, fix in _OTHER_FIXES.items() if kind.startswith(start)), _FIX)
        raise Error(f"Layer '{layer}' uses the {custom}class {kind}, which cannot be deployed. {fix}")
    if kind == "TFOpLambda" and (function := entry["config"]["function"]) not in OPERATORS:
        raise Error(f"Layer '{layer}' calls tf.{function}, which cannot be deployed. {_FIX}")


def _activation(activation: str | dict, layer: str) -> str | dict:
    """Functions such as tf.nn.relu are stored with their module: only the name is passed on."""
    if isinstance(activation, dict) and activation.get("class_name") != "function":
        return activation  # a layer, vetted as any other
    name = (activation["config"] if isinstance(activation, dict) else activation).removesuffix("_v2")
    if name not in ACTIVATIONS:
        raise Error(f"Layer '{layer}' has the activation '{name}', which cannot be deployed. {_FIX}")
    return name

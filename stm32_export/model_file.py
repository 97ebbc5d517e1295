"""The bytes of a .tflite model, from that file or from a C array of it. Other models get advice."""

import re
from pathlib import Path

from stm32_export.errors import Error

_NO_CODE = re.compile(rb'"(?:\\.|[^"\\\n])*"|/\*.*?\*/|//[^\n]*|^[ \t]*#[^\n]*', re.DOTALL | re.MULTILINE)
_ARRAY = re.compile(rb"\{([-\s,0-9a-fA-FxXuU]+)\}")
_SOURCE_SUFFIXES = (".h", ".hh", ".hpp", ".c", ".cc", ".cpp", ".ino", ".inc")

_FULL_INTEGER = (
    "convert it with tf.lite.TFLiteConverter and full-integer quantization: a representative dataset, "
    "and TFLITE_BUILTINS_INT8 alone. Then compile the .tflite file."
)
_KERAS = (
    "a Keras model, which has yet to be quantized on some of its data. For a classifier, "
    "`tinykiln run --data DATA --set model.file=FILE --set train.epochs=0` does that and writes the C. "
    f"Otherwise {_FULL_INTEGER}"
)
_ONNX = (
    "an ONNX model. Make an int8 .tflite file of it, as with the onnx2tf package's `onnx2tf -i FILE -oiqt`, "
    "and compile the one named *_full_integer_quant.tflite."
)
_ADVICE = {".keras": _KERAS, ".h5": _KERAS, ".hdf5": _KERAS, ".onnx": _ONNX}


def read_tflite(file: Path) -> bytes:
    """What is neither of the two, nor known to be something else, is left for the reader to refuse."""
    if file.name == "saved_model.pb" or (file / "saved_model.pb").is_file():
        raise Error(f"{file} is a TensorFlow SavedModel. First {_FULL_INTEGER}")
    content, suffix = file.read_bytes(), file.suffix.lower()
    if _is_tflite(content):
        return content
    if suffix in _ADVICE:
        raise Error(f"{file} is {_ADVICE[suffix]}")
    models = {array for array in _byte_arrays(content) if _is_tflite(array)}
    if len(models) > 1:
        raise Error(f"{file} holds {len(models)} models. Put the one to compile in a file of its own.")
    if not models and suffix in _SOURCE_SUFFIXES:
        raise Error(
            f"{file} holds no whole array of a TFLite model's bytes, as numbers in braces such as "
            "`xxd -i` writes. If it only declares one, give the file that defines it."
        )
    return models.pop() if models else content


def _is_tflite(content: bytes) -> bool:
    return content[4:8] == b"TFL3"


def _byte_arrays(source: bytes) -> list[bytes]:
    text = _NO_CODE.sub(b"", source.replace(b"\0", b""))  # PowerShell's `>` writes UTF-16
    arrays = []
    for initializer in _ARRAY.findall(text):
        try:
            values = [int(word.rstrip(b"uU"), 0) for word in initializer.replace(b",", b" ").split()]
            arrays.append(bytes(value + 256 if -128 <= value < 0 else value for value in values))
        except ValueError:  # it is an array of something else
            continue
    return arrays

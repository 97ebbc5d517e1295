"""The table of built-in models. It imports no framework, so that a config is checked quickly.

To add one, write its function in pipeline/models/zoo/ and add a row. Name every layer, and pad with "same" so
that any size works, as blocks.py does. tests/pipeline/models/zoo/test_contract.py takes it into TFLite Micro.
"""

from typing import NamedTuple


class BuiltIn(NamedTuple):
    module: str  # in models/zoo/; has a function of the model's name, (images, width) -> feature map
    width: float  # the default, sized for a microcontroller
    blocks: int = 0  # how many it has, if it can be cut short
    for_photos: bool = True  # or else for sound and motion


MODELS = {
    "kiln4": BuiltIn("kiln", 1.0),
    "kiln8": BuiltIn("kiln", 1.0),
    "kiln16": BuiltIn("kiln", 1.0),
    "resnet8": BuiltIn("resnet", 1.0),
    "resnet14": BuiltIn("resnet", 1.0),
    "resnet20": BuiltIn("resnet", 1.0),
    "resnet32": BuiltIn("resnet", 1.0),
    "mobilenet_v1": BuiltIn("mobilenet", 0.25, blocks=13),
    "mobilenet_v2": BuiltIn("mobilenet", 0.35, blocks=17),
    "fd_mobilenet": BuiltIn("mobilenet", 0.25),
    "temporal3": BuiltIn("temporal", 1.0, for_photos=False),
    "temporal5": BuiltIn("temporal", 1.0, for_photos=False),
    "temporal7": BuiltIn("temporal", 1.0, for_photos=False),
}

MODEL_NAMES = tuple(MODELS)

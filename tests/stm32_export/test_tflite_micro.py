import re
import subprocess

import pytest
from ai_edge_litert import schema_py_generated as schema

from stm32_export.firmware.host import build_for_host
from stm32_export.tflite_micro import write_project_files
from tests.stm32_export.codegen.builder import Builder

LABELS = ['12" pizza', "l'été", "a*/b", "what??/", "<b>", "end\\", "é1\n2"]

# As TFLite Micro's micro_mutable_op_resolver.h spells them.
METHODS = {
    "ADD": "AddAdd",
    "AVERAGE_POOL_2D": "AddAveragePool2D",
    "CONCATENATION": "AddConcatenation",
    "CONV_2D": "AddConv2D",
    "DEPTHWISE_CONV_2D": "AddDepthwiseConv2D",
    "FULLY_CONNECTED": "AddFullyConnected",
    "HARD_SWISH": "AddHardSwish",
    "LEAKY_RELU": "AddLeakyRelu",
    "LOGISTIC": "AddLogistic",
    "MAX_POOL_2D": "AddMaxPool2D",
    "MEAN": "AddMean",
    "MUL": "AddMul",
    "PAD": "AddPad",
    "QUANTIZE": "AddQuantize",
    "RELU": "AddRelu",
    "RESHAPE": "AddReshape",
    "SOFTMAX": "AddSoftmax",
}

PROGRAM = r"""
#include <stdio.h>
#include "ai_model_config.h"
#include "model_data.c"
/* ST's application compares these in #if, where a name that is missing counts as 0, and so as equal. */
#if CAMERA_INTERFACE != CAMERA_INTERFACE_DCMI || CAMERA_INTERFACE == CAMERA_INTERFACE_USB \
    || CAMERA_INTERFACE == CAMERA_INTERFACE_SPI || DISPLAY_INTERFACE != DISPLAY_INTERFACE_USB \
    || DISPLAY_INTERFACE == DISPLAY_INTERFACE_SPI || !CAMERA_SENSOR || CAMERA_SENSOR != CAMERA_SENSOR_OV5640
#error
#endif
CLASSES_TABLE;
int main(void)
{
    printf("%d %d %d %d %d %d|", (int)__alignof__(model_data), INPUT_HEIGHT, INPUT_WIDTH, INPUT_CHANNELS,
           ASPECT_RATIO_MODE, PP_COLOR_MODE);
    for (int i = 0; i < NB_CLASSES; i++) printf("%s|", classes_table[i]);
    return !fwrite(model_data, MODEL_DATA_BYTES, 1, stdout);
}
"""


def outline(used, channels=3, field="builtinCode"):
    """A chain of bare operators. Its table has their codes in `field` alone, and one that it does not use."""
    builder = Builder((1, 24, 40, channels))
    x = builder.input
    for kind in used:
        x = builder.operator(kind, [x], builder.like(x, x.shape))
    codes = [getattr(schema.BuiltinOperator, name) for name in [*used, "DEQUANTIZE"]]
    builder.model.operatorCodes = [schema.OperatorCodeT(**{field: code}) for code in codes]
    return builder.finish(x)


@pytest.mark.parametrize("field", ["builtinCode", "deprecatedBuiltinCode"])
def test_the_resolver_has_each_operator_of_the_file_once(tmp_path, field):
    write_project_files(outline([*METHODS, "ADD"], field=field), LABELS, "crop", tmp_path)
    resolver = (tmp_path / "model_op_resolver.h").read_text()
    assert re.findall(r"resolver\.(Add\w+)", resolver) == list(METHODS.values())
    assert f"MicroMutableOpResolver<{len(METHODS)}>" in resolver


@pytest.mark.parametrize(
    ("resize", "channels", "settings"), [("crop", 3, "3 2 1"), ("pad", 1, "1 3 3"), ("stretch", 3, "3 1 1")]
)
def test_c_sees_the_aligned_file_its_settings_and_the_exact_names(tmp_path, resize, channels, settings):
    tflite = outline(["ADD"], channels)
    write_project_files(tflite, LABELS, resize, tmp_path)
    (tmp_path / "main.c").write_text(PROGRAM)
    output = subprocess.check_output([build_for_host(["main.c"], tmp_path, "zig", sanitize=False)])
    assert output == "|".join([f"16 24 40 {settings}", *LABELS, ""]).encode() + tflite

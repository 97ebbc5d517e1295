import numpy as np
import pytest

from pipeline.port.channels import model_channels, parse_names
from pipeline.runs.signal_format import Channel, SignalFormat
from stm32_export.errors import Error

LINES = np.array([[100, 1, 2, 3], [110, 0, 5, 1], [120, 4, 2, 2]])  # a clock, and then x, y and z


def model(*names, unit=""):
    return SignalFormat(100, 32, "samples", tuple(Channel(name, unit, 0, 1) for name in names))


@pytest.mark.parametrize(
    ("lines", "names", "signal", "first"),
    [
        (LINES[:, 1:], None, model("accX", "accY", "accZ"), [1, 2, 3]),
        (LINES[:, 1:], None, model("z", "y", "x"), [3, 2, 1]),
        (LINES, None, model("ch2", "ch3", "ch4"), [1, 2, 3]),
        (LINES, "t, ax[g],ay[g],az[g]", model("az", "ax", unit="mg"), [3000, 1000]),
    ],
)
def test_a_lines_values_become_the_models_channels(lines, names, signal, first):
    np.testing.assert_allclose(lines[0] @ model_channels(lines, parse_names(names), signal), first)


@pytest.mark.parametrize(
    ("names", "signal", "message"),
    [
        (
            None,
            model("ch1", "ch2"),
            "sends 4 values a line, and the model takes 2 channels .ch1, ch2.*--names",
        ),
        ("t,a,b,c", model("x", "y", "z"), "not the model's: it needs one column each of x, y, z"),
        ("x,y,z", model("x", "y", "z"), "has 3 names, and the board sends 4"),
        ("t,x,X,z", model("x", "y", "z"), "a name of its own"),
    ],
)
def test_other_channels_than_the_models_are_refused(names, signal, message):
    with pytest.raises(Error, match=message):
        model_channels(LINES, parse_names(names), signal)

from xml.etree import ElementTree

import numpy as np

from pipeline.inputs.motion.chart import chart
from pipeline.runs.signal_format import Channel, SignalFormat


def test_each_sensor_has_a_panel_with_its_range_unit_and_names():
    units = {"ax": "mg", "ay": "mg", "az": "mg", "<p>": "hPa"}
    signal = SignalFormat(50, 100, "samples", tuple(Channel(*pair, 0, 1) for pair in units.items()))
    svg = ElementTree.fromstring(chart(np.linspace([-2.5, 0, 0, 990], [0, 0, 1500, 1013], 100), signal))
    assert [text.strip() for text in svg.itertext() if text.strip()] == [
        *("ax", "ay", "az", "1500", "mg", "-2.5"),
        *("<p>", "1013", "hPa", "990", "0", "2 s"),
    ]
    lines = [line.get("points").split() for line in svg.findall(".//{*}polyline")]
    assert len(lines) == 4 and (lines[3][0], lines[3][-1]) == ("0.0,64.0", "186.0,0.0")

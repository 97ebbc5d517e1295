import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.report.curves import BOTTOM, LEFT, RIGHT, TOP, chart
from tests.pipeline.report.made_up import history


def test_bands_follow_the_resolution_and_points_meet_their_ticks():
    drawn = chart(history(val_accuracy=0.8), ["val_accuracy"], kept_epoch=3, percent=True)
    epoch = (RIGHT - LEFT) / 4
    assert [(band.label, band.width / epoch) for band in drawn.bands] == [
        ("16×16", 2),
        ("24×24", 1),
        ("32×32", 1),
    ]
    x, y = ({label: place for place, label in ticks} for ticks in (drawn.x_ticks, drawn.y_ticks))
    assert drawn.lines["val_accuracy"] == [(x[str(n)], y[f"{20 * n}%"]) for n in (1, 2, 3, 4)]
    assert drawn.kept == x["3"]
    assert y["80%"] < y["20%"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1e6) | st.sampled_from([math.nan, math.inf]), min_size=1, max_size=40))
def test_any_history_stays_inside_the_plot(losses):
    rows = [{"epoch": n, "height": 8, "width": 8, "loss": loss} for n, loss in enumerate(losses, 1)]
    points = chart(rows, ["loss"], 1, percent=False).lines["loss"]
    assert len(points) == sum(map(math.isfinite, losses))
    assert all(LEFT <= x <= RIGHT and TOP <= y <= BOTTOM for x, y in points)


@pytest.mark.parametrize("score", [0, 1])
def test_a_flat_accuracy_keeps_its_axis_between_none_and_all(score):
    rows = [{"epoch": 1, "height": 8, "width": 8, "accuracy": score}]
    levels = [int(label[:-1]) for _, label in chart(rows, ["accuracy"], 1, percent=True).y_ticks]
    assert 0 <= levels[0] < levels[-1] <= 100

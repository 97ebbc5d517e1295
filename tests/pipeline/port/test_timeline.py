import numpy as np
import pytest

from pipeline.port.lines import Line
from pipeline.port.timeline import in_whole_bursts, timeline_of
from stm32_export.errors import Error


def arriving(sent, batch_s=0.016):
    """As through a USB bridge, which sends what it has at intervals, to a computer that is sometimes busy."""
    batches = np.ceil(sent / batch_s).astype(int)
    delays = np.random.default_rng(0).exponential(0.002, batches.max() + 1)
    return [Line(float(time), "1", 1) for time in np.maximum.accumulate(batches * batch_s + delays[batches])]


@pytest.mark.parametrize(("rate_hz", "batch_s"), [(12.5, 0.001), (104, 0.016), (1000, 0.016), (1666, 0.1)])
def test_the_rate_is_the_boards_whatever_held_its_lines_up(rate_hz, batch_s):
    sent = np.arange(round(5 * rate_hz)) / rate_hz
    sent[sent < 0.4] = 0.4  # what the bridge held before the port was opened
    sent[(sent > 2) & (sent < 2.7)] = 2.7  # the computer was busy
    timeline = timeline_of(arriving(sent, batch_s))
    assert timeline.rate_hz == pytest.approx(rate_hz, rel=0.002)
    assert not timeline.pauses


def test_pauses_between_gestures_are_gaps_in_time_and_leave_the_rate_alone():
    sent = np.concatenate([start + np.arange(119) / 119 for start in (0, 3, 4.5, 9)])
    timeline = timeline_of(arriving(sent, 0.001))
    assert timeline.rate_hz == pytest.approx(119, rel=0.002)
    assert list(timeline.pauses) == [119, 238, 357]
    np.testing.assert_allclose(timeline.times(len(sent)), sent, atol=0.03)


def test_lines_that_came_at_once_have_no_rate():
    with pytest.raises(Error, match="too nearly at once"):
        timeline_of(arriving(np.linspace(0, 0.05, 500)))


def test_a_burst_that_two_batches_share_comes_whole_and_a_steady_stream_never_waits(monkeypatch):
    def through(arrivals):
        def batches():
            for end in np.arange(0.05, 3, 0.05):
                monkeypatch.setattr("pipeline.port.timeline.monotonic", lambda end=end: end)
                yield [Line(time, "1", 1) for time in arrivals if end - 0.05 <= time < end]

        return [len(some) for some in in_whole_bursts(batches(), 50) if some]

    bursts = [0.001 + 0.64 * burst + line / 640 for burst in range(4) for line in range(32)]
    assert through(bursts) == [32] * 4
    assert max(through(0.001 + np.arange(100) / 50)) == 3

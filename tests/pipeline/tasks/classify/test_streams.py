"""Misses, false alarms and states, on streams whose answers are worked out by hand."""

import numpy as np
import pytest

from pipeline.inputs.signal.store import Store
from pipeline.inputs.signal.windows import WINDOW
from pipeline.runs.signal_format import Channel, SignalFormat
from pipeline.tasks.classify.events import chosen_percent, scored_events, steadiest
from pipeline.tasks.classify.examples import Examples
from pipeline.tasks.classify.groups import group_scores
from pipeline.tasks.classify.held_out import part_of
from pipeline.tasks.classify.joining import Heard, Truth, joined
from pipeline.tasks.classify.states import followed, tuned_evidence
from pipeline.tasks.classify.tracker import Tracker
from stm32_export.frontends.signal.detector import Detector
from stm32_export.frontends.signal.signal import Signal
from stm32_export.frontends.window.axes import SensorAxis
from stm32_export.frontends.window.window import Scaled

FRONT_END = Signal(10, 10, Scaled((SensorAxis("x"),)), 10)  # a window a second
DETECTOR = Detector(smoothing=1, percent=70, pause=0, idle=(0,))


def heard(*seconds):
    """From the true class, the answer and its percent, for each second."""
    truth, answers, percents = np.transpose(seconds)
    shares = np.where(answers[:, None] == np.arange(6), percents[:, None], (100 - percents[:, None]) / 5)
    firsts = np.flatnonzero(np.diff(truth, prepend=-1))
    pieces = Truth(10 * firsts, 10 * np.append(firsts[1:], len(truth)), truth[firsts], 10 * len(truth))
    return Heard(np.ceil(2.56 * shares - 128).astype(np.int8), pieces)


def spoken(words, alarms, seconds=3600):
    """Words and false alarms of these percents, in so many seconds of the idle class."""
    rows = [
        row for true, some in ((1, words), (0, alarms)) for p in some for row in ((true, 1, p), (0, 0, 99))
    ]
    return [heard(*rows, *[(0, 0, 99)] * (seconds - len(rows)))]


def test_a_wrong_class_is_a_miss_and_a_false_alarm_and_a_class_that_is_never_found_is_named():
    stream = heard(*[(1, 1, 90), (0, 0, 90), (2, 1, 90), (0, 0, 90), (1, 1, 60), (0, 0, 90)] * 10)
    score = scored_events(stream, FRONT_END, DETECTOR, "abcdef")
    assert (score.count, score.missed, score.never_fired) == (30, 20, ["c"])
    assert score.false_alarms_an_hour == pytest.approx(600)
    assert score.interval[0] < 600 < score.interval[1]
    assert [one.missed for one in score.tradeoff[:3]] == pytest.approx([1 / 3, 1 / 3, 2 / 3])


def test_the_threshold_lies_between_the_false_alarms_and_the_words():
    for alarm, word in ((55, 65), (84, 94)):
        chosen = chosen_percent(spoken([word] * 20, [alarm] * 30, 600), FRONT_END, DETECTOR, 6, None)
        assert alarm < chosen.percent <= word and (chosen.source, chosen.false_alarms) == ("false_alarms", 0)


def test_only_a_rate_that_the_user_asks_for_may_cost_many_events():
    stream = spoken([60] * 2 + [75] * 18, [80] * 30, 600)
    default, asked = (chosen_percent(stream, FRONT_END, DETECTOR, 6, rate) for rate in (None, 10))
    assert (default.percent, default.source, default.false_alarms) == (75, "misses", 30)
    assert asked.percent > 80 and asked.false_alarms == 0


@pytest.mark.parametrize(("words", "lasting", "hops"), [(20, 6, 6), (20, 4, 4), (20, 3, 3), (5, 6, 3)])
def test_a_detector_averages_for_as_long_as_enough_words_score_high(words, lasting, hops):
    stream = heard(*([(0, 0, 95)] * 12 + [(1, 1, 95)] * lasting) * words, *[(0, 0, 95)] * 6)
    detector = Detector(smoothing=3, percent=70, pause=6, idle=(0,))
    assert steadiest([stream], FRONT_END, detector, 6).smoothing == hops


def test_a_state_is_wrong_until_it_has_followed_a_change():
    stream = heard(*[(1, 1, 90)] * 10, *[(2, 2, 90)] * 4, (2, 3, 90), *[(2, 2, 90)] * 5)
    quick, steady = (followed([stream], FRONT_END, Tracker(6, 6, evidence)) for evidence in (100, 300))
    assert (quick.right, quick.lag_s, quick.changes_an_hour) == pytest.approx((17 / 20, 1, 3 * 180))
    assert (steady.right, steady.lag_s, steady.changes_an_hour) == pytest.approx((16 / 20, 2, 180))
    assert steady.true_changes_an_hour == pytest.approx(180)


def test_answers_that_flicker_get_a_steadier_tracker():
    def tuned(flicker):
        rows = [
            (true, 5 if second % 8 in flicker else true, 90) for true in (1, 2, 3) for second in range(40)
        ]
        return tuned_evidence([heard(*rows)], FRONT_END, Tracker(6, 6))

    assert tuned(()) < 225 < 2 * 225 < tuned((4, 5))


def test_even_scores_give_no_state_and_change_none():
    even, sure = [-128 + 256 // 6] * 6, [127, *[-128] * 5]
    assert (
        Tracker(6, 6, 200).states(np.array([even] * 50 + [sure] + [even] * 50)).tolist()
        == [-1] * 50 + [0] * 51
    )


@pytest.mark.parametrize("lasting", [True, False])
def test_a_joined_stream_holds_each_recording_where_its_truth_says(lasting, tmp_path):
    store = Store(tmp_path, SignalFormat(10, 10, "samples", (Channel("x", "", 0, 1),)))
    labels, lengths = np.arange(12) % 3, np.array([30] * 11 + [600])
    np.repeat(labels, lengths).astype(np.float32).tofile(store.samples_file)
    windows = np.zeros(12, WINDOW)
    windows["end"], windows["first"] = lengths.cumsum(), lengths.cumsum() - lengths
    examples = Examples(windows, labels, np.repeat(["anna", "ben"], 6), np.ones(12, bool))
    samples, truth = joined(store, examples, lasting, 1000)
    assert np.sum(truth.ends - truth.starts) == lengths.sum() and (len(samples) == lengths.sum()) == lasting
    assert all((samples[start:end] == label).all() for start, end, label in zip(*truth[:3], strict=True))
    assert len(joined(store, examples, lasting, 10)[0]) < 400


def test_a_class_with_few_windows_repeats_them():
    labels = np.repeat([0, 1, 2], [1000, 100, 400])
    examples = Examples(*[labels] * 4)
    assert np.bincount(labels[examples.balanced_rows()]).tolist() == [1000, 500, 400]


def test_groups_are_scored_apart_with_the_worst_first():
    scores = group_scores(np.array([1, 1, 0, 1, 0], bool), ["anna", "anna", "ben", "ben", ""])
    assert [(one.group, one.samples, one.accuracy) for one in scores] == [("ben", 2, 0.5), ("anna", 2, 1)]


@pytest.mark.parametrize("recordings", [1, 2, 9, 10])
def test_no_fold_hears_the_half_of_the_negatives_that_scores(recordings):
    windows = np.array([(0, 1000 * n, 1000 * (n + 1), n, True) for n in range(recordings)], WINDOW)
    negatives = Examples(windows, np.zeros(recordings), np.arange(recordings), np.zeros(recordings, bool))
    choosing, scoring = (part_of(negatives, half, 2, 10) for half in (0, 1))
    parts = [scoring, *(part_of(choosing, fold, 5, 10) for fold in range(5))]
    heard = [at for part in parts for one in part.windows for at in range(one["first"], one["end"])]
    assert sorted(heard) == list(range(1000 * recordings))

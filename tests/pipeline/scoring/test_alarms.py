"""Counting false alarms, and the threshold for a rate of them."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline.scoring.alarms import Alarms, count_alarms, hours_to_show
from stm32_export.frontends.signal.detector import Detector

DETECTOR = Detector(smoothing=1, percent=50, pause=3)


def stream_of(log_odds):
    """A peak every ten hops, and nothing between."""
    scores = np.full((10 * len(log_odds), 1), -128)
    scores[::10, 0] = np.minimum(127, 256 / (1 + np.exp(-log_odds)) - 128)
    return scores


def test_the_counts_are_the_detectors_own_though_quiet_hops_are_skipped():
    rng, detector = np.random.default_rng(0), Detector(smoothing=3, percent=50, pause=5, idle=(0,))
    bursts = np.repeat(rng.random((500, 3)) ** 12, 4, axis=0) * rng.uniform(0.7, 1, (2000, 3))
    scores = (256 * bursts).astype(int) - 128
    counts = count_alarms(scores, detector, hours=1).counts
    direct = [len(replace(detector, percent=percent).firings(scores)) for percent in counts]
    assert list(counts.values()) == np.maximum.accumulate(direct).tolist() and max(direct) > 40


def test_with_sound_enough_the_threshold_is_the_lowest_whose_count_keeps_to_the_rate():
    shares = np.repeat([0.905, 0.705, 0.405], [25, 25, 200])
    alarms = count_alarms(stream_of(np.log(shares / (1 - shares))), DETECTOR, hours=10)
    assert (alarms.percent_for(5), alarms.percent_for(4.9), alarms.percent_for(25)) == (41, 71, 1)
    assert alarms.percent_for(25, lowest=30) == 30


def test_twenty_minutes_give_a_threshold_that_mostly_keeps_to_one_an_hour():
    """There are 300 peaks an hour, whose log-odds fall from -2 with a scale of 0.5."""
    rates = []
    for seed in range(15):
        peaks = np.random.default_rng(seed).exponential(0.5, 100) - 2
        percent = count_alarms(stream_of(peaks), DETECTOR, hours=1 / 3).percent_for(1)
        rates.append(300 * np.exp(-(np.log(percent / (100 - percent)) + 2) / 0.5))
    assert np.mean(np.less(rates, 1.5)) >= 0.8 and 0.15 < np.median(rates) < 1


def test_no_estimate_is_under_the_count():
    alarms = count_alarms(stream_of(np.append(np.linspace(-2, -1.5, 50), 3)), DETECTOR, hours=0.5)
    assert alarms.expected(90) == 2 and alarms.percent_for(1) == 95


def test_a_minute_of_weak_peaks_does_not_ask_for_the_highest_threshold():
    alarms = count_alarms(stream_of(np.random.default_rng(0).normal(-2, 0.4, 18)), DETECTOR, hours=1 / 60)
    assert 25 < alarms.percent_for(1) < 80
    assert count_alarms(np.full((500, 1), -128), DETECTOR, hours=1 / 60).percent_for(1, lowest=25) == 25


def test_the_interval_is_poissons():
    alarms = Alarms(hours=2, counts={99: 0, 98: 3})
    assert alarms.interval(98) == pytest.approx((0.619 / 2, 8.767 / 2), abs=1e-3)
    assert alarms.interval(99) == pytest.approx((0, 3.689 / 2), abs=1e-3)
    assert hours_to_show(0.5) == pytest.approx(7.378, abs=1e-3)

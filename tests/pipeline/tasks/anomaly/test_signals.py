"""A signal's model and its C, on a pump that is made up."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from pipeline.config.input import Stream
from pipeline.inputs.signal.recording import Stretch
from pipeline.inputs.signal.shaping import shaped
from pipeline.runs.plan import Plan
from pipeline.runs.signal_format import Channel, SignalFormat
from pipeline.tasks.anomaly.example import RATE_HZ, SPEEDS_HZ, pump
from pipeline.tasks.anomaly.results import ExportedDetector
from pipeline.tasks.anomaly.signals import why
from pipeline.tasks.anomaly.signals.alarm import Alarm
from pipeline.tasks.anomaly.signals.answer import watching
from pipeline.tasks.anomaly.signals.features import Features, profile_of
from pipeline.tasks.anomaly.signals.fitting import (
    MOST_FOLDS,
    fit_states,
    in_parts,
    lone_groups,
    rare_windows,
    with_rare_spread,
)
from pipeline.tasks.anomaly.signals.listening import Monitor
from pipeline.tasks.anomaly.signals.made_up import windows_near
from pipeline.tasks.anomaly.signals.network import int8_model, stand_in
from pipeline.tasks.anomaly.signals.on_chip import Normal
from pipeline.tasks.anomaly.threshold import folds_of, margin_for, threshold_of
from pipeline.tasks.anomaly.verdict import scores_of
from pipeline.tasks.task import Shipped
from stm32_export.errors import Error
from stm32_export.firmware.host import build_for_host
from stm32_export.firmware.toolchain import call
from stm32_export.frontends.export import estimate_needs, write_c
from stm32_export.tflite import as_input
from tests.stm32_export.codegen.oracle import tflite_micro_outputs

WINDOW = 256
AXES = tuple(Channel(name, "g", centre, 3.5) for name, centre in zip("xyz", (0, 0, 1), strict=True))


def plan_of(signal):
    plan = Plan(["good"], (0, 0), "gray", None, 1, False, False, task="anomaly")
    return shaped(plan, signal, as_picture=False)


PLAN = plan_of(SignalFormat(RATE_HZ, WINDOW, "profile", AXES))
FEATURES = Features.planned(PLAN)


def windows(count, seed, fault="good", speeds=SPEEDS_HZ):
    rng = np.random.default_rng(seed)
    return np.float32([pump(speed, WINDOW / RATE_HZ, rng, fault) for speed in speeds for _ in range(count)])


def rows_of(some):
    return FEATURES.of(profile_of(PLAN).compute(some))


@dataclass
class Built:
    plan: Plan
    states: object
    folder: Path

    def __post_init__(self):
        self.tflite = int8_model(self.plan.shape, Features.planned(self.plan), self.states)
        front_end, self.verdicts = watching(self.plan, Stream(), self.states)
        write_c(self.tflite, front_end, self.folder)
        sources = [Path(__file__).with_name("watch.c"), "model.c", "model_signal.c"]
        self.program = build_for_host(["-O1", "-I.", *sources], self.folder, "zig", bool(shutil.which("cc")))

    def obey(self, *commands):
        """Pairs of a letter of watch.c and windows. Returns the answers to the last pair."""
        content = b"".join(letter.encode() + one.tobytes() for letter, some in commands for one in some)
        (self.folder / "commands.bin").write_bytes(content)
        call([self.program], self.folder)
        return np.fromfile(self.folder / "answers.bin", np.int32)[-len(commands[-1][1]) :]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    rows = rows_of(windows(80, seed=0))
    fitted = fit_states(rows, np.arange(len(rows)) // 20, FEATURES)
    return Built(
        PLAN,
        fitted.states.over(threshold_of(fitted.held_out, 0.01) * margin_for(12)),
        tmp_path_factory.mktemp("c"),
    )


def hard_windows(shape, scale):
    rng, square = np.random.default_rng(0), np.sign(np.sin(np.arange(shape[0]) * 0.3))[:, None]
    plain = [np.zeros(shape), np.ones(shape), -np.ones(shape), square * np.ones(shape)]
    return scale * np.stack(plain + [rng.normal(0, 10.0**-power, shape) for power in range(5)])


def test_the_c_scores_as_tflite_micro_does_and_near_the_exact_distance(built):
    some = np.concatenate([windows(6, 1), windows(2, 1, "whine"), np.float32(hard_windows((WINDOW, 3), 9))])
    inputs = profile_of(PLAN).compute(some)[:, None]
    scores = built.obey(("c", some))
    np.testing.assert_array_equal(
        scores, scores_of(tflite_micro_outputs(built.tflite, as_input(inputs))).ravel()
    )
    exact = 100 * built.states.scores(FEATURES.of(inputs))
    np.testing.assert_allclose(scores[exact < 260], exact[exact < 260], atol=4, rtol=0.02)
    assert scores[exact >= 260].min() >= 256


def test_the_c_of_sound_gives_the_twins_integers_from_silence_to_full_scale(tmp_path):
    plan = plan_of(SignalFormat(16_000, 4096, "profile"))
    sound = Built(plan, stand_in(Features.planned(plan)).over(20), tmp_path)
    some = hard_windows((4096, 1), 32768).clip(-32768, 32767).astype(np.int16)
    unit, rows = Normal(sound.verdicts.learning), Features.planned(plan).of(profile_of(plan).compute(some))
    for row in rows[::2]:
        unit.learn(row)
    np.testing.assert_array_equal(sound.obey(("l", some[::2]), ("k", some)), unit.scores(rows))


def test_new_normal_windows_pass_and_faults_do_not(built):
    assert np.mean(built.obey(("c", windows(60, 2))) > 100) <= 0.03
    for fault in ("unbalance", "whine", "knock"):
        assert np.mean(built.obey(("c", windows(10, 2, fault, speeds=[24, 33]))) > 100) >= 0.8


def test_the_score_goes_on_rising_well_past_the_threshold(built):
    window = windows(1, 3)[1]
    louder = np.float32([(window - window.mean(0)) * gain + window.mean(0) for gain in (1, 1.25, 1.4, 1.6)])
    scores = built.obey(("c", louder))
    assert (np.diff(scores) > 0).all() and scores[0] <= 100 and scores[-1] > 200


def test_a_dead_stuck_or_clipped_sensor_is_unusual_by_the_laptop_and_by_the_chip(built):
    stuck, clipped, dropout, nothing = windows(4, 4)[4:8]
    stuck[:, 1], clipped[:, 0], dropout[100:170], nothing[:] = (
        0.01,
        clipped[:, 0].clip(-0.05, 0.05),
        0,
        np.nan,
    )
    broken = np.stack([stuck, clipped, dropout, nothing, np.zeros_like(stuck)])
    assert built.obey(("c", broken)).min() > 100
    assert built.obey(("l", windows(20, 0)), ("k", broken)).min() > 100
    assert why.reason(built.states.differences(rows_of(broken))[0], built.states, PLAN).startswith("y: stuck")


def test_the_reason_names_the_axis_and_the_band(built):
    (differences,) = built.states.differences(rows_of(windows(1, 5, "whine", speeds=[33])))
    reason = why.reason(differences, built.states, PLAN)
    low, high = re.fullmatch(r"z: .*?(\d+) to (\d+) Hz is [\d.]+ dB louder", reason).groups()
    assert int(low) < 170 < int(high)


def test_the_chip_learns_the_twins_integers_from_windows_or_a_stream(built):
    learnt = np.concatenate([windows(14, 6), np.float32(hard_windows((WINDOW, 3), 9))])
    tried, unit = np.concatenate([windows(3, 7), windows(1, 7, "knock")]), Normal(built.verdicts.learning)
    for row in rows_of(learnt):
        unit.learn(row)
    for learn, check in ("lk", "LK"):
        np.testing.assert_array_equal(
            built.obey((learn, learnt), (check, tried)), unit.scores(rows_of(tried))
        )


def test_a_unit_learns_another_machine_that_is_mounted_otherwise_and_is_less_steady(built):
    def other(count, seed, fault="good"):
        some = windows(count, seed, fault, speeds=(19, 41))
        gains = np.random.default_rng(seed).uniform(1.6, 2.4, (len(some), 1, 1))
        return np.float32(((some - [0, 0, 1]) * gains + [0, 0, -1])[..., [2, 0, 1]])

    assert built.obey(("c", other(5, 0))).min() > 100
    scores = built.obey(("l", other(50, 1)), ("k", np.concatenate([other(40, 2), other(5, 3, "unbalance")])))
    assert np.mean(scores[:80] > 100) <= 0.05 and scores[80:].min() > 100


def test_long_learning_overflows_nothing_forgets_no_state_and_takes_a_new_one(built):
    rare, usual, late = (windows(count, 8, speeds=[hz]) for count, hz in ((8, 24), (150, 33), (8, 48)))
    scores = built.obey(("l", rare), ("y", rare[:1]), ("l", usual), ("l", late), ("k", windows(5, 9)))
    assert scores.max() <= 100


def test_zeros_and_erased_flash_have_learnt_nothing(built):
    some = windows(2, 10)
    assert built.obey(("e", some[:1]))[0] == built.verdicts.learning.normal_bytes
    for start in ([], [("e", some[:1])]):
        np.testing.assert_array_equal(built.obey(*start, ("k", some)), built.obey(("c", some)))
        assert built.obey(*start, ("l", some[:1]), ("k", some[:1]))[0] == 0


def test_one_fault_raises_one_alarm_even_if_it_flickers(built):
    good, bad = (
        windows(1, 11, name, speeds=[33]).repeat(n, 0) for name, n in (("good", 15), ("unbalance", 4))
    )
    stream = np.concatenate([good[:3], bad, good[:3], bad, good, bad])
    assert np.flatnonzero(built.obey(("a", stream))).tolist() == [3, 29]
    assert [alarm.hop for alarm in built.verdicts.alarm.raised(built.obey(("c", stream)))] == [3, 29]


def test_the_self_tests_windows_have_scores_that_differ_and_do_not_saturate(built):
    scores = built.obey(("c", windows_near(built.states, PLAN, 10)))
    assert len(set(scores)) >= 5 and np.median(scores) < 400


def test_predict_gives_one_event_for_a_fault_in_a_long_recording_and_live(built):
    built.states.save(built.folder / ExportedDetector.states_file)
    exported = ExportedDetector(bytes=0, shipped="ptq", resize="crop", folder=built.folder)
    listener, rng = Monitor(Shipped(PLAN, exported, built.tflite, [])), np.random.default_rng(14)
    good, bad = np.float32(pump(33, 10, rng)), np.float32(pump(33, 3, rng, "unbalance"))
    assert listener.recording("", [Stretch(good)]).row.items() >= {"unusual": False, "events": []}.items()

    samples = np.concatenate([good, bad, good])
    row = listener.recording("", [Stretch(samples, start=100)]).row
    (event,) = row["events"]
    assert row["unusual"] and row["score"] == event["score"] > 1
    assert event["start_s"] == pytest.approx(109.7, abs=0.4) and event["end_s"] == pytest.approx(
        113.3, abs=0.4
    )

    hop, answer = listener.live()
    ends = range(WINDOW, len(samples), hop)
    (told,) = [
        one for end in ends for one in answer(samples[end - WINDOW : end], end / RATE_HZ).row["events"]
    ]
    assert told["start_s"] == pytest.approx(event["start_s"] - 100)
    with pytest.raises(Error, match="shorter than the model's window"):
        listener.recording("", [Stretch(good[:200])])


def test_a_slight_excess_has_to_last():
    alarm = Alarm(evidence=120, quiet_hops=12)
    assert not alarm.raised(np.array([125, 125, 125, 125, 60, 60, 60] * 5))
    assert alarm.raised(np.array([60] + [110] * 20)) == [(1, 12, 20)]


def test_the_only_recording_of_a_state_does_not_raise_the_threshold():
    rows = rows_of(
        np.concatenate([windows(100, 12, speeds=[33]), windows(20, 12, speeds=[48]) * 6 - [0, 0, 5]])
    )
    groups = np.repeat(list("abcdef"), 20)
    assert lone_groups(rows, groups) == ["f"]
    fitted = fit_states(rows, in_parts(folds_of(groups, MOST_FOLDS), groups, ["f"]), FEATURES)
    states = fitted.states.over(threshold_of(fitted.held_out, 0.01))
    assert states.scores(rows_of(windows(5, 13, "whine", speeds=[33]))).min() > 1


@pytest.mark.parametrize(
    ("rate_hz", "window", "channels"),
    [
        (16_000, 32_000, 0),
        (8000, 16_000, 0),
        (50, 256, 3),
        (50, 256, 9),
        (12_800, 4096, 1),
        (12_800, 4096, 3),
        (1000, 2048, 6),
    ],
)
def test_a_model_takes_at_most_32_kib_of_flash_and_8_of_ram(rate_hz, window, channels):
    plan = plan_of(SignalFormat(rate_hz, window, "profile", (AXES * 3)[:channels]))
    states = stand_in(Features.planned(plan))
    front_end, _ = watching(plan, Stream(), states)
    needs = estimate_needs(int8_model(plan.shape, Features.planned(plan), states), front_end, "m4")
    assert needs.flash_bytes <= 32 * 1024
    assert needs.arena_bytes + needs.stack_bytes + front_end.buffer_bytes <= 8 * 1024


def test_a_state_that_fills_a_part_of_one_recording_does_not_raise_the_threshold():
    some = windows(200, 12, speeds=[33])
    some[44:52] = np.random.default_rng(0).normal([0, 0, 1], 0.002, some[44:52].shape)  # switched off
    rows, folds = rows_of(some), np.arange(200) // 20
    rare = rare_windows(rows, folds)
    assert np.flatnonzero(rare).tolist() == list(range(44, 52))
    fitted = fit_states(rows, with_rare_spread(folds, rare), FEATURES)
    states = fitted.states.over(threshold_of(fitted.held_out, 0.01))
    assert states.scores(rows_of(windows(5, 13, "whine", speeds=[33]))).min() > 1

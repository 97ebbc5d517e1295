"""From a board's serial port to logs, to a model, and to its answers on that port."""

import json

import numpy as np
import pytest

import tinykiln
from pipeline.commands.record import record
from pipeline.commands.watch import watch
from pipeline.runs.run_folder import RunFolder
from stm32_export.errors import Error
from tests.commands import TINYKILN, call
from tests.pipeline.port.board import board, printed

TONES_HZ = {"hum": 60, "whine": 270}


def vibration(label, count, seed=0):
    phases = 2 * np.pi * TONES_HZ[label] * np.arange(count)[:, None] / 1000 + [0, 1, 2]
    return printed(np.round(300 * np.sin(phases) + np.random.default_rng(seed).normal(0, 30, (count, 3))))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("live")
    for label in TONES_HZ:
        with board(vibration(label, 3000), then_unplugged=True) as port:
            record(port, label, None, home / "data", 115_200)
    keys = {"train.epochs": 12, "train.batch_size": 8, "model.width": 0.25, "quantize.epochs": 0}
    return tinykiln.run("export-tflite", data=home / "data", run=home / "run", set=keys)


def test_a_model_of_recorded_logs_answers_every_hop_of_a_live_stream(run):
    lines = [b"0,5,5\r\nReady\r\n", *vibration("hum", 1500, 1), *vibration("whine", 1500, 2)]
    with board(lines, then_unplugged=True) as port:
        done = call(*TINYKILN, "predict", "--run", run, "--port", port, "--json")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    times = np.array([row["time_s"] for row in rows])
    window, hop = times[0], np.diff(times).mean()
    assert list(rows[0]) == ["time_s", "label", "sure", "scores", "state", "events"]
    assert np.ptp(np.diff(times)) < 0.0015 and times[-1] == pytest.approx(3 - hop / 2, abs=hop / 2 + 0.015)
    assert {row["label"] for row in rows if row["time_s"] <= 1.5} == {"hum"}
    assert {row["label"] for row in rows if row["time_s"] >= 1.5 + window} == {"whine"}
    assert [event["label"] for row in rows for event in row["events"]] == ["hum", "whine"]
    assert "Left out 1 damaged or partial line and 1 message." in done.stderr


def test_no_window_spans_a_pause_and_events_are_printed_as_they_come(run, capsys):
    lines = [b"\n", *vibration("hum", 700), *[b""] * 800, *vibration("whine", 9000)]
    with board(lines) as port:
        watch(RunFolder(run), port, 115_200, 2.5, as_json=False)
    answers = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert not [words for words in answers if 0.72 < float(words[0]) < 1.55]
    assert {(float(words[0]) > 1, words[2]) for words in answers} == {
        *((False, "hum"), (True, "whine"), (False, "Event:"), (True, "Event:"))
    }


def test_a_board_that_starts_late_is_measured_from_its_first_sample(run):
    lines = [*[b""] * 140, *vibration("hum", 300)]
    with board(lines, 100, then_unplugged=True) as port, pytest.raises(Error, match=r"rate is (99|100)\b"):
        watch(RunFolder(run), port, 115_200, None, as_json=True)


@pytest.mark.parametrize(
    ("lines", "rate_hz", "message"),
    [
        (vibration("hum", 3000), 500, r"rate is (49\d|50\d).* Hz, and the model takes (99\d|100\d)"),
        ([b"1,2\n", b"2,1\n"] * 2000, 1000, "sends 2 values a line, and the model takes 3 channels"),
    ],
    ids=["rate, and then silence", "channels"],
)
def test_a_stream_that_is_not_the_models_is_refused_before_any_answer(run, lines, rate_hz, message, capsys):
    with board(lines, rate_hz) as port, pytest.raises(Error, match=message):
        watch(RunFolder(run), port, 115_200, None, as_json=True)
    assert not capsys.readouterr().out

"""Sound and motion, from a folder of recordings to the C."""

import json
import shutil

import numpy as np
import pytest

import tinykiln
from benchmarks.signals import SignalRun
from benchmarks.stream import join, tally
from pipeline.backend.frameworks import keras
from pipeline.commands import cli
from pipeline.inputs.sound.files import to_pcm
from stm32_export.errors import Error
from stm32_export.firmware.host import run_on_host
from stm32_export.firmware.listening import listen
from tests.pipeline.inputs.signal.made import (
    RATE,
    hiss,
    swing,
    whistle,
    write_log,
    write_sound,
    write_whistles,
)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    home = tmp_path_factory.mktemp("sound")
    data = write_whistles(home / "data")
    # A class with the wrong sound in it gives the report a mistake to play.
    write_sound(data / "test/up/mislabelled.wav", np.pad(whistle("down", np.random.default_rng(9)), 400))
    for name in ("down", "silence", "up"):
        for file in sorted((data / name).iterdir()):
            folder = data / ("test" if file.name.startswith("who0") else "train") / name
            folder.mkdir(parents=True, exist_ok=True)
            file.rename(folder / file.name)
        (data / name).rmdir()
    keys = {"train.epochs": 14, "model.width": 0.25, "quantize.epochs": 0}
    return tinykiln.run(data=data, run=home / "run", board="NUCLEO-G071RB", set=keys)


def test_the_c_gives_the_evaluated_scores_from_raw_samples(sound):
    store, front_end = SignalRun(sound).store, SignalRun(sound).front_end
    outputs = run_on_host(sound / "export-c", store.cut(store.windows("test")), front_end=front_end)
    np.testing.assert_allclose((outputs + 128.0) / 256, np.load(sound / "evaluate/scores.npy"), atol=2 / 256)
    assert not (sound / "export-tflite/ai_model_config.h").exists()


@pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="needs QEMU")
def test_the_self_test_passes_in_the_emulator(sound, capfd):
    tinykiln.run("emulate", run=sound)
    assert "PASSED" in capfd.readouterr().out.upper()


def test_accuracy_is_reported_against_gain_and_offset(sound):
    metrics = json.loads((sound / "evaluate/metrics.json").read_text())
    assert metrics[metrics["shipped"]]["accuracy"] == 6 / 7
    found = {score["title"]: score["accuracy"] for score in metrics["more_scores"]}
    assert found["With a gain of -24 dB"] == found["With a gain of +12 dB"] == 6 / 7
    assert found["With an offset of 10%"] == 6 / 7


def test_the_report_names_the_grouping_and_plays_the_mistake(sound):
    page = (sound / "report/index.html").read_text()
    assert "split by recording" in page and page.count("data:audio/wav;base64,") == 1


def test_each_word_of_a_long_stream_fires_once_and_predict_agrees_with_the_c(sound, tmp_path):
    rng, run = np.random.default_rng(1), SignalRun(sound)
    labels = np.tile([0, 2], 10)
    clips = to_pcm(np.stack([np.pad(whistle({0: "down", 2: "up"}[label], rng), 400) for label in labels]))
    stream = join(clips[..., None], labels, hiss(rng, 20))
    events = listen(sound / "export-c", stream.samples).events
    fired = [(hop, label) for hop, label in enumerate(events) if label >= 0]
    assert tally(stream, run, fired) == (20, 0, 0, 0)

    write_sound(tmp_path / "long.wav", stream.samples)
    (row,) = tinykiln.predict(tmp_path / "long.wav", run=sound)
    assert [event["label"] for event in row["events"]] == [
        {0: "down", 2: "up"}[label] for label in stream.labels
    ]
    for event, start in zip(row["events"], stream.starts / RATE, strict=True):
        assert start - 0.5 < event["start_s"] < start + 0.25 < event["end_s"] < start + 1


def test_one_clip_predicts_alike_in_every_format(sound, tmp_path):
    for name, rate, channels in (("a.wav", 8000, 1), ("b.flac", 44100, 2), ("c.mp3", 48000, 2)):
        samples = whistle("up", np.random.default_rng(2), rate=rate)
        write_sound(tmp_path / name, np.tile(samples[:, None], channels), rate)
    rows = tinykiln.predict(tmp_path, run=sound)
    assert [(row["label"], "events" in row) for row in rows] == [("up", False)] * 3
    assert np.ptp([row["scores"]["up"] for row in rows]) < 0.05


def test_the_command_lists_a_long_files_events_or_says_that_there_are_none(sound, tmp_path, capsys):
    rng = np.random.default_rng(3)
    write_sound(tmp_path / "a.wav", hiss(rng, 4))
    write_sound(tmp_path / "b.wav", np.concatenate([hiss(rng, 2), whistle("up", rng), hiss(rng, 2)]))
    cli.predict([str(tmp_path)], run=str(sound))
    _, quiet, _, event = capsys.readouterr().out.splitlines()
    assert quiet == "  no events" and event.split()[-3:-1] == ["s", "up"]


def test_predict_warns_of_a_silent_file(sound, tmp_path, capsys):
    write_sound(tmp_path / "dead.wav", np.zeros(RATE))
    tinykiln.predict(tmp_path / "dead.wav", run=sound)
    assert "dead.wav: it is silent" in capsys.readouterr().err


def test_a_hop_that_the_board_cannot_keep_up_with_is_refused(sound, tmp_path):
    board = {"core": "m0plus", "mhz": 10, "flash_kib": 256, "ram_kib": 64}
    keys = {"target.board": board, "model.name": "temporal7", "model.width": 0.25}
    with pytest.raises(Error, match=r"stream\.hop_ms=\d+"):
        tinykiln.run("data", data=sound.with_name("data"), run=tmp_path, set=keys)


def test_a_users_conv1d_model_learns_logs_and_its_c_takes_floats(tmp_path):
    rng, layers = np.random.default_rng(0), keras.layers
    for number in range(32):  # from a few, it would learn the phases between their axes
        write_log(
            tmp_path / f"data/{('slow', 'fast')[number % 2]}/{number}.csv",
            swing(1 + 4 * (number % 2), rng, 4),
        )
    keras.utils.set_random_seed(0)
    steps = [layers.Conv1D(8, 7), layers.BatchNormalization(), layers.ReLU(), layers.GlobalAveragePooling1D()]
    keras.Sequential([keras.Input((64, 3)), *steps, layers.Dense(2, "softmax")]).save(tmp_path / "mine.keras")
    keys = {
        "model.file": str(tmp_path / "mine.keras"),
        "train.epochs": 8,
        "quantize.epochs": 1,
        "answers.threshold": 0.55,
    }
    run = tinykiln.run("export-c", data=tmp_path / "data", run=tmp_path / "run", set=keys)

    front_end = SignalRun(run).front_end
    windows = np.stack([swing(5, rng, 1.28), swing(1, rng, 1.28)]).astype(np.float32)
    assert run_on_host(run / "export-c", windows, front_end=front_end).argmax(axis=1).tolist() == [0, 1]

    # In other units and another order.
    values = np.concatenate([swing(1, rng, 6), swing(5, rng, 6)])[:, ::-1] * 1000
    np.savetxt(
        tmp_path / "day.csv", values, "%.0f", ";", header="Acc Z (mg);Acc Y (mg);Acc X (mg)", comments=""
    )
    slow, fast = tinykiln.predict(tmp_path / "day.csv", run=run)[0]["events"]
    assert (slow["label"], fast["label"]) == ("slow", "fast")
    assert abs(slow["end_s"] - 6) < 1 and abs(fast["start_s"] - 6) < 1

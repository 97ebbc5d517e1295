"""From files to the stored windows, and on to training batches."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from pipeline.config.base import Call
from pipeline.config.schema import Config
from pipeline.data.entry import SPLITS
from pipeline.data.store import load_split
from pipeline.inputs.kinds import kind_named
from pipeline.inputs.signal.batching import WindowBatches, build_steps
from pipeline.inputs.signal.front_end import frames_of
from pipeline.inputs.signal.spooling import SignalSpool
from pipeline.inputs.signal.store import Store
from pipeline.inputs.signal.transforms import TRANSFORMS
from pipeline.inputs.signal.windows import windows_of
from pipeline.inputs.storing import store
from pipeline.runs.plan import Plan
from pipeline.runs.signal_format import SignalFormat
from pipeline.tasks.listing import list_dataset
from pipeline.training.batches import OneHot
from pipeline.training.resolution import Epoch
from stm32_export.errors import Error
from tests.pipeline.inputs.signal.made import (
    RATE,
    hiss,
    swing,
    whistle,
    write_log,
    write_sound,
    write_whistles,
)


class Prepared:
    def __init__(self, folder, data=(), **keys):
        config = Config.model_validate({"data": {"path": folder, **dict(data)}, "input": keys})
        dataset = list_dataset(config)
        classes, name = dataset.labelled.classes, dataset.labelled.kind
        self.kind = kind_named(name)
        self.signal = self.kind.format_of(config.input, dataset.labelled)
        frames = frames_of(self.signal)
        plan = Plan(classes, (1, frames.count(self.signal.window)), "gray", None, 1, False, False, name)
        self.plan = replace(plan, signal=self.signal, channels=frames.levels)
        self.out = folder.with_name("out")
        self.out.mkdir(exist_ok=True)
        spool = SignalSpool(Store(self.out, self.signal), self.kind.read_all, self.plan.shape)
        self.stored = store(dataset, spool, config.data, 0, self.out)
        self.store, self.warnings = Store(self.out, self.signal), " ".join(self.stored.warnings)
        self.findings = json.loads((self.out / "findings.json").read_text())

    def split(self, name):
        return load_split(self.out, name)

    def batches(self, transforms, size=None):
        train, calls = self.split("train"), list(map(Call.model_validate, transforms))
        epochs, windows = [Epoch(*size or self.plan.size, 1)] * 2, self.store.windows("train")
        return WindowBatches(
            OneHot(train.labels, 4),
            epochs,
            16,
            0,
            calls,
            shape=self.plan.shape,
            store=self.store,
            windows=windows,
        )


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return Prepared(write_whistles(tmp_path_factory.mktemp("sound") / "data"), {"group": r"^who\d"})


@pytest.fixture(scope="module")
def motion(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("motion") / "data", np.random.default_rng(0)
    for number in range(8):
        write_log(folder / f"{number % 2}" / f"{number}.csv", swing(1 + number % 2, rng, 12))
    return Prepared(folder)


def test_the_rate_and_the_window_follow_the_files(sound, motion):
    assert (sound.signal.rate_hz, sound.signal.window, sound.signal.idle) == (8000, 4000, ("silence",))
    assert (motion.signal.rate_hz, motion.signal.window, motion.signal.features) == (50, 128, "samples")


def test_fast_and_long_sound_is_taken_at_16_khz_by_the_second(rng, tmp_path):
    for number in range(6):
        write_sound(tmp_path / f"data/{number % 2}/{number}.flac", hiss(rng, 3, 0.1, 44100), 44100)
    assert Prepared(tmp_path / "data").signal.title == "1,000 ms of sound at 16 kHz"


def test_a_machines_vibration_gets_a_spectrum_though_one_axis_drifts(rng, tmp_path):
    for number in range(6):
        values = swing(90 + 40 * (number % 2), rng, 2, 1000)
        values[:, 2] = np.linspace(1, 1.01, len(values))
        write_log(tmp_path / f"data/{number % 2}/{number}.csv", values, 1000)
    prepared = Prepared(tmp_path / "data")
    assert (prepared.signal.features, prepared.signal.window) == ("spectrum", 1024)
    test = prepared.split("test")
    peaks = frames_of(prepared.signal).bands.edges[1 + test.images[:, 0, 0, :64].argmax(axis=1)] * 1000 / 256
    np.testing.assert_allclose(peaks, 90 + 40 * test.labels, atol=6)


def test_with_no_time_column_the_message_asks_for_the_rate(rng, tmp_path):
    for name in ("a", "b"):
        write_log(tmp_path / f"data/{name}.csv", swing(1, rng, 40), rate=None)
    with pytest.raises(Error, match=r"no time column.*input\.rate_hz"):
        Prepared(tmp_path / "data")
    assert Prepared(tmp_path / "data", rate_hz=52).signal.rate_hz == 52


def test_a_speaker_stays_in_one_split_and_the_report_is_told(sound):
    speakers = [{name.split("/")[1][:4] for name in sound.split(split).names} for split in SPLITS]
    assert all(speakers) and sum(map(len, speakers)) == 6
    assert r"^who\d" in sound.stored.grouping


def test_held_out_windows_are_the_front_ends_exact_bytes(sound):
    samples = sound.store.cut(sound.store.windows("val"))
    np.testing.assert_array_equal(sound.split("val").images[:, 0], frames_of(sound.signal).compute(samples))


@pytest.mark.parametrize("files", [1, 2, 5])
def test_no_sample_is_in_two_splits_and_noise_scores_at_chance(files, rng, tmp_path):
    for label in "ab":
        for number in range(files):
            write_log(tmp_path / f"data/{label}/{number}.csv", rng.normal(0, 1, (6000 // files, 3)))
    prepared = Prepared(tmp_path / "data", window_ms=640, features="samples")
    reach = {}  # what augmentation could cut from
    for split in SPLITS:
        reach[split] = np.zeros(len(prepared.store.samples), bool)
        for window in prepared.store.windows(split):
            reach[split][window["first"] : window["end"]] = True
    assert not any((one & other).any() for one, other in combinations(reach.values(), 2))
    assert ("prove little" in prepared.warnings) == ("by time" in prepared.stored.grouping) == (files < 3)
    assert (~sum(reach.values()).astype(bool)).sum() == (4 * 32 if files < 3 else 0)

    # Overlapping windows would let a match of halves tell every label.
    train, test = prepared.split("train"), prepared.split("test")
    halves = [split.images.reshape(-1, 48) - 128.0 for split in (train, test)]
    nearest = (halves[1][::2] @ halves[0].T).argmax(axis=1) // 2
    assert 0.3 < np.mean(train.labels[nearest] == test.labels) < 0.7


def test_logs_with_a_label_column_are_cut_by_label_and_split_whole(rng, tmp_path):
    for wearer in range(4):
        values = np.concatenate([swing(1, rng, 8) * 0.1, swing(2, rng, 8)])
        write_log(tmp_path / f"data/{wearer}.csv", values, labels=["sit"] * 400 + ["walk"] * 400)
    prepared = Prepared(tmp_path / "data")
    assert sum(len({name[0] for name in prepared.split(split).names}) for split in SPLITS) == 4
    heights = prepared.store.cut(prepared.store.windows("train"))[..., 2]
    np.testing.assert_array_equal((heights > 0.5).mean(axis=1), prepared.split("train").labels)


def test_the_silence_around_a_brief_sound_is_not_trained_on_as_that_class(rng, tmp_path):
    for number in range(3):
        for label in ("up", "background"):
            samples = hiss(rng, 10, 0.01)
            samples[4 * RATE : 4 * RATE + 3200] += whistle("up", rng)
            write_sound(tmp_path / f"data/{label}/{number}.wav", samples)
    prepared = Prepared(tmp_path / "data")
    train = prepared.split("train")
    assert prepared.stored.counts["train"]["background"] == 19
    assert [name.partition("@")[2] for name in train.names if name.startswith("up")] == ["3.50s", "4.00s"]
    assert "17 of up in train" in prepared.warnings


def test_unreadable_silent_clipped_and_short_files_are_listed(rng, tmp_path):
    folder = write_whistles(tmp_path / "data", each=4)
    write_sound(folder / "up/silent.wav", np.zeros(4000))
    write_sound(folder / "silence/silent.wav", np.zeros(4000))
    write_sound(folder / "up/clipped.wav", (20 * whistle("up", rng)).clip(-1, 1))
    write_sound(folder / "up/short.wav", whistle("up", rng, 0.05))
    (folder / "up/broken.wav").write_bytes(b"RIFF")
    with pytest.raises(Error, match=r"up/broken\.wav \(it is no WAV"):
        Prepared(folder)
    prepared = Prepared(folder, {"skip_unreadable": True})
    listed = {kind: [name.split()[0] for name in names] for kind, names in prepared.findings.items() if names}
    assert listed == {kind: [f"up/{kind}.wav"] for kind in ("silent", "clipped", "short")} | {
        "unreadable": ["up/broken.wav"]
    }
    assert [sum(prepared.stored.counts[split][name] for split in SPLITS) for name in ("silence", "up")] == [
        5,
        5,
    ]


def test_background_is_mixed_in_and_negatives_get_the_last_output(rng, tmp_path):
    write_sound(tmp_path / "hum.wav", 0.1 * np.sin(2 * np.pi * 3000 * np.arange(3 * RATE) / RATE))
    for number in range(5):
        write_sound(tmp_path / f"others/{number}.wav", whistle("flat", rng))
    paths = {"background": tmp_path / "hum.wav", "negatives": tmp_path / "others"}
    prepared = Prepared(write_whistles(tmp_path / "data", each=4), paths)
    assert (list(prepared.split("train").labels).count(3), list(prepared.split("unknown").labels)) == (4, [3])
    added = seen_by_a_function(prepared, ["Background"], tmp_path) - seen_by_a_function(
        prepared, [], tmp_path
    )
    assert set(np.abs(np.fft.rfft(added[..., 0])).argmax(axis=1) * RATE / 4000) == {3000}


def test_a_folder_of_sensor_loggers_is_one_recording(rng, tmp_path):
    for number in range(6):
        for sensor in ("Accelerometer", "Gyroscope"):
            write_log(tmp_path / f"data/{number % 2}/day{number}/{sensor}.csv", swing(1, rng, 2))
        (tmp_path / f"data/{number % 2}/day{number}/Metadata.csv").write_text("version,device\n3,phone\n")
    prepared = Prepared(tmp_path / "data", columns=["gyroscope_acc_z", "Accelerometer acc_x [mg]"])
    assert [(one.name, one.unit) for one in prepared.signal.channels] == [
        ("Gyroscope acc_z", "g"),
        ("Accelerometer acc_x", "mg"),
    ]
    assert prepared.store.samples.shape == (600, 2)
    np.testing.assert_allclose(prepared.store.samples.max(axis=0), [1.2, 500], rtol=0.1)


def test_with_no_transforms_a_batch_is_the_stored_windows(sound, motion):
    for prepared in (sound, motion):
        stored = {window.tobytes() for window in prepared.split("train").images}
        assert {window.tobytes() for window in prepared.batches([]).batch(0)[0]} <= stored


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_changes_the_batch_as_a_function_of_the_step_alone(name, sound, motion):
    for prepared in (sound, motion):
        if prepared.signal.features not in TRANSFORMS[name].features:
            with pytest.raises(Error, match=f"{name} is not for"):
                prepared.batches([name]).batch(0)
            continue
        batches, plain = prepared.batches([name]), prepared.batches([]).batch(1)[0]
        batches.batch(0)
        assert batches.batch(1)[0].shape == plain.shape
        assert np.mean((batches.batch(1)[0] != plain).any(axis=(1, 2, 3))) > 0.5
        np.testing.assert_array_equal(batches.batch(1)[0], prepared.batches([name]).batch(1)[0])
        np.testing.assert_array_equal(prepared.batches([{name: {"p": 0}}]).batch(1)[0], plain)


def seen_by_a_function(prepared, transforms, folder):
    (folder / "mine.py").write_text(
        f"def look(x, context):\n    x.dump('{folder.as_posix()}/x')\n    return x\n"
    )
    prepared.batches([*transforms, f"{folder}/mine.py:look"]).batch(0)
    return np.load(folder / "x", allow_pickle=True)


def test_gain_background_and_rotation_do_what_they_say(sound, motion, tmp_path):
    plain = seen_by_a_function(sound, [], tmp_path)
    assert plain.shape == (16, 4000, 1) and 0.1 < plain.max() < 0.5
    louder = seen_by_a_function(sound, [{"Gain": {"db": [6, 6]}}], tmp_path)
    np.testing.assert_allclose(louder.std(axis=1) / plain.std(axis=1), 10**0.3, rtol=1e-3)
    added = seen_by_a_function(sound, [{"Background": {"snr_db": [20, 20]}}], tmp_path) - plain
    np.testing.assert_allclose(added.std(axis=1) / plain.std(axis=1), 0.1, rtol=0.15)

    plain, turned = (
        seen_by_a_function(motion, some, tmp_path) for some in ([], [{"Rotate": {"degrees": 20}}])
    )
    lengths = np.linalg.norm(plain, axis=2)
    np.testing.assert_allclose(np.linalg.norm(turned, axis=2), lengths, rtol=1e-5)
    assert 10 < np.degrees(np.arccos(((plain * turned).sum(axis=2) / lengths**2).min())) <= 20


def test_a_smaller_size_is_a_shorter_window(sound, motion):
    assert sound.batches(["Shift", "TimeWarp"], (1, 16)).batch(0)[0].shape == (16, 1, 16, 40)
    assert motion.batches(["Speed"], (1, 80)).batch(0)[0].shape == (16, 1, 80, 3)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("HorizontalFlip", "no transform"),
        ({"Gain": {"dB": 3}}, "Did you mean 'db'"),
        ({"Shift": {"limit": 9}}, "limit"),
    ],
)
def test_a_wrong_transform_is_refused(entry, cause):
    with pytest.raises(Error, match=cause):
        build_steps([Call.model_validate(entry)])


def test_a_steady_sound_with_a_bump_can_keep_all_its_windows(tmp_path):
    samples = np.int16(32767 * hiss(np.random.default_rng(0), 30, level=0.01))[:, None]
    samples[-RATE // 5 :] *= 20
    signal = SignalFormat(RATE, RATE, "log_mel")
    assert windows_of(samples, 0, len(samples), signal)["heard"].sum() == 1
    assert windows_of(samples, 0, len(samples), replace(signal, keep_quiet=True))["heard"].all()
    assert Prepared(write_whistles(tmp_path / "sounds", each=4), keep_quiet=True).signal.keep_quiet

"""From a wake word's files to its takes, its negatives and its batches. Nothing here trains."""

import json
import shutil

import numpy as np
import pytest
import soundfile

import tinykiln
from pipeline.config.schema import Config
from pipeline.runner import building
from pipeline.runs.job import Job
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.signal_format import SignalFormat
from pipeline.scoring.alarms import Alarms
from pipeline.tasks.listing import scan
from pipeline.tasks.table import task_of
from pipeline.tasks.wake.bank import SILENCE
from pipeline.tasks.wake.listening import listener_of, percent_for
from pipeline.tasks.wake.negatives import NegativeStream
from pipeline.tasks.wake.results import Listened, StoredWords
from pipeline.tasks.wake.scripts import Scriptwriter
from pipeline.tasks.wake.words import KNOTS, aligned, find_words, levels_of
from pipeline.training.resolution import Epoch
from stm32_export.errors import Error

RATE = 16_000
SIGNAL = SignalFormat(RATE, RATE, "log_mel")


def tones(*parts, seed=0):
    """Each part is hertz and seconds, over faint noise. 0 Hz is a pause."""
    wave = np.concatenate([np.sin(2 * np.pi * hz * np.arange(round(s * RATE)) / RATE) for hz, s in parts])
    return 0.2 * wave + np.random.default_rng(seed).normal(0, 3e-4, len(wave))


def word(seconds=0.6):
    return (500, seconds / 2), (3000, seconds / 2)


def write(file, samples):
    file.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(file, samples, RATE)


def write_clips(folder, count=6, seconds=0.6, seed=0):
    for number in range(count):
        write(folder / f"{number}.wav", tones((0, 0.4), *word(seconds), (0, 0.4), seed=seed + number))


def levels(samples):
    return levels_of(32768 * samples[:, None], SIGNAL)


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("talk")
    for seed in range(2):
        write(folder / f"{seed}.wav", np.random.default_rng(seed).normal(0, 0.05, 40 * RATE))
    return folder


def stored(data, negatives, run, **settings):
    settings |= {"data.negatives": str(negatives)} if negatives else {}
    folder = RunFolder(tinykiln.run("data", data=data, task="wake", run=run, set=settings))
    with building.opened(folder, None) as status:
        job = Job(status.config, status.plan, status.dataset, folder, run, run)
    return job, job.results(StoredWords)


def test_a_word_is_found_without_the_click_beside_it():
    (found,) = find_words(levels(tones((0, 0.5), *word(), (0, 0.2), (2000, 0.02), (0, 0.4))))
    assert found == pytest.approx((24, 55), abs=1)
    assert not find_words(levels(tones((0, 2))))


def test_takes_are_aligned_by_their_sounds_and_not_by_their_length():
    takes = [levels(tones((500, low), (3000, 0.8 - low))) for low in (0.24, 0.4, 0.56)]
    changes = [
        np.argmax(knots > low / 0.02 - 1)
        for knots, low in zip(aligned(takes), (0.24, 0.4, 0.56), strict=True)
    ]
    assert changes == pytest.approx([KNOTS / 2] * 3, abs=3)


@pytest.mark.parametrize(
    ("names", "given", "classes"),
    [
        (["hey/1.wav"], "hey", ["hey"]),
        (["hey/train/1.wav", "hey/test/2.wav"], "hey", ["hey"]),
        (["hey/train/1.wav"], "hey/train", ["hey"]),
        (["words/train/hey/1.wav", "words/test/2.wav"], "words", ["hey"]),
        (["words/hey/1.wav", "words/stop/1.wav"], "words", ["hey", "stop"]),
        (["hey/1.wav", "hey/noise/1.wav"], "hey", ["hey", "noise"]),
        (["hey you.wav"], "hey you.wav", ["hey you"]),
    ],
)
def test_a_word_is_named_by_its_folder_or_its_file(names, given, classes, tmp_path):
    for name in names:
        write(tmp_path / name, tones(*word()))
    assert scan(tmp_path / given, task="wake").classes == classes


def test_a_stray_recording_never_makes_one_word_of_several(tmp_path):
    for name in ("stray.wav", "words/hey/1.wav", "words/stop/1.wav", "words/unknown/1.wav"):
        write(tmp_path / name, tones(*word()))
    with pytest.raises(Error, match="in no word's folder"):
        scan(tmp_path, task="wake")


def test_one_long_recording_is_cut_into_takes_and_a_long_noise_is_named(talk, tmp_path):
    write(tmp_path / "hey.wav", tones(*[(0, 1), *word()] * 20, (0, 1), (900, 2), (0, 1)))
    _, data = stored(tmp_path / "hey.wav", talk, tmp_path / "run")
    assert data.counts == {"train": {"hey": 16}, "val": {"hey": 2}, "test": {"hey": 2}}
    starts = sorted(origin.start_s for split in data.counts for origin in data.split(split).origins)
    assert starts == pytest.approx(1 + 1.6 * np.arange(20), abs=0.05)
    findings = json.loads(data.findings_file.read_text())
    assert (findings["wordless"], findings["by_take"]) == (["hey.wav@33.0s"], ["hey"])


def test_the_window_follows_the_word_and_no_clip_of_the_test_is_left_out(talk, tmp_path):
    write_clips(tmp_path / "hey/train", seconds=1.2)
    write(tmp_path / "hey/test/faint.wav", tones((0, 2), seed=99))
    job, data = stored(tmp_path / "hey", talk, tmp_path / "run")
    assert job.plan.size == (1, 100) and data.split("test").names == ["test/faint.wav"]


def test_a_quarter_of_the_negatives_is_held_out_and_their_test_folder_only_scores(talk, tmp_path):
    write_clips(tmp_path / "hey")
    shutil.copytree(talk, tmp_path / "talk")
    write(tmp_path / "talk/test/new.wav", np.random.default_rng(9).normal(0, 0.05, 20 * RATE))
    shutil.copy(tmp_path / "talk/test/new.wav", tmp_path / "talk/copy.wav")
    shutil.copy(tmp_path / "hey/0.wav", tmp_path / "talk/word.wav")
    write(tmp_path / "talk/test/silence.wav", np.zeros(30 * RATE))
    _, data = stored(tmp_path / "hey", tmp_path / "talk", tmp_path / "run")
    assert {split: round(3600 * hours) for split, hours in data.hours.items()} == {
        "train": 60,
        "val": 20,
        "test": 20,
    }
    assert len(range(*data.speech)) == pytest.approx(60 * 50, abs=12)
    assert (data.findings["copied"], data.findings["duplicates"], data.findings["silent"]) == (1, 1, 1)
    held_out = NegativeStream(data.folder, "val")
    assert held_out.place(11 * RATE, RATE) == "1.wav@16.0s"
    wanted = soundfile.read(talk / "1.wav", 99, 16 * RATE, dtype="int16")[0]
    assert np.abs(held_out.samples[11 * RATE :][:99, 0] - wanted).max() <= 1


def test_an_idle_class_is_no_word_but_negatives(talk, tmp_path):
    write_clips(tmp_path / "words/hey")
    shutil.copytree(talk, tmp_path / "words/_unknown_")
    job, data = stored(tmp_path / "words", None, tmp_path / "run")
    assert job.plan.classes == ["hey"] and 3600 * sum(data.hours.values()) == pytest.approx(80)


@pytest.mark.parametrize(
    ("negatives", "settings", "message"),
    [
        (None, {}, "(?s)data.negatives.*Record.*LibriSpeech"),
        ("short", {}, "needs 60 s at the very least"),
        ("broken", {}, "(?s)Cannot read 1 .*bad.wav"),
        ("short", {"model.name": "temporal7"}, "Remove model.name"),
        ("short", {"input.window_ms": 500}, "from 1280 to 2720"),
        ("short", {"stream.hop_ms": 600}, "over 360 ms"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(negatives, settings, message, tmp_path):
    write_clips(tmp_path / "hey")
    write(tmp_path / "short/1.wav", tones((700, 5)))
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/bad.wav").write_text("no sound")
    with pytest.raises(Error, match=message):
        stored(tmp_path / "hey", negatives and tmp_path / negatives, tmp_path / "run", **settings)


@pytest.fixture(scope="module")
def job(talk, tmp_path_factory):
    home = tmp_path_factory.mktemp("two words")
    write_clips(home / "words/hey")
    write_clips(home / "words/stop", seconds=0.5, seed=10)
    return stored(home / "words", talk, home / "run")[0]


def batches_of(job):
    return task_of(job.plan).batches(job, [Epoch(*job.plan.size, 1)] * 2, 1024)


def test_a_word_is_whole_and_in_order_and_a_near_miss_is_not(job):
    bank = batches_of(job).acoustics.bank
    writer, labels = Scriptwriter(bank, 64, np.random.default_rng(0)), np.arange(400) % 2
    places = np.full(len(bank.frames), np.nan)  # how far through its word each frame is, plus 2 for `stop`
    for label, knots in zip(bank.labels, bank.knots, strict=True):
        frames = np.arange(round(knots[0]), round(knots[-1]) + 1)
        places[frames] = np.linspace(0, 1, len(frames)) + 2 * label

    def is_the_word(script, label):
        said = places[script][~np.isnan(places[script])] - 2 * label
        return abs(said[0]) < 0.15 and abs(said[-1] - 1) < 0.15 and np.abs(np.diff(said)).max() < 0.3

    assert all(map(is_the_word, writer.words(labels, np.zeros(400, bool))[0], labels))
    assert not any(map(is_the_word, writer.words(labels, np.ones(400, bool))[0], labels))
    assert np.isin(writer.set_apart(writer.speech(50, mosaic=True)), [SILENCE, *bank.speech]).all()


def test_a_batch_is_the_same_when_a_run_resumes_and_holds_what_was_mined(job):
    def batch(steps, frame):
        batches = batches_of(job)
        batches.miner = lambda epoch: np.tile([*[frame] * 64, 0], (3, 1))
        with batches.prefetched(2) as batch_of:
            return [batch_of(step, None) for step in steps][-1]

    (inputs, targets), (resumed, _), (other, _) = batch([15, 16, 30], 5), batch([30], 5), batch([30], SILENCE)
    np.testing.assert_array_equal(inputs, resumed)
    assert (inputs != other).any(axis=(1, 2, 3)).mean() == pytest.approx(0.3, abs=0.02)
    assert targets.mean(axis=0) == pytest.approx([0.14, 0.14, 0.72], abs=0.03)


def heard(alarms, varied=None):
    return Listened(split="val", alarms=alarms, moments=[], varied=varied)


def test_one_strong_moment_counts_by_the_share_of_the_speeds_at_which_it_fires():
    def alarms(hours, peaks):
        return Alarms(hours=hours, counts={p: sum(peak >= p for peak in peaks) for p in range(99, 9, -1)})

    plain = alarms(1 / 3, [90, *range(10, 30)])
    assert percent_for(heard(plain), 1) > 90
    assert percent_for(heard(plain, alarms(4, [90, 85, 80, 75, 70, 65, *[20] * 200])), 1) == 71


def test_the_lowest_threshold_falls_as_the_negatives_near_the_hours_that_show_the_rate():
    counts = {percent: 30 * (percent < 10) for percent in range(99, 8, -1)}
    lowest = [percent_for(heard(Alarms(hours=hours, counts=counts)), 1) for hours in (0.01, 3.69 / 2, 4)]
    assert lowest == [75, 50, 25]


def test_a_longer_hop_keeps_the_detectors_times(job):
    front_end, detector = listener_of(job.plan, Config(stream={"hop_ms": 250}).stream, 60)
    assert (front_end.hop_ms, detector.smoothing, detector.pause) == (240, 1, 3)


def test_a_pause_within_a_phrase_does_not_make_two_takes():
    phrase = (500, 0.3), (0, 0.4), (3000, 0.5), (0, 1.5)
    assert [one.length for one in find_words(levels(tones((0, 1), *phrase * 6)))] == pytest.approx(
        [61] * 6, abs=2
    )


def test_a_recording_with_most_of_the_takes_is_not_held_out_whole(talk, tmp_path):
    write(tmp_path / "hey/me.wav", tones(*[(0, 1), *word()] * 20, (0, 1)))
    write_clips(tmp_path / "hey", count=3, seed=1)
    assert stored(tmp_path / "hey", talk, tmp_path / "run")[1].counts["train"]["hey"] >= 18


def test_a_long_recording_that_the_test_has_too_is_never_trained_on(talk, tmp_path):
    for split in ("train", "test"):
        write(tmp_path / f"hey/{split}/me.wav", tones(*[(0, 1), *word()] * 20, (0, 1)))
    write_clips(tmp_path / "hey/train", seed=1)
    counts = stored(tmp_path / "hey", talk, tmp_path / "run")[1].counts
    assert (counts["train"]["hey"] + counts["val"]["hey"], counts["test"]["hey"]) == (6, 20)


def test_beside_a_recording_that_is_split_by_take_the_other_voices_train_too(talk, tmp_path):
    for seed, (name, takes) in enumerate({"anna": 30, "ben": 10, "carl": 10}.items()):
        write(tmp_path / f"hey/{name}.wav", tones(*[(0, 1), *word()] * takes, (0, 1), seed=seed))
    train = stored(tmp_path / "hey", talk, tmp_path / "run")[1].split("train")
    assert len(train.labels) == 40 and len({origin.file for origin in train.origins}) == 3


def test_negatives_that_are_held_out_are_not_mixed_in_as_background(talk, tmp_path):
    write_clips(tmp_path / "hey")
    shutil.copytree(talk, tmp_path / "noises")
    write(tmp_path / "noises/fan.wav", np.random.default_rng(5).normal(0, 0.05, 4 * RATE))
    _, data = stored(
        tmp_path / "hey", talk, tmp_path / "run", **{"data.background": str(tmp_path / "noises")}
    )
    assert len(range(*data.noise)) == pytest.approx(4 * 50, abs=2) and data.findings["akin"] == 2


def test_a_few_idle_clips_in_the_splits_neither_set_the_threshold_alone_nor_stop_the_run(talk, tmp_path):
    write_clips(tmp_path / "words/train/hey")
    for seed, split in enumerate(("val", "test"), 10):
        write(tmp_path / f"words/{split}/unknown/1.wav", tones((900, 1), seed=seed))
    _, data = stored(tmp_path / "words", talk, tmp_path / "run")
    assert (round(3600 * data.hours["val"]), data.hours["test"], data.findings["no_stream"]) == (21, 0, 1)

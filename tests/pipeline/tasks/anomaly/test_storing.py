"""How normal data is split and cut."""

import json

import numpy as np
import pytest
import soundfile

import tinykiln
from pipeline.results.data import Stored
from pipeline.runs.run_folder import RunFolder
from stm32_export.errors import Error
from tests.pipeline.data.samples import encode, noise, write

RATE = 8000


def record(folder, seconds):
    """Each file has a pitch of its own."""
    rng = np.random.default_rng(0)
    for number, (name, length) in enumerate(seconds.items()):
        time = np.arange(round(length * RATE)) / RATE
        clip = 0.1 * np.sin(2 * np.pi * 200 * (number + 1) * time) + rng.normal(0, 0.01, len(time))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, clip * ("dead" not in name), RATE)
    return folder


def stored(tmp_path, seconds, **keys):
    run = tinykiln.run(
        "data", data=record(tmp_path / "data", seconds), run=tmp_path / "run", task="anomaly", set=keys
    )
    return RunFolder(run).results(Stored)


def files(split):
    return {origin.file for origin in split.origins}


def test_each_of_a_few_recordings_is_learnt_from_and_tested_on(tmp_path):
    found = stored(tmp_path, {"slow.wav": 30, "medium.wav": 30, "fast.wav": 30})
    assert files(found.split("train")) == files(found.split("test")) == {"slow.wav", "medium.wav", "fast.wav"}


def test_faults_alone_get_normal_recordings_beside_them_and_a_dead_sensor_is_kept(tmp_path):
    found = stored(tmp_path, {f"good/{n}.wav": 8 for n in range(8)} | {"dead/0.wav": 8})
    assert files(found.split("test")) & {f"good/{n}.wav" for n in range(8)}
    assert "dead/0.wav" in files(found.split("test")) - files(found.split("train")) - files(
        found.split("val")
    )


def test_no_window_is_padded(tmp_path):
    found = stored(tmp_path, {f"{n}.wav": 0.75 for n in range(12)} | {"scrap.wav": 0.5})
    assert RunFolder(tmp_path / "run").record("data").plan.signal.window == 0.75 * RATE
    assert any("scrap.wav" in warning for warning in found.warnings)
    assert all("scrap.wav" not in files(found.split(name)) for name in ("train", "val", "test"))


@pytest.mark.parametrize(
    "key", ["model.name=temporal3", "model.width=0.5", "teacher.name=dinov2-small", "train.epochs=3"]
)
def test_a_setting_that_it_cannot_use_is_refused_by_its_key(key, tmp_path):
    name, value = key.split("=")
    with pytest.raises(Error, match=name):
        stored(tmp_path, {"a.wav": 30}, **{name: json.loads(value) if value[0].isdigit() else value})


def test_a_state_that_was_recorded_once_is_learnt_however_many_there_are(tmp_path):
    rng, time = np.random.default_rng(0), np.arange(30 * RATE) / RATE
    (tmp_path / "data").mkdir()
    for speed in range(7):
        clip = 0.5 ** (speed + 1) * (np.sin(2000 * time) + rng.normal(0, 0.2, len(time)))
        soundfile.write(tmp_path / f"data/{speed}.wav", clip, RATE)
    assert len(files(stored(tmp_path, {}).split("train"))) == 7


def test_a_machine_that_is_off_is_not_taken_for_other_units(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "data").mkdir()
    for number, size in enumerate([100] * 5 + [3]):
        values = rng.normal(0, size, (3000, 3))
        np.savetxt(tmp_path / f"data/{number}.csv", values, "%.2f", ",", header="x,y,z", comments="")
    assert "5.csv" in files(stored(tmp_path, {}, **{"input.rate_hz": 100}).split("train"))


def test_a_test_of_faults_that_no_normal_photo_can_join_is_refused(tmp_path):
    names = ["train/good/1.png", "train/good/2.png", "test/crack/1.png"]
    write(tmp_path / "data", {name: encode(noise(seed)) for seed, name in enumerate(names)})
    with pytest.raises(Error, match="No image is left for the"):
        tinykiln.run("data", data=tmp_path / "data", run=tmp_path / "run", set={"model.weights": "none"})

"""Logs as the usual tools save them."""

import shutil

import numpy as np
import pytest

from pipeline.inputs.motion.reading import read_recording
from pipeline.runs.signal_format import Channel, SignalFormat
from stm32_export.errors import Error
from tests.pipeline.inputs.motion.made import (
    assert_clean,
    axes,
    plain,
    read,
    samples_of,
    save,
    swinging,
    write_classes,
)

ROWS = np.arange(120)


@pytest.mark.parametrize("index", [{"": ROWS}, {"": 2 * ROWS}, {}])
def test_pandas_numbers_its_rows_and_its_columns(index, tmp_path):
    assert_clean(write_classes(tmp_path, lambda values, _: index | axes(values, "012")), rate_hz=100)


@pytest.mark.parametrize("name", ["{}.txt", "{}.LOG"])
@pytest.mark.parametrize(
    ("line", "keys"),
    [
        ("{1} {2} {3}", {"rate_hz": 100}),
        ("ax:{1},ay:{2},az:{3}", {"rate_hz": 100}),
        ("10:00:{0:06.3f} -> X: {1}  Y: {2}  Z: {3}", {}),
        ("[2026-01-09 10:00:{0:06.3f}] {1}\t{2}\t{3}", {}),
    ],
)
def test_a_serial_monitors_text(name, line, keys, tmp_path):
    def log(values, _):
        return "Sensor ready\n" + "".join(line.format(n / 100, *row) + "\r\n" for n, row in enumerate(values))

    save(write_classes(tmp_path, log, name) / "tap/notes.txt", "Taken on 9 January, with board 2.\n")
    assert_clean(tmp_path, **keys)


@pytest.mark.parametrize("zipped", [False, True])
def test_phyphox_keeps_notes_beside_each_log(zipped, tmp_path):
    names = [f'"Acceleration {axis} (m/s^2)"' for axis in "xyz"]
    write_classes(
        tmp_path, lambda values, _: {'"Time (s)"': ROWS / 100} | axes(values, names), "Walk {}/Raw Data.csv"
    )
    for take in list(tmp_path.glob("*/*")):
        save(take / "meta/device.csv", '"property","value"\n"build","1011"\n')
        save(take / "meta/time.csv", '"event","experiment time"\n"START",0.0E0\n"PAUSE",1.2E0\n')
        if zipped:
            shutil.make_archive(take, "zip", take)
            shutil.rmtree(take)
    assert_clean(tmp_path)


def test_a_line_of_nanoedge_is_a_window(tmp_path):
    values = swinging(600)
    for name in ("normal.csv", "loose.txt"):
        save(tmp_path / name, "".join(" ".join(map(str, line)) + " \n" for line in values.reshape(5, -1)))
    with pytest.raises(Error, match=r"360 numbers.*input\.axes=3 input\.rate_hz="):
        read(tmp_path)
    with pytest.raises(Error, match=r"input\.axes=7 does not divide"):
        read(tmp_path, axes=7, rate_hz=20)
    _, signal, recordings = read(tmp_path, axes=3, rate_hz=20)
    assert signal.window == 120
    assert [part.samples.tolist() for part in recordings[0].stretches] == values.reshape(5, 120, 3).tolist()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("STBOX_{}/lsm6dsox_acc.csv", "STBOX_{}/lsm6dsox_gyro.csv"),
        ("take{}/lis2dw12_acc.csv", "take{}/lsm6dsox_acc.csv"),
        ("0109_0{}_Accelerometer.csv", "0109_0{}_Gyroscope.csv"),
    ],
)
def test_the_sensors_of_a_take_are_one_recording(first, second, tmp_path):
    write_classes(tmp_path, lambda values, _: plain(values) | {"SW_TAG_0": "True"}, first)
    write_classes(tmp_path, lambda values, _: {"Time (s)": ROWS / 100} | axes(-values, "xyz"), second)
    write_classes(
        tmp_path,
        lambda *_: "Time,TEMP\n0,21\n1,21.5\n",
        first.replace("_acc", "_temp").replace("Accelerometer", "Pressure"),
    )
    _, signal, recordings = read(tmp_path)
    assert len(recordings) == 6
    both = np.hstack([swinging(), -swinging()])
    np.testing.assert_allclose(samples_of(recordings[0]), both, atol=0.01)
    np.testing.assert_allclose(
        samples_of(read_recording(tmp_path / "lift" / second.format(0), signal)), both, atol=0.01
    )
    np.testing.assert_allclose(
        samples_of(read(tmp_path, columns=[signal.channels[4].name])[2][0]), both[:, 4:5], atol=0.01
    )


def test_sensors_with_other_names_stay_with_their_take(tmp_path):
    for side in ("wrist", "ankle"):
        for label in ("lift", "tap"):
            for take in range(2):
                save(tmp_path / label / f"trial {take}" / f"{side}.csv", plain(swinging(seed=take)))
    listing, _, recordings = read(tmp_path)
    assert listing.classes == ["lift", "tap"]
    assert [one.stretches[0].group for one in recordings[:3]] == ["lift/trial 0/"] * 2 + ["lift/trial 1/"]


@pytest.mark.parametrize(("sensor", "apple"), [("AccelerometerUncalibrated", -1 / 9.80665), ("Gravity", -1)])
def test_sensor_loggers_metadata_settles_units_and_signs(sensor, apple, tmp_path):
    phones = ["ios,false", "android,false", "ios,true"] * 2

    def log(values, number):
        return {"seconds_elapsed": ROWS / 100} | axes(values * (apple if number % 3 == 0 else 1), "zyx")

    write_classes(
        tmp_path, lambda _, n: f"version,platform,standardisation\n3,{phones[n]}\n", "{}/Metadata.csv"
    )
    assert "z [m/s2]" in assert_clean(write_classes(tmp_path, log, f"{{}}/{sensor}.csv"))["Channels"]

    # A model that learnt from the numbers as they stood is still given those.
    unitless = SignalFormat(100, 64, "samples", tuple(Channel(name, "", 0, 1) for name in "zyx"))
    recording = read_recording(tmp_path / f"lift/0/{sensor}.csv", unitless)
    np.testing.assert_allclose(samples_of(recording), swinging() * apple, rtol=1e-6)

"""Logs as serial monitors and loggers dress them: read whole, or refused with the cause."""

import numpy as np
import pytest

from pipeline.data.entry import Entry, Unreadable
from pipeline.data.renaming import Renaming
from pipeline.inputs.motion.joining import joined
from pipeline.inputs.motion.logs import read_log
from pipeline.inputs.motion.takes import take_folders
from stm32_export.errors import Error
from tests.pipeline.inputs.motion.made import axes, plain, read, swinging, text_of, write_classes

VALUES = (swinging() / 100).round(2)


def log_of(form, above="", below=""):
    rows = (
        form.format(*row, s=f"{n / 50:06.3f}", n=n, back=9000 - 20 * n, id=n % 2)
        for n, row in enumerate(VALUES)
    )
    return read_log("log.txt", (above + "".join(f"{row}\n" for row in rows) + below).encode())


@pytest.mark.parametrize(
    "form",
    [
        "12:00:{s} > {:.2f},{:.2f},{:.2f}",
        "12:00:{s} {:.2f},{:.2f},{:.2f}",
        "Accel X: {:.2f}, Y: {:.2f}, Z: {:.2f}",
        "acc: {:.2f}, {:.2f}, {:.2f}",
        "[{}, {}, {}]",
        "({}, {}, {})",
    ],
)
def test_no_axis_is_lost_to_what_a_line_is_dressed_in(form):
    np.testing.assert_array_equal(log_of(form).values, VALUES)


@pytest.mark.parametrize(
    ("header", "form", "cause"),
    [
        ("", "I ({n}) imu: {},{},{}", "a value among other text"),
        ("", "I ({n}) imu: x={}, y={}, z={}", "a value among other text"),
        ("sensor_id,x,y,z\n", "{id},{},{},{}", "take turns"),
        ("machine,x,y,z\n", "{id},{},{},{}", "take turns"),
        ("millis,x,y,z\n", "{back},{},{},{}", "newest row"),
    ],
)
def test_a_log_that_would_be_misread_is_refused(header, form, cause):
    with pytest.raises(Unreadable, match=cause):
        log_of(form, header)


def test_a_first_or_last_row_that_is_cut_within_a_number_is_left_out():
    log = log_of("{:.2f},{:.2f},{:.2f}", "81,0.10,9.80\n", "0.50,0.10,1")
    np.testing.assert_array_equal(log.values, VALUES)
    assert sorted(log.notes) == ["line 1 is cut short", "line 122 is cut short"]


def test_gestures_keep_a_first_row_that_only_looks_cut():
    rows = [f"{x:.2f},{y:.2f},{z:.2f}\n" for x, y, z in VALUES]
    text = "\n".join(map("".join, (["0,0.10,9.80\n", *rows[1:]], rows, rows)))
    assert read_log("log.txt", text.encode()).breaks == (120, 240)


def test_a_person_who_is_named_in_the_first_row_alone_has_the_others_too():
    assert set(log_of("{},{},{},", "x,y,z,subject\n0.1,0.2,9.8,anna\n").groups) == {"anna"}


def test_a_take_keeps_the_people_of_its_slower_sensor():
    slow = plain(swinging(60)) | {"time_ms": 20 * np.arange(60), "subject": np.repeat(["anna", "ben"], 30)}
    texts = {"a_acc.csv": text_of(slow), "a_gyro.csv": text_of(plain(swinging(120)))}
    log = joined({name: read_log(name, text.encode()) for name, text in texts.items()})
    assert log.groups.tolist() == ["anna"] * 60 + ["ben"] * 60 and log.source == "subject"


@pytest.mark.parametrize("key", ["group_column", "label_column"])
def test_a_misspelt_heading_in_a_setting_is_refused(key, tmp_path):
    write_classes(tmp_path, lambda values, number: {"subject": number, **axes(values)})
    with pytest.raises(Error, match=f"input.{key}: the logs have no column 'subjct'"):
        read(tmp_path, rate_hz=100, **{key: "subjct"})


def test_class_folders_that_are_merged_are_no_takes():
    entries = [Entry(f"{folder}/{n}.csv", "stairs", None) for folder in ("up", "down") for n in range(4)]
    assert take_folders(entries, Renaming({"stairs": ["up", "down"]})) == {}

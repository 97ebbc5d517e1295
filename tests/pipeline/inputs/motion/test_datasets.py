"""Folders of logs as users have them: what each column is taken for, and what is refused."""

import tracemalloc

import numpy as np
import pytest

import tinykiln
from pipeline.data.entry import Unreadable
from pipeline.data.findings import Cause
from pipeline.inputs.motion.logs import read_log
from pipeline.inputs.motion.reading import read_recording
from pipeline.inputs.signal import peeking
from pipeline.results.data import Stored
from pipeline.runs.run_folder import RunFolder
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.inputs.motion.made import (
    assert_clean,
    axes,
    plain,
    read,
    samples_of,
    save,
    swinging,
    text_of,
    write_classes,
)

ROWS = np.arange(120)


def test_logs_that_are_named_by_number_are_no_tables_of_labels(tmp_path):
    for number in range(100):
        save(tmp_path / "ab"[number % 2] / f"{number // 2}.csv", {"sample": ROWS[:40], **axes(swinging(40))})
    assert len(scan(tmp_path).entries) == 100


@pytest.mark.parametrize(("logged", "taken"), [(1024, 1024), (51_200, 48_000)])
def test_the_rate_is_the_logs_own_up_to_the_limit(tmp_path, logged, taken):
    write_classes(tmp_path, lambda values, _: {"time_s": (ROWS / logged).round(9), **axes(values)})
    assert read(tmp_path)[1].rate_hz == taken


@pytest.mark.parametrize(
    "names", [("Id", "n", "echo_us"), ("sample", "rise time", "target"), ("x", "y", "T[°C]")]
)
def test_a_column_that_neither_counts_nor_tells_time_is_a_channel(names, tmp_path):
    write_classes(tmp_path, lambda values, _: {"seq": ROWS % 16, "t_ms": 10 * ROWS, **axes(values, names)})
    assert assert_clean(tmp_path)["Left out"] == "column seq (input.columns)"
    assert samples_of(read(tmp_path, columns=["seq"])[2][0])[:, 0].tolist() == (ROWS % 16).tolist()


def test_a_column_that_changes_in_no_log_is_left_out_or_refused(tmp_path):
    write_classes(tmp_path, lambda values, number: plain(values) | {"gear": number // 3})
    assert "gear" in assert_clean(tmp_path)["Left out"]
    assert len(read(tmp_path, columns=["x", "gear"])[1].channels) == 2
    for file in tmp_path.glob("*/*"):
        file.write_text(file.read_text().partition("\n")[2])
    with pytest.raises(Error, match=r"Value 4 of the rows never changes .* lift/0\.csv"):
        read(tmp_path)


@pytest.mark.parametrize(("delimiter", "parts", "mark"), [(";", ".", "comma"), ("\t", ",", "point")])
def test_thousands_among_whole_numbers_need_the_decimal_mark(delimiter, parts, mark, tmp_path):
    def log(values, _):
        columns = {name: [f"{n:,}".replace(",", parts) for n in some] for name, some in plain(values).items()}
        return text_of(columns, delimiter)

    with pytest.raises(Error, match=r"lift/0\.csv .*'1[.,]\d{3}'.*input\.decimal_mark"):
        read(write_classes(tmp_path, log))
    assert_clean(tmp_path, decimal_mark=mark)


@pytest.mark.parametrize("header", ["time_ms,z[mg],y[mg],x[mg],battery", "time_ms,z,y", "z,y,x"])
def test_a_header_of_another_length_than_the_rows_is_refused(header, tmp_path):
    write_classes(tmp_path, lambda values, _: plain(values))
    save(tmp_path / "tap/4.csv", header + "\n" + text_of(plain(swinging())).partition("\n")[2])
    with pytest.raises(Error, match=r"tap/4\.csv: its header has \d names, and its rows have 4 cells"):
        read(tmp_path)


def test_rs_row_numbers_need_no_heading(tmp_path):
    assert_clean(write_classes(tmp_path, lambda values, _: text_of({"": ROWS + 1} | plain(values))[1:]))


@pytest.mark.parametrize(
    ("usual", "odd", "scale"),
    [
        (("x[mg]", "y[mg]", "z[mg]"), "xyz", 0.001),
        ("xyz", "xyz", 9.81),
        (("x[g]", "y[g]", "z[g]"), ("x[g]", "y[g]", "z[g]"), 1000),
    ],
)
def test_a_log_in_another_unit_than_the_others_is_refused(usual, odd, scale, tmp_path):
    def log(values, number, scale=scale):
        return {"time_ms": 10 * ROWS} | (axes(values * scale, odd) if number == 4 else axes(values, usual))

    with pytest.raises(Error, match=r"values of tap/4\.csv in .* another unit"):
        read(write_classes(tmp_path, log))
    assert_clean(write_classes(tmp_path, lambda *both: log(*both, scale=1)))


def test_a_model_refuses_a_log_whose_unnamed_unit_is_not_its_own(tmp_path):
    signal = read(write_classes(tmp_path, lambda values, _: plain(values)))[1]
    for name, scale in (("mg.csv", 1), ("g.csv", 0.001)):
        save(tmp_path / name, axes(swinging() * scale, "xyz"))
    assert samples_of(read_recording(tmp_path / "mg.csv", signal)).tolist() == swinging().tolist()
    with pytest.raises(Unreadable, match=r"unlike the model's.*x\[mg\]"):
        read_recording(tmp_path / "g.csv", signal)


@pytest.mark.parametrize("code", [-9999, 32767, 65535, -999.9, 1e6])
def test_an_error_code_is_a_missing_value(code, tmp_path):
    def log(values, _, rows=(30, 31, 90)):
        return plain(values) | {"z[mg]": np.where(np.isin(ROWS, rows), code, values[:, 2])}

    _, signal, recordings = read(write_classes(tmp_path, log))
    np.testing.assert_allclose(samples_of(recordings[0]), swinging(), atol=20)
    assert signal.channels[2].span < 450 and recordings[0].findings == {Cause.skipped: "3 rows lack a value"}
    with pytest.raises(Error, match=r"column z has no value in 20 of 120 rows.*input\.columns"):
        read(write_classes(tmp_path, lambda *both: log(*both, rows=ROWS[::6])))


def test_a_knock_is_no_error_code():
    values = np.where(ROWS[:, None] == 50, [7321, -9120, 15_804], swinging())
    assert read_log("a.csv", text_of(plain(values)).encode()).values.tolist() == values.tolist()


def test_rows_of_two_sensors_in_turn_are_refused(tmp_path):
    with pytest.raises(Error, match="take turns between 'A', 'G' in column sensor"):
        read(write_classes(tmp_path, lambda values, _: plain(values) | {"sensor": ["A", "G"] * 60}))


@pytest.mark.parametrize("heading", ["condition", "label"])
def test_a_column_of_other_classes_than_the_folders_needs_a_key(heading, tmp_path):
    write_classes(tmp_path, lambda values, _: plain(values) | {heading: np.where(ROWS < 60, "dry", "wet")})
    with pytest.raises(Error, match=rf"could be lift, tap.* or dry, wet.*input\.label_column={heading}"):
        read(tmp_path)
    assert heading in assert_clean(tmp_path, label_column="none")["Left out"]
    assert read(tmp_path, label_column=heading)[0].classes == ["dry", "wet"]


def test_folders_name_the_classes_that_a_column_only_numbers(tmp_path):
    write_classes(tmp_path, lambda values, number: plain(values) | {"class": number // 3})
    assert_clean(tmp_path)
    assert read(tmp_path)[2][0].stretches[0].label is None


def test_a_column_of_labels_may_begin_late_and_lie_in_numbered_folders(tmp_path):
    for day in range(3):
        save(
            tmp_path / f"day{day}/log.csv",
            plain(swinging(300)) | {"gesture": np.repeat(["", "wave", "tap"], 100)},
        )
    assert read(tmp_path)[0].classes == ["tap", "wave"]


def test_files_are_not_named_for_their_class_when_their_folders_may_be(tmp_path):
    for name in (
        f"{label}/{who}/{side}.csv" for label in "ab" for who in ("x", "y") for side in ("left", "right")
    ):
        save(tmp_path / name, plain(swinging()))
    with pytest.raises(Error, match="the classes could be a, b"):
        scan(tmp_path)


def test_a_heading_cannot_steer_the_terminal(tmp_path):
    names = ("x\x1b[2J", '"y\nz"', "z\x07")
    reading = assert_clean(
        write_classes(tmp_path, lambda values, _: {"t_ms": 10 * ROWS} | axes(values, names))
    )
    assert reading["Channels"] == r"x\x1b[2J, y\nz, z\x07 (input.columns)"


def test_too_many_windows_are_refused_before_the_data_stage(tmp_path, monkeypatch):
    monkeypatch.setattr(peeking, "MAX_WINDOWS", 300)
    with pytest.raises(Error, match=r"windows.*input\.window_ms"):
        read(write_classes(tmp_path, lambda values, _: plain(values)), window_ms=40)
    assert_clean(tmp_path, window_ms=80)


def test_a_long_log_takes_a_few_times_its_size_in_memory():
    content = text_of(plain(swinging(1000))).encode()
    content += content.partition(b"\n")[2] * 49
    tracemalloc.start()
    rows = len(read_log("a.csv", content).values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 50_000 and peak < 16 * len(content)


def test_keep_quiet_is_not_for_motion(tmp_path):
    with pytest.raises(Error, match=r"input\.keep_quiet is only for sound"):
        read(write_classes(tmp_path, lambda values, _: plain(values)), keep_quiet=True)


def test_the_data_stage_shows_the_reading_and_keeps_each_person_in_one_split(tmp_path, capsys):
    who, what = np.repeat(list("abcde"), 240), np.tile(np.repeat(["lift", "tap"], 120), 5)
    save(tmp_path / "all.csv", plain(swinging(1200)) | {"wearer": who, "activity": what, "battery": 97})
    run = RunFolder(tinykiln.run("data", data=tmp_path / "all.csv", run=tmp_path / "run"))
    people = [set(run.results(Stored).split(split).groups) for split in ("train", "val", "test")]
    assert all(people) and sorted(person for some in people for person in some) == list("abcde")
    printed = capsys.readouterr().out
    for line in (
        "column time_ms, in ms",
        "100 Hz",
        "x [mg], y [mg], z [mg]",
        "column battery",
        "input.label_column",
    ):
        assert line in printed


def test_a_logs_column_of_splits_is_used(tmp_path):
    parts = np.repeat(["Training", "Validation", "Testing"], 40)
    listing, _, recordings = read(write_classes(tmp_path, lambda values, _: plain(values) | {"use": parts}))
    assert sorted(e.split for e in listing.entries if e.name == "lift/0.csv") == ["test", "train", "val"]
    assert [part.split for part in recordings[0].stretches] == ["train", "val", "test"]


def test_the_people_of_a_table_of_labels_stay_in_one_split(tmp_path):
    rows = [(f"{n}.csv", "ab"[n % 2], f"who{n // 2 % 4}") for n in range(16)]
    for number, (name, *_) in enumerate(rows):
        save(tmp_path / "data" / name, plain(swinging(seed=number)))
    save(tmp_path / "data/labels.csv", "file,label,subject\n" + "".join(",".join(row) + "\n" for row in rows))
    stored = RunFolder(tinykiln.run("data", data=tmp_path / "data", run=tmp_path / "run")).results(Stored)
    people = [person for split in ("train", "val", "test") for person in set(stored.split(split).groups)]
    assert sorted(people) == ["who0", "who1", "who2", "who3"]

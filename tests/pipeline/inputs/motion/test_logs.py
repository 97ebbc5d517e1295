import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.data.entry import Unreadable
from pipeline.inputs.motion.columns import Column, column_headed
from pipeline.inputs.motion.joining import joined
from pipeline.inputs.motion.logs import read_log
from pipeline.inputs.motion.matching import matched
from pipeline.inputs.motion.timing import stretches, timing_of

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def log_of(text):
    return read_log("log.csv", text.encode())


def own_rate(log):
    return timing_of(log).rate_hz


def rows_of(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))]) + "\n"


@st.composite
def saved_logs(draw):
    """Values, and one of the ways in which a logger or a spreadsheet may have written them."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, channels = draw(st.integers(25, 38)), draw(st.integers(1, 6))
    values = rng.normal(0, draw(st.sampled_from([1, 30, 2000])), (count, channels)).round(
        draw(st.integers(0, 4))
    )
    delimiter = draw(st.sampled_from(",;\t|"))
    mark = "." if delimiter == "," else draw(st.sampled_from(".,"))
    header, timed, labelled = draw(st.booleans()), draw(st.booleans()), draw(st.booleans())
    if channels == 1 and not timed:
        mark = "."  # a lone column has no delimiter to tell its commas from
    rows = [[f"{value:.10g}".replace(".", mark) for value in row] for row in values]
    names = [f"s{index}[g]" for index in range(channels)]
    if timed:
        names, rows = ["time_ms", *names], [[str(500 + 20 * n), *row] for n, row in enumerate(rows)]
    if labelled:
        names, rows = [*names, "label"], [[*row, "walk" if n < 12 else "run"] for n, row in enumerate(rows)]
    quote, pad, end = (draw(st.sampled_from(ways)) for ways in (("", '"'), ("", " "), ("", delimiter)))
    lines = [
        (delimiter + pad).join(quote + cell + quote for cell in row) + end for row in [names] * header + rows
    ]
    for _ in range(draw(st.integers(0, 3))):
        empty = draw(st.sampled_from(["", "  ", delimiter * (len(names) - 1), "# a remark"]))
        lines.insert(draw(st.integers(0, len(lines))), empty)
    if header or len(names) > 2:
        lines = (
            draw(st.sampled_from([[], ["Door test"], [f"Run 2{delimiter * (len(names) - 1)}", ""]])) + lines
        )
    newline = draw(st.sampled_from(["\n", "\r\n"]))
    text = draw(st.sampled_from(["", "\ufeff"])) + newline.join(lines) + draw(st.sampled_from(["", newline]))
    return text, values, header, timed, labelled


@seeded
@given(saved_logs())
def test_a_log_gives_the_same_values_however_it_was_saved(saved):
    text, values, header, timed, labelled = saved
    log = log_of(text)
    parts, gaps, _ = stretches(log, 50)
    np.testing.assert_array_equal(np.concatenate([part.samples for part in parts]), values.astype(np.float32))
    assert [part.label for part in parts] == (["walk", "run"] if labelled else [None])
    assert log.columns == tuple(
        Column(f"s{i}", "g") if header else Column("") for i in range(values.shape[1])
    )
    assert own_rate(log) == (pytest.approx(50) if timed else None)
    assert (gaps, log.notes) == (0, [])


@seeded
@given(saved_logs(), st.data())
def test_a_damaged_log_is_read_or_refused_and_never_crashes(saved, data):
    text = saved[0]
    for _ in range(3):
        at, lost = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 60))
        text = text[:at] + data.draw(st.text('0123456789,;."\n\r\0e-: x', max_size=6)) + text[at + lost :]
    try:
        parts = stretches(log_of(text), 50).stretches
    except Unreadable as error:
        assert str(error).startswith(("it", "line", "no row", "the mark", "by its"))
    else:
        assert all(np.isfinite(part.samples).all() for part in parts)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x;y\n1.234,5;2\n-0,5;3\n", [[1234.5, 2], [-0.5, 3]]),
        ('x,y\n"1,234.5",2\n−0.5,3e0\n', [[1234.5, 2], [-0.5, 3]]),
        ('x,y\n"1,5","2"\n"-0,5","3"\n', [[1.5, 2], [-0.5, 3]]),
        ("x\n-0,25\n1,5\n", [[-0.25], [1.5]]),
        ("1.5  2\n-0.5 3\n", [[1.5, 2], [-0.5, 3]]),
        (",x,y\n0,1,2\n1,3,4\n", [[1, 2], [3, 4]]),  # pandas' index
        ("sep=;\nuser;x;y\n7;1;2\n7;3;4\n", [[1, 2], [3, 4]]),
        ("Rate,50\nx,y,z\n1,2,3\n4,5,6\n7,8", [[1, 2, 3], [4, 5, 6]]),  # the power failed
        ("x,y\ng,g\n1,2\n3,4\n", [[1, 2], [3, 4]]),
        (
            "12:00:00.000 -> x,y\r\n12:00:00.010 -> 0.1,2\r\n12:00:00.010 -> \r\n12:00:00.020 -> 0.3,4\r\n",
            [[0.1, 2], [0.3, 4]],
        ),
        ("Jogging,1.5,2.5;\nJogging,3.5,4.5;\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("Datum;Zeit;x;y\n01.02.2024;12:00:00,010;1,5;2\n01.02.2024;12:00:00,020;3;4\n", [[1.5, 2], [3, 4]]),
        ("x,y,label\n1,2,walk\n3,4,walk\n5,6,wal", [[1, 2], [3, 4]]),
        ("PacketCounter,Zeitstempel,x,class_label\n7,10,1,0\n8,20,3,0\n", [[1], [3]]),
        ("x,T[°C]\n1,25\n2,26\n", [[1, 25], [2, 26]]),
        ("Run 2\n\nx\n1\n2\n3\n", [[1], [2], [3]]),
        ("x,T\n1,25\n2,24\n", [[1, 25], [2, 24]]),
    ],
)
def test_spellings_of_numbers_and_headers(text, values):
    assert log_of(text).values.tolist() == values


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"x,y,z\n1,2,3\n4,#DIV/0!,6\n7,8,9\n", "line 3 has '#DIV/0!'"),
        (b"x,y,z\n#REF!,2,3\n4,5,6\n7,8,9\n", "line 2 has '#REF!'"),
        (b"at,x\n0:00.1,1\n0:00.2,2\n0:00.3,1\nTotal,4\n", "line 5 has 'Total'"),
        (b"x,y,z\nabout 1,2,3\n4,5,6\n7,8,9\n", "line 2 has 'about 1'"),
        (b"x,y,z\n1,2,3\n4,5\n7,8,9\n", "line 3 has 2 cells"),
        (b"x,y\n1 g,2\n3 g,4\n", "line 2 has '1 g'"),
        (b'x,y\n"1,234",2\n"5,678",3\n', "decimals or thousands"),
        ("x,y\n1,2\n".encode("utf-16"), "UTF-8"),
        (b"x,y\n", "no rows of numbers"),
        (b"0.5 -1.5 " * 300 + b"\n", "600 numbers.*input.axes"),
    ],
)
def test_a_wrong_log_is_refused_with_its_line(content, cause):
    with pytest.raises(Unreadable, match=cause):
        read_log("log.csv", content)


def test_arduinos_empty_lines_part_gestures():
    gesture = "".join(f"{n % 7},{n % 5}\n" for n in range(119))
    text = "aX,aY\n" + f"{gesture}\n" * 4
    for saved in (text, text.replace("\n\n", "\n,\n"), text.replace("3,3\n", "3,3\n\n", 1)):
        assert [len(part.samples) for part in stretches(log_of(saved), 119)[0]] == [119] * 4


def wave(seconds):
    return np.sin(2 * np.pi * 1.5 * seconds)


@pytest.mark.parametrize(
    ("heading", "stamps"),
    [
        ("time", lambda t: t),
        ("timestamp", lambda t: 1000 * t),
        ("t[us]", lambda t: 1e6 * t),
        ("time", lambda t: (1.7e9 + t) * 1000),
        ("time", lambda t: 1_700_000_000 * 10**9 + (t * 1e9).astype(int)),
        ("when", lambda t: [f"2024-03-01 10:15:{s:07.4f}" for s in t]),
    ],
)
def test_jittering_stamps_in_any_unit_are_resampled_by_time(heading, stamps):
    seconds = (np.arange(400) + np.random.default_rng(0).uniform(-0.25, 0.25, 400)) / 100 + 0.01
    log = log_of(rows_of(f"{heading},x", stamps(seconds), wave(seconds)))
    assert own_rate(log) == pytest.approx(100, rel=0.005)
    samples = stretches(log, 100).stretches[0].samples
    np.testing.assert_allclose(samples[:398, 0], wave(seconds[0] + np.arange(398) / 100), atol=0.012)


def test_a_jump_or_a_step_back_ends_a_stretch_and_a_lost_row_is_filled_in():
    seconds = np.concatenate([np.delete(np.arange(100), 40), np.arange(300, 360), np.arange(50)]) / 50
    parts, gaps, _ = stretches(log_of(rows_of("time_s,x", seconds, wave(seconds))), 50)
    assert gaps == 2
    assert [(len(part.samples), round(part.start, 2)) for part in parts] == [(100, 0), (60, 6), (50, 7.2)]
    np.testing.assert_allclose(parts[0].samples[:, 0], wave(np.arange(100) / 50), atol=0.02)


@pytest.mark.parametrize("rate", [800, 3200])
def test_a_clock_too_coarse_for_the_rate_blurs_nothing(rate):
    values = np.random.default_rng(0).integers(-999, 999, 4000)
    log = log_of(rows_of("time_ms,x", np.arange(4000) * 1000 // rate, values))
    assert own_rate(log) == pytest.approx(rate, rel=0.002)
    np.testing.assert_array_equal(stretches(log, rate)[0][0].samples[:, 0], values)


def test_rows_that_a_host_stamps_in_bursts_are_spread_evenly():
    rows = np.arange(500)
    log = log_of(rows_of("time,x", 1.7e9 + rows // 5 * 0.05 + rows % 5 * 5e-5, wave(rows / 100)))
    assert own_rate(log) == pytest.approx(100, rel=0.01)
    (part,), gaps, _ = stretches(log, 100)
    np.testing.assert_allclose(part.samples[:495, 0], wave(rows[:495] / 100), atol=0.01)
    assert gaps == 0


def test_a_column_that_is_mostly_empty_is_named_and_costs_the_others_nothing():
    rows = np.arange(500)
    log = log_of(rows_of("time_ms,x,y,temp", 10 * rows, wave(rows), rows % 7, np.where(rows % 100, "", "21")))
    with pytest.raises(Unreadable, match="column temp has no value in 495 of 500 rows"):
        stretches(log, 100)
    assert len(stretches(matched(log, [Column("x")]), 100)[0][0].samples) == 500


def test_a_row_of_unknown_units_is_no_header():
    log = log_of("Time,X,Y\ns,mm/s,mm/s\n0,1,2\n0.01,3,4\n")
    assert log.columns == (("X", "mm/s"), ("Y", "mm/s")) and own_rate(log) == pytest.approx(100)


def test_a_column_headed_label_outranks_one_that_may_be_labels():
    log = log_of("x,y,state,label\n1,2,on,walk\n3,4,on,run\n")
    assert log.labels.tolist() == ["walk", "run"] and log.unused == ("state",)


def test_a_faster_log_is_filtered_and_keeps_gravity_to_its_ends():
    seconds = np.arange(2000) / 400
    shaking = np.sin(2 * np.pi * 160 * seconds) * np.hanning(2000)
    (part,), *_ = stretches(log_of(rows_of("time_s,x", seconds, 9.81 + shaking)), 50)
    np.testing.assert_allclose(part.samples, np.full((250, 1), 9.81), atol=0.01)


def test_columns_are_matched_by_name_and_converted():
    wanted = [Column("acc_x", "g"), Column("acc_y", "g"), Column("gyro_x", "dps")]
    log = log_of(f"Gyro X (rad/s),temp,acc_y_mg,ACC_X [m/s²]\n{math.pi},21,500,9.80665\n")
    np.testing.assert_allclose(matched(log, wanted).values, [[1, 0.5, 180]])
    with pytest.raises(Unreadable, match="acc_x is in counts, which we cannot convert to g"):
        matched(log_of("acc_x[counts],acc_y[g],gyro_x[dps]\n1,2,3\n"), wanted)
    with pytest.raises(Unreadable, match="needs one column each of gyro_x"):
        matched(log_of("acc_x,acc_y,acc_z\n1,2,3\n"), wanted)


@pytest.mark.parametrize(
    ("heading", "column", "role"),
    [
        ("seconds_elapsed", ("seconds_elapsed", "seconds"), "time"),
        ("millis", ("millis", "millis"), "time"),
        ("ax_g", ("ax", "g"), "value"),
        ("color_g", ("color_g", ""), "value"),
        ("Subject ID", ("Subject ID", ""), "source"),
    ],
)
def test_headings(heading, column, role):
    assert (column_headed(heading), column_headed(heading).role) == (column, role)


def test_edge_impulses_json():
    sensors = [{"name": "accX", "units": "m/s2"}, {"name": "accY", "units": "m/s2"}]
    payload = {"interval_ms": 16, "sensors": sensors, "values": [[1, 2], [3, 4], [5, 6]]}
    log = read_log("wave.1.json", json.dumps({"payload": payload}).encode())
    assert (own_rate(log), log.columns[1]) == (62.5, ("accY", "m/s2"))
    assert stretches(log, 62.5)[0][0].samples.tolist() == payload["values"]
    with pytest.raises(Unreadable, match="Edge Impulse"):
        read_log("wave.1.json", json.dumps({"payload": payload | {"values": [[1], [2, 3]]}}).encode())


def test_sensor_loggers_files_are_joined_by_time():
    def sensor(seconds):
        stamps = 1_700_000_000 * 10**9 + (seconds * 1e9).astype(int)
        return log_of(
            rows_of("time,seconds_elapsed,z,y,x", stamps, seconds, seconds**2, 0 * seconds, -seconds)
        )

    seconds = np.arange(100) / 100
    log = joined({"a/Gyroscope.csv": sensor(seconds + 0.015), "a/Accelerometer.csv": sensor(seconds)})
    assert [column.name for column in log.columns][2:4] == ["Accelerometer x", "Gyroscope z"]
    (part,), *_ = stretches(log, 100)
    np.testing.assert_allclose(part.samples[:, [0, 3]].T, [seconds[1:] ** 2] * 2, atol=1e-3)

    dropped = np.delete(seconds, np.s_[30:38])
    log = joined({"a/Gyroscope.csv": sensor(dropped), "a/Accelerometer.csv": sensor(seconds)})
    assert [len(part.samples) for part in stretches(log, 100)[0]] == [30, 62]

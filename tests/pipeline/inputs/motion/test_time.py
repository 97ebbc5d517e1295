"""Stamps as loggers write them: the rate and the samples that they give, or the refusal."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from pipeline.inputs.motion.logs import read_log
from pipeline.inputs.motion.timing import stretches
from stm32_export.errors import Error
from tests.pipeline.inputs.motion.made import (
    assert_clean,
    axes,
    read,
    samples_of,
    save,
    swinging,
    text_of,
    write_classes,
)

ROWS = np.arange(120)


def stamped(folder, heading, stamps):
    return write_classes(folder, lambda values, _: {heading: stamps, **axes(values)})


def late(seconds, rng):
    """A phone that is busy now and then stamps the rows that waited in quick succession."""
    stamps = (
        seconds
        + rng.uniform(0, 0.001, len(seconds))
        + (rng.random(len(seconds)) < 0.06) * rng.uniform(0.01, 0.07, len(seconds))
    )
    order = 0.0003 * np.arange(len(seconds))
    return np.maximum.accumulate(stamps - order) + order


def in_packets(seconds, rng):
    size = rng.integers(2, 9)
    return seconds[::size].repeat(size)[: len(seconds)] + np.arange(len(seconds)) % size * rng.choice(
        [0, 1e-4]
    )


JITTERS = [
    lambda seconds, rng: seconds,
    lambda seconds, rng: seconds + rng.uniform(0, 0.7, len(seconds)) * seconds[1],
    lambda seconds, rng: seconds + np.abs(rng.normal(0, 0.15, len(seconds))) * seconds[1],
    late,
    in_packets,
]


@settings(derandomize=True, max_examples=70, deadline=None, phases=[Phase.generate], database=None)
@given(st.data())
def test_any_way_to_write_a_log_gives_its_samples_or_a_refusal(tmp_path_factory, data):
    def pick(*ways):
        return data.draw(st.sampled_from(ways))

    rng = np.random.default_rng(data.draw(st.integers(0, 999)))
    rate, values = pick(20, 50, 100), swinging(pick(200, 333), rng.integers(99)) / pick(1, 1000)
    unit, size = pick(("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9), ("min", 1 / 60))
    heading = pick(f"time [{unit}]", f"t_{unit}", *["timestamp"] * (unit != "min"))
    stamps = (pick(*JITTERS)(np.arange(len(values)) / rate, rng) + pick(0, 1300, 1_741_000_000)) * size
    delimiter, mark = pick(",.", ";,", ";.", "\t,", "\t.", " .", "|,")
    digits = 0 if size > 1 else 4 if size == 1 else 7
    rows = [
        [f"{stamp:.{digits}f}", *map("{:g}".format, row)] for stamp, row in zip(stamps, values, strict=True)
    ]
    headed = pick(True, unit == "min")
    header = [[heading.replace(" ", "") if delimiter == " " else heading, "x", "y", "z"]] * headed
    text = "".join(delimiter.join(row).replace(".", mark) + "\n" for row in header + rows)
    folder = tmp_path_factory.mktemp("logs")
    for name in ("lift.csv", "tap.csv"):
        save(folder / name, pick("", "Bench 2\n\n", "# made by logger v1.2\n") + text)
    try:
        _, signal, recordings = read(folder)
    except Error as error:  # only where the unit is in doubt
        assert "input.time_unit" in str(error) and rate == 20 and (heading == "timestamp" or not headed)
    else:
        assert signal.rate_hz == rate
        np.testing.assert_array_equal(samples_of(recordings[0]), values.astype(np.float32))


def test_late_stamps_are_no_gaps_but_rows_that_were_lost_among_them_are():
    values, kept = swinging(900), np.r_[:400, 440:900]
    stamps = late(np.arange(900) / 200, np.random.default_rng(1)).round(6)
    log = read_log("a.csv", text_of({"time": stamps[kept], **axes(values[kept])}).encode())
    (before, after), gaps, timing = stretches(log, 200)
    assert gaps == 1 and timing.rate_hz == pytest.approx(200, rel=0.002)
    assert (before.samples.tolist(), after.samples.tolist()) == (values[:400].tolist(), values[440:].tolist())


def test_the_rows_of_sts_bluetooth_app_are_put_in_the_order_of_the_board(tmp_path):
    def log(values, number):
        rng = np.random.default_rng(number)
        order = np.concatenate([rng.permutation(packet) for packet in ROWS.reshape(-1, 4)])
        host = 80 * (ROWS // 4) + ROWS % 4 // 2
        columns = {
            "Date": [f"09/01/2026 08:00:{ms / 1000:06.3f}" for ms in host],
            "HostTimestamp (ms)": host,
            "NodeName": "Tile @A1",
            "NodeTimestamp": 700 + order * 5 // 2,
            "RawData": "000000001E03",
            **axes(values[order], ("X (mg)", "Y (mg)", "Z (mg)")),
            "": "",
        }
        return "Log start on,2026-01-09 08:00:00\nFeature,Accelerometer\nNodes,Tile @A1, \n" + text_of(
            columns
        )

    assert_clean(write_classes(tmp_path, log, "0{}_Accelerometer.csv"), 50)


@pytest.mark.parametrize(
    ("heading", "stamps", "keys", "unit"),
    [
        ("timestamp", 2_100_000_000 + 10_000 * ROWS, {}, "us"),
        ("timestamp", 1_500_000_000_000 + 10**7 * ROWS, {}, "ns"),
        ("secs", ROWS / 100, {"rate_hz": 100}, "secs"),
        ("uptime", 77 + 10 * ROWS, {}, "ms"),
        ("Time/min", (ROWS / 6000).round(7), {}, "min"),
        ("elapsedMinutes", (ROWS / 6000).round(7), {}, "Minutes"),
        ("t_ms", (65_000 + 10 * ROWS) % 2**16, {}, "ms"),
        ("clk", ROWS / 100, {}, "s"),
        ("time (h)", (ROWS / 360_000).round(9), {}, "h"),
        ("time", [f"09:30:{row // 100:02}:{row % 100:02}0" for row in ROWS], {}, "s"),
        ("ticks", 5 * ROWS, {"rate_hz": 100}, "ticks"),
        ("timestamp", (ROWS * 163.84).round(), {"rate_hz": 100}, "ticks"),
        ("timestamp", 400 * ROWS, {"rate_hz": 100, "time_unit": "ticks"}, "ticks"),
        ("time_ms", 10_000 * ROWS, {"time_unit": "us"}, "us"),
    ],
)
def test_the_unit_of_time_is_found_and_shown(heading, stamps, keys, unit, tmp_path):
    reading = assert_clean(stamped(tmp_path, heading, stamps), **keys)
    assert reading["Time"].startswith(f"column {heading}, in {unit} (input.time_column")


@pytest.mark.parametrize(
    ("heading", "stamps", "keys", "cause"),
    [
        (
            "timestamp",
            (312.5 * ROWS).astype(int),
            {},
            r"lift/0\.csv .* at 3\.2 Hz, or .* 3,200 Hz.*input\.time_unit",
        ),
        ("timestamp", 40 * ROWS, {}, "25 Hz, or .* 25,000 Hz"),
        ("timestamp", 1_741_000_000 + 10 * ROWS, {}, "s since 1970"),
        ("timestamp", 4 * ROWS, {"rate_hz": 100}, "250 Hz, or ticks"),
        ("tick", 10 * ROWS, {}, "input.rate_hz"),
        ("time", 9 - ROWS / 100, {}, "never advances"),
        ("time_ms", 10 * ROWS + 50 * (ROWS // 10), {}, "gaps.*input.time_column=none"),
    ],
)
def test_stamps_with_two_readings_or_none_are_refused(heading, stamps, keys, cause, tmp_path):
    with pytest.raises(Error, match=cause):
        read(stamped(tmp_path, heading, stamps), **keys)


def test_a_key_chooses_the_column_of_time_or_none(tmp_path):
    write_classes(tmp_path, lambda values, _: {"host_ms": 20 * ROWS, "board": 10 * ROWS, **axes(values)})
    assert_clean(tmp_path, 50)
    assert_clean(tmp_path, time_column="board")
    assert "no column" in assert_clean(tmp_path, 30, time_column="none", rate_hz=30)["Time"]

"""Folders of logs as users have them, through the data stage."""

import numpy as np
import pytest

import tinykiln
from pipeline.results.data import Stored
from pipeline.runs.run_folder import RunFolder

RNG = np.random.default_rng(0)


def write(file, header, row, rows=300):
    file.parent.mkdir(parents=True, exist_ok=True)
    lines = [header, *(row(n, ",".join(map(str, RNG.integers(-900, 900, 3)))) for n in range(rows))]
    file.write_text("\n".join(lines) + "\n")


def write_classes(folder, header, row, names=("one", "two", "three")):
    for label in "ab":
        for name in names:
            write(folder / "logs" / label / f"{name}.csv", header, row)


def stored(folder, **keys):
    settings = {f"input.{key}": value for key, value in keys.items()}
    run = RunFolder(tinykiln.run("data", data=folder / "logs", run=folder / "run", set=settings))
    return run.record("data").plan, " ".join(run.results(Stored).warnings)


def test_logs_that_are_named_by_number_are_no_tables_of_labels(tmp_path):
    write_classes(tmp_path, "sample,x,y,z", lambda n, xyz: f"{n},{xyz}", names=range(1, 51))
    assert stored(tmp_path, rate_hz=100)[0].classes == ["a", "b"]


def test_the_columns_are_named_and_one_that_never_changes_is_doubted(tmp_path, capsys):
    write_classes(tmp_path, "time_ms,x[mg],y,z,fault", lambda n, xyz: f"{10 * n},{xyz},3")
    assert "a column never changes: a/one.csv (fault)" in stored(tmp_path)[1]
    assert "are x [mg], y, z, fault." in capsys.readouterr().out


def test_a_clock_with_no_unit_that_may_be_of_vibration_needs_the_rate(tmp_path):
    write_classes(tmp_path, "timestamp,x,y,z", lambda n, xyz: f"{int(312.5 * n)},{xyz}")
    with pytest.raises(tinykiln.Error, match=r"3\.2 Hz or 1,000 times that"):
        stored(tmp_path)
    assert stored(tmp_path, rate_hz=3200)[0].signal.features == "spectrum"
    with pytest.raises(tinykiln.Error, match=r"Set input\.window_ms from"):
        stored(tmp_path, window_ms=0.1)


@pytest.mark.parametrize(("logged", "taken"), [(1024, 1024), (51_200, 48_000)])
def test_the_rate_is_the_logs_own_up_to_the_limit(tmp_path, logged, taken):
    write_classes(tmp_path, "time_s,x,y,z", lambda n, xyz: f"{n / logged:.9f},{xyz}")
    assert stored(tmp_path)[0].signal.rate_hz == taken


def test_a_column_of_labels_may_begin_late(tmp_path):
    for name in ("one", "two", "three"):
        labels = ["", "wave", "tap"]
        write(
            tmp_path / f"logs/{name}.csv",
            "time_ms,x,y,z,gesture",
            lambda n, xyz, of=labels: f"{10 * n},{xyz},{of[n // 100]}",
        )
    assert stored(tmp_path)[0].classes == ["tap", "wave"]


def test_sensor_loggers_other_files_are_left_out_by_name(tmp_path):
    for take in (tmp_path / "logs" / label / f"{label}{number}" for label in "ab" for number in range(3)):
        for sensor in ("Accelerometer", "Gyroscope"):
            write(take / f"{sensor}.csv", "seconds_elapsed,z,y,x", lambda n, xyz: f"{n / 100},{xyz}")
        write(take / "Barometer.csv", "seconds_elapsed,a,b,c", lambda n, xyz: f"{n},{xyz}", rows=9)
        (take / "Metadata.csv").write_text("version,device name\n3,phone\n")
    plan, warnings = stored(tmp_path)
    assert len(plan.signal.channels) == 6 and "12 files that cannot serve as any log" in warnings

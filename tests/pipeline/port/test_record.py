import re
import signal
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.commands.record import record
from pipeline.port import connection
from stm32_export.errors import Error
from tests.commands import ROOT, TINYKILN
from tests.pipeline.port.board import board, printed


def numbered(count):
    """Rows that tell their own place."""
    return [(index, index * 37 % 101 - 50, 0.25) for index in range(count)]


def rows_of(file):
    return np.loadtxt(file, delimiter=",", skiprows=1)


def test_every_whole_line_at_1_khz_is_kept_with_its_time_and_a_pulled_cable_loses_none(tmp_path, capsys):
    rows = numbered(2500)
    lines = printed(rows, "\t")
    lines[0] = b"3\t7\t0.25\r\nBooting v1.2\r\n" + lines[0]
    lines[700], lines[900] = b"700\t-\xfe\t0.25\r\n", b"battery low\r\n" + lines[900]
    lines[1200:1800] = [b""] * 600
    with board([*lines, b"2500\t3\t0.2"], then_unplugged=True) as port:
        file = record(port, "walk", 60, tmp_path, 115_200)
    saved, kept = rows_of(file), [*range(700), *range(701, 1200), *range(1800, 2500)]
    np.testing.assert_array_equal(saved[:, 1:], np.array(rows)[kept])
    np.testing.assert_allclose(saved[:, 0], saved[:, 1] / 1000, atol=0.05)
    assert np.median(np.diff(saved[:, 0])) == pytest.approx(0.001, rel=0.01)
    out, warnings = capsys.readouterr()
    assert re.search(r"1\.\d s .* samples .* Hz  level 2[01]\.\d +#+\n", out)  # not of the count
    assert "1,899 samples of x, y, z" in out and "Left out 3 damaged or partial lines and 2 messages." in out
    assert "went away" in warnings and "fell silent for 0.6 s" in warnings


def test_ctrl_c_keeps_what_was_recorded_beside_the_logs_that_are_there(tmp_path):
    (tmp_path / "walk").mkdir()
    earlier = tmp_path / "walk" / "walk_002.csv"
    earlier.write_text(text := "time_ms,accX,accY,accZ\n0,1,5,3\n10,4,2,6\n20,2,7,1\n")
    with board(printed(numbered(60_000))) as port:
        command = [*TINYKILN, "record", "--port", port, "--label", "walk", "--out", tmp_path]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
            next(line for line in process.stdout if "level" in line)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=30)
    file = tmp_path / "walk" / "walk_003.csv"
    assert (process.returncode, earlier.read_text()) == (0, text)
    assert file.read_text().startswith("time_s,accX,accY,accZ\n")
    assert len(rows_of(file)) >= 1000 and (np.diff(rows_of(file)[:, 1]) == 1).all()


def test_a_later_log_gets_the_header_of_ours_with_its_clock_and_units(tmp_path):
    (tmp_path / "walk").mkdir()
    (tmp_path / "walk/walk_001.csv").write_text(header := "time_s,ms,ax[mg],ay[mg]\n")
    with board(printed(numbered(9000))) as port:
        assert record(port, "run", 0.5, tmp_path, 115_200).read_text().startswith(header)


def test_the_one_usb_port_needs_no_name_and_the_time_is_kept_to(tmp_path, monkeypatch):
    with board(printed(numbered(9000)), 100) as port:
        present = [SimpleNamespace(device=port, vid=0x0483), SimpleNamespace(device="built-in", vid=None)]
        monkeypatch.setattr(connection, "comports", lambda: present)
        file = record(None, "idle", 0.5, tmp_path, 115_200, 'n,"a"[mg],b')
    assert file.read_text().startswith('time_s,n,"""a""[mg]",b\n')
    assert 45 <= len(rows_of(file)) < 200


@pytest.mark.parametrize(
    ("names", "message"), [([], "no serial port"), (["A", "B"], r"A \(ST-Link\), B .*--port")]
)
def test_no_port_or_several_are_refused(names, message, tmp_path, monkeypatch):
    present = [SimpleNamespace(device=name, vid=1, description="ST-Link") for name in names]
    monkeypatch.setattr(connection, "comports", lambda: present)
    with pytest.raises(Error, match=message):
        record(None, "idle", 1, tmp_path, 115_200)


@pytest.mark.parametrize(
    ("lines", "message"),
    [([], "Nothing came"), ([b"\xf8\x1b[2J\x80\n"] * 500, r"such as '\\ufffd\\x1b.*--baud")],
)
def test_a_stream_with_no_samples_is_refused_and_nothing_is_written(lines, message, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE_S", 1)
    with board(lines) as port, pytest.raises(Error, match=message):
        record(port, "idle", 1, tmp_path / "data", 115_200)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("label", "out", "message"),
    [
        ("../up", "data", "cannot name a class"),
        (".idle", "data", "cannot name a class"),
        ("test", "data", "read as a split"),
        ("idle", "a file", "Cannot write in .*a file"),
        ("idle", "data", "Cannot open .*unplugged"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_recorded(label, out, message, tmp_path):
    (tmp_path / "a file").touch()
    with pytest.raises(Error, match=message):
        record(str(tmp_path / "unplugged"), label, 1, tmp_path / out, 115_200)

import io
import logging
import os
import sys

import pytest

from pipeline.runs.log import noise_to
from stm32_export.environment import environment_restored


def test_a_notebooks_noise_goes_to_the_log_and_its_streams_come_back(tmp_path, monkeypatch, capfd):
    cell = io.StringIO()
    monkeypatch.setattr(sys, "stderr", cell)
    early, late = logging.getLogger("loaded before"), logging.getLogger("loaded during")
    monkeypatch.setattr(early, "handlers", [logging.StreamHandler()])

    with pytest.raises(ZeroDivisionError), noise_to(tmp_path / "log"):
        monkeypatch.setattr(late, "handlers", [logging.StreamHandler()])
        os.write(2, b"from C++\n")
        early.error("early")
        late.error("late")
        raise ZeroDivisionError
    early.error("one")
    late.error("two")
    os.write(2, b"three")

    log = (tmp_path / "log").read_text()
    assert log.startswith("from C++\nearly\nlate\nTraceback") and log.endswith("ZeroDivisionError\n")
    assert cell.getvalue() == "one\ntwo\n"
    assert capfd.readouterr().err == "three"


def test_the_environment_is_put_back(monkeypatch):
    monkeypatch.setenv("CHANGED", "before")
    before = dict(os.environ)
    with environment_restored():
        os.environ.update(CHANGED="after", ADDED="1")
    assert dict(os.environ) == before

"""A fixture: a working folder with photos and config.yaml, in which the stages are light."""

import sys

import pytest

from tests.commands import write_photos
from tests.light import stages


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "mon projet d'été"
    write_photos(folder / "photos")
    (folder / "config.yaml").write_text(stages.CONFIG)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONPATH", str(stages.FOLDER))
    monkeypatch.setattr(stages, "BEFORE", {})
    for name, module in stages.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    return folder

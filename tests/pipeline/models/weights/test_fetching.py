from dataclasses import replace
from hashlib import sha256
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants as hub
from safetensors.numpy import save

from pipeline.catalog.weights import Weights
from pipeline.models.weights import fetching
from pipeline.models.weights.fetching import Unavailable, download_all, fetch, is_on_disk
from pipeline.models.weights.reading import shapes_digest
from stm32_export.errors import Error
from tests.publisher import publisher

CONTENT = save({"kernel": np.ones((30, 40), np.float32)})
COMMIT = "1" * 40


@pytest.fixture
def server(tmp_path, monkeypatch):
    with publisher({"net.safetensors": CONTENT, "lost.safetensors": CONTENT}) as server:
        monkeypatch.setenv("KERAS_HOME", str(tmp_path / "keras"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(hub, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(hub, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(hub, "HF_HUB_DOWNLOAD_TIMEOUT", 0)
        template = hub.HUGGINGFACE_CO_URL_TEMPLATE.replace(hub.ENDPOINT, server.url)
        monkeypatch.setattr(hub, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hub, "ENDPOINT", server.url)
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
        yield server


@pytest.fixture(params=["url", "hub"])
def weights(request, server, tmp_path):
    (tmp_path / "original.safetensors").write_bytes(CONTENT)
    shapes = shapes_digest(tmp_path / "original.safetensors")
    weights = Weights("Net", "net.safetensors", server.url, sha256(CONTENT).hexdigest(), shapes)
    return weights if request.param == "url" else replace(weights, source=COMMIT, repository="maker/net")


def test_a_file_is_downloaded_once_and_again_if_the_cache_is_damaged(server, weights):
    assert not is_on_disk(weights)
    assert fetch(weights).read_bytes() == fetch(weights).read_bytes() == CONTENT
    assert len(server.asked) == 1 and is_on_disk(weights)
    fetch(weights).write_bytes(CONTENT[:-1])
    assert fetch(weights).read_bytes() == CONTENT


def test_a_download_is_tried_again(server, weights):
    server.failures = [503, 429, "cut"]
    assert fetch(weights).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("failure", "cause"),
    [("other", "SHA256"), (404, "404"), (503, "503"), ("silent", "timed out"), ("cut", "")],
)
def test_a_download_that_keeps_failing_stops_the_run_and_says_how_to_go_on(
    server, weights, failure, cause, monkeypatch
):
    monkeypatch.setattr(fetching, "_SILENT_SECONDS", 0.05 if failure == "silent" else 15)
    server.failures = [failure] * 4
    ways = "tinykiln download.*model.weights=none.*teacher.name=none"
    with pytest.raises(Error, match=f"^Net cannot be downloaded .*{cause}.*{ways}") as caught:
        fetch(weights)
    assert not isinstance(caught.value, Unavailable)
    assert not is_on_disk(weights)


def test_a_copy_in_hugging_faces_cache_is_used(server, weights, tmp_path):
    weights = replace(weights, source=COMMIT, repository="maker/net")
    file = tmp_path / "hub" / "models--maker--net" / "snapshots" / COMMIT / weights.file
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)
    assert fetch(weights) == file and not server.asked


def test_offline_mode_asks_no_server(server, weights, monkeypatch):
    monkeypatch.setattr(hub, "HF_HUB_OFFLINE", True)
    with pytest.raises(Unavailable, match="HF_HUB_OFFLINE"):
        fetch(weights)
    assert not server.asked


def test_the_users_folder_comes_first_and_is_checked_by_shapes(server, weights, tmp_path, monkeypatch):
    monkeypatch.setenv("TINYKILN_WEIGHTS", str(tmp_path))
    file = tmp_path / weights.file
    file.write_bytes(save({"kernel": np.zeros((30, 40), np.float32)}))
    assert fetch(weights) == file
    for wrong in (CONTENT[:-1], b"", save({"kernel": np.ones((40, 30), np.float32)})):
        file.write_bytes(wrong)
        with pytest.raises(Error, match="is cut short, or is not Net") as caught:
            fetch(weights)
        assert not isinstance(caught.value, Unavailable)
    assert not server.asked


def test_download_copies_what_it_can_get_and_names_the_rest(server, weights, tmp_path, monkeypatch):
    lost = replace(weights, title="Lost", file="lost.safetensors", sha256="0" * 64)
    monkeypatch.setattr(fetching, "ALL", (lost, weights))
    with pytest.raises(Error, match=r"^Lost cannot"):
        download_all(tmp_path / "carried")
    assert [file.read_bytes() for file in (tmp_path / "carried").iterdir()] == [CONTENT]

import threading
import time
from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants as hub
from safetensors.numpy import save

from pipeline.catalog.weights import Weights
from pipeline.models.weights import fetching
from pipeline.models.weights.fetching import Unavailable, download_all, fetch, is_on_disk
from pipeline.models.weights.reading import shapes_digest
from stm32_export.errors import Error

CONTENT = save({"kernel": np.ones((30, 40), np.float32)})
COMMIT = "1" * 40


class Publisher(BaseHTTPRequestHandler):
    """Serves one file under any name, with the headers that Hugging Face adds."""

    def do_HEAD(self):
        time.sleep(self.server.delay)
        self.send_response(self.server.status)
        for name, value in {"Content-Length": len(CONTENT), "X-Repo-Commit": COMMIT, "ETag": "abc"}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        self.server.downloads += 1
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.content, server.status, server.delay, server.downloads = CONTENT, 200, 0, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("KERAS_HOME", str(tmp_path / "keras"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("TINYKILN_WEIGHTS", raising=False)
        monkeypatch.setattr(hub, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(hub, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(hub, "HF_HUB_ETAG_TIMEOUT", 0.2)
        template = hub.HUGGINGFACE_CO_URL_TEMPLATE.replace(hub.ENDPOINT, server.url)
        monkeypatch.setattr(hub, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hub, "ENDPOINT", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["url", "hub"])
def weights(request, server, tmp_path):
    (tmp_path / "original.safetensors").write_bytes(CONTENT)
    source = server.url if request.param == "url" else f"maker/net@{COMMIT}"
    shapes = shapes_digest(tmp_path / "original.safetensors")
    return Weights("Net", "net.safetensors", source, sha256(CONTENT).hexdigest(), shapes)


def test_a_file_is_downloaded_once_and_again_if_the_cache_is_damaged(server, weights):
    assert not is_on_disk(weights)
    assert fetch(weights).read_bytes() == fetch(weights).read_bytes() == CONTENT
    assert server.downloads == 1 and is_on_disk(weights)
    fetch(weights).write_bytes(CONTENT[:-1])
    assert fetch(weights).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"content": CONTENT[::-1]}, "SHA256"), ({"status": 404}, "404"), ({"delay": 1}, "timed out")],
)
def test_a_failed_download_names_its_cause_and_the_fix(server, weights, fault, cause, monkeypatch):
    monkeypatch.setattr(fetching, "_SILENT_SECONDS", 0.2)
    vars(server).update(fault)
    with pytest.raises(Unavailable, match=f"^Net cannot be downloaded .*{cause}.*tinykiln download.*$"):
        fetch(weights)
    assert not is_on_disk(weights)


def test_a_download_that_is_cut_off_is_never_used(server, weights):
    server.content, weights = CONTENT[:1000], replace(weights, source=server.url)
    with pytest.raises(Unavailable):
        fetch(weights)
    assert not is_on_disk(weights)


def test_offline_mode_asks_no_server(server, weights, monkeypatch):
    monkeypatch.setattr(hub, "HF_HUB_OFFLINE", True)
    with pytest.raises(Unavailable, match="HF_HUB_OFFLINE"):
        fetch(weights)
    assert server.downloads == 0


def test_the_users_folder_comes_first_and_is_checked_by_shapes(server, weights, tmp_path, monkeypatch):
    monkeypatch.setenv("TINYKILN_WEIGHTS", str(tmp_path))
    file = tmp_path / weights.file
    file.write_bytes(save({"kernel": np.zeros((30, 40), np.float32)}))
    assert fetch(weights) == file
    for wrong in (CONTENT[:-1], b"", save({"kernel": np.ones((40, 30), np.float32)})):
        file.write_bytes(wrong)
        with pytest.raises(Unavailable, match="is cut short, or is not Net"):
            fetch(weights)
    assert server.downloads == 0


def test_download_copies_what_it_can_get_and_names_the_rest(server, weights, tmp_path, monkeypatch):
    lost = replace(weights, title="Lost", file="lost.safetensors", sha256="0" * 64)
    monkeypatch.setattr(fetching, "ALL", (lost, weights))
    with pytest.raises(Error, match=r"^Lost cannot"):
        download_all(tmp_path / "carried")
    assert [file.read_bytes() for file in (tmp_path / "carried").iterdir()] == [CONTENT]

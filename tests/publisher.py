"""A server on loopback that stands in for the publishers of weights."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.asked.append(name)
        content = self.server.files[name]
        failure = self.server.failures.pop(0) if self.server.failures else None
        if failure == "silent":
            time.sleep(0.2)
            return
        self.send_response(failure if isinstance(failure, int) else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write({"cut": content[:1000], "other": content[::-1]}.get(failure, content))

    def log_message(self, *_):
        pass


@contextmanager
def publisher(files):
    """Serves `files` by name, in any folder, once it has answered with each of its `failures`.

    A failure is an HTTP status, "silent", "cut" or "other".
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.failures, server.asked = files, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()

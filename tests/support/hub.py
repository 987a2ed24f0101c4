"""A loopback stand-in for the Hugging Face hub, for data sets and for its refusals."""

import hashlib
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = self.server.files.get(self.path, "RepoNotFound")
        refused = isinstance(content, str)
        self.send_response({"GatedRepo": 403}.get(content, 404) if refused else 200)
        if refused:
            self.send_header("X-Error-Code", content)
            content = b""
        else:
            self.send_header("X-Repo-Commit", "c0ffee00" * 5)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        """Stay quiet."""


@contextmanager
def local_hub(monkeypatch, cache, files):
    """Point the real client at `files`: by URL path, a file's bytes or the hub's error code."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server, monkeypatch.context() as patch:
        server.files = files
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        download = partial(
            huggingface_hub.hf_hub_download, endpoint=address, cache_dir=cache, token=False
        )
        patch.setattr(huggingface_hub, "hf_hub_download", download)
        try:
            yield
        finally:
            server.shutdown()

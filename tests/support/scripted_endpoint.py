"""A loopback chat server that follows a script, for faults that a real one gives only by chance."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from backends.endpoint.chat import ChatReply, ChatRequest
from backends.endpoint.client import Endpoint


@dataclass(frozen=True)
class Response:
    """What to send: `body` as JSON, or as it is if it is bytes. Status 0 hangs up."""

    body: Any
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


def says(*texts: str | None, finish_reason: str = "stop", logprobs: Any = None) -> Response:
    """A chat completion with one choice per text."""
    choices = [
        {
            "index": index,
            "message": {"role": "assistant", "content": text},
            "finish_reason": finish_reason,
            "logprobs": logprobs and {"content": logprobs},
        }
        for index, text in enumerate(texts)
    ]
    usage = {"prompt_tokens": 10, "completion_tokens": 2}
    return Response({"model": "scripted", "choices": choices, "usage": usage})


def fails(status: int, message: str = "", retry_after: str | None = None, **error: str) -> Response:
    """An error in OpenAI's shape; `error` may give its `code` and `param`."""
    headers = {} if retry_after is None else {"Retry-After": retry_after}
    return Response({"error": {"message": message, **error}}, status, headers)


Script = Callable[[dict[str, Any]], Response]


def in_turn(*responses: Response) -> Script:
    """A script that gives these responses in order, and then the last one for ever."""
    remaining = iter(responses)
    return lambda _body: next(remaining, responses[-1])


class ScriptedEndpoint(ThreadingHTTPServer):
    """Answers each request body with `script(body)`, and keeps what it was sent and when."""

    request_queue_size = 256

    def __init__(self, script: Script, latency: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.latency = latency
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests: list[dict[str, Any]] = []
        self.times: list[float] = []
        self.authorization: str | None = None
        self.path, self.headers = "", {}
        self.at_once = self.most_at_once = 0
        self.lock = threading.Lock()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedEndpoint

    def handle(self) -> None:
        with suppress(ConnectionError):  # Tests kill clients and let them time out.
            super().handle()

    def do_POST(self) -> None:
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(body)
            server.times.append(time.monotonic())
            server.authorization = self.headers["Authorization"]
            server.path, server.headers = self.path, self.headers
            server.at_once += 1
            server.most_at_once = max(server.most_at_once, server.at_once)
        time.sleep(server.latency)
        response = server.script(body)
        with server.lock:
            server.at_once -= 1
        if not response.status:
            self.close_connection = True
            return
        sent = response.body
        payload = sent if isinstance(sent, bytes) else json.dumps(sent).encode()
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": str(len(payload))}
        for name, value in {**headers, **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_: Any) -> None:
        """Stay quiet."""


@contextmanager
def scripted_endpoint(script: Script, latency: float = 0.0) -> Iterator[ScriptedEndpoint]:
    """Serve `script` on a free loopback port; give the server's `url` as the base URL."""
    with ScriptedEndpoint(script, latency) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def ask_once(endpoint: Endpoint, request: ChatRequest) -> ChatReply:
    """Ask one request and wait for its reply."""
    [[(_, reply)]] = endpoint.complete_many([(None, request)])
    return reply

"""A Label Studio that labelaudit does not manage, played by a front for the managed one.

The front adds the control key, which makes the server behave as stock Label Studio. It can also
queue imports, with the replies that the API reference gives for Enterprise and Starter Cloud.
"""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from annotate.server.client import connection
from annotate.server.settings import Credentials


class Front(BaseHTTPRequestHandler):
    def relay(self):
        front = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {**self.headers, "X-Control-Key": Credentials(front.folder).get("control")}
        request = httpx.Request(
            self.command, front.behind + self.path, headers=headers, content=body
        )
        if front.queue is not None and self.path.endswith("/import"):
            front.queue.append(request)
            reply = httpx.Response(201, json={"import": len(front.queue)})
        elif asked := re.search(r"/imports/(\d+)", self.path):
            number = int(asked[1])
            if front.fate == "completed":
                front.http.send(front.queue[number - 1]).raise_for_status()
            state = {"id": number, "status": front.fate, "error": "no room"}
            reply = httpx.Response(200, content=json.dumps(state))
        else:
            reply = front.http.send(request)
        self.send_response(reply.status_code)
        for name, value in reply.headers.multi_items():
            if name not in ("content-length", "content-encoding", "transfer-encoding"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_POST = do_PATCH = do_DELETE = relay

    def log_message(self, *_):
        pass


@contextmanager
def own_server(folder, address):
    with ThreadingHTTPServer(("127.0.0.1", 0), Front) as front:
        front.folder, front.behind = folder, address.url
        front.url = f"http://127.0.0.1:{front.server_port}"
        front.queue, front.fate = None, "completed"
        threading.Thread(target=front.serve_forever, daemon=True).start()
        with connection(address.url, local=True) as front.http:
            yield front
        front.shutdown()

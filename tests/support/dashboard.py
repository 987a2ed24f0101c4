"""The dashboard under Streamlit's AppTest, and served for a real browser."""

import html
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import patch

import psutil
from streamlit.testing.v1 import AppTest

from analysis.dashboard.launch import SCRIPT
from analysis.dashboard.pages import PAGES


class Dashboard:
    def __init__(self, *arguments, **address):
        self.arguments = [str(SCRIPT), *map(str, arguments)]
        self.app = AppTest.from_file(str(SCRIPT), default_timeout=300)
        self.app.query_params.update(address)
        self.run()

    def run(self, _changed=None):
        """Rerun after a widget was set, as in `run(app.toggle[0].set_value(True))`."""
        with patch.object(sys, "argv", self.arguments):
            self.app.run()
        assert not self.app.exception, self.app.exception[0].stack_trace
        return self

    def open(self, path):
        self.app.query_params["page"] = path
        return self.run()

    @property
    def menu(self):
        titles = [link.proto.label for link in self.app.sidebar.get("page_link")]
        return [path for path, page in PAGES.items() if page.title in titles]

    @property
    def tables(self):
        bodies = (each.proto.body for each in self.app.main.get("html"))
        return "\n".join(body for body in bodies if not body.startswith(("<style", "<script")))

    @property
    def text(self):
        kinds = ("markdown", "caption", "info", "warning", "error", "text", "title", "subheader")
        said = [each.value for kind in kinds for each in getattr(self.app.main, kind)]
        plain = html.unescape(re.sub(r"<[^>]*>", "", self.tables))
        return "\n".join([*said, ""]).replace("\\", "") + plain

    @property
    def matches(self):
        """How many answers the page of mistakes lists."""
        found = re.search(r"\*\*([\d,]+) (answer|unit)s?\*\*", self.text)
        return int(found[1].replace(",", "")) if found else 0

    @property
    def open_answer(self):
        return self.app.radio("answer").value


@contextmanager
def served(folder, *arguments):
    """Yield the address and the process of `labelaudit dashboard`, started in `folder`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "labelaudit", "dashboard", *map(str, arguments)]
    command += ["--port", str(port)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[-1] for line in server.stdout if "URL" in line)
            yield url, psutil.Process(server.pid)
        finally:
            server.terminate()
            # Streamlit prints as it stops, and does not stop if its pipe is closed first.
            try:
                server.communicate(timeout=60)
            finally:
                server.kill()


def settled(page, title):
    """Wait until the page of this title is drawn in full."""
    page.get_by_role("heading", name=title, exact=True, level=1).wait_for()
    page.locator('[data-test-script-state="notRunning"]').wait_for()
    page.locator('[data-stale="true"], [data-testid="stSkeleton"]').first.wait_for(state="detached")
    assert page.get_by_test_id("stException").count() == 0


def go_to(page, title):
    page.locator(".st-key-menu").get_by_text(title, exact=True).click()
    settled(page, title)

"""`labelaudit dashboard`, started outside the checkout and opened in Chromium."""

import csv
import socket
import subprocess
import sys
import tomllib
from contextlib import contextmanager

import psutil

from analysis.dashboard.launch import SCRIPT, SETTINGS
from analysis.dashboard.pages import PAGES
from tests.support.browser import browser_page


@contextmanager
def served(study, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "labelaudit", "dashboard", str(study), "--port", str(port)]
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


def go_to(page, name):
    page.locator(".st-key-page").get_by_text(name, exact=True).click()
    page.get_by_role("heading", name=name, exact=True, level=1).wait_for()
    page.locator('[data-test-script-state="notRunning"]').wait_for()


def test_the_example_opens_on_loopback_with_no_request_elsewhere(nq301_example, tmp_path):
    with served(nq301_example, tmp_path) as (url, server), browser_page(timeout=240) as page:
        listening = {each.laddr.ip for each in server.net_connections() if each.status == "LISTEN"}
        assert listening == {"127.0.0.1"}
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        for name in PAGES:
            go_to(page, name)
            assert page.get_by_test_id("stException").count() == 0
            drawn = '[data-testid="stDataFrame"]' if name == "Answers" else ".vega-embed .marks"
            page.locator(drawn).first.wait_for()

        go_to(page, "Answers")
        page.get_by_text("Against every annotator").click()
        page.get_by_text("1,490 answers.", exact=True).wait_for(state="detached")
        page.locator('[data-test-script-state="notRunning"]').wait_for()
        with page.expect_download() as download:
            page.get_by_test_id("stMain").get_by_test_id("stDownloadButton").locator(
                "button"
            ).click()
        with download.value.path().open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        assert rows
        for row in rows:
            assert row["verdict: gpt4"] not in [row[f"label: annotator{n}"] for n in (1, 2, 3)]

        assert errors == []
        assert [each for each in requests if not each.startswith((url, "data:", "blob:"))] == []


def test_the_checkouts_configuration_is_that_of_the_command():
    config = tomllib.loads((SCRIPT.parent / ".streamlit" / "config.toml").read_text())
    flat = {f"{part}.{key}": value for part in config for key, value in config[part].items()}
    assert flat == SETTINGS


def test_a_missing_study_or_a_busy_port_is_refused_before_anything_starts(cli, stages, tmp_path):
    assert "There is no study" in cli("dashboard", tmp_path / "absent", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = cli("dashboard", stages["empty"], "--port", busy.getsockname()[1], status=2)
    assert "--port" in result.stderr

"""The managed server's life: install, start, crash, deletion and stop."""

import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

import annotate
from annotate import serving
from annotate.server import environment, managed, process
from annotate.server.settings import FILE, Address, Credentials
from study import UserError
from study.records import GRADES
from study.team import pace
from tests.support.label_studio import Proxy, Visitor, choice, fill, labels_of, wait_until


def server_process(study):
    return process.find(managed.data_folder(study))


def test_every_acknowledged_label_arrives_once_despite_kill_9(served):
    ids = fill(served, count=200, sample=200)
    visitors = {login.name: Visitor.of(login) for login in annotate.up(served)}
    queues = {name: visitor.tasks() for name, visitor in visitors.items()}
    acknowledged, failures, over = {}, [], threading.Event()

    def work(name, offset):
        for number, task in enumerate(queues[name]):
            grade = GRADES[(number + offset) % 3]
            while (name, ids[number]) not in acknowledged and not over.is_set():
                try:
                    visitors[name].label(task, grade)
                    acknowledged[name, ids[number]] = grade
                except httpx.TransportError:  # It may have been stored all the same.
                    failures.append((name, ids[number]))
                    time.sleep(0.5)

    with ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(work, name, offset) for offset, name in enumerate(visitors)]
        try:
            while len(acknowledged) < 200 and not any(client.done() for client in clients):
                annotate.pull(served)
                time.sleep(1)
            killer = threading.Timer(0.1, server_process(served).kill)
            killer.start()
            with suppress(UserError):  # The kill lands in the middle of this pull.
                annotate.pull(served)
            killer.join()
            wait_until(lambda: {name for name, _ in list(failures)} == {*visitors})
            before_restart = dict(acknowledged)
            annotate.up(served)
            assert labels_of(served).items() >= before_restart.items()
            while not all(client.done() for client in clients):
                annotate.pull(served)
                time.sleep(2)
        finally:
            over.set()
    for client in clients:
        client.result()
    annotate.pull(served)

    assert failures
    assert len(before_restart) < len(acknowledged) == 600
    assert labels_of(served) == acknowledged
    # A label whose reply was lost is really given twice, and the history keeps its later time.
    events = served.labels.history().groupby(["annotator", "id"]).size()
    assert len(events) == 600
    assert all(count <= 1 + (label in failures) for label, count in events.items())


def test_a_second_study_runs_beside_the_first_and_outlives_its_servers_deletion(
    served, study, cli, caplog
):
    fill(served)
    first = Visitor.of(annotate.up(served, ["ada"])[0])
    ids = fill(study)
    try:
        (login,) = annotate.up(study, ["ada"])
        second = Visitor.of(login)
        assert first.url != second.url
        assert not Visitor(first.url, login.email, login.password).logged_in
        assert {*first.http.cookies} & {*second.http.cookies} <= {"csrftoken"}
        first.label(first.tasks()[0], "correct")
        for task in second.tasks()[:2]:
            second.label(task, "refuse")

        running = server_process(study)
        assert annotate.pull(study).new == 2
        cli("annotate", "down", study.folder, "--no-pull")
        assert not running.is_running() or running.status() == psutil.STATUS_ZOMBIE
        assert annotate.pull(served).new == 1

        # Made anew, and this time for a team that reaches it through a TLS proxy.
        shutil.rmtree(managed.data_folder(study))
        public = "https://labels.example.org"
        assert "--new-server" in cli("annotate", "up", study.folder, status=2).stderr
        (login,) = annotate.up(study, public_url=public, new_server=True)
        assert "this is a new server" in caplog.text
        assert login.link.startswith(public)
        again = Visitor(login.link, login.email, login.password, proxy=Proxy(second.url))
        assert all(cookie.secure for cookie in again.http.cookies.jar)
        assert len(again.tasks()) == len(ids) - 2
        again.label(again.tasks()[0], "correct")
        assert again.http.get("/user/login/", headers={"Host": "other.example"}).status_code == 400
    finally:
        annotate.down(study)
    assert list(labels_of(study).values()).count("refuse") == 2
    assert labels_of(study)["ada", ids[2]] == "correct"


def test_the_server_listens_on_loopback_only(served):
    running = server_process(served)
    sockets = running.net_connections()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert {each.raddr.ip for each in sockets if each.raddr} <= {"127.0.0.1"}
    assert running.environ()["LABEL_STUDIO_COLLECT_ANALYTICS"] == "false"


def test_a_busy_server_is_never_taken_for_a_dead_one(served):
    """Stock Label Studio leaves its working folder for every page and every export."""
    fill(served)
    (login,) = annotate.up(served, ["ada"])
    ada = Visitor.of(login)
    with ThreadPoolExecutor(1) as pool:
        pages = pool.submit(lambda: [ada.http.get(login.link).status_code for _ in range(10)])
        while not pages.done():
            assert annotate.has_server(served)
    assert pages.result() == [200] * 10


def test_the_server_inherits_no_stray_variable(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("DEBUG", "1")
    assert not {"OPENAI_API_KEY", "DEBUG"} & set(environment.variables())


def test_strangers_can_neither_sign_up_nor_make_an_account(server):
    stranger = Visitor(server[1].url, "eve@example.org", "a long password 7", invitation="")
    assert not stranger.logged_in
    body = {"email": "eve@example.org", "password": "a long password 7", "reset": True}
    assert stranger.http.post("/labelaudit/account", json=body).status_code == 403


def test_labels_are_refused_during_the_last_pull_and_taken_again_if_down_dies(served, monkeypatch):
    def die_in_down(closed_for):
        monkeypatch.setattr(serving, "CLOSED_SECONDS", closed_for)
        with pytest.raises(SystemExit):
            annotate.down(served)

    fill(served)
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    path, body = f"/api/tasks/{ada.tasks()[0]['id']}/annotations/", {"result": choice("correct")}
    monkeypatch.setattr(serving, "pull_from", lambda study, server: sys.exit())
    die_in_down(closed_for=3600)
    assert ada.http.post(path, json=body).status_code == 503
    die_in_down(closed_for=1)
    wait_until(lambda: ada.http.post(path, json=body).is_success)
    assert annotate.pull(served).new == 1


def test_no_secret_reaches_a_log_an_export_or_the_study(served, cli):
    fill(served)
    (login,) = annotate.up(served, ["ada"])
    ada = Visitor.of(login)
    ada.label(ada.tasks()[0], "correct")
    ada.label(ada.tasks()[1], "maybe")
    Visitor(ada.url, login.email, login.password + "x")
    cookie = next(value for name, value in ada.http.cookies.items() if name.startswith("session"))
    ada.unsealed(served)
    secrets = [
        login.password,
        ada.token(),
        cookie,
        Credentials(served.folder).get("control"),
    ]
    steps = ("pull", "push", "status")
    texts = [cli("annotate", step, served.folder).output.encode() for step in steps]
    tables = ("labels", "history", "set-aside")
    texts += [cli("export", served.folder, table).output.encode() for table in tables]
    texts.append(repr(login).encode())
    texts += [file.read_bytes() for file in served.folder.glob("study.sqlite*")]
    texts.append((managed.data_folder(served) / process.LOG_FILE).read_bytes())
    assert not [secret for secret in secrets for text in texts if secret.encode() in text]
    for private in (served.folder / FILE, managed.data_folder(served)):
        assert private.stat().st_mode & 0o077 == 0


def test_a_busy_port_is_named_and_changes_nothing(study, cli):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port, revision = ours.getsockname()[1], study.revision
        error = cli("annotate", "up", study.folder, "--port", port, status=2).stderr
    assert f"Port {port} is busy" in error
    assert "--port" in error
    assert study.revision == revision


def test_a_stale_pid_file_is_named_and_its_process_is_left_alone(study, cli):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        managed.data_folder(study).mkdir()
        (managed.data_folder(study) / process.PID_FILE).write_text(str(bystander.pid))
        for step, status in (("pull", 2), ("down", 0)):
            message = cli("annotate", step, study.folder, status=status).stderr
            assert "is stale" in message
            assert "annotate up" in message
        assert bystander.poll() is None
        bystander.communicate(b"\n")


def test_down_on_a_copy_of_a_study_leaves_the_original_running(served, cli, tmp_path):
    fleeting = shutil.ignore_patterns(f"{environment.DATABASE}-*")
    shutil.copytree(served.folder, tmp_path / "copy", ignore=fleeting)
    cli("annotate", "down", tmp_path / "copy", "--no-pull")
    assert annotate.has_server(served)


def test_a_failed_install_names_the_cause_and_the_fix(study, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("LABELAUDIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "empty"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    error = cli("annotate", "up", study.folder, status=2).stderr
    assert "could not be installed" in error
    assert "network" in error
    assert "run the command again" in error
    assert not pace.progress(study)


@pytest.mark.parametrize(
    ("step", "sample", "fix"),
    [
        ("push", 0, "labelaudit sample"),
        ("sheets", 0, "labelaudit sample"),
        ("push", 8, "annotate up"),
        ("pull", 8, "annotate up"),
        ("adjudicate", 8, "annotate pull"),
    ],
)
def test_a_step_out_of_order_names_the_missing_one(study, cli, step, sample, fix):
    fill(study, sample=sample)
    revision = study.revision
    assert fix in cli("annotate", step, study.folder, status=2).stderr
    assert study.revision == revision


@pytest.mark.parametrize(
    ("address", "url", "link", "exposed"),
    [
        (Address(port=80), "http://127.0.0.1:80", "http://127.0.0.1:80", False),
        (Address("::1", 80), "http://[::1]:80", "http://[::1]:80", False),
        (Address("0.0.0.0", 80, "http://lab:80"), "http://127.0.0.1:80", "http://lab:80", True),
        (Address(port=80, public_url="https://lab"), "http://127.0.0.1:80", "https://lab", False),
    ],
)
def test_annotators_get_the_public_address_and_we_keep_the_local_one(address, url, link, exposed):
    assert (address.url, address.link, address.is_exposed) == (url, link, exposed)

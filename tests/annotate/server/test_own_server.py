"""A study on a Label Studio that labelaudit does not manage, played by the session's server."""

import socket

import pytest

import annotate
from annotate.label_studio import pushing
from study import UserError
from tests.support.label_studio import Visitor, fill, labels_of
from tests.support.own_server import own_server

TEAM = "ada=ada@example.org,bob@example.org"


@pytest.fixture(scope="module")
def front(server):
    with own_server(*server[:2]) as running:
        yield running


@pytest.fixture(scope="module")
def lab(server, front):
    """The owner, and two colleagues who joined the owner's organisation by invitation."""
    owner = Visitor(front.url, server[2].email, server[2].password)
    invitation = owner.call("GET", "invite")["token"]
    colleagues = [
        Visitor(owner.url, f"{name}@example.org", "a long password 7", invitation=invitation)
        for name in ("ada", "bob")
    ]
    assert all(colleague.logged_in for colleague in colleagues)
    return owner, *colleagues


@pytest.mark.parametrize("kind", ["legacy", "personal"])
def test_a_round_runs_with_either_kind_of_token(study, lab, cli, kind):
    owner, ada, bob = lab
    token = owner.token() if kind == "legacy" else owner.call("POST", "token/")["token"]
    ids, folder = fill(study), study.folder
    output = cli(
        "annotate", "connect", folder, "--url", owner.url, "--token", token, "--annotators", TEAM
    ).output
    for visitor, login in zip((ada, bob), annotate.push(study), strict=True):
        visitor.project = int(login.link.split("/")[-2])
    ada.label(ada.tasks()[0], "correct")
    bob.label(bob.tasks()[0], "refuse")
    bob.label(ada.tasks()[1], "incorrect")

    output += cli("annotate", "down", folder).output
    assert labels_of(study) == {("ada", ids[0]): "correct", ("bob", ids[0]): "refuse"}
    assert study.labels.aside()["reason"].tolist() == ["made by another account"]
    assert len(ada.tasks()) == len(ids), "down must leave the user's own server running"
    assert token not in output
    for command in ("status", "report"):
        assert "The last pull was at" in cli(command, folder).output
    cli("annotate", "disconnect", folder)
    assert "last pull" not in cli("status", folder).output
    assert not any(token.encode() in file.read_bytes() for file in folder.iterdir())


def test_a_new_task_never_gets_the_number_of_a_deleted_one(study, lab):
    """A page left open on the deleted task would send its label to the new one."""
    owner, ada, _ = lab
    ids = fill(study)
    [login] = annotate.connect(study, owner.url, owner.token(), ["ada=ada@example.org"])
    ada.project = int(login.link.split("/")[-2])
    before = ada.tasks()
    for task in before[-2:]:
        owner.call("PATCH", f"tasks/{task['id']}/", json={"data": task["data"] | {"answer": "?"}})
    annotate.push(study)
    after = ada.tasks()
    assert [x["data"] for x in after] == [x["data"] for x in before]
    assert len(after) == len(ids)
    assert min(x["id"] for x in after[-2:]) > before[-1]["id"]


# The second is a well-formed refresh token that this server never signed.
FORGED = (
    "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9."
    "eyJ0b2tlbl90eXBlIjoicmVmcmVzaCIsImV4cCI6ODAwMDAwMDAwMH0.c2lnbmF0dXJl"
)


@pytest.mark.parametrize("token", ["0123456789abcdef" * 2, FORGED, "two\nlines"])
def test_a_wrong_token_is_explained_and_not_shown(study, front, cli, token):
    words = ("--url", front.url, "--token", token, "--annotators", TEAM)
    error = cli("annotate", "connect", study.folder, *words, status=2).output
    assert "token" in error
    assert "Account & Settings" in error
    assert token not in error
    assert "session" not in error.replace(str(study.folder), "")
    assert not annotate.has_server(study)


def test_an_unreachable_server_is_explained(study, cli):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Bound but not listening, so it refuses.
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        error = cli("annotate", "connect", study.folder, "--url", url, "--token", "t", status=2)
    assert f"Cannot reach Label Studio at {url}" in error.output
    assert "Check that it is running" in error.output


def test_a_login_in_the_url_is_refused_and_not_shown(study, server, cli):
    url = server[1].url.replace("//", "//me:hunter2@")
    error = cli("annotate", "connect", study.folder, "--url", url, "--token", "t", status=2).output
    assert "no login" in error
    assert "hunter2" not in error


@pytest.mark.parametrize(
    ("team", "cause"), [("ada", "ada=EMAIL"), ("a=x@example.org,b=x@example.org", "their own")]
)
def test_each_annotator_needs_an_account_of_their_own(study, lab, cli, team, cause):
    words = ("--url", lab[0].url, "--token", lab[0].token(), "--annotators", team)
    assert cause in cli("annotate", "connect", study.folder, *words, status=2).output


def test_mending_a_mistyped_email_recovers_the_labels(study, lab):
    owner, ada, _ = lab
    ids = fill(study)
    (login,) = annotate.connect(study, owner.url, owner.token(), ["ada=aad@example.org"])
    ada.project = int(login.link.split("/")[-2])
    ada.label(ada.tasks()[0], "correct")
    annotate.push(study)
    assert labels_of(study) == {}
    annotate.add_annotator(study, "ada=ada@example.org")
    assert labels_of(study) == {("ada", ids[0]): "correct"}


@pytest.fixture
def queueing(study, lab, front):
    """Connects the study, on a server that only queues its imports."""
    fill(study)
    front.queue = []
    yield lambda: annotate.connect(study, front.url, lab[0].token(), ["ada@example.org"])
    front.queue, front.fate = None, "completed"


def tasks_of(login, visitor):
    visitor.project = int(login.link.split("/")[-2])
    return visitor.tasks()


def test_a_queued_import_is_waited_for(lab, queueing):
    (login,) = queueing()
    assert len(tasks_of(login, lab[1])) == login.added == 8


def test_a_rerun_waits_for_a_slow_import_and_sends_nothing_twice(lab, front, queueing, monkeypatch):
    monkeypatch.setattr(pushing, "QUEUE_SECONDS", 0)
    front.fate = "in_progress"
    for _ in range(2):
        with pytest.raises(UserError, match="still importing"):
            queueing()
    front.fate = "completed"
    (login,) = queueing()
    assert (len(front.queue), len(tasks_of(login, lab[1]))) == (1, 8)


def test_a_failed_import_is_explained_and_sent_again(lab, front, queueing):
    front.fate = "failed"
    with pytest.raises(UserError, match="no room"):
        queueing()
    front.fate = "completed"
    assert len(tasks_of(queueing()[0], lab[1])) == 8

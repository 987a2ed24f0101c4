"""On the managed server, an annotator's account can label its own queue and do nothing else."""

import json
import re
import subprocess

import pytest

import annotate
from annotate.server import environment
from tests.support.label_studio import Visitor, choice, fill, labels_of

LIST_ROUTES = r"""
import json, re, sys, sysconfig
sys.path[:0] = [sys.argv[1], sysconfig.get_path("purelib") + "/label_studio"]
import django
django.setup()
from django.urls import get_resolver
from django.utils.regex_helper import normalize

def routes(resolver, prefix=""):
    for each in resolver.url_patterns:
        path = prefix + normalize(each.pattern.regex.pattern)[0][0]
        yield from routes(each, path) if hasattr(each, "url_patterns") else [path]

found = {"/" + re.sub(r"%\(\w+\)s", "N", each) for each in routes(get_resolver())}
print(json.dumps(sorted(found)))
"""
OPEN = {
    "GET /favicon.ico",
    "GET /sw.js",
    "GET /static/fonts/roboto/roboto.css",
    "GET /user/login",
    "POST /user/login",
    "GET /api/current-user/whoami",
    "GET /projects/N/data",
    "GET /api/projects/N",
    "GET /api/projects/N/label-stream-history",
    "GET /api/dm/project",
    "GET /api/dm/columns",
    "GET /api/tasks",
    "GET /api/tasks/N",
    "POST /api/tasks/N/annotations",
    "GET /api/annotations/N",
    "PATCH /api/annotations/N",
}
# These get a fixed reply, or a redirect to the annotator's own queue.
STUBS = re.compile(
    r"GET (|/projects|/api/(dm/(actions|views)|users|label_links|ml|version))|\w+ /heidi-tips"
)


@pytest.fixture
def team(served):
    fill(served)
    return [Visitor.of(login) for login in annotate.up(served, ["ada", "bob"])]


@pytest.fixture(scope="module")
def routes(tmp_path_factory):
    """The server's own list, with N for every number or name in a path."""
    inside = environment._SCRIPT.parent
    environment.install()
    command = [environment.python(), "-c", LIST_ROUTES, inside]
    env, folder = environment.variables(), tmp_path_factory.mktemp("routes")
    listed = subprocess.run(command, env=env, cwd=folder, capture_output=True, check=True).stdout
    return json.loads(listed.splitlines()[-1])


def test_every_route_outside_the_allow_list_is_refused(team, routes):
    ada, _ = team
    task = ada.tasks()[0]
    own = {"tasks": task["id"], "annotations": ada.label(task, "correct")}
    assert len(routes) > 200
    answered = set()
    for route in (each for each in routes if each.rstrip("/") != "/logout"):
        number = own.get([*route.split("/"), ""][2], ada.project)
        path = route.replace("N", str(number))
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            reply = ada.http.request(method, path, params={"project": ada.project}, json={})
            if not re.search("This account can only|not for your account", reply.text):
                answered.add(f"{method} {route.rstrip('/')}")
    answered.discard("PATCH /api/dm/views/N")  # A fixed reply too, where N happens to be 1.
    assert {each for each in answered if not STUBS.fullmatch(each)} == OPEN


def test_the_open_routes_give_nothing_of_a_colleagues(served, team):
    ada, bob = team
    task, mine = bob.tasks()[0], ada.tasks()[0]
    label = bob.label(task, "refuse")
    user, token = bob.call("GET", "current-user/whoami")["id"], bob.unsealed(served).token()
    theirs = f"?project={bob.project}"
    for method, path in [
        ("GET", f"projects/{bob.project}"),
        ("GET", f"projects/{bob.project}/label-stream-history"),
        *(("GET", f"{path}{theirs}") for path in ("dm/project", "dm/columns", "tasks")),
        ("GET", f"tasks?project={ada.project}&project={bob.project}"),
        ("GET", f"tasks/{task['id']}"),
        ("GET", f"annotations/{label}"),
        ("PATCH", f"annotations/{label}"),
        ("POST", f"tasks/{task['id']}/annotations"),
        ("POST", f"dm/actions{theirs}&id=next_task"),
        ("POST", f"dm/actions?project={ada.project}&id=delete_tasks"),
    ]:
        as_bob = {"Authorization": f"Token {token}"}
        reply = ada.http.request(method, f"/api/{path}", json={}, headers=as_bob)
        assert reply.status_code == 403, path
    forged = {"result": choice("correct"), "completed_by": user}
    assert ada.http.post(f"/api/tasks/{mine['id']}/annotations", json=forged).status_code == 403
    moved = {"task": task["id"], "project": bob.project, "updated_by": user}
    ada.call("PATCH", f"annotations/{ada.label(mine, 'correct')}", json=moved)
    annotate.pull(served)
    first = served.sample.drawn()["id"][0]
    assert labels_of(served) == {("ada", first): "correct", ("bob", first): "refuse"}
    assert served.labels.aside().empty


def test_a_colleagues_link_says_who_is_logged_in(team):
    ada, bob = team
    reply = ada.http.get(f"/projects/{bob.project}/data?labeling=1")
    assert reply.status_code == 403
    assert "logged in as <b>ada@labelaudit.local</b>" in reply.text
    assert f"/projects/{ada.project}/data" in ada.http.get("/").headers["location"]
    ada.http.get("/logout")
    assert "/user/login/" in ada.http.get(f"/projects/{bob.project}/data").headers["location"]

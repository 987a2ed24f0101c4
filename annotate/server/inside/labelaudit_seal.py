"""An annotator's account can label its own queue, and do nothing else.

Runs in the server's environment. Whatever `ALLOWED` does not list is refused, and of what it lists
only the named parameters reach Label Studio.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

http = import_module("django.http")
page = import_module("labelaudit_page")
queue = import_module("labelaudit_queue")
_AnnotationSerializer = import_module("tasks.serializers").AnnotationSerializer
_UserSerializer = import_module("users.serializers").UserSimpleSerializer

_FILES = r"/(static|react-app)/.+\.\w+|/favicon\.ico|/sw\.js"
_OPEN = {"GET": rf"{_FILES}|/user/login|/logout", "POST": "/user/login"}
"""What needs no login."""
_LABEL_KEYS = ("result", "lead_time", "was_cancelled")
_TAB = {"id": 1, "data": {"title": "All answers"}}
"""The one view of the tasks, which the editor asks for. It stores no filter."""
_OWNED = {"project": queue.projects, "task": queue.tasks, "annotation": queue.annotations}


@dataclass(frozen=True)
class Rule:
    """A request that annotators may make, if each project, task and annotation in it is theirs."""

    method: str
    path: str
    query: tuple[str, ...] = ()
    handle: Callable[[Any], Any] = lambda request: None
    """Gives a reply or its JSON, or None to let Label Studio answer."""


def _edited_label(request: Any) -> Any:
    """Pass an edit on, but store a skip beside a label where the page would write over it."""
    said = _said(request)
    stored = queue.annotations(request.user).get(id=request.named["annotation"])
    if said["was_cancelled"] and not stored.was_cancelled:
        request.method, request.path_info = "POST", f"/api/tasks/{stored.task_id}/annotations/"
        request.named["task"] = stored.task_id
        return _new_label(request)
    _replace_body(request, said)
    return None


def _new_label(request: Any) -> Any:
    """Pass a new label on, unless the page is resending one that has arrived already."""
    said = _said(request)
    last = queue.annotations(request.user).filter(task=request.named["task"]).order_by("id").last()
    if last and said.get("lead_time") and all(getattr(last, x) == y for x, y in said.items()):
        return http.JsonResponse(_AnnotationSerializer(last).data, status=201)
    _replace_body(request, said)
    return None


def _said(request: Any) -> dict[str, Any]:
    try:
        body = dict(json.loads(request.body))
    except (ValueError, TypeError):
        raise PermissionError from None
    if body.get("completed_by", request.user.id) != request.user.id or queue.is_gone(request):
        raise PermissionError
    kept = {key: body[key] for key in _LABEL_KEYS if key in body}
    return {"was_cancelled": False} | kept  # An edit turns a skip into a label.


def _next_task(request: Any) -> None:
    """Ask for the next task of the whole project, whatever filter the page sends."""
    if request.GET.get("id") != "next_task":
        raise PermissionError
    excluded = queue.not_offered(request.GET["project"])
    _replace_body(request, {"selectedItems": {"all": True, "excluded": excluded}})


def _answers(request: Any) -> Any:
    """Our list stands in for the Data Manager, which shows neither passages nor labels as text."""
    return None if request.GET else page.all_answers(request.named["project"])


def _progress(request: Any) -> Any:
    state = {"gone": queue.is_gone(request), "ending": queue.ending(request.GET["project"])}
    return queue.progress(request.GET["project"]) | state


ALLOWED = (
    Rule("GET", r"/projects/(?P<project>\d+)/data", ("labeling", "task"), _answers),
    Rule("GET", "/labelaudit-progress", ("project",), _progress),
    Rule("GET", "/api/current-user/whoami"),
    Rule("GET", r"/api/projects/(?P<project>\d+)"),
    Rule("GET", r"/api/projects/(?P<project>\d+)/label-stream-history"),
    Rule("GET", "/api/dm/(project|columns)", ("project",)),
    Rule("GET", "/api/(dm/actions|label_links|ml|version)", (), lambda _: []),
    Rule("GET", "/api/users", (), lambda x: [_UserSerializer(x.user).data]),
    Rule("GET", "/api/dm/views", (), lambda _: [_TAB]),
    Rule("PATCH", "/api/dm/views/1", (), lambda _: {"id": 1}),
    Rule("GET", "/api/tasks", ("project", "page", "page_size", "fields")),
    Rule("GET", r"/api/tasks/(?P<task>\d+)"),
    Rule("GET", r"/api/annotations/(?P<annotation>\d+)"),
    Rule("POST", "/api/dm/actions", ("project", "id"), _next_task),
    Rule("POST", r"/api/tasks/(?P<task>\d+)/annotations", (), _new_label),
    Rule("PATCH", r"/api/annotations/(?P<annotation>\d+)", (), _edited_label),
)


class Seal:
    """Django middleware, after those that find the session's user."""

    def __init__(self, get_response: Callable[[Any], Any]) -> None:
        self._get_response = get_response

    def __call__(self, request: Any) -> Any:
        if request.from_organiser:
            return self._get_response(request)
        path = request.path_info.removesuffix("/")
        if request.method in _OPEN and re.fullmatch(_OPEN[request.method], path):
            return page.dressed(request, self._get_response(request))
        if not request.user.is_authenticated:
            return page.login_first(request)
        try:
            reply = _admit(request, path)
        except PermissionError:
            return page.refusal(request)
        if isinstance(reply, list | dict):
            return http.JsonResponse(reply, safe=False)
        return reply or page.dressed(request, self._get_response(request))


def _admit(request: Any, path: str) -> Any:
    for rule in ALLOWED:
        if rule.method == request.method and (match := re.fullmatch(rule.path, path)):
            break
    else:
        raise PermissionError
    query = {key: request.GET[key] for key in rule.query if key in request.GET}
    named = request.named = match.groupdict()
    if "project" in rule.query:
        named["project"] = query.get("project", "")
    for what, number in named.items():
        is_number = re.fullmatch("[0-9]{1,18}", number)
        if not (is_number and _OWNED[what](request.user).filter(id=number).exists()):
            raise PermissionError
    request.GET = http.QueryDict(mutable=True)
    request.GET.update(query)
    if request.method == "GET":  # Label Studio also looks for parameters in the body.
        _replace_body(request, {})
    return rule.handle(request)


def _replace_body(request: Any, content: dict[str, Any]) -> None:
    request.read()  # Once the stream is read, Django and its REST framework use `_body`.
    request._body = json.dumps(content).encode()
    request.META.update(CONTENT_TYPE="application/json", CONTENT_LENGTH=str(len(request._body)))

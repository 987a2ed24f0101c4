"""What the managed server adds to an annotator's pages. Runs in the server's environment."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote

http = import_module("django.http")
html = import_module("django.utils.html")
template = import_module("django.template")
settings = import_module("django.conf").settings
queue = import_module("labelaudit_queue")

_HERE = Path(__file__).parent
_STYLE = f"<style>{(_HERE / 'page.css').read_text('utf-8')}</style>"
_SCRIPT = "".join((_HERE / name).read_text("utf-8") for name in ("page.js", "keys.js"))
_ANSWERS = (_HERE / "answers.html").read_text("utf-8")
_NOTICE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Label Studio</title>
<meta name="viewport" content="width=device-width">
<body style="font: 18px sans-serif; max-width: 34em; margin: 3em auto; padding: 0 1em">
<h1>This page is not for your account</h1>
<p>You are logged in as <b>{}</b>.</p>
<p><a href="{}/">Go to your own queue</a>, or <a href="{}/logout">log out</a> and open the link
again.</p>"""


def dressed(request: Any, response: Any) -> Any:
    """A page with our style and script, or a task without its drafts."""
    content_type = response.get("Content-Type", "")
    if content_type.startswith("text/html") and not response.streaming:
        added = _STYLE
        if request.path_info.startswith("/projects/"):
            added += f"<script>{_SCRIPT}</script>"
        response.content = response.content.replace(b"</head>", f"{added}</head>".encode(), 1)
    elif isinstance(getattr(response, "data", None), dict) and "drafts" in response.data:
        # A draft would be shown in place of the label, and postponing a task makes one.
        note = queue.skip_note(response.data["id"])
        shown = _editable(response.data["annotations"])
        plain = {"annotations": shown, "drafts": [], "allow_postpone": False, "skip_note": note}
        return http.JsonResponse({**response.data, **plain})
    return response


def _editable(annotations: list[Any]) -> list[Any]:
    """The latest label, or else the skips as forms with only a note: the editor locks a skip."""
    labels = [each for each in annotations if not each["was_cancelled"]]
    for each in () if labels else annotations:
        notes = [x for x in each["result"] if isinstance(x, dict) and x.get("from_name") == "note"]
        each.update(was_cancelled=False, result=notes)
    return sorted(labels, key=lambda each: each["updated_at"])[-1:] or annotations


def all_answers(project: str) -> Any:
    rows = template.Context({"rows": queue.overview(project)})
    return http.HttpResponse(template.Engine().from_string(_ANSWERS).render(rows))


def login_first(request: Any) -> Any:
    if _is_page(request):
        then = quote(request.get_full_path(), safe="")
        return http.HttpResponseRedirect(f"{settings.HOSTNAME}/user/login/?next={then}")
    left = queue.has_left(request.GET.get("project", ""))
    return http.JsonResponse({"detail": "Log in first.", "left_the_team": left}, status=401)


def refusal(request: Any) -> Any:
    if not _is_page(request):
        return http.JsonResponse({"detail": "This account can only label its queue."}, status=403)
    own = queue.projects(request.user).order_by("id").last()
    if own and re.fullmatch("/(projects/?)?", request.path_info):
        return http.HttpResponseRedirect(f"{settings.HOSTNAME}/projects/{own.id}/data?labeling=1")
    notice = html.format_html(_NOTICE, request.user.email, settings.HOSTNAME, settings.HOSTNAME)
    return http.HttpResponseForbidden(notice)


def _is_page(request: Any) -> bool:
    return request.method == "GET" and not request.path_info.startswith(("/api/", "/labelaudit"))

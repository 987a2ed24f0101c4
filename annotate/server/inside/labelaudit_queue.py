"""What belongs to an annotator, and how far they have come. Runs in the server's environment."""

import re
import zlib
from collections import Counter
from contextlib import suppress
from datetime import datetime
from importlib import import_module
from typing import Any

LEFT = "(left the team)"
"""The last name of such an account."""
_NUMBER = re.compile("[0-9]{1,18}")
models = import_module("django.db.models")
_projects = import_module("projects.models").Project.objects
_tasks = import_module("tasks.models").Task.objects
_annotations = import_module("tasks.models").Annotation.objects


def projects(user: Any) -> Any:
    return _projects.filter(created_by=user)


def tasks(user: Any) -> Any:
    return _tasks.filter(project__created_by=user)


def annotations(user: Any) -> Any:
    return _annotations.filter(project__created_by=user, completed_by=user)


def is_gone(request: Any) -> bool:
    """Whether the task that a page has open was deleted. Another may have its number by now."""
    number, _, created = request.headers.get("X-Task", "").partition(" ")
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(created)
        return not tasks(request.user).filter(id=int(number), created_at=time).exists()
    return False


def has_left(project: str) -> bool:
    """Whether a project's owner was taken off the team."""
    theirs = _projects.filter(created_by__last_name=LEFT)
    return bool(_NUMBER.fullmatch(project) and theirs.filter(id=project).exists())


def skip_note(task: int) -> str | None:
    """What the annotator wrote when they skipped a task. None unless it stands skipped."""
    given = _annotations.filter(task=task).order_by("updated_at")
    if not given or not all(each.was_cancelled for each in given):
        return None
    return "\n".join(dict.fromkeys(text for each in given for text in _values(each, "text")))


def skipped_twice(project: str) -> list[int]:
    """The tasks that leave the queue without a label."""
    given = _annotations.filter(project=project)
    skips = given.exclude(task__in=given.filter(was_cancelled=False).values("task"))
    counted = skips.order_by().values("task").annotate(times=models.Count("id"))
    return list(counted.filter(times__gte=2).values_list("task", flat=True))


def ending(project: str) -> str:
    """What the annotator is told once a stopping rule has ended the round, and until then ""."""
    said = str(_projects.get(id=project).description)
    return said if said.startswith("The round has ended:") else ""


def not_offered(project: str) -> list[int]:
    every = _tasks.filter(project=project).values_list("id", flat=True)
    return list(every) if ending(project) else skipped_twice(project)


def progress(project: str) -> dict[str, int]:
    """The counts of a queue, and a checksum of the `form` that tells a page if its own is old."""
    form = zlib.crc32(_projects.get(id=project).label_config.encode())
    total = _tasks.filter(project=project).count()
    given = _annotations.filter(project=project).order_by().values("task").distinct()
    done = given.filter(was_cancelled=False).count()
    given_up = len(skipped_twice(project))
    left = 0 if ending(project) else total - done - given_up
    return {"total": total, "done": done, "given_up": given_up, "left": left, "form": form}


def overview(project: str) -> list[dict[str, Any]]:
    """Each task's question and answer, and what the annotator last said of it."""
    given = _annotations.filter(project=project).order_by("-was_cancelled", "updated_at")
    said = {each.task_id: "skipped" if each.was_cancelled else _choices(each) for each in given}
    return [
        {
            "id": number,
            "question": _last_text(data.get("question") or _first_request(data.get("answer"))),
            "answer": _last_text(data.get("answer", data.get("answer_a", ""))),
            "label": said.get(number, ""),
        }
        for number, data in _tasks.filter(project=project).order_by("id").values_list("id", "data")
    ]


def _first_request(answer: Any) -> str:
    """What the user first says in a chat, which tells it from the others."""
    parts = answer if isinstance(answer, list) else ()
    return next((part["text"] for part in parts if part["title"] == "user"), "")


def _last_text(field: Any) -> str:
    return str(field[-1]["text"] if isinstance(field, list) else field).strip()


def _choices(annotation: Any) -> str:
    """What was chosen. The choices for an answer's units are counted."""
    chosen = _values(annotation, "choices")
    if "'_unit_" in str(annotation.result):
        chosen = [f"{choice} \N{MULTIPLICATION SIGN} {n}" for choice, n in Counter(chosen).items()]
    return ", ".join(chosen)


def _values(annotation: Any, key: str) -> list[str]:
    parts = (part for part in annotation.result or () if isinstance(part, dict))
    values = (part["value"] for part in parts if isinstance(part.get("value"), dict))
    return [str(each) for value in values for each in value.get(key) or ()]


def marks(project: int | None = None) -> dict[str, str]:
    """By project, or by the tasks of one, a text that changes with every change of annotations."""
    given = _annotations.filter(project=project) if project else _annotations.all()
    by = "task" if project else "project"
    rows = given.order_by().values(by)
    counted = rows.annotate(count=models.Count("id"), last=models.Max("updated_at"))
    return {str(row[by]): f"{row['count']} {row['last']}" for row in counted}

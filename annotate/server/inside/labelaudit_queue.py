"""What belongs to an annotator, and how far they have come. Runs in the server's environment."""

from importlib import import_module
from typing import Any

models = import_module("django.db.models")
Project = import_module("projects.models").Project
Task = import_module("tasks.models").Task
Annotation = import_module("tasks.models").Annotation


def projects(user: Any) -> Any:
    return Project.objects.filter(created_by=user)


def tasks(user: Any) -> Any:
    return Task.objects.filter(project__created_by=user)


def annotations(user: Any) -> Any:
    return Annotation.objects.filter(project__created_by=user, completed_by=user)


def skipped_twice(project: str) -> list[int]:
    """The tasks that leave the queue without a label."""
    given = Annotation.objects.filter(project=project)
    skips = given.exclude(task__in=given.filter(was_cancelled=False).values("task"))
    counted = skips.order_by().values("task").annotate(times=models.Count("id"))
    return list(counted.filter(times__gte=2).values_list("task", flat=True))


def progress(project: str) -> dict[str, int]:
    total = Task.objects.filter(project=project).count()
    given = Annotation.objects.filter(project=project).order_by().values("task").distinct()
    done = given.filter(was_cancelled=False).count()
    left = total - done - len(skipped_twice(project))
    return {"total": total, "done": done, "skipped": given.count() - done, "left": left}


def marks() -> dict[str, str]:
    """By project, a text that changes with every new, edited or deleted annotation."""
    rows = Annotation.objects.order_by().values("project")
    counted = rows.annotate(count=models.Count("id"), last=models.Max("updated_at"))
    return {str(row["project"]): f"{row['count']} {row['last']}" for row in counted}

"""A project's tasks as they stand on the server, checked against the study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from annotate.label_studio import annotations, screen
from annotate.label_studio.aside import CHANGED_TEXT, UNKNOWN_ANSWER, WRONG_ACCOUNT
from annotate.label_studio.projects import Project
from annotate.server.client import Json
from study import Label, Study
from study.files.values import as_moment
from study.files.vocabulary import vocabularies


@dataclass(frozen=True)
class Annotation:
    """It gives a label or a skip on every criterion, for a pair's original sides, or a problem."""

    raw: Json
    labels: tuple[Label, ...] = ()
    problem: str | None = None


@dataclass(frozen=True)
class ServerTask:
    """`answer_id` is None if it names no answer of this study."""

    id: int
    answer_id: str | None
    intact: bool
    data: Json
    annotations: list[Annotation]
    updated_at: datetime | None


def read_tasks(study: Study, project: Project, only: Sequence[int] = ()) -> list[ServerTask]:
    """The project's tasks, or only those named, oldest first."""
    exported = sorted(project.account.client.export(project.id, only), key=lambda task: task["id"])
    known, reader = screen.answers_by_item(study), _Reader(study, project)
    ids = [known.get(str(task["data"].get("item_id"))) for task in exported]
    expected, tasks = screen.task_data(study, filter(None, ids)), []
    for task, answer_id in zip(exported, ids, strict=True):
        intact = answer_id is not None and task["data"] == expected[answer_id]
        read = [reader.read(each, answer_id, intact) for each in task["annotations"]]
        changed = as_moment(task.get("updated_at"))
        tasks.append(ServerTask(task["id"], answer_id, intact, task["data"], read, changed))
    return tasks


class _Reader:
    def __init__(self, study: Study, project: Project) -> None:
        self._name, self._user = project.member.name, str(project.account.user)
        self._controls, self._words = screen.controls(study.task), vocabularies(study.task)
        self._swapped = study.answers.swapped()

    def read(self, raw: Json, answer_id: str | None, intact: bool) -> Annotation:
        if answer_id is None:
            return Annotation(raw, problem=UNKNOWN_ANSWER)
        if annotations.user_of(raw["completed_by"]) != self._user:
            return Annotation(raw, problem=WRONG_ACCOUNT)
        if not intact:
            return Annotation(raw, problem=CHANGED_TEXT)
        labels = []
        for control, criterion in self._controls.items():
            words = self._words[criterion.name]
            said = annotations.read_annotation(raw, control, criterion.name, words)
            if said.problem:
                return Annotation(raw, problem=said.problem)
            if answer_id in self._swapped:
                said = replace(said, label=annotations.mirrored(criterion.scale, said.label))
            labels.append(said.as_label(answer_id, self._name))
        return Annotation(raw, tuple(labels))

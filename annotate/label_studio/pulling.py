"""Copy what annotators did on the server into the study, as often as anyone likes."""

import logging
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace

from annotate.label_studio import annotations
from annotate.label_studio.annotations import Reading, Unusable
from annotate.label_studio.projects import Project, find_project, project_holders
from annotate.label_studio.screen import answers_by_item, task_data
from annotate.server.access import LOCK, Server, open_server
from annotate.server.client import Json
from study import Label, Study, UserError
from study.files import Vocabulary

log = logging.getLogger("labelaudit")
_GRADE = Vocabulary()


@dataclass(frozen=True)
class Pulled:
    """What one pull added to the study."""

    new: int = 0
    edited: int = 0
    skipped: int = 0
    retracted: int = 0
    set_aside: int = 0

    def __add__(self, other: "Pulled") -> "Pulled":
        return Pulled(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class ServerTask:
    """A task on the server. `answer_id` is None if it names no answer of this study."""

    id: int
    answer_id: str | None
    intact: bool
    data: Json
    annotations: list[Json]


def pull(study: Study) -> Pulled:
    """Store every new label, edit, skip and retraction."""
    with study.lock(LOCK), open_server(study) as server:
        return pull_from(study, server)


def pull_if_possible(study: Study) -> None:
    """Pull for the sake of fresh figures, and only warn if the server or the study is not free."""
    if not project_holders(study):
        return
    try:
        pull(study)
    except UserError as error:
        log.warning("These figures are from the last pull. %s", error)


def pull_from(study: Study, server: Server) -> Pulled:
    """As `pull`, for a caller that holds the lock."""
    total = Pulled()
    for member in project_holders(study):
        if project := find_project(study, member, server.account(member)):
            total += store(study, project, read_tasks(study, project))
        elif member.active and not member.replayed:
            log.warning(
                f"{member.name}'s project is no longer on the server. The labels pulled so far are "
                f"safe, and `labelaudit annotate push {study.folder}` restores the rest."
            )
    return total


def read_tasks(study: Study, project: Project) -> list[ServerTask]:
    """The project's tasks, oldest first, each checked against the study's own text."""
    exported = sorted(project.account.client.export(project.id), key=lambda task: task["id"])
    known = answers_by_item(study)
    ids = [known.get(str(task["data"].get("item_id"))) for task in exported]
    expected, tasks = task_data(study, filter(None, ids)), []
    for task, answer_id in zip(exported, ids, strict=True):
        intact = answer_id is not None and task["data"] == expected[answer_id]
        tasks.append(ServerTask(task["id"], answer_id, intact, task["data"], task["annotations"]))
    return tasks


def store(study: Study, project: Project, tasks: list[ServerTask]) -> Pulled:
    """Record how `tasks` differ from what the study holds for the project's annotator."""
    name = project.member.name
    with study.transaction():
        current = study.labels.current()
        standing = {row.id: row for row in current[current["annotator"] == name].itertuples()}
        origins = {answer_id: str(row.origin) for answer_id, row in standing.items()}
        latest, unusable = _sort_out(project, tasks, set(origins.values()))
        for answer_id, origin in _deleted(project, tasks, origins).items():
            # An older annotation that counts again was read before, so it needs a new origin.
            older = latest.get(answer_id)
            latest[answer_id] = (
                replace(older, origin=f"{older.origin} after {origin.split()[3]}")
                if older
                else Label(answer_id, name, None)
            )
        if latest and name not in study.labels.annotators():
            study.labels.add_annotator(project.member.annotator)
        added = [label for label in latest.values() if study.labels.add([label])]
        aside = annotations.keep_aside(study, name, unusable)
    given = [label for label in added if label.label]
    edited = sum(x.answer_id in standing and not standing[x.answer_id].skipped for x in given)
    skipped = sum(label.skipped for label in added)
    retracted = len(added) - len(given) - skipped
    if retracted:
        log.warning(
            f"{name} deleted {retracted} on the server. The history keeps what no longer counts."
        )
    return Pulled(len(given) - edited, edited, skipped, retracted, aside)


def _sort_out(
    project: Project, tasks: Iterable[ServerTask], stored: set[str]
) -> tuple[dict[str, Label], list[Unusable]]:
    """The latest usable annotation of each answer, and the unusable ones."""
    every = [(task, each) for task in tasks for each in task.annotations]
    every.sort(key=lambda pair: (annotations.as_moment(pair[1]["updated_at"]), pair[1]["id"]))
    latest, unusable, key, name = {}, [], project.key, project.member.name
    for task, each in every:
        origin = f"label-studio {key} {task.id} {each['id']} {each['updated_at']}"
        said = read_for(project, task, each)
        if task.answer_id and not said.problem:
            latest[task.answer_id] = said.as_label(task.answer_id, name, origin)
        elif origin not in stored:  # A label stays good if its task is changed afterwards.
            content = {"annotator": name, "id": task.answer_id, "task": task.data}
            unusable.append(Unusable(origin, str(said.problem), content | {"annotation": each}))
    return latest, unusable


def read_for(project: Project, task: ServerTask, annotation: Json) -> Reading:
    if task.answer_id is None:
        return Reading(problem=annotations.UNKNOWN_ANSWER)
    if annotations.user_of(annotation["completed_by"]) != str(project.account.user):
        return Reading(problem=annotations.WRONG_ACCOUNT)
    if not task.intact:
        return Reading(problem=annotations.CHANGED_TEXT)
    return annotations.read_annotation(annotation, _GRADE)


def _deleted(
    project: Project, tasks: Iterable[ServerTask], origins: dict[str, str]
) -> dict[str, str]:
    """The standing labels whose annotation is gone from a task that is still there.

    Deleting a task or a project withdraws nothing: it is far more often an accident.
    """
    present = {str(task.id): {str(each["id"]) for each in task.annotations} for task in tasks}
    prefix, gone = f"label-studio {project.key} ", {}
    for answer_id, origin in origins.items():
        if origin.startswith(prefix):
            task, annotation = origin.split()[2:4]
            if task in present and annotation not in present[task]:
                gone[answer_id] = origin
    return gone

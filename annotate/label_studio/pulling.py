"""Copy what annotators did on the server into the study, as often as anyone likes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace

from annotate.label_studio.current import (
    Unusable,
    as_unusable,
    current_labels,
    followed_by,
    is_older,
    keep_aside,
    warn_of,
)
from annotate.label_studio.projects import Project, find_project, project_holders
from annotate.label_studio.tasks import ServerTask, read_tasks
from annotate.server.access import Server, exclusive, open_server, uses_own_server
from study import Label, Study, UserError, log, pulls
from study.files.values import as_moment
from study.team import Member
from study.versions import Slot, Versions

_UNREPORTED = ("annotate", "unreported")
_SERVER = "label-studio"
"""An origin goes on with the project's key, the task, the annotation and its time."""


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


def pull(study: Study) -> Pulled:
    """Store every new label, edit, skip and retraction.

    The counts include what the live pull has stored since the last call.
    """
    with exclusive(study), open_server(study) as server:
        return pull_from(study, server) + take_unreported(study)


def pull_if_possible(study: Study) -> None:
    """Pull for the sake of fresh figures, and only warn if the server or the study is not free."""
    if not project_holders(study):
        return
    try:
        pull(study)
    except UserError as error:
        log.warning("These figures are from the last pull. %s", error)


def pull_from(study: Study, server: Server) -> Pulled:
    """Store every member's new annotations. The caller holds the lock."""
    total = sum((pull_for(study, server, member) for member in project_holders(study)), Pulled())
    if total != Pulled() or not pulls.is_live(study):
        pulls.record_pull(study)
    if uses_own_server(study):  # An older release did not record this when it connected.
        pulls.set_open(study, "own")
    return total


def pull_for(study: Study, server: Server, member: Member, only: Sequence[int] = ()) -> Pulled:
    if project := find_project(study, member, server.account(member)):
        return store(study, project, read_tasks(study, project, only))
    if member.active and not member.replayed:
        log.warning(
            f"{member.name}'s project is no longer on the server. The labels pulled so far are "
            f"safe, and `labelaudit annotate push {study.quoted}` restores the rest."
        )
    return Pulled()


def keep_unreported(study: Study, pulled: Pulled) -> None:
    """Add to the counts of the live pull, which the next command that pulls will report."""
    total = Pulled(*study.notes.get(*_UNREPORTED, ())) + pulled
    study.notes.put(*_UNREPORTED, astuple(total))


def take_unreported(study: Study) -> Pulled:
    pulled = Pulled(*study.notes.get(*_UNREPORTED, ()))
    study.notes.remove(*_UNREPORTED)
    if pulled.set_aside:
        reasons = study.labels.aside()["reason"].tail(pulled.set_aside)
        warn_of(study, "The live pull", reasons)
    return pulled


def store(study: Study, project: Project, tasks: list[ServerTask]) -> Pulled:
    """Record how `tasks` differ from what the study holds for the project's annotator."""
    name = project.member.name
    with study.transaction():
        versions, current = study.versions(), current_labels(study, name)
        stored = {each.origin for each in current.values()}
        latest, unusable = _sort_out(project, tasks, versions, stored)
        by_number = {str(task.id): task for task in tasks}
        events = [
            each
            for key in latest | current
            for each in _events(project, by_number, current.get(key), latest.get(key))
        ]
        if latest and name not in study.labels.annotators():
            study.labels.add_annotator(project.member.annotator)
        added = [each for each in events if study.labels.add([each])]
        late = (x for x in added if x.label is not None and versions.is_outdated(x))
        unusable += [as_unusable(versions, each) for each in late]
        added = [each for each in added if not versions.is_outdated(each)]
        aside = keep_aside(study, name, unusable)
    labelled = {key for key, each in current.items() if each.label is not None}
    given = [each for each in added if each.label is not None]
    edited = sum(versions.slot(each) in labelled for each in given)
    skipped = sum(label.skipped for label in added)
    retracted = len(added) - len(given) - skipped
    if retracted:
        log.warning(f"{name} deleted {retracted} on the server. The history keeps what was there.")
    return Pulled(len(given) - edited, edited, skipped, retracted, aside)


def _sort_out(
    project: Project, tasks: Iterable[ServerTask], versions: Versions, stored: set[str | None]
) -> tuple[dict[Slot, Label], list[Unusable]]:
    """The server's latest usable label in each slot, and its unusable annotations."""
    every = [(task, each) for task in tasks for each in task.annotations]
    every.sort(key=lambda pair: (as_moment(pair[1].raw["updated_at"]), pair[1].raw["id"]))
    latest: dict[Slot, Label] = {}
    unusable, prefix, name = [], f"{_SERVER} {project.key}", project.member.name
    for task, each in every:
        origin = f"{prefix} {task.id} {each.raw['id']} {each.raw['updated_at']}"
        for label in each.labels:
            key = versions.slot(label)
            latest[key] = followed_by(latest.get(key), replace(label, origin=origin))
        # A label stays good if its task is changed afterwards.
        if each.problem and origin not in stored:
            content = {"annotator": name, "id": task.answer_id, "task": task.raw["data"]}
            unusable.append(Unusable(origin, each.problem, content | {"annotation": each.raw}))
    return latest, unusable


def _events(
    project: Project, tasks: Mapping[str, ServerTask], current: Label | None, latest: Label | None
) -> list[Label]:
    """The events to store, given a slot's `latest` on the server and `current` in the study."""
    found = [latest] if latest else []
    if current is None or (latest and latest.origin == current.origin):
        return [] if current else found
    if current.skipped and latest and not latest.skipped and is_older(latest, current):
        return [replace(latest, origin=f"{latest.origin} before a skip")]
    source, *parts = (current.origin or "unknown").split()
    if source != _SERVER:
        if latest and is_older(current, latest):
            # It may have been read before, and counts again only under a new origin.
            return [replace(latest, origin=f"{latest.origin} after {current.given_at}")]
        return found
    key, task, annotation, time, *_ = parts
    current = replace(current, given_at=as_moment(time))
    if key == project.key and task in tasks and _was_deleted(tasks[task], annotation, current):
        whose = current.answer_id, current.annotator
        gone = Label(*whose, None, criterion=current.criterion, version=current.version)
        gone = replace(gone, unit_id=current.unit_id)
        if latest is None:
            return [gone]
        given_at = None if is_older(latest, current) else latest.given_at
        left = replace(latest, origin=f"{latest.origin} after {annotation}", given_at=given_at)
        return [gone, left] if left.skipped and not current.skipped else [left]
    return [] if latest and is_older(latest, current) else found


def _was_deleted(task: ServerTask, annotation: str, label: Label) -> bool:
    """Whether a label's annotation is gone from a task that has been changed since it was given.

    A server that was restored from an older copy lacks it too, but shows no such change. Deleting
    a task or a project withdraws nothing: it is far more often an accident. The server
    gives a deleted task's number out again, so a task that is newer than the label is another.
    """
    gone = all(str(each.raw["id"]) != annotation for each in task.annotations)
    times = (as_moment(task.raw.get(key)) for key in ("updated_at", "created_at"))
    changed, newer = (time and label.given_at and time > label.given_at for time in times)
    return bool(gone and changed and not newer and task.answer_id == label.answer_id)

"""Make each member's project hold their outstanding answers, once each, in the shared order."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from annotate.label_studio import screen
from annotate.label_studio.current import current_labels
from annotate.label_studio.guidelines import read_guidelines, set_guidelines
from annotate.label_studio.projects import Project, create_project, find_project, restore_settings
from annotate.label_studio.pulling import Pulled, keep_unreported, store
from annotate.label_studio.sending import send, settled_tasks
from annotate.label_studio.tasks import ServerTask, read_tasks
from annotate.server.access import Server, exclusive, open_server
from annotate.server.client import Client
from study import Study, UserError, pulls, team
from study.team import Member, Queues

log = logging.getLogger("labelaudit")


@dataclass(frozen=True)
class Login:
    """How one annotator gets in. `added` counts the tasks that this push gave them."""

    name: str
    email: str
    password: str | None = field(repr=False)
    link: str
    added: int
    outstanding: int


def push(study: Study, *, guidelines: Path | None = None) -> list[Login]:
    """Bring every annotator's project up to date. Repeating it changes nothing."""
    team.require_sample(study)
    text = read_guidelines(guidelines)
    with exclusive(study), open_server(study) as server:
        if not team.people(study):
            raise UserError(
                "This study has no annotators. Add one with "
                f"`labelaudit annotate add {study.quoted} NAME`."
            )
        set_guidelines(study, text)
        return push_to(study, server, team.people(study))


def push_to(study: Study, server: Server, members: Iterable[Member]) -> list[Login]:
    """Bring these members' projects up to date. The caller holds the lock."""
    logins = []
    for member in members:
        account = server.account(member)
        if account.user is None:
            log.warning(
                f"{account.email} has no account on {server.address.link} yet. Send them its "
                "invitation link, from the Organization page."
            )
        tasks: list[ServerTask] = []
        if project := find_project(study, member, account):
            tasks = settled_tasks(study, project)
            _store(study, project, tasks)  # What is outstanding depends on the newest labels.
        else:
            project = create_project(study, member, account)
        added, outstanding = _reconcile(study, project, tasks)
        link = server.address.link + project.path
        logins.append(Login(member.name, account.email, account.password, link, added, outstanding))
    return logins


def _store(study: Study, project: Project, tasks: list[ServerTask]) -> None:
    if (pulled := store(study, project, tasks)) != Pulled() and pulls.is_live(study):
        keep_unreported(study, pulled)


def _reconcile(study: Study, project: Project, tasks: list[ServerTask]) -> tuple[int, int]:
    client, name = project.account.client, project.member.name
    outstanding = Queues(study).outstanding(project.member)
    kept = _remove_surplus(project, tasks, set(outstanding))
    restore_settings(study, project)  # The server refuses a form that lacks its tasks' choices.
    _reword(study, project, kept)
    present = {task.answer_id for task in kept if _is_workable(project, task)}
    missing = [answer_id for answer_id in outstanding if answer_id not in present]
    send(study, project, missing)
    expected = len(kept) + len(missing)
    if missing and (client.project(project.id) or {}).get("task_number") != expected:
        tasks = read_tasks(study, project)
        _store(study, project, tasks)
        kept = _remove_surplus(project, tasks, set(outstanding))
        if lost := set(missing) - {task.answer_id for task in kept}:
            raise UserError(
                f"Label Studio accepted {len(missing)} tasks for {name} but lacks {len(lost)} of "
                f"them. Run `labelaudit annotate push {study.quoted}` again to send those."
            )
    return len(missing), len(outstanding)


def _reword(study: Study, project: Project, tasks: list[ServerTask]) -> None:
    """Mend a text in place where `--keep-labels` allows it: someone may have the task open."""
    due = [
        task
        for task in tasks
        if task.reworded and not task.outdated
        if all(each.raw["was_cancelled"] for each in task.annotations)
    ]
    data = screen.task_data(study, (str(task.answer_id) for task in due))
    for task in due:
        project.account.client.update_task(task.id, data[str(task.answer_id)])
    older = [task for task in tasks if task.relaid and task not in due]
    # A restored server may lack a label, and after a change to its task it would pass for deleted.
    origins = [x.origin or "" for x in current_labels(study, project.member.name).values() if older]
    for task in older:
        pulled = {x.split()[3] for x in origins if x.split()[1:3] == [project.key, str(task.id)]}
        if task.relaid and pulled <= {str(each.raw["id"]) for each in task.annotations}:
            project.account.client.update_task(task.id, task.relaid)


def _remove_surplus(
    project: Project, tasks: list[ServerTask], outstanding: set[str]
) -> list[ServerTask]:
    """Delete duplicates, spoilt and outdated tasks and those that left the queue. Keep the rest.

    An answer also leaves the queue by a label that this server never had or has lost. A task with
    a label goes only if that is outdated or was set aside. The study keeps either.
    """
    worked_on = {t.answer_id for t in tasks if t.annotations and _is_workable(project, t)}
    kept, seen = [], set(worked_on)
    for task in tasks:
        if task.answer_id is None:
            surplus = False
        elif not _is_workable(project, task):
            surplus = task.outdated or task.answer_id in outstanding
        else:
            twice = task.answer_id in seen and not task.annotations
            only_skipped = all(each.raw["was_cancelled"] for each in task.annotations)
            surplus = twice or (only_skipped and task.answer_id not in outstanding)
            seen.add(task.answer_id)
        if not (surplus and _delete(project.account.client, task)):
            kept.append(task)
    return kept


def _is_workable(project: Project, task: ServerTask) -> bool:
    """Whether a task can give a label: it is current, intact and not blocked by unusable ones."""
    if task.outdated:
        return False
    if project.account.user is None:  # Likely a mistyped email, and mending it saves the labels.
        return task.intact
    problems = [each.problem for each in task.annotations]
    return task.intact and not (problems and all(problems))


def _delete(client: Client, task: ServerTask) -> bool:
    """Delete a task, unless someone has worked on it since we read it."""
    now = {(each["id"], each["updated_at"]) for each in client.annotations(task.id)}
    if now != {(each.raw["id"], each.raw["updated_at"]) for each in task.annotations}:
        return False
    client.delete_task(task.id)
    return True

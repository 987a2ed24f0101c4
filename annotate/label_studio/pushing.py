"""Make each member's project hold their outstanding answers, once each, in the shared order."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from annotate.label_studio import screen
from annotate.label_studio.current import current_labels
from annotate.label_studio.form import set_guidelines
from annotate.label_studio.projects import Project, create_project, find_project, restore_settings
from annotate.label_studio.pulling import Pulled, keep_unreported, store
from annotate.label_studio.tasks import ServerTask, read_tasks
from annotate.server.access import Server, exclusive, open_server
from annotate.server.client import Client, MissingError
from study import Study, UserError, pulls, team
from study.team import Member, Queues

log = logging.getLogger("labelaudit")
BATCH = 5_000
SETTLE_SECONDS = 30
"""How long an import whose reply never came is given to commit, before it is sent again."""
QUEUE_SECONDS = 600
"""How long one command waits for an import that the server has queued, as Enterprise does."""
_IN_FLIGHT = "annotate.importing"
_QUEUED = "annotate.queued"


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
    with exclusive(study), open_server(study) as server:
        if not team.people(study):
            raise UserError(
                "This study has no annotators. Add one with "
                f"`labelaudit annotate add {study.quoted} NAME`."
            )
        set_guidelines(study, guidelines)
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
        link = f"{server.address.link}/projects/{project.id}/data?labeling=1"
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


def send(study: Study, project: Project, ids: list[str]) -> None:
    client, name = project.account.client, project.member.name
    data = screen.task_data(study, ids)
    for start in range(0, len(ids), BATCH):
        study.notes.put(_IN_FLIGHT, name, time.time())
        batch = [data[each] for each in ids[start : start + BATCH]]
        if queued := client.import_tasks(project.id, batch):
            study.notes.put(_QUEUED, project.key, queued)
            _await_import(study, project)
    study.notes.remove(_IN_FLIGHT, name)


def settled_tasks(study: Study, project: Project) -> list[ServerTask]:
    """The project's tasks, once any import that an earlier push left in flight has landed."""
    _await_import(study, project)
    sent = study.notes.get(_IN_FLIGHT, project.member.name)
    tasks = read_tasks(study, project)
    if sent is not None:
        wanted = set(Queues(study).outstanding(project.member))
        while wanted - {t.answer_id for t in tasks} and 0 <= time.time() - sent < SETTLE_SECONDS:
            time.sleep(1)
            tasks = read_tasks(study, project)
    return tasks


def _await_import(study: Study, project: Project) -> None:
    number, name = study.notes.get(_QUEUED, project.key), project.member.name
    if number is None:
        return
    again = f"Run `labelaudit annotate push {study.quoted}` again"
    deadline, state = time.monotonic() + QUEUE_SECONDS, {}
    with suppress(MissingError):  # The server has forgotten it, so the tasks tell how it ended.
        ask = partial(project.account.client.import_state, project.id, number)
        while (state := ask()).get("status") not in ("completed", "failed"):
            if time.monotonic() > deadline:
                raise UserError(
                    f"Label Studio is still importing {name}'s tasks. {again} later: it waits "
                    "for this import, and sends nothing twice."
                )
            time.sleep(1)
    study.notes.remove(_QUEUED, project.key)
    study.notes.remove(_IN_FLIGHT, name)
    if state.get("status") == "failed":
        cause = str(state.get("error") or "no reason given")[:300]
        raise UserError(f"Label Studio could not import {name}'s tasks: {cause}. {again}.")

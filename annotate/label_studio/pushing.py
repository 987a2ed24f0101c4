"""Make each member's project hold their outstanding answers, once each, in the shared order."""

import time
from collections.abc import Callable, Iterable, Mapping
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
from annotate.server.client import MissingError
from study import Ask, Study, UserError, log, pulls, team
from study.team import Member, Queues

BATCH = 5_000
SETTLE_SECONDS = 30
"""How long an import whose reply never came is given to commit, before it is sent again."""
QUEUE_SECONDS = 600
"""How long one command waits for an import that the server has queued, as Enterprise does."""
_IN_FLIGHT = "annotate.importing"
_QUEUED = "annotate.queued"
_DELETED = "annotate.deleted"
_Outstanding = Mapping[str, set[Ask]]
"""By answer, what a member is asked about it."""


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
    logins, read = [], []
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
            _store(study, project, tasks)  # What is outstanding depends on everyone's labels.
        else:
            project = create_project(study, member, account)
        read.append((project, tasks))
    for project, tasks in read:
        member, account = project.member, project.account
        added, outstanding = _reconcile(study, project, tasks)
        link = f"{server.address.link}/projects/{project.id}/data?labeling=1"
        logins.append(Login(member.name, account.email, account.password, link, added, outstanding))
    return logins


def _store(study: Study, project: Project, tasks: list[ServerTask]) -> None:
    if (pulled := store(study, project, tasks)) != Pulled() and pulls.is_live(study):
        keep_unreported(study, pulled)


def _reconcile(study: Study, project: Project, tasks: list[ServerTask]) -> tuple[int, int]:
    client, name = project.account.client, project.member.name
    queues = Queues(study)
    asks = partial(queues.asks, project.member.annotator)
    outstanding = {each: set(asks(each)) for each in queues.outstanding(project.member)}
    ended = queues.ended_by_rule and not outstanding
    # The managed server offers no task of an ended queue, yet takes the label on one that is open.
    spared = ended and project.account.password
    kept = tasks if spared else _remove_surplus(study, project, tasks, outstanding)
    _refresh(study, project, kept, asks)  # First, as the old form can show the new tasks.
    # The server refuses a form that lacks its tasks' choices.
    restore_settings(study, project, ended=ended)
    present = {task.answer_id for task in kept if _serves(project, task, outstanding)}
    missing = [answer_id for answer_id in outstanding if answer_id not in present]
    data = screen.task_data(study, missing, asks)
    send(study, project, [data[each] for each in missing])
    if missing and not project.account.password:
        _renumber(study, project, {task.id for task in kept})
    expected = len(kept) + len(missing)
    if missing and (client.project(project.id) or {}).get("task_number") != expected:
        tasks = read_tasks(study, project)
        _store(study, project, tasks)
        kept = _remove_surplus(study, project, tasks, outstanding)
        if lost := set(missing) - {task.answer_id for task in kept}:
            raise UserError(
                f"Label Studio accepted {len(missing)} tasks for {name} but lacks {len(lost)} of "
                f"them. Run `labelaudit annotate push {study.quoted}` again to send those."
            )
    return len(missing), len(outstanding)


def _refresh(
    study: Study, project: Project, tasks: list[ServerTask], asks: Callable[[str], list[Ask]]
) -> None:
    """Mend tasks in place, since someone may have one open.

    One without a label follows the layout, the units that are asked, and a text that was corrected
    with `--keep-labels`. One with a label is only laid out anew, if the form cannot show it.
    """
    tasks = [x for x in tasks if x.intact and not x.outdated]
    tasks = [x for x in tasks if not (x.is_labelled and "_form" in x.raw["data"])]
    data = screen.task_data(study, (str(task.answer_id) for task in tasks), asks)
    due = [x for x in tasks if x.raw["data"].get("_form") != data[str(x.answer_id)]["_form"]]
    # A restored server may lack a label, and after a change to its task it would pass for deleted.
    stored = current_labels(study, project.member.name).values() if due else ()
    origins = [(x.origin or "").split() for x in stored if x.label is not None]
    for task in due:
        pulled = {x[3] for x in origins if x[1:3] == [project.key, str(task.id)]}
        if pulled <= {str(each.raw["id"]) for each in task.annotations}:
            project.account.client.update_task(task.id, data[str(task.answer_id)])


def _remove_surplus(
    study: Study, project: Project, tasks: list[ServerTask], outstanding: _Outstanding
) -> list[ServerTask]:
    """Delete duplicates, spoilt and outdated tasks and those that left the queue. Keep the rest.

    An answer also leaves the queue by a label that this server never had or has lost. A task with
    a label goes only if that is outdated or was set aside. The study keeps either.
    """
    worked_on = {t.answer_id for t in tasks if t.annotations and _serves(project, t, outstanding)}
    kept, seen = [], set(worked_on)
    for task in tasks:
        if task.answer_id is None:
            surplus = False
        elif not _is_workable(project, task):
            surplus = task.outdated or task.answer_id in outstanding
        else:
            twice = task.answer_id in seen and not task.annotations
            surplus = twice or not (task.is_labelled or task.answer_id in outstanding)
            seen |= set() if task.is_labelled else {task.answer_id}
        if not (surplus and _delete(study, project, task)):
            kept.append(task)
    return kept


def _serves(project: Project, task: ServerTask, outstanding: _Outstanding) -> bool:
    """Whether a task has given, or can still give, all that is asked about its answer.

    One that was labelled has left the queue, and does not serve if more of its units split later.
    """
    said = (x for each in task.annotations for x in each.labels if not x.skipped)
    given = {Ask(str(x.criterion), x.unit_id) for x in said}
    lacking = given and outstanding.get(task.answer_id or "", set()) - given
    return _is_workable(project, task) and not lacking


def _is_workable(project: Project, task: ServerTask) -> bool:
    """Whether a task can give a label: it is current, intact and not blocked by unusable ones."""
    if task.outdated:
        return False
    if project.account.user is None:  # Likely a mistyped email, and mending it saves the labels.
        return task.intact
    problems = [each.problem for each in task.annotations]
    return task.intact and not (problems and all(problems))


def _renumber(study: Study, project: Project, older: set[int]) -> None:
    """Move new tasks off the numbers of deleted ones, which a server on SQLite gives out again.

    A page left open on a deleted task would label the new one. The managed server refuses that.
    """
    if (deleted := study.notes.get(_DELETED, project.key)) is None:
        return
    new = [task for task in read_tasks(study, project) if task.id not in older and task.intact]
    if new and new[0].id <= deleted:
        copies = (deleted - new[0].id) // len(new) + 1
        send(study, project, [task.raw["data"] for task in new] * copies)
        every = (x for x in read_tasks(study, project) if x.id not in older and x.intact)
        for task in [*every][: -len(new)]:
            if not task.annotations:
                _delete(study, project, task)
    study.notes.remove(_DELETED, project.key)


def _delete(study: Study, project: Project, task: ServerTask) -> bool:
    """Delete a task, unless someone has worked on it since we read it."""
    client = project.account.client
    now = {(each["id"], each["updated_at"]) for each in client.annotations(task.id)}
    if now != {(each.raw["id"], each.raw["updated_at"]) for each in task.annotations}:
        return False
    study.notes.put(_DELETED, project.key, max(task.id, study.notes.get(_DELETED, project.key, 0)))
    client.delete_task(task.id)
    return True


def send(study: Study, project: Project, tasks: list[screen.TaskData]) -> None:
    client, name = project.account.client, project.member.name
    for start in range(0, len(tasks), BATCH):
        study.notes.put(_IN_FLIGHT, name, time.time())
        if queued := client.import_tasks(project.id, tasks[start : start + BATCH]):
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

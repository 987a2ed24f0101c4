"""Send tasks to a project once, though a reply may be lost or the server may queue them."""

import time
from contextlib import suppress
from functools import partial

from annotate.label_studio import screen
from annotate.label_studio.projects import Project
from annotate.label_studio.tasks import ServerTask, read_tasks
from annotate.server.client import MissingError
from study import Study, UserError
from study.team import Queues

BATCH = 5_000
SETTLE_SECONDS = 30
"""How long an import whose reply never came is given to commit, before it is sent again."""
QUEUE_SECONDS = 600
"""How long one command waits for an import that the server has queued, as Enterprise does."""
_IN_FLIGHT = "annotate.importing"
_QUEUED = "annotate.queued"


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

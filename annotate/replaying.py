"""Submit ready-made labels through the real server, under accounts that are no person's."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from annotate.files.annotators import checked_roles
from annotate.files.importing import read_label_file
from annotate.files.layout import LabelLayout
from annotate.label_studio import screen
from annotate.label_studio.current import as_labels, as_unusable
from annotate.label_studio.projects import find_project
from annotate.label_studio.pushing import push_to
from annotate.label_studio.tasks import read_tasks
from annotate.server.access import exclusive, open_server, uses_own_server
from annotate.server.client import Account, Client, Json
from study import Label, Role, Source, Study, Task, UserError, count, team
from study.labels import joined_notes
from study.progress import progress
from study.team import Member

log = logging.getLogger("labelaudit")
Form = list[Label]
"""One annotator's labels of one answer, in the order of the criteria."""


@dataclass(frozen=True)
class Replayed:
    """Counts of labels: `submitted`, `unchanged` on the server, and `outside` the sample."""

    submitted: int
    unchanged: int
    outside: int
    annotators: list[str]


def replay(
    study: Study,
    labels: Path | Iterable[Label],
    *,
    source: Source | None = None,
    roles: Mapping[str, Role] | None = None,
    layout: LabelLayout | None = None,
) -> Replayed:
    """Submit the labels of sampled answers, one at a time as a browser does. `pull` stores them.

    `source` must be given, unless a file states it.
    """
    team.require_sample(study)
    if uses_own_server(study):
        raise UserError(
            "Replaying needs accounts of its own, which only the managed Label Studio can make. "
            "Store the labels directly with `labelaudit annotate import`."
        )
    if isinstance(labels, str | Path):
        file = read_label_file(study, Path(labels), layout or LabelLayout(), source)
        versions, sources, stated = study.versions(), file.sources, file.roles
        given = [each for each in file.labels if not versions.is_outdated(each)]
        outdated = [as_unusable(versions, x) for x in file.labels if versions.is_outdated(x)]
        if unusable := file.unusable + outdated:
            some, first = count(len(unusable), "label"), unusable[0].reason
            log.warning(f"{file.name}: left out {some}, the first {first}.")
    else:
        given, stated = list(labels), {}
        sources = {label.annotator: source for label in given} if source else {}
    stated |= checked_roles(roles, given)
    sampled = set(study.sample.drawn()["id"])
    wanted = _by_annotator_and_answer(study, (x for x in given if x.answer_id in sampled))
    if not wanted:
        raise UserError(
            "None of these labels is for a sampled answer. `labelaudit export "
            f"{study.quoted} sample` lists those; `labelaudit annotate import` takes any."
        )
    if wanted.keys() - sources.keys():
        raise UserError("Say where replayed labels come from: --source human, model or simulated.")
    members = [_stand_in(study, n, sources[n], stated.get(n), wanted[n]) for n in wanted]
    team.refuse_namesakes(study, (member.name for member in members))
    criteria = len(study.task.criteria)
    total, swapped = sum(map(len, wanted.values())) * criteria, study.answers.swapped()
    with study.lock("replay"), open_server(study) as server:
        with exclusive(study):
            team.save(study, *members)
            for member in members:
                study.labels.set_role(member.name, member.role)
            push_to(study, server, members)
            work = [
                job
                for member, theirs in zip(members, wanted.values(), strict=True)
                for job in _unsent(study, member, server.account(member), theirs)
            ]
        with progress("Submitting labels", len(work)) as advance:
            for client, task, form in work:
                client.annotate(task, _annotation(study.task, form, form[0].answer_id in swapped))
                advance(1)
    outside = sum(label.answer_id not in sampled for label in given)
    sent = len(work) * criteria
    return Replayed(sent, total - sent, outside, [member.name for member in members])


def _by_annotator_and_answer(study: Study, labels: Iterable[Label]) -> dict[str, dict[str, Form]]:
    task, grouped = study.task, defaultdict[tuple[str, str], dict[int, Label]](dict)
    for label in labels:
        if label.label is not None or label.skipped:
            place = task.checked(label.criterion, label.label)
            grouped[label.annotator, label.answer_id][place] = label
    forms = defaultdict[str, dict[str, Form]](dict)
    for (name, answer_id), given in grouped.items():
        if len(given) < len(task.criteria) or len({x.skipped for x in given.values()}) > 1:
            raise UserError(
                f"'{name}' labelled {answer_id!r} on only some criteria, and the form takes all or "
                "none. `labelaudit annotate import` takes such labels."
            )
        forms[name][answer_id] = [given[place] for place in sorted(given)]
    return forms


def _stand_in(
    study: Study, name: str, source: Source, role: Role | None, answers: Iterable[str]
) -> Member:
    """The member who submits `name`'s labels: never a person, nor anyone of another source."""
    members, stored = team.members(study), study.labels.annotators()
    role = role or (members[name].role if name in members else None)
    for candidate in (name, f"{name}-{source}", f"{name}-{source}-replayed"):
        member = members.get(candidate) or Member(candidate, source, replayed=True)
        known = stored.get(candidate, member.annotator)
        if member.replayed and known.source == source:
            if candidate != name:
                log.warning("'%s' is taken, so their labels are replayed as '%s'.", name, candidate)
            queue = sorted({*(member.answers or ()), *answers})
            member = replace(member, active=True, withdrawn=False)
            return replace(member, role=role or known.role, answers=queue)
    raise UserError(f"The name '{name}' is taken. Choose another with --rename {name}=NAME.")


def _unsent(
    study: Study, member: Member, account: Account, forms: Mapping[str, Form]
) -> list[tuple[Client, int, Form]]:
    """The forms that differ from the study's labels, which the push has just brought up to date."""
    theirs = as_labels(study.labels.latest(member.name))
    current = {(x.answer_id, x.criterion): (x.label, x.skipped, x.note) for x in theirs}
    project = find_project(study, member, account)
    read = read_tasks(study, project) if project else []
    tasks = {task.answer_id: task.id for task in read if task.intact and not task.outdated}
    names = [each.name for each in study.task.criteria]
    unsent = [
        answer_id
        for answer_id, form in forms.items()
        if [current.get((answer_id, name)) for name in names]
        != [(each.label, each.skipped, _note(form)) for each in form]
    ]
    if clash := [answer_id for answer_id in unsent if answer_id not in tasks]:
        raise UserError(
            f"'{member.name}' already has another label for {clash[0]!r}, which did not come from "
            f"this server. Replay under a new name, with --rename {member.name}=NAME."
        )
    unsent.sort(key=lambda answer_id: tasks[answer_id])
    return [(account.client, tasks[answer_id], forms[answer_id]) for answer_id in unsent]


def _note(form: Form) -> str | None:
    return joined_notes(*(each.note for each in form))


def _annotation(task: Task, form: Form, swapped: bool) -> Json:
    parts = []
    for (control, criterion), given in zip(screen.controls(task).items(), form, strict=True):
        if given.label is not None:
            value = criterion.scale.mirrored(given.label) if swapped else given.label
            parts.append((control, "choices", {"choices": [str(value)]}))
    if note := _note(form):
        parts.append(("note", "textarea", {"text": [note]}))
    judged = [*task.fields][-1]
    result = [{"from_name": x, "to_name": judged, "type": y, "value": z} for x, y, z in parts]
    return {"result": result, "was_cancelled": form[0].skipped, "lead_time": form[0].seconds}

"""Submit ready-made labels through the real server, under accounts that are no person's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from annotate.files.annotators import checked_roles
from annotate.files.importing import read_label_file
from annotate.files.layout import LabelLayout
from annotate.label_studio import screen
from annotate.label_studio.annotations import mirrored
from annotate.label_studio.current import as_labels, as_unusable
from annotate.label_studio.projects import find_project
from annotate.label_studio.pushing import push_to
from annotate.label_studio.tasks import read_tasks
from annotate.server.access import exclusive, open_server, uses_own_server
from annotate.server.client import Account, Client, Json
from study import Label, Role, Source, Study, Task, UserError, count, log, team
from study.labels import joined_notes
from study.progress import progress
from study.task import not_asked
from study.team import Member

Form = dict[str, Label]
"""One annotator's labels of one answer, by the name of their control."""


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
    total = sum(len(form) for theirs in wanted.values() for form in theirs.values())
    swapped = study.answers.swapped()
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
                client.annotate(task, _annotation(study.task, form, swapped))
                advance(1)
    outside = sum(label.answer_id not in sampled for label in given)
    sent = sum(len(form) for *_, form in work)
    return Replayed(sent, total - sent, outside, [member.name for member in members])


def _by_annotator_and_answer(study: Study, labels: Iterable[Label]) -> dict[str, dict[str, Form]]:
    task, versions, forms = study.task, study.versions(), defaultdict[str, dict[str, Form]](dict)
    controls = {each.name: control for control, each in screen.controls(task).items()}
    for label in (x for x in labels if x.label is not None or x.skipped):
        criterion, id_ = task.criteria[task.checked(label.criterion, label.label)], label.answer_id
        if not versions.is_asked(label):
            raise UserError(not_asked(criterion, id_, label.unit_id))
        units = versions.unit_ids(id_, versions.present(id_))
        place = units.index(label.unit_id) if label.unit_id else None
        form = forms[label.annotator].setdefault(id_, {})
        control = screen.of_unit(controls[criterion.name], place)
        form[control] = replace(label, criterion=criterion.name)
    for name, theirs in forms.items():
        for answer_id, form in theirs.items():
            # A third vote is on only some of the units.
            partly = len(form) < len(controls) and not task.units
            if partly or len({x.skipped for x in form.values()}) > 1:
                raise UserError(
                    f"'{name}' labelled {answer_id!r} on only some criteria or units, and the form "
                    "takes all or none. `labelaudit annotate import` takes such labels."
                )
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
    current = {(x.answer_id, x.criterion, x.unit_id): (x.label, x.skipped, x.note) for x in theirs}
    project = find_project(study, member, account)
    read = read_tasks(study, project) if project else []
    tasks = {task.answer_id: task.id for task in read if task.intact and not task.outdated}
    unsent = []
    for answer_id, form in forms.items():
        note = _note(form)
        stored = [current.get((answer_id, x.criterion, x.unit_id)) for x in form.values()]
        if stored != [(x.label, x.skipped, note) for x in form.values()]:
            unsent.append(answer_id)
    if clash := [answer_id for answer_id in unsent if answer_id not in tasks]:
        raise UserError(
            f"'{member.name}' already has another label for {clash[0]!r}, which did not come from "
            f"this server. Replay under a new name, with --rename {member.name}=NAME."
        )
    unsent.sort(key=lambda answer_id: tasks[answer_id])
    return [(account.client, tasks[answer_id], forms[answer_id]) for answer_id in unsent]


def _note(form: Form) -> str | None:
    return joined_notes(*(each.note for each in form.values()))


def _annotation(task: Task, form: Form, swapped: set[str]) -> Json:
    judged, first, parts = [*task.fields][-1], next(iter(form.values())), list[tuple[Any, ...]]()
    for control, criterion, place in screen.named_controls(task, () if first.skipped else form):
        said, about = form[control], judged if place is None else f"_unit_{place}"
        if said.answer_id in swapped:
            said = mirrored(said, task.criterion(criterion).scale)
        parts.append((control, about, "choices", {"choices": [str(said.label)]}))
    if note := _note(form):
        parts.append(("note", judged, "textarea", {"text": [note]}))
    result = [dict(zip(("from_name", "to_name", "type", "value"), x, strict=True)) for x in parts]
    return {"result": result, "was_cancelled": first.skipped, "lead_time": first.seconds}

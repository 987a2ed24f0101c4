"""Submit ready-made labels through the real server, under accounts that are no person's."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from annotate import team
from annotate.files.importing import checked_roles, read_label_file
from annotate.files.reading import LabelLayout
from annotate.label_studio.projects import find_project
from annotate.label_studio.pulling import read_tasks
from annotate.label_studio.pushing import push_to
from annotate.server.access import LOCK, open_server, uses_own_server
from annotate.server.client import Account, Client, Json
from annotate.team import Member
from study import Label, Study, UserError
from study.progress import progress
from study.records import Role, Source

log = logging.getLogger("labelaudit")


@dataclass(frozen=True)
class Replayed:
    """`unchanged` labels were there already, and `outside` ones are not for sampled answers."""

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
        given, sources, stated = file.labels, file.sources, file.roles
        if file.unusable:
            count, first = len(file.unusable), file.unusable[0].reason
            log.warning(f"{file.name}: left out {count} labels, the first {first}.")
    else:
        given, stated = list(labels), {}
        sources = {label.annotator: source for label in given} if source else {}
    stated |= checked_roles(roles, given)
    sampled = set(study.sample.drawn()["id"])
    wanted: dict[str, dict[str, Label]] = {}
    for label in given:
        if label.answer_id in sampled and (label.label or label.skipped):
            wanted.setdefault(label.annotator, {})[label.answer_id] = label
    if not wanted:
        raise UserError(
            "None of these labels is for a sampled answer. `labelaudit export "
            f"{study.folder} sample` lists those; `labelaudit annotate import` takes any."
        )
    if wanted.keys() - sources.keys():
        raise UserError(
            "Say where replayed labels come from, with --source human, model or simulated."
        )
    members = [_stand_in(study, n, sources[n], stated.get(n), wanted[n]) for n in wanted]
    total = sum(map(len, wanted.values()))
    with study.lock("replay"), open_server(study) as server:
        with study.lock(LOCK):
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
            for client, task, label in work:
                client.annotate(task, _annotation(label))
                advance(1)
    outside = sum(label.answer_id not in sampled for label in given)
    return Replayed(len(work), total - len(work), outside, [member.name for member in members])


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
            return replace(member, role=role or known.role, answers=queue)
    raise UserError(f"The name '{name}' is taken. Choose another with --rename {name}=NAME.")


def _unsent(
    study: Study, member: Member, account: Account, labels: Mapping[str, Label]
) -> list[tuple[Client, int, Label]]:
    """The labels that differ from the study's, which the push has just brought up to date."""
    current = study.labels.current().fillna({"label": "", "note": ""})
    theirs = current[current["annotator"] == member.name]
    standing = {row.id: (row.label, row.note) for row in theirs.itertuples()}
    project = find_project(study, member, account)
    tasks = {t.answer_id: t.id for t in read_tasks(study, project) if t.intact} if project else {}
    unsent = [
        x for x in labels.values() if standing.get(x.answer_id) != (x.label or "", x.note or "")
    ]
    if clash := [label.answer_id for label in unsent if label.answer_id not in tasks]:
        raise UserError(
            f"'{member.name}' already has another label for {clash[0]!r}, which did not come from "
            f"this server. Replay under a new name, with --rename {member.name}=NAME."
        )
    unsent.sort(key=lambda label: tasks[label.answer_id])
    return [(account.client, tasks[label.answer_id], label) for label in unsent]


def _annotation(label: Label) -> Json:
    def part(name: str, kind: str, value: Json) -> Json:
        return {"from_name": name, "to_name": "answer", "type": kind, "value": value}

    result = [part("label", "choices", {"choices": [label.label]})] if label.label else []
    if label.note:
        result.append(part("note", "textarea", {"text": [label.note]}))
    return {"result": result, "was_cancelled": label.skipped, "lead_time": label.seconds}

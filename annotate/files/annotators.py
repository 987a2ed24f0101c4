"""Who gave the labels in a file: their names in the study, their sources and their roles."""

import shlex
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from annotate.files.layout import LabelLayout
from annotate.files.reading import LabelRecord
from study import ROLES, Annotator, Label, Role, Source, Study, UserError, files, log, team

T = TypeVar("T", bound=str)


def checked_roles(roles: Mapping[str, Role] | None, labels: Iterable[Label]) -> dict[str, Role]:
    """The roles that `--role` gives, if each is a role and names an annotator in `labels`."""
    names = dict.fromkeys(label.annotator for label in labels)
    for name, role in (roles or {}).items():
        if role not in ROLES:
            raise UserError(f"--role: {role!r} is not a role. Use one of {', '.join(ROLES)}.")
        if name not in names:
            raise UserError(
                f"'{name}' is given a role but has no labels here. Choose among: "
                f"{files.reprs(names)}."
            )
    return dict(roles or {})


def under_study_names(
    study: Study, records: list[LabelRecord], layout: LabelLayout, opaque: Container[str]
) -> list[LabelRecord]:
    """The records under the annotators' names in the study."""
    from annotate.label_studio.projects import account_owners  # It loads the server's client.

    names = dict.fromkeys(x.label.annotator for x in records if x.label.annotator)
    if layout.annotator and len(names) > 1:
        raise UserError(
            f"--annotator gives all labels to one person, but the file has those of "
            f"{files.reprs(names)}. Name each with --rename OLD=NEW."
        )
    if unknown := [name for name in layout.rename if name not in names]:
        log.warning("--rename: the file has no labels by %s.", files.reprs(unknown))
    owners, members, named = account_owners(study), team.members(study), []
    for record in records:
        in_file = record.label.annotator
        name = layout.annotator or layout.rename.get(in_file)
        # An export of one of our own projects must not give its annotator a second vote.
        if not name and record.item in opaque and in_file not in members:
            name, *others = owners.get(in_file, [""])
            if others:
                raise UserError(
                    f"{record.where}: account {in_file} is that of both '{name}' and "
                    f"'{others[0]}'. Say whose project this was with --annotator NAME."
                )
        name = name or in_file
        if not name:
            raise UserError(f"{record.where} has a label but no annotator. Fill in who gave it.")
        member = members.get(name)
        stand_in = member.source if member and member.replayed and record.item in opaque else ""
        stated = layout.annotator or in_file in layout.rename
        account = record.account and name.isdecimal() and not stated
        source = record.source or stand_in
        record = replace(record, name_in_file=in_file, source=source, account=account)
        named.append(record.saying(annotator=name))
    if found := team.namesakes(study, (record.label.annotator for record in named)):
        raise UserError(
            f"'{found[0]}' and '{found[1]}' look like one annotator. If they are, add --rename "
            f"{shlex.quote('='.join(found))}; if not, use --rename to tell them apart."
        )
    return named


def stated_for_each(
    cells: Iterable[tuple[LabelRecord, str]], what: str, allowed: Sequence[T], flag: T | None
) -> dict[str, T]:
    """Each annotator's source or role, where the file or the flag gives one."""
    stated: dict[str, T] = {}
    for record, cell in cells:
        value = next((each for each in allowed if each == cell), None)
        if cell and value is None:
            raise UserError(
                f"{record.where}: {cell!r} is not a {what}. Write one of {', '.join(allowed)}, or "
                "rename the column if it means something else."
            )
        name, value = record.label.annotator, value or flag
        if value and value != (known := stated.setdefault(name, flag or value)):
            raise UserError(
                f"{record.where} gives '{name}' the {what} {value}, but it is also "
                f"given as {known}. An annotator has one {what}: correct the other."
            )
    return stated


def register(study: Study, name: str, source: Source, role: Role | None) -> Annotator:
    """Store an annotator with this source and role, unless the study knows them as another."""
    if not name.strip():
        raise UserError("An annotator's name is blank. Give one.")
    team.refuse_namesakes(study, [name])
    member, stored = team.members(study).get(name), study.labels.annotators().get(name)
    if stored and name in study.labels.withdrawn():
        log.warning(f"'{name}' had been withdrawn, and now counts again, as a {source} annotator.")
        study.labels.set_source(name, source)
        if member and member.withdrawn:
            member = replace(member, source=source, replayed=member.has_replay or source != "human")
            team.save(study, member)
    if member and source != "human" and not (stored or _has_project(study, member)):
        # Their sheet was filled in by a stand-in, so this name is no person's from now on.
        member = replace(member, source=source, replayed=True)
        team.save(study, member)
    if member and (source, role or member.role) != (member.source, member.role):
        raise UserError(
            f"'{name}' is a {member.source} {member.role} on this study's team. Import these "
            f"labels under another name, with --rename {shlex.quote(f'{name}=NAME')}."
        )
    known = stored or member
    if role:
        study.labels.set_role(name, role)
    annotator = Annotator(name, source, role or (known.role if known else "annotator"))
    study.labels.add_annotator(annotator)
    return annotator


def _has_project(study: Study, member: team.Member) -> bool:
    from annotate.label_studio.projects import project_holders

    return member in project_holders(study)

"""Store the labels in people's files, all or nothing."""

import hashlib
import json
import logging
import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from annotate import team
from annotate.files.reading import LabelLayout, LabelRecord, read_records
from annotate.label_studio import annotations
from annotate.label_studio.annotations import Unusable
from annotate.label_studio.projects import account_owners, project_holders
from annotate.label_studio.screen import answers_by_item, task_data
from annotate.sampling import declare_sample
from study import Annotator, Label, Study, UserError, files
from study.records import ROLES, SOURCES, Role, Source

log = logging.getLogger("labelaudit")
T = TypeVar("T", bound=str)


@dataclass(frozen=True)
class LabelFile:
    """A file's latest label per answer and annotator, and what it says about the annotators."""

    name: str
    labels: list[Label]
    sources: dict[str, Source]
    roles: dict[str, Role]
    unusable: list[Unusable]


@dataclass(frozen=True)
class ImportedLabels:
    """Of the `read` labels and skips, `added` were news to the study."""

    read: int
    added: int
    set_aside: int
    annotators: list[Annotator]


def import_labels(
    study: Study,
    paths: Path | Sequence[Path],
    *,
    source: Source | None = None,
    roles: Mapping[str, Role] | None = None,
    layout: LabelLayout | None = None,
    drawn: Literal["uniform", "stratified"] | None = None,
    judge: str | None = None,
    again: bool = False,
) -> ImportedLabels:
    """Store the labels in `paths`. They are human unless `source` or the file says otherwise.

    `drawn` declares the labelled answers a random sample. A file that was imported before changes
    nothing, unless `again` lets it override later edits.
    """
    if judge and not drawn:
        raise UserError("--judge names the judge of a stratified sample. Add --drawn stratified.")
    paths = [Path(paths)] if isinstance(paths, str | Path) else paths
    read = [read_label_file(study, path, layout or LabelLayout(), source) for path in paths]
    labels = [label for file in read for label in file.labels]
    roles = checked_roles(roles, labels)
    annotators: dict[str, Annotator] = {}
    added = aside = 0
    with study.transaction():
        for file in read:
            for name in dict.fromkeys(label.annotator for label in file.labels):
                role = roles.get(name) or file.roles.get(name)
                annotators[name] = _register(study, name, file.sources.get(name, "human"), role)
            added += _add(study, file, again)
            aside += annotations.keep_aside(study, file.name, file.unusable)
        if drawn:
            declare_sample(study, drawn, judge=judge)
    return ImportedLabels(len(labels), added, aside, [*annotators.values()])


def checked_roles(roles: Mapping[str, Role] | None, labels: Iterable[Label]) -> dict[str, Role]:
    names = dict.fromkeys(label.annotator for label in labels)
    for name, role in (roles or {}).items():
        if role not in ROLES:
            raise UserError(f"--role: {role!r} is not a role. Use one of {', '.join(ROLES)}.")
        if name not in names:
            raise UserError(
                f"'{name}' is given a role but has no labels here. Choose among: "
                f"{files.listed(names)}."
            )
    return dict(roles or {})


def read_label_file(
    study: Study, path: Path, layout: LabelLayout, source: Source | None
) -> LabelFile:
    records = read_records(study, path, layout)
    if not records:
        raise UserError(f"{path.name} holds no labels. Check that it was saved after labelling.")
    opaque, plain = answers_by_item(study), set(study.answers.ids())
    records = _named(study, records, layout, opaque)
    expected = task_data(study, {opaque[r.item] for r in records if r.item in opaque})
    latest: dict[tuple[str, str], LabelRecord] = {}
    unusable, problems = [], []
    for record in records:
        answer_id = opaque.get(record.item, record.item)
        problem = record.reading.problem
        if answer_id not in plain:
            problem = annotations.UNKNOWN_ANSWER
        elif record.item in opaque and not _same_text(record.shown, expected[answer_id]):
            problem = annotations.CHANGED_TEXT
        if problem:
            content = {"annotator": record.annotator, "id": record.item, "row": record.content}
            unusable.append(Unusable(_digest(content), problem, content))
            problems.append(f"{record.where} ({record.item!r}) is a label {problem}")
        else:
            key = (answer_id, record.annotator)
            latest[key] = _later(latest[key], record) if key in latest else record
    if not latest:
        raise UserError(
            f"No label in {path.name} can be used: {problems[0]}. Check that the file belongs to "
            "this study; --column id=COLUMN names the ids, and --map explains other choices."
        )
    labels = [record.reading.as_label(*key) for key, record in latest.items()]
    # By meaning, not by bytes: saving a file again changes nothing, and a corrected --map does.
    origin = _digest(sorted([x.answer_id, x.annotator, str(x.label), x.note or ""] for x in labels))
    return LabelFile(
        path.name,
        [replace(label, origin=origin) for label in labels],
        _stated(((r, r.source) for r in latest.values()), "source", SOURCES, source),
        _stated(((r, r.role) for r in latest.values()), "role", ROLES, None),
        unusable,
    )


def _named(
    study: Study, records: list[LabelRecord], layout: LabelLayout, opaque: Mapping[str, str]
) -> list[LabelRecord]:
    """The records under the annotators' names in the study."""
    names = dict.fromkeys(record.annotator for record in records if record.annotator)
    if layout.annotator and len(names) > 1:
        raise UserError(
            f"--annotator gives all labels to one person, but the file has those of "
            f"{files.listed(names)}. Name each with --rename OLD=NEW."
        )
    if unknown := [name for name in layout.rename if name not in names]:
        log.warning("--rename: the file has no labels by %s.", files.listed(unknown))
    owners, members, named = account_owners(study), team.members(study), []
    for record in records:
        name = layout.annotator or layout.rename.get(record.annotator)
        # An export of one of our own projects must not give its annotator a second vote.
        if not name and record.item in opaque and record.annotator not in members:
            name, *others = owners.get(record.annotator, [""])
            if others:
                raise UserError(
                    f"{record.where}: account {record.annotator} is that of both '{name}' and "
                    f"'{others[0]}'. Say whose project this was with --annotator NAME."
                )
        name = name or record.annotator
        if not name:
            raise UserError(f"{record.where} has a label but no annotator. Fill in who gave it.")
        member = members.get(name)
        stand_in = member.source if member and member.replayed and record.item in opaque else ""
        named.append(replace(record, annotator=name, source=record.source or stand_in))
    _refuse_lookalikes([*members, *study.labels.annotators()], (r.annotator for r in named))
    return named


def _refuse_lookalikes(known: Sequence[str], names: Iterable[str]) -> None:
    """One person under two spellings would have two votes."""
    spellings = {files.column_key(name) or name: name for name in known}
    for name in dict.fromkeys(names):
        other = spellings.setdefault(files.column_key(name) or name, name)
        if other != name and name not in known:
            raise UserError(
                f"'{name}' and '{other}' look like one annotator. If they are, add --rename "
                f"{shlex.quote(f'{name}={other}')}; if not, use --rename to tell them apart."
            )


def _later(first: LabelRecord, second: LabelRecord) -> LabelRecord:
    if first.time and second.time:
        return first if first.time > second.time else second
    if first.reading.label != second.reading.label:
        raise UserError(
            f"{first.where} and {second.where} give {first.item!r} two different labels by "
            f"'{first.annotator}'. Delete the one that no longer holds."
        )
    return first


def _stated(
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
        if (value := value or flag) is None:
            continue
        if value != (known := stated.setdefault(record.annotator, flag or value)):
            raise UserError(
                f"{record.where} gives '{record.annotator}' the {what} {value}, but it is also "
                f"given as {known}. An annotator has one {what}: correct the other."
            )
    return stated


def _register(study: Study, name: str, source: Source, role: Role | None) -> Annotator:
    member, stored = team.members(study).get(name), study.labels.annotators().get(name)
    if member and source != "human" and not (stored or member in project_holders(study)):
        # Their sheet was filled in by a stand-in, so this name is no person's from now on.
        member = replace(member, source=source, replayed=True)
        team.save(study, member)
    if member and (source, role or member.role) != (member.source, member.role):
        raise UserError(
            f"'{name}' is a {member.source} {member.role} on this study's team. Import these "
            f"labels under another name, with --rename {name}=NAME."
        )
    known = stored or member
    if role:
        study.labels.set_role(name, role)
    annotator = Annotator(name, source, role or (known.role if known else "annotator"))
    study.labels.add_annotator(annotator)
    return annotator


def _add(study: Study, file: LabelFile, again: bool) -> int:
    def standing() -> dict[tuple[str, str], str]:
        rows = study.labels.current().fillna({"label": "skip"})
        return {(row.id, row.annotator): row.label for row in rows.itertuples()}

    def differing(state: Mapping[tuple[str, str], str]) -> list[tuple[str, str]]:
        given = {(x.answer_id, x.annotator): "skip" if x.skipped else x.label for x in file.labels}
        return [key for key, label in given.items() if state.get(key) != label]

    before = standing()
    added = study.labels.add(replace(x, origin=None) if again else x for x in file.labels)
    stale = differing(standing())
    if changed := sum(key in before for key in set(differing(before)).difference(stale)):
        log.warning("%s changes %d earlier labels. The history keeps both.", file.name, changed)
    if stale:
        log.warning(
            f"{file.name} was imported before, and {len(stale)} of its labels have been changed "
            "since. The later ones stand; --again brings back the file's."
        )
    return added


def _same_text(shown: Mapping[str, object], expected: Mapping[str, str]) -> bool:
    """Loosely, since spreadsheets cut long texts and garble whatever is not ASCII."""

    def gist(text: object) -> str:
        plain = unicodedata.normalize("NFC", str(text or ""))
        return re.sub(r"[^A-Za-z0-9]", "", plain)[:1000]

    return all(gist(text) == gist(expected[name]) for name, text in shown.items())


def _digest(content: object) -> str:
    return "file " + hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]

"""Store the labels in people's files, all or nothing."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import Literal

from annotate.files.annotators import checked_roles, register, stated_for_each, under_study_names
from annotate.files.copies import warn_of_copies
from annotate.files.history import History, with_versions
from annotate.files.items import Items
from annotate.files.layout import LabelLayout
from annotate.files.reading import LabelRecord, read_records
from annotate.label_studio.current import (
    REJECTED,
    UNKNOWN_UNIT,
    Unusable,
    as_unusable,
    current_labels,
    is_future,
    is_older,
    keep_aside,
)
from annotate.sampling import declare_sample
from study import ROLES, SOURCES, Annotator, Label, Role, Source, Study, UserError, count, log
from study.files import reprs
from study.labels import WITHDRAWN, joined_notes
from study.versions import Slot


@dataclass(frozen=True)
class LabelFile:
    """A file's latest label per answer, annotator and criterion, and who the annotators are."""

    name: str
    labels: list[Label]
    sources: dict[str, Source]
    roles: dict[str, Role]
    unusable: list[Unusable]
    accounts: set[str]
    """The annotators who are known only by an account's number."""


@dataclass(frozen=True)
class ImportedLabels:
    """An import's counts: of the `read` labels and skips, `added` were new or changed.

    `notes` counts the notes on rows with no label. New ones are part of `added` too.
    """

    read: int
    added: int
    set_aside: int
    annotators: list[Annotator]
    notes: int = 0


def import_labels(
    study: Study,
    paths: Path | Sequence[Path] | LabelFile,
    *,
    source: Source | None = None,
    roles: Mapping[str, Role] | None = None,
    layout: LabelLayout | None = None,
    drawn: Literal["uniform", "stratified"] | None = None,
    judge: str | None = None,
    again: bool = False,
    relabelled: bool = False,
    dry_run: bool = False,
) -> ImportedLabels:
    """Store the labels in `paths`. They are human unless `source` or the file says otherwise.

    `drawn` declares the labelled answers a random sample. A file that was imported before changes
    nothing, unless `again` lets it override later edits. `relabelled` says that the labels are on
    the present texts and task, though they repeat or predate those on earlier ones.
    """
    if judge and not drawn:
        raise UserError("--judge names the judge of a stratified sample. Add --drawn stratified.")
    layout = layout or LabelLayout()
    if isinstance(paths, LabelFile):
        read = [paths]
    else:
        paths = [Path(paths)] if isinstance(paths, str | Path) else paths
        read = [read_label_file(study, path, layout, source, relabelled) for path in paths]
    if any(file.accounts for file in read):
        history, reread = History(study), len(read) == 1 and bool(layout.words or layout.columns)
        for file in read:
            history.check_accounts(file.name, file.labels, file.accounts, reread=reread)
    labels = [label for file in read for label in file.labels]
    roles = checked_roles(roles, labels)
    annotators: dict[str, Annotator] = {}
    added = aside = 0
    with study.trial() if dry_run else study.transaction():
        for file in read:
            for name in dict.fromkeys(label.annotator for label in file.labels):
                role = roles.get(name) or file.roles.get(name)
                annotators[name] = register(study, name, file.sources.get(name, "human"), role)
            new, outdated = _add(study, file, again)
            added += new
            aside += keep_aside(study, file.name, file.unusable + outdated)
        if added:
            warn_of_copies(study, annotators)
        if drawn:
            declare_sample(study, drawn, judge=judge)
    notes = sum(map(_is_bare_note, labels))
    return ImportedLabels(len(labels) - notes, added, aside, [*annotators.values()], notes)


def as_label_file(study: Study, name: str, labels: list[Label], source: Source | None) -> LabelFile:
    """Labels that were read with their answers, and so are on the present texts and task."""
    if not study.is_passing:  # Its origin lets a label be known when it is read again.
        origin = _labels_hash(study, labels)
        labels = [replace(each, origin=origin) for each in labels]
    return LabelFile(name, labels, {x.annotator: source or "human" for x in labels}, {}, [], set())


def read_label_file(
    study: Study, path: Path, layout: LabelLayout, source: Source | None, relabelled: bool = False
) -> LabelFile:
    records = read_records(study, path, layout, relabelled=relabelled)
    if not records:
        raise UserError(f"{path.name} holds no labels. Check that it was saved after labelling.")
    items = Items(study, records)
    records = under_study_names(
        study, [*map(items.with_own_unit_id, records)], layout, items.opaque
    )
    usable, aside = [], []
    for record in records:
        if is_future(time := record.label.given_at):
            raise UserError(
                f"{record.where}: the time {time:%Y-%m-%d %H:%M} is in the future, "
                "and would block every later correction. Correct it, or this computer's clock."
            )
        if not (record.item or record.account or record.label.label is None):
            raise UserError(
                f"{record.where} has a label but no id. Fill it in: of cells that are merged, "
                "only the first holds it."
            )
        if problem := items.problem(record) or record.problem:
            aside.append((record, problem))
        else:
            usable.append(record)
    usable += _taken_back(study, items, records)
    versions, history = study.versions(), History(study)
    if not relabelled:
        history.refuse_moved(path.name, list(map(items.for_original_sides, usable)))
    latest: dict[Slot, LabelRecord] = {}
    dated = with_versions(study, usable, items, history, relabelled)
    for record in (each for one in dated for each in items.on_units(one)):
        if versions.is_asked(record.label):
            key = versions.slot(record.label)
            latest[key] = _later(latest[key], record) if key in latest else record
        else:
            aside.append((record, UNKNOWN_UNIT))
    if any(problem == UNKNOWN_UNIT for _, problem in aside):
        items.refuse_shifted_units(usable)
    if not latest:
        record, problem = aside[0]
        raise UserError(
            f"No label in {path.name} can be used: {record.where} ({record.item!r}) is a label "
            f"{problem}. Check that the file belongs to this study; --column id=COLUMN names the "
            "ids, --criterion the criterion, and --map explains other choices. A column that is "
            "named like a text but holds something else needs another name."
        )
    labels = [each.label for each in latest.values()]
    origin = _labels_hash(study, labels)
    return LabelFile(
        path.name,
        [replace(history.with_exact_time(label), origin=origin) for label in labels],
        stated_for_each(((r, r.source) for r in latest.values()), "source", SOURCES, source),
        stated_for_each(((r, r.role) for r in latest.values()), "role", ROLES, None),
        list(starmap(_as_unusable, aside)),
        {record.label.annotator for record in latest.values() if record.account},
    )


def _as_unusable(record: LabelRecord, problem: str) -> Unusable:
    content = {"annotator": record.label.annotator, "id": record.item, "row": record.content}
    return Unusable(_digest(content), problem, content)


def _taken_back(study: Study, items: Items, records: list[LabelRecord]) -> list[LabelRecord]:
    """A retraction of each label that the file rejects, if it was imported before that."""
    rejected = [x for x in records if x.problem == REJECTED and not items.problem(x)]
    if not rejected:
        return []
    slot, stored, found = study.versions().slot, current_labels(study), []
    sound = (items.for_original_sides(x).label for x in records if not x.problem)
    redone = {slot(each) for each in sound}
    for record in rejected:
        said = items.for_original_sides(record).label
        before = None if slot(said) in redone else stored.get(slot(said))
        if before and before.label in (said.label, None):
            found.append(record.saying(label=None, note=None, given_at=None))
    return found


def _later(first: LabelRecord, second: LabelRecord) -> LabelRecord:
    """Which of a file's two rows for one label stands."""
    one, other = first.label, second.label
    if _leaves_in_place(one, other) or _leaves_in_place(other, one):
        kept = second if _leaves_in_place(one, other) else first
        return kept.saying(note=joined_notes(one.note, other.note))
    # An exported history is in order. Any other file may be sorted either way.
    times = one.given_at, other.given_at
    if times[0] and times[1] and (times[0] != times[1] or "event" in first.content):
        return first if times[0] > times[1] else second
    if one.label != other.label:
        raise UserError(
            f"{first.where} and {second.where} give {first.item!r} two different labels by "
            f"'{one.annotator}'. Delete the one that no longer holds."
        )
    return first


def _is_bare_note(said: Label) -> bool:
    return said.label is None and not said.skipped and bool(said.note)


def _leaves_in_place(said: Label, other: Label) -> bool:
    """Whether `said` is a skip or a bare note, which cannot take the label `other` back."""
    return _is_bare_note(said) or (said.skipped and other.label is not None)


def _add(study: Study, file: LabelFile, again: bool) -> tuple[int, list[Unusable]]:
    """Store a file's labels. Returns how many were new or changed, and the new outdated ones."""
    versions = study.versions()
    if not (study.labels.count() or versions.changed):  # There is nothing to compare them with.
        return study.labels.add(file.labels), []
    before = current_labels(study)
    labels = {
        key: _on_what_stands(each, before.get(key))
        for key, each in zip(map(versions.slot, file.labels), file.labels, strict=True)
    }
    if again:
        news = [replace(x, origin=None, given_at=None) for x in labels.values()]
    else:
        later = {key: x for key, x in before.items() if x.origin != WITHDRAWN and not x.skipped}
        news = [x for key, x in labels.items() if not is_older(x, later.get(key))]
    added = study.labels.add(x for x in news if not versions.is_outdated(x))
    late = [x for x in news if versions.is_outdated(x) and study.labels.add([x])]
    after = current_labels(study)
    if changed := sum(old.label not in (None, after[key].label) for key, old in before.items()):
        earlier = count(changed, "earlier label")
        log.warning(f"{file.name} changes {earlier}. The history keeps both.")
    current = {key: x for key, x in labels.items() if not versions.is_outdated(x)}
    if stale := sum(_state(after.get(key)) != _state(x) for key, x in current.items()):
        log.warning(
            f"{file.name} would undo a later change of {count(stale, 'label')}, since it has an "
            "earlier time or says the same as a file that was imported before. The later ones "
            "stand. If the annotator went back to the file's, add --again."
        )
    if outdated := [x.answer_id for key, x in labels.items() if key not in current]:
        log.warning(
            f"{file.name} has {count(len(outdated), 'label')} from before a text was replaced or "
            f"the task was changed, on {reprs(dict.fromkeys(outdated), most=5)}. Such labels do "
            "not count. If they were given anew since, add --relabelled."
        )
    return added, [as_unusable(versions, each) for each in late if each.label is not None]


def _state(label: Label | None) -> object:
    return label and ((None, "skip") if label.skipped else label.label)


def _on_what_stands(label: Label, current: Label | None) -> Label:
    """The label to store. A skip or a bare note only adds its note to the current label."""
    if current is None or not _leaves_in_place(label, current):
        return label
    note = joined_notes(current.note, label.note)
    return replace(current, note=note, origin=label.origin)


def _labels_hash(study: Study, labels: list[Label]) -> str:
    """A hash of a file's labels and times, so that saving the file again does not make it new."""
    # The receipts of a study that began with one criterion do not name it.
    first, *others = study.versions().tasks[0].meanings
    rows = [
        [x.answer_id, x.annotator, str(x.label), x.note or ""]
        + ([str(x.criterion)] if others or x.criterion != first else [])
        + ([x.unit_id] if x.unit_id else [])
        + ([str(x.given_at.timestamp())] if x.given_at else [])
        for x in labels
    ]
    return _digest(sorted(rows))


def _digest(content: object) -> str:
    return "file " + hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]

"""The labels that stand in the study, for comparing with those that arrive."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pandas as pd

from study import Label, Study, Version
from study.files.values import as_moment
from study.labels import joined_notes
from study.versions import Slot


def current_labels(study: Study, annotator: str | None = None) -> dict[Slot, Label]:
    """The latest event in each slot, outdated or not: everyone's, or one person's."""
    versions, events = study.versions(), study.labels.latest(annotator, outdated=True)
    return {versions.slot(each): each for each in as_labels(events)}


def as_labels(events: pd.DataFrame) -> list[Label]:
    table = events.astype(object)
    rows = table.where(table.notna(), None).itertuples()
    return [
        Label(
            *(row.id, row.annotator, row.label, bool(row.skipped), row.note, row.seconds),
            *(row.origin, row.criterion, as_moment(row.updated_at)),
            Version(row.answer_version, row.task_version),
        )
        for row in rows
    ]


def is_future(time: datetime | None) -> bool:
    """Whether a time is still to come in every time zone."""
    return bool(time and time > datetime.now(UTC) + timedelta(days=1))


def is_older(label: Label, other: Label | None) -> bool:
    """Whether `label` is known to have been given first. A time in the future says nothing."""
    time = other.given_at if other else None
    return bool(time and label.given_at and label.given_at < time and not is_future(time))


def followed_by(earlier: Label | None, later: Label) -> Label:
    """What stands after two annotations of one answer. A skip only adds its note to a label."""
    if earlier is None or not (earlier.skipped or later.skipped):
        return later
    note = joined_notes(earlier.note, later.note)
    if earlier.skipped:
        return replace(later, note=note)
    if note == earlier.note:
        return earlier
    # The label may have been stored without this note, and is read again only under a new origin.
    return replace(earlier, note=note, origin=f"{earlier.origin} with {later.origin}")

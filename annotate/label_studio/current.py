"""Compare arriving labels with those that stand in the study, and keep those that cannot count."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import pandas as pd

from study import Label, Study, Version, count, log
from study.files.values import as_moment
from study.labels import joined_notes
from study.versions import Slot, Versions

WRONG_ACCOUNT = "made by another account"
EDITED_BY_ANOTHER = "edited by another account"
CHANGED_TEXT = "given on a task whose text was changed"
EARLIER_TASK = "given before the task was changed"
OUTDATED = "that the file marks as outdated"
REJECTED = "that the file marks as rejected, discarded or a draft"
UNKNOWN_CHOICE = "with an unknown or missing choice"
UNKNOWN_CRITERION = "for a criterion that the task does not have"
OTHER_ORDER = "on a pair whose sides stand the other way round"
UNKNOWN_UNIT = "for a unit that its answer does not have"
UNKNOWN_ANSWER = "for an answer that is not in this study"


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
            *(Version(row.answer_version, row.task_version), row.unit_id, bool(row.sides_swapped)),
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


@dataclass(frozen=True)
class Unusable:
    origin: str
    reason: str
    content: Any


def as_unusable(versions: Versions, label: Label) -> Unusable:
    """A label that arrived outdated, as an entry to set aside. The history has it too."""
    answer_id, annotator, criterion, unit_id, version = versions.slot(label)
    reason = EARLIER_TASK if version.text == versions.present(answer_id).text else CHANGED_TEXT
    whose = {"annotator": annotator, "id": answer_id, "criterion": criterion}
    whose |= {"unit_id": unit_id} if unit_id else {}
    origin = " ".join([str(label.origin), *whose.values()])
    return Unusable(origin, reason, whose | {"label": label.label, "note": label.note})


def keep_aside(study: Study, where: str, unusable: Iterable[Unusable]) -> int:
    """Store what cannot count, warn once about each, and return how many were new."""
    new = [x.reason for x in unusable if study.labels.set_aside(x.origin, x.reason, x.content)]
    warn_of(study, where, new)
    return len(new)


def warn_of(study: Study, where: str, reasons: Iterable[str]) -> None:
    for reason, number in Counter(reasons).items():
        log.warning(
            f"{where}: set aside {count(number, 'label')} {reason}. "
            f"`labelaudit export {study.quoted} set-aside` shows them."
        )

"""Read Label Studio's annotations, whether they come from a pull or from an exported file."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any

import pandas as pd

from study import Label, Study
from study.files import CellError, Vocabulary
from study.files.values import as_moment
from study.scales import Scale, Value

log = logging.getLogger("labelaudit")
WRONG_ACCOUNT = "made by another account"
EDITED_BY_ANOTHER = "edited by another account"
CHANGED_TEXT = "given on a task whose text was changed"
UNKNOWN_CHOICE = "with an unknown or missing choice"
UNKNOWN_CRITERION = "for a criterion that the task does not have"
OTHER_ORDER = "on a pair whose sides stand the other way round"
UNKNOWN_ANSWER = "for an answer that is not in this study"


@dataclass(frozen=True)
class Reading:
    """What an annotator said on one criterion, for the sides as they saw them.

    With a `problem`, it cannot count.
    """

    criterion: str | None = None
    label: Value | None = None
    skipped: bool = False
    note: str | None = None
    seconds: float | None = None
    time: datetime | None = None
    problem: str | None = None

    def as_label(self, answer_id: str, annotator: str, origin: str | None = None) -> Label:
        said = (self.label, self.skipped, self.note, self.seconds)
        return Label(answer_id, annotator, *said, origin, self.criterion, self.time)


@dataclass(frozen=True)
class Unusable:
    origin: str
    reason: str
    content: Any


def mirrored(scale: Scale, label: Value | None) -> Value | None:
    """A label on a pair, for its sides in the opposite order."""
    return None if label is None else scale.mirrored(label)


def standing(study: Study) -> list[Label]:
    """The latest event of each annotator, answer and criterion, with its time."""
    return as_labels(study.labels.latest())


def as_labels(events: pd.DataFrame) -> list[Label]:
    table = events.astype(object)
    rows = table.where(table.notna(), None).itertuples()
    return [
        Label(
            *(row.id, row.annotator, row.label, bool(row.skipped), row.note, row.seconds),
            *(row.origin, row.criterion, as_moment(row.updated_at)),
        )
        for row in rows
    ]


def is_older(label: Label, other: Label | None) -> bool:
    return bool(other and other.given_at and label.given_at and label.given_at < other.given_at)


def read_annotation(
    annotation: dict[str, Any], control: str, criterion: str, vocabulary: Vocabulary
) -> Reading:
    """What was chosen in one control."""
    editor = user_of(annotation.get("updated_by"))
    if editor and editor != user_of(annotation.get("completed_by")):
        return Reading(criterion, problem=EDITED_BY_ANOTHER)
    texts = results(annotation, "text")
    note = "\n".join(map(str, texts.get("note") or chain(*texts.values()))).strip() or None
    seconds, time = as_seconds(annotation.get("lead_time")), as_moment(annotation.get("updated_at"))
    if annotation.get("was_cancelled"):  # A skip can carry a choice, which is no label.
        return Reading(criterion, None, True, note, seconds, time)
    try:
        values = {vocabulary(str(choice)) for choice in chosen(annotation).get(control, ())}
    except CellError:
        values = set()
    if len(values) != 1 or None in values:
        return Reading(criterion, problem=UNKNOWN_CHOICE)
    return Reading(criterion, values.pop(), False, note, seconds, time)


def chosen(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    return results(annotation, "rating") | results(annotation, "choices")


def results(annotation: dict[str, Any], kind: str) -> dict[str, list[Any]]:
    """The values of one kind, by control. The API stores any JSON, so no shape is assumed."""
    result, found = annotation.get("result"), defaultdict[str, list[Any]](list)
    for part in result if isinstance(result, list) else []:
        if isinstance(part, dict) and isinstance(part.get("value"), dict) and kind in part["value"]:
            given = part["value"][kind]
            found[str(part.get("from_name"))] += given if isinstance(given, list) else [given]
    return dict(found)


def user_of(account: object) -> str:
    """An account's number, which some exports wrap in an object and pandas saves as 5.0."""
    number = str((account.get("id") if isinstance(account, dict) else account) or "")
    return re.sub(r"^(\d+)\.0$", r"\1", number)


def as_seconds(value: Any) -> float | None:
    try:
        seconds = float(str(value).replace(",", "."))
    except ValueError:
        return None
    return seconds if math.isfinite(seconds) and seconds >= 0 else None


def keep_aside(study: Study, where: str, unusable: Iterable[Unusable]) -> int:
    """Store what cannot count, warn once about each, and return how many were new."""
    new = [x.reason for x in unusable if study.labels.set_aside(x.origin, x.reason, x.content)]
    warn_of(study, where, new)
    return len(new)


def warn_of(study: Study, where: str, reasons: Iterable[str]) -> None:
    for reason, count in Counter(reasons).items():
        log.warning(
            f"{where}: set aside {count} {'label' if count == 1 else 'labels'} {reason}. "
            f"`labelaudit export {study.quoted} set-aside` shows them."
        )

"""Read Label Studio's annotations, whether they come from a pull or from an exported file."""

import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from study import Grade, Label, Study
from study.files import CellError, CellValue

log = logging.getLogger("labelaudit")
WRONG_ACCOUNT = "made by another account"
EDITED_BY_ANOTHER = "edited by another account"
CHANGED_TEXT = "given on a task whose text was changed"
UNKNOWN_CHOICE = "with an unknown or missing choice"
UNKNOWN_ANSWER = "for an answer that is not in this study"


@dataclass(frozen=True)
class Reading:
    """What one annotation says. With a `problem`, it cannot count."""

    label: Grade | None = None
    skipped: bool = False
    note: str | None = None
    seconds: float | None = None
    problem: str | None = None

    def as_label(self, answer_id: str, annotator: str, origin: str | None = None) -> Label:
        return Label(
            answer_id, annotator, self.label, self.skipped, self.note, self.seconds, origin
        )


@dataclass(frozen=True)
class Unusable:
    origin: str
    reason: str
    content: Any


def read_annotation(
    annotation: dict[str, Any], grade: Callable[[CellValue], Grade | None]
) -> Reading:
    """The API stores any JSON as a result, so nothing about its shape is taken for granted."""
    editor = user_of(annotation.get("updated_by"))
    if editor and editor != user_of(annotation.get("completed_by")):
        return Reading(problem=EDITED_BY_ANOTHER)
    result = annotation.get("result")
    parts = [part for part in result if isinstance(part, dict)] if isinstance(result, list) else []
    note = "\n".join(map(str, _values(parts, "note", "text"))).strip() or None
    seconds = as_seconds(annotation.get("lead_time"))
    if annotation.get("was_cancelled"):  # A skip can carry a choice, which is no label.
        return Reading(None, True, note, seconds)
    try:
        grades = {grade(str(choice)) for choice in _values(parts, "label", "choices")}
    except CellError:
        grades = set()
    if len(grades) != 1 or None in grades:
        return Reading(problem=UNKNOWN_CHOICE)
    return Reading(grades.pop(), False, note, seconds)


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


def as_moment(value: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(value).strip())
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def keep_aside(study: Study, where: str, unusable: Iterable[Unusable]) -> int:
    """Store what cannot count, warn once about each, and return how many were new."""
    new = Counter(
        each.reason
        for each in unusable
        if study.labels.set_aside(each.origin, each.reason, each.content)
    )
    for reason, count in new.items():
        log.warning(
            f"{where}: set aside {count} {'label' if count == 1 else 'labels'} {reason}. "
            f"`labelaudit export {study.folder} set-aside` shows them."
        )
    return new.total()


def _values(parts: list[dict[str, Any]], control: str, key: str) -> list[Any]:
    """The values of the control with our name, or else of any control of that kind."""
    holding = [p for p in parts if isinstance(p.get("value"), dict) and key in p["value"]]
    ours = [part for part in holding if part.get("from_name") == control]
    lists = [part["value"][key] for part in ours or holding]
    return [item for each in lists for item in (each if isinstance(each, list) else [each])]

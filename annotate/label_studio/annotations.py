"""Read Label Studio's annotations, whether they come from a pull or from an exported file."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from typing import Any

from annotate.label_studio.aside import EDITED_BY_ANOTHER, UNKNOWN_CHOICE
from study import Label, Scale, Value, Version
from study.files import CellError, Vocabulary
from study.files.values import as_moment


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

    def as_label(self, answer_id: str, annotator: str, version: Version | None) -> Label:
        said = (self.label, self.skipped, self.note, self.seconds)
        return Label(answer_id, annotator, *said, None, self.criterion, self.time, version)

    def mirrored(self, scale: Scale) -> "Reading":
        """The same judgement of a pair, for its sides in the opposite order."""
        return self if self.label is None else replace(self, label=scale.mirrored(self.label))


def read_annotation(
    annotation: dict[str, Any], control: str, criterion: str, vocabulary: Vocabulary
) -> Reading:
    """The label or skip that an annotation gives in one of the form's controls."""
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


def results(annotation: dict[str, Any], key: str) -> dict[str, list[Any]]:
    """By control, the values under `key`. The API stores any JSON, so no shape is assumed."""
    result, found = annotation.get("result"), defaultdict[str, list[Any]](list)
    for part in result if isinstance(result, list) else []:
        if isinstance(part, dict) and isinstance(part.get("value"), dict) and key in part["value"]:
            given = part["value"][key]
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

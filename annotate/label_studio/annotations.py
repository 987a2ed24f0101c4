"""Read Label Studio's annotations, whether they come from a pull or from an exported file."""

import math
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from annotate.label_studio.current import EDITED_BY_ANOTHER, UNKNOWN_CHOICE
from annotate.label_studio.screen import Control, asked_controls, named_controls
from study import Label, Scale, Task
from study.files import CellError, Vocabulary
from study.files.values import as_moment

CHOSEN_KEYS = ("choices", "rating", "number", "selected")
"""Where the tags Choices, Rating, Number and Pairwise keep their values."""


def read_annotation(
    annotation: dict[str, Any], control: str, blank: Label, vocabulary: Vocabulary
) -> tuple[Label, str | None]:
    """`blank` with the label or skip in one of the form's controls, or with why it cannot count."""
    editor = user_of(annotation.get("updated_by"))
    if editor and editor != user_of(annotation.get("completed_by")):
        return blank, EDITED_BY_ANOTHER
    texts = results(annotation, "text")
    note = "\n".join(map(str, texts.get("note") or chain(*texts.values()))).strip() or None
    seconds, time = as_seconds(annotation.get("lead_time")), as_moment(annotation.get("updated_at"))
    said = replace(blank, note=note, seconds=seconds, given_at=time)
    if annotation.get("was_cancelled"):  # A skip can carry a choice, which is no label.
        return replace(said, skipped=True), None
    with suppress(CellError):
        values = {vocabulary(str(choice)) for choice in chosen(annotation).get(control, ())}
        if len(values) == 1 and None not in values:
            return replace(said, label=values.pop()), None
    return blank, UNKNOWN_CHOICE


def answered_controls(task: Task, form: Any, annotation: dict[str, Any]) -> list[Control]:
    """The controls to read in an annotation of a task with this `_form`.

    Which units are asked can change while a page is open, so what was chosen counts as it is.
    """
    given = named_controls(task, chosen(annotation)) if task.units else []
    return asked_controls(task, form) if annotation.get("was_cancelled") or not given else given


def mirrored(said: Label, scale: Scale) -> Label:
    """The same judgement of a pair, for its sides in the opposite order."""
    label = None if said.label is None else scale.mirrored(said.label)
    return replace(said, label=label, sides_swapped=True)


def chosen(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    """By control, what was chosen in it."""
    return {name: x for key in CHOSEN_KEYS for name, x in results(annotation, key).items()}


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

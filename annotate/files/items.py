"""Which answer a row of a label file is about, and in which order it shows a pair."""

import json
import logging
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from annotate.files.reading import LabelRecord
from annotate.label_studio import annotations, screen
from study import Study
from study.files import listed

_SIDES = ("answer_a", "answer_b")
_SURELY_TEXT = 30
"""A spreadsheet may turn a shorter text into a number or a date."""


class Items:
    """An opaque id stands for an answer as annotators see it, and its own id for the original."""

    def __init__(self, study: Study, records: Sequence[LabelRecord]) -> None:
        self._task, self._swapped = study.task, study.answers.swapped()
        self.opaque = screen.answers_by_item(study)
        self._known = set(study.answers.ids())
        with_texts = {self.opaque.get(each.item, each.item) for each in records if each.shown}
        self._replaced = {id_ for id_, version in study.corrections.versions().items() if version}
        self._seen = screen.shown(study, with_texts | self._replaced)
        if unsure := self._replaced & {each.item for each in records}:
            logging.getLogger("labelaudit").warning(
                f"The texts of {listed(sorted(unsure))} have been replaced, and this file's labels "
                "are taken to be of the new ones, unless it shows the old."
            )

    def problem(self, record: LabelRecord) -> str | None:
        answer_id = self.opaque.get(record.item, record.item)
        if answer_id not in self._known:
            return annotations.UNKNOWN_ANSWER
        replaced = answer_id in self._replaced
        if replaced and record.item not in (answer_id, self._seen[answer_id]["item_id"]):
            return annotations.CHANGED_TEXT
        given = {name: _text(cell) for name, cell in record.shown.items()}
        stored = {name: screen.as_plain(name, self._seen[answer_id][name]) for name in given}
        if all(side in given for side in _SIDES):
            sides = [_letters(stored[side]) for side in _SIDES]
            if answer_id in self._swapped and record.item not in self.opaque:
                sides.reverse()
            if sides != [_letters(given[side]) for side in _SIDES] == sides[::-1]:
                return annotations.OTHER_ORDER
        compared = [name for name, text in stored.items() if self._lasts(record, name, text)]
        changed = any(_gist(given[name]) != _gist(stored[name]) for name in compared)
        return (
            annotations.CHANGED_TEXT
            if changed and (replaced or record.item in self.opaque)
            else None
        )

    def for_original_sides(self, record: LabelRecord) -> LabelRecord:
        """The record under the answer's own id."""
        reading = record.reading
        if self.opaque.get(record.item) in self._swapped:
            scale = self._task.criterion(reading.criterion).scale
            reading = replace(reading, label=annotations.mirrored(scale, reading.label))
        return replace(record, item=self.opaque.get(record.item, record.item), reading=reading)

    def _lasts(self, record: LabelRecord, name: str, text: str) -> bool:
        """Whether a text can be expected to come back as it went out."""
        if record.exact or name == "question":
            return True
        return "question" not in self._task.fields and len(text) >= _SURELY_TEXT


def _text(cell: object) -> str:
    """A cell's text. An export holds a field as the list that the form lays out."""
    with suppress(ValueError, TypeError, KeyError):
        parts = json.loads(cell) if isinstance(cell, str) and cell.startswith('[{"') else cell
        if isinstance(parts, list):
            return "\n".join(f"{part['title']} {part['text']}" for part in parts)
    return unicodedata.normalize("NFC", str(cell or ""))


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text)[:10_000]


def _gist(text: str) -> str:
    """Spreadsheets cut long texts, and garble whatever is not ASCII."""
    return re.sub(r"[^A-Za-z0-9]", "", unicodedata.normalize("NFC", text))[:1000]

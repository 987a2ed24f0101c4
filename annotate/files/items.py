"""Which answer a row of a label file is about, and in which order it shows a pair."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import regex

from annotate.files.reading import LabelRecord
from annotate.label_studio import screen
from annotate.label_studio.annotations import mirrored
from annotate.label_studio.current import CHANGED_TEXT, OTHER_ORDER, UNKNOWN_ANSWER
from study import Content, Study, UserError, transcript
from study.item_ids import ItemIds
from study.task import not_asked
from study.units import own_unit_id

OTHER_TEXT = "beside a text that is not that of its id"
_SIDES = ("answer_a", "answer_b")
_SURELY_TEXT = 30
"""A spreadsheet may turn a shorter text into a number or a date."""
_COMPARED = 1_000  # Spreadsheets cut long texts.
_CODE_PAGES = ("cp1252", "latin-1", "mac-roman", "cp1250", "cp1251")
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


class Items:
    """Finds the answer that each row's id names, and checks the row's texts against it.

    An opaque id stands for a pair's sides as annotators see them, and its own id for the imported.
    """

    def __init__(self, study: Study, records: Sequence[LabelRecord]) -> None:
        self._study, self._task, self._swapped = study, study.task, study.answers.swapped()
        self.opaque, self._versions = ItemIds(study), study.versions()
        self._known = set(study.answers.ids())
        with_texts = {self.opaque.answer_id(x.item) for x in records if x.has_texts}
        self._answers = study.answers.get(with_texts)
        self._every: dict[tuple[str, ...], set[int]] = {}

    def with_own_unit_id(self, record: LabelRecord) -> LabelRecord:
        if not record.label.unit_id:
            return record
        return record.saying(unit_id=own_unit_id(record.label.unit_id, self._unit_ids(record)))

    def refuse_shifted_units(self, records: Sequence[LabelRecord]) -> None:
        """Refuse numbers that count from 0 where the study's do from 1, or the other way round."""
        strays, labelled_ends = dict[int, LabelRecord](), set[int]()
        for record in (each for each in records if each.label.unit_id):
            ids, given = self._unit_ids(record), record.label.unit_id
            for end in (0, -1) if ids and ids[0].isdecimal() and ids[-1].isdecimal() else ():
                beyond = int(ids[end]) + (1 if end else -1)
                if given == ids[end]:
                    labelled_ends.add(end)
                elif given not in ids and own_unit_id(given, [str(beyond)]) == str(beyond):
                    strays.setdefault(end, record)
        for end, record in strays.items():
            if -1 - end not in labelled_ends:
                ids = self._unit_ids(record)
                raise UserError(
                    f"{record.where} labels the unit {record.label.unit_id} of {record.item!r}, "
                    f"whose units run from {ids[0]} to {ids[-1]}. The file seems to count from "
                    "another number, so its labels would land on their neighbours. Renumber it."
                )

    def _unit_ids(self, record: LabelRecord) -> list[str]:
        answer_id = self.opaque.answer_id(record.item)
        return self._versions.unit_ids(answer_id, self._versions.present(answer_id))

    def problem(self, record: LabelRecord) -> str | None:
        if self.opaque.answer_id(record.item) not in self._known:
            return UNKNOWN_ANSWER
        if not record.has_texts:
            return None
        problems = [self._mismatch(record, fields) for _, fields in self._wordings(record)]
        return problems[-1] if all(problems) else None

    def texts_beside(self, record: LabelRecord) -> list[int]:
        """The numbers of the versions of its answer's text that fit the texts in this row."""
        wordings = self._wordings(record)
        if len(wordings) > 1:
            wordings = [each for each in wordings if not self._mismatch(record, each[1])]
        # The comparison forgives what a spreadsheet changes, and a correction may be that small.
        given = {name: tidied(_text(cell)) for name, cell in record.shown.items()}
        exact = [
            (number, fields)
            for number, fields in wordings
            if all(tidied(screen.as_plain(name, fields[name])) == x for name, x in given.items())
        ]
        return [number for number, _ in exact or wordings]

    def for_original_sides(self, record: LabelRecord) -> LabelRecord:
        """The record under the answer's own id, with a pair's label for the imported sides."""
        said = replace(record.label, answer_id=self.opaque.answer_id(record.item))
        if said.answer_id in self._swapped and record.item in self.opaque:
            said = mirrored(said, self._task.criterion().scale)  # All criteria share it.
        return replace(record, label=said)

    def on_units(self, record: LabelRecord) -> list[LabelRecord]:
        """A record whose version is known, under its unit's id.

        A skip that names no unit is one of each, and such a note goes with the first.
        """
        said = record.label
        version = self._versions.slot(said)[-1]
        criterion = self._versions.tasks[version.task].task.criterion(said.criterion)
        if criterion.level == "answer" or said.unit_id:
            return [record]
        units = self._versions.unit_ids(said.answer_id, said.version or version)
        if record.place is not None:
            units = units[record.place :][:1]
        elif said.label is not None:
            raise UserError(f"{record.where}: {not_asked(criterion, said.answer_id, '')}")
        return [record.saying(unit_id=x) for x in units[: None if said.skipped else 1]] or [record]

    def _wordings(self, record: LabelRecord) -> list[tuple[int, dict[str, Content]]]:
        """Each version that the row's id may name: its number, and its fields as shown."""
        answer_id, opaque = self.opaque.answer_id(record.item), self.opaque.find(record.item)
        if answer_id in self._answers:
            wordings = self._versions.wordings(self._answers[answer_id])
        else:
            wordings = [(each.number, {}) for each in self._versions.texts(answer_id)]
        if opaque is None:
            return wordings
        return [
            (number, screen.with_sides_swapped(x) if x and answer_id in self._swapped else x)
            for number, x in wordings
            if number == opaque[1].text
        ]

    def _mismatch(self, record: LabelRecord, fields: Mapping[str, Content]) -> str | None:
        """Why the row's texts cannot be these `fields`, or None if they can."""
        answer_id, ours = self.opaque.answer_id(record.item), record.item in self.opaque
        replaced = answer_id in self._versions.reworded
        given = {name: _text(cell) for name, cell in record.shown.items()}
        stored = {name: screen.as_plain(name, fields[name]) for name in given}
        if all(side in given for side in _SIDES):
            sent = [re.sub(r"\W", "", stored[side])[:10_000] for side in _SIDES]
            back = [re.sub(r"\W", "", given[side])[:10_000] for side in _SIDES]
            if sent != back == sent[::-1]:
                return OTHER_ORDER
        # Another tool may leave a text out or give its id, and lays out lists in its own way.
        plain = {
            name: text
            for name, text in given.items()
            if isinstance(fields[name], str)
            and _is_plain(record.shown[name])
            and (name, text) != ("question", self._answers[answer_id].question.id)
        }
        changed = any(
            not is_same(text, stored[name])
            for name, text in (given if ours else plain).items()
            if (replaced and not ours) or self._lasts(record, name, stored[name])
        )
        changed = changed or _is_of_another_unit(record, fields, strictly=replaced and not ours)
        if changed or self._is_anothers(plain, stored) or self._asks_another(record, fields):
            return CHANGED_TEXT if ours or replaced else OTHER_TEXT
        return None

    def _lasts(self, record: LabelRecord, name: str, text: str) -> bool:
        """Whether a field's text can be expected to survive the file's trip through other tools."""
        if record.exact or name == "question":
            return True
        return "question" not in self._task.fields and len(text) >= _SURELY_TEXT

    def _asks_another(self, record: LabelRecord, fields: Mapping[str, object]) -> bool:
        """Whether a column such as `prompt` holds exactly another answer's question."""
        asked = fields.get("question")
        if "question" in record.shown or not (isinstance(asked, str) and _is_plain(record.prompt)):
            return False
        return self._is_anothers({"question": _text(record.prompt)}, {"question": asked})

    def _is_anothers(self, given: Mapping[str, str], stored: Mapping[str, str]) -> bool:
        """Whether the texts are exactly another answer's, be the difference only a sign."""
        if all(_may_be(text, stored[name]) for name, text in given.items()):
            return False
        names = tuple(given)
        if names not in self._every:
            self._every[names] = {
                _key([transcript(answer.content(name)) for name in names])
                for answer in self._study.answers.each()
            }
        return _key([*given.values()]) in self._every[names]


def _is_of_another_unit(record: LabelRecord, fields: Mapping[str, Any], *, strictly: bool) -> bool:
    """Whether the row shows another unit than its id's: a spreadsheet makes 1.1 of 1.10."""
    units = dict(fields.get("units", ()))
    if not (record.unit and record.label.unit_id in units):
        return False
    fitting = [id_ for id_, text in units.items() if tidied(text) == tidied(record.unit)]
    if fitting:
        return record.label.unit_id not in fitting
    return strictly and not is_same(record.unit, units[record.label.unit_id])


def _key(texts: Sequence[str]) -> int:
    """A hash of some texts, which is the same for a pair in either order."""
    return hash(tuple(sorted(map(tidied, texts))))


def _may_be(given: str, stored: str) -> bool:
    """Whether a cell can be the stored text. A spreadsheet makes 7 of 007."""
    with suppress(ValueError):
        return float(given) == float(stored)
    return tidied(given) == tidied(stored)


def _is_plain(cell: object) -> bool:
    return isinstance(cell, str) and bool(cell.strip()) and not re.match(r"""\[?[\[{]["']""", cell)


def _text(cell: object) -> str:
    """A cell's text. An export holds a field as the list that the form lays out."""
    with suppress(ValueError, TypeError, KeyError):
        parts = json.loads(cell) if isinstance(cell, str) and cell.startswith('[{"') else cell
        if isinstance(parts, list):
            return "\n".join(f"{part['title']} {part['text']}" for part in parts)
    return unicodedata.normalize("NFC", str(cell or ""))


def is_same(given: str, stored: str) -> bool:
    """Whether two texts are equal but for case, spaces, punctuation and a wrong encoding."""
    if given == stored:
        return True
    if not _OTHER_SCRIPT.search(stored):
        return _ascii(given) == _ascii(stored) and (bool(_ascii(stored)) or not _letters(given))
    if _letters(given) == _letters(stored):
        return True
    # A lost letter leaves a question mark, and their number is all that remains of the text.
    return _letters(given, "?\ufffd") in (_letters(each, "?\ufffd") for each in _garbled(stored))


def tidied(text: str) -> str:
    """A text without case, spaces or a sheet's leading apostrophe. Other signs stay."""
    return "".join(unicodedata.normalize("NFC", text).casefold().split()).removeprefix("'")


def _ascii(text: str) -> str:
    kept = regex.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFC", text))
    return str(kept).lower()[:_COMPARED]


def _letters(text: str, also: str = "") -> str:
    text = unicodedata.normalize("NFC", text).casefold()
    return str(regex.sub(rf"[^\p{{L}}\p{{M}}\p{{N}}{also}]", "", text))[:_COMPARED]


def _garbled(text: str) -> Iterator[str]:
    """Each form that a text takes if it is saved or opened in the wrong code page."""
    for page in ("ascii", *_CODE_PAGES):
        yield text.encode(page, "replace").decode(page)
        yield text.encode().decode(page, "replace")
        yield text.encode().decode(page, "ignore")

"""Reads JSON and JSONL, one record at a time."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from study.errors import UserError
from study.files import limits
from study.files.contents import as_chat
from study.files.streams import BLOCK, open_text
from study.files.table import FileRow, FileTable, column_key, listed
from study.files.values import JSON, depth_exceeded, shown

_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_NESTED_NAMES_FROM = 200  # records


def read_json(path: Path, encoding: str, expected: Collection[str]) -> FileTable:
    with open_text(path, encoding) as stream:
        is_array = stream.read(BLOCK).lstrip().startswith("[")
    values = partial(_values, path, encoding, is_array)
    if not is_array:
        first = list(islice(values(), 2))
        if len(first) == 1 and isinstance(first[0][1], dict):
            records, outer = _unwrap(path.name, first[0][1], expected)
            return replace(record_table(path.name, lambda: enumerate(records, 1)), outer=outer)
    return record_table(path.name, values, "record" if is_array else "line")


def record_table(
    name: str, records: Callable[[], Iterator[tuple[int, Any]]], unit: str = "record"
) -> FileTable:
    """A table of numbered objects. Its header is every key that any of them has."""
    header: dict[str, Any] = {}
    nested: dict[str, None] = {}
    for index, (number, record) in enumerate(records()):
        if not isinstance(record, dict):
            raise UserError(
                f"{name}, {unit} {number}: expected an object with named fields, found "
                f'{shown(record)}. Write each record like {{"id": "a1", ...}}.'
            )
        header.update(record)
        if len(header) > limits.MAX_COLUMNS:
            raise UserError(
                f"{name} has more than the limit of {limits.MAX_COLUMNS:,} different keys. "
                "Save it as a list of records that share their keys."
            )
        if index < _NESTED_NAMES_FROM:
            nested.update(dict.fromkeys(n for n in _dotted(record) if n not in record))
    if not header:
        raise UserError(f"{name} holds no records. Check that it was saved or exported in full.")
    return FileTable(name, list(header), lambda: map(FileRow._make, records()), unit, list(nested))


def _dotted(record: dict[str, Any], depth: int = 3) -> Iterator[str]:
    for key, value in record.items():
        yield key
        if isinstance(value, dict) and depth > 1:
            yield from (f"{key}.{inner}" for inner in _dotted(value, depth - 1))


def _unwrap(
    name: str, document: dict[str, Any], expected: Collection[str]
) -> tuple[list[Any], dict[str, Any]]:
    """The records in a file that is one object, and the keys around them."""

    def known(record: dict[str, Any]) -> int:
        return sum(column_key(key) in expected for key in record)

    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        rows = document["data"]
        if all(isinstance(row, list) for row in rows):  # pandas' orient="split"
            return [dict(zip(map(str, document["columns"]), r, strict=False)) for r in rows], {}
    if values and all(isinstance(value, dict) for value in values):
        if known(document) > known(values[0]):  # pandas' default: {column: {index: cell}}
            return [{key: document[key].get(i) for key in document} for i in values[0]], {}
        if known(values[0]) and all(value.keys() & values[0].keys() for value in values):
            return [{"id": key, **record} for key, record in document.items()], {}
    lengths = {len(value) if isinstance(value, list) else None for value in values}
    if known(document) > 1 and len(lengths) == 1 and None not in lengths:  # {column: [cell, ..]}
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)], {}
    lists = {
        key: known(value[0])
        for key, value in document.items()
        if isinstance(value, list)
        and value
        and isinstance(value[0], dict)
        and not as_chat(value[:1])
    }
    best = [key for key in lists if lists[key] == max(lists.values())]
    if not best or known(document) > lists[best[0]] + 1:
        return [document], {}
    if len(best) > 1:
        raise UserError(
            f"{name} holds several lists of records: {listed(best)}. Save each in its own file."
        )
    return document[best[0]], {key: document[key] for key in document if key != best[0]}


def _values(path: Path, encoding: str, is_array: bool) -> Iterator[tuple[int, Any]]:
    """The items of an array by position, or else one value after another by line."""
    with open_text(path, encoding) as stream:
        scanner = _Scanner(stream, path.name)
        if not is_array:
            while scanner.peek():
                yield scanner.line, scanner.value()
            return
        number = 0
        while scanner.take("["):  # a script that appends to its file leaves several arrays
            while not scanner.take("]"):
                number += 1
                yield number, scanner.value()
        if scanner.peek():
            raise UserError(f"{path.name}, line {scanner.line}: text follows the list. Remove it.")


class _Scanner:
    """Feeds `json` a window of the file at a time, so that a long array is never held whole."""

    def __init__(self, stream: IO[str], name: str) -> None:
        self._stream, self._name = stream, name
        self._text, self._at = "", 0
        self.line = 1

    def peek(self) -> str:
        while True:
            gap = _BETWEEN_VALUES.match(self._text, self._at)
            self._advance(gap.end() if gap else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def value(self) -> Any:
        while True:
            try:
                value, end = JSON.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_off = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if cut_off and self._read_more():
                    continue
                raise self._invalid(error) from None
            except RecursionError:
                raise limits.nested_too_deeply(f"{self._name}, line {self.line}") from None
            opened = self._text.count("[", self._at, end) + self._text.count("{", self._at, end)
            if opened > limits.MAX_NESTING and depth_exceeded(value):
                raise limits.nested_too_deeply(f"{self._name}, line {self.line}")
            self._advance(end)
            return value

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        if held >= limits.MAX_RECORD_CHARACTERS:
            raise limits.record_too_long(f"{self._name}, line {self.line}")
        more = self._stream.read(max(BLOCK, held))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _invalid(self, error: json.JSONDecodeError) -> UserError:
        line = self.line + self._text.count("\n", self._at, error.pos)
        near = self._text[max(self._at, error.pos - 20) : error.pos + 20]
        start = f", in the record that starts on line {self.line}" if line != self.line else ""
        found = f"near {near!r}" if near else "the file ends early"
        return UserError(
            f"{self._name}, line {line}: not valid JSON ({error.msg.removesuffix(' at')}; "
            f"{found}){start}. Repair or remove that record."
        )

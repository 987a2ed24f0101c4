"""Finds an answer's units: in rows of their own, in a list in its row, or in its own text."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from judge.normalising import statements
from pipeline.importing.ids import required_name
from pipeline.importing.layout import ImportLayout
from pipeline.importing.options import ImportOptions
from study import Answer, Content, Criterion, Study, Unit, UserError, count, log, transcript
from study.files import FileRow, FileTable, Rows, as_content, find_column, reprs
from study.files.values import CellError, CellValue, as_name, unfolded
from study.messages import is_chat, turns
from study.task import not_asked
from study.units import MOST_UNITS, own_unit_id

UNIT_ROLES = ("unit_id", "unit", "units")
_TEXT_NAMES = ("unit", "unit_text", "claim", "claim_text")


def unit_columns(table: FileTable, options: ImportOptions) -> dict[str, str]:
    """By role, the columns that hold units. A column `unit` alone may well hold kilograms."""
    chosen = {x: table.column(options.columns[x]) for x in UNIT_ROLES if x in options.columns}
    if "units" in chosen:
        return {"units": chosen["units"]}
    found = {"unit_id": find_column(table, "unit_id", ["unit_id"])} | chosen
    if found["unit_id"] and not options.units:
        found = {"unit": find_column(table, "unit", _TEXT_NAMES)} | found
    if any(found.values()):
        return {role: column for role, column in found.items() if column}
    for row in () if options.units else table.head():
        for column, cell in row.cells.items():
            held = unfolded(cell) if not isinstance(cell, str) or "unit" in cell else None
            first = held[0] if held and isinstance(held, list) else None
            if isinstance(first, dict) and "unit_id" in first:
                return {"units": column}
    return {}


def with_unit_keys(table: FileTable, columns: Mapping[str, str]) -> FileTable:
    """The table, in which the keys of any listed units can be named like columns."""
    if "units" not in columns:
        return table
    listed_units = (each for row in table.rows() for each in _listed(table, row, columns["units"]))
    keys = dict.fromkeys(key for each in listed_units for key in each.cells)
    return replace(table, nested=[*table.nested, *(x for x in keys if x not in table.header)])


class UnitReader:
    def __init__(self, study: Study, layout: ImportLayout) -> None:
        self._study, self._table, self._columns = study, layout.table, layout.columns
        self._replacing, self._empty = layout.options.replace, dict[str, None]()

    def ids(self, rows: Rows) -> list[str]:
        """The unit that each row names, or an empty text."""
        return self._table.read_each(rows, self._columns.get("unit_id"), as_name)

    def added(self, rows: Rows, answers: Sequence[Answer]) -> list[Answer]:
        """The answers with their units. One that has none is outside the population."""
        stored, found = self._study.answers.get(x.id for x in answers), []
        for row, answer in zip(rows, answers, strict=True):
            units = self._of(row, answer)
            known = stored[answer.id].units if answer.id in stored else None
            if units is None and known is None:
                raise UserError(
                    f"{self._table.where(row)} gives no units, and the task is about them. Add "
                    "the columns `unit_id` and `unit`, or name them with --column ROLE=COLUMN. To "
                    "cut the answers themselves, pass --units steps or --units sentences."
                )
            # A further judge's file may have only some of them, in any order.
            given, held = set(units or ()), set(known or ())
            if units is None or given == held or (given < held and not self._replacing):
                units = known or ()
            if not units:
                self._empty[answer.id] = None
            found.append(replace(answer, units=units, in_frame=bool(units)))
        return found

    def judged(
        self, criterion: Criterion, column: str, rows: Rows, ids: Sequence[str]
    ) -> tuple[list[FileRow], list[str], list[str]]:
        """The rows that hold a `column` of verdicts, their answers' ids and their units'."""
        if criterion.level == "answer":
            # The answer's verdict may be repeated beside each of its units, or given once.
            once = {(id_, str(row.get(column))): row for row, id_ in zip(rows, ids, strict=True)}
            return list(once.values()), [id_ for id_, _ in once], [""] * len(once)
        found = list(zip(rows, ids, self.ids(rows), strict=True))
        if listing := self._columns.get("units"):
            own = [(x, id_) for row, id_, _ in found for x in _listed(self._table, row, listing)]
            if column not in self._table.header or any(column in x.cells for x, _ in own):
                found = [(each, id_, as_name(each.cells["unit_id"])) for each, id_ in own]
        found = [each for each in found if each[2] or each[0].get(column) not in (None, "")]
        held = {x.id: dict(x.units) for x in self._study.answers.get(ids).values()}
        found = [(row, id_, own_unit_id(given, held[id_])) for row, id_, given in found]
        for row, id_, unit_id in found:
            if unit_id not in held[id_]:
                raise UserError(f"{self._table.where(row)}: {not_asked(criterion, id_, unit_id)}")
        return [x[0] for x in found], [x[1] for x in found], [x[2] for x in found]

    def warn(self) -> None:
        if self._empty:
            log.warning(
                f"{self._table.name}: {count(len(self._empty), 'answer')} with no unit, stored but "
                f"left out of the population: {reprs(self._empty, most=5)}."
            )

    def _of(self, row: FileRow, answer: Answer) -> tuple[Unit, ...] | None:
        if (cut := self._study.task.units) != "given":
            said = answer.content("answer")
            texts = statements(said) if cut == "sentences" else _steps(said)
            units = [Unit(str(number), text) for number, text in enumerate(texts, 1)]
        elif "units" in self._columns:
            own = _listed(self._table, row, self._columns["units"])
            units = [self._unit(each, "unit_id", "unit") for each in own]
        elif "unit" in self._columns:
            units = [*self._by_answer[self._table.read(row, self._columns["id"], required_name)]]
        else:
            return None
        about = f"{self._table.where(row)}: the answer {answer.id!r} has"
        if len(units) > MOST_UNITS:
            raise UserError(f"{about} over {MOST_UNITS} units. Split it into several answers.")
        if len({each.id for each in units}) < len(units):
            twice = max(units, key=lambda x: sum(x.id == other.id for other in units))
            raise UserError(f"{about} two units with the id {twice.id!r}. Give each its own.")
        return tuple(units)

    @cached_property
    def _by_answer(self) -> dict[str, dict[Unit, None]]:
        """Each answer's units, wherever in the file their rows stand."""
        table, columns = self._table, self._columns
        if missing := [role for role in ("id", "unit_id") if role not in columns]:
            raise UserError(
                f"{table.name} has a row for each unit, so it needs the answer's `id` and a "
                f"`unit_id`. Add the column, or name it with --column {missing[0]}=COLUMN."
            )
        found = defaultdict[str, dict[Unit, None]](dict)
        for row in table.rows():
            own = found[table.read(row, columns["id"], required_name)]
            # A row that names no unit is about the whole answer.
            if any(row.get(columns[role]) not in (None, "") for role in ("unit_id", "unit")):
                own[self._unit(row, columns["unit_id"], columns["unit"])] = None
        return found

    def _unit(self, row: FileRow, id_column: str, text_column: str) -> Unit:
        read = self._table.read
        return Unit(read(row, id_column, required_name), read(row, text_column, _as_text))


def _as_text(cell: CellValue) -> str:
    if (text := transcript(as_content(cell))).strip():
        return text
    raise CellError("the unit has no text. Add it, or remove the unit.")


def _steps(answer: Content) -> list[str]:
    """The assistant's turns, each with its calls and their results."""
    if is_chat(answer):
        return [each.text for each in turns(answer) if each.role == "assistant"]
    return [text] if (text := transcript(answer)).strip() else []


def _listed(table: FileTable, row: FileRow, column: str) -> list[FileRow]:
    """A row for each unit in a cell's list. Plain texts, and objects with no id, are numbered."""
    items = unfolded(row.get(column)) or []
    if not isinstance(items, list):
        raise UserError(f"{table.where(row, column)} is no list. Give the units as a JSON list.")
    rows = []
    for number, item in enumerate(items, 1):
        cells = item if isinstance(item, dict) else {"unit": item}
        text = next((cells[key] for key in (*_TEXT_NAMES, "text") if key in cells), None)
        named = {"unit_id": cells.get("unit_id", cells.get("id", str(number))), "unit": text}
        rows.append(FileRow(row.number, cells | named))
    return rows

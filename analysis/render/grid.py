"""Any table's rows laid out for reading, before a format is chosen."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from string import ascii_lowercase

from analysis.groups import ALL
from analysis.prose import wording
from analysis.tables.rows import Row
from analysis.tables.table import STAMPS, Table
from study.records import DEFAULT_NAME

NO_NAME = "-"
"""In the column of a key that does not apply to the line."""
_FIGURE = ("metric", "estimate", "low", "high", "notes", "describes", "source", "unbiased")
_BESIDE = ("unweighted", "census")
_GROUP_KEYS = ("system", "dataset", "length")
_MOST_ACROSS = 8
_UNBIASED = "exactly unbiased under the design; the unmarked figures are consistent"


@dataclass
class Box:
    text: str = ""
    interval: str = ""
    marks: list[str] = field(default_factory=list)
    """The letters of its footnotes."""


@dataclass
class Line:
    cells: list[Box]
    minor: bool = False
    """Whether it holds side figures, such as the unweighted ones, of the line above."""
    heading: bool = False
    """Whether its first cell, which may be of any length, names the lines below."""


@dataclass
class Grid:
    """Plain text throughout, for each format to escape. No lines: `notes` says why."""

    name: str
    title: str
    stamp: str | None = None
    header: list[str] = field(default_factory=list)
    keys: int = 0
    """How many of the first columns name the line."""
    lines: list[Line] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)
    """A footnote's letter, or none where it holds for the whole table, and its text."""


def lay_out(table: Table, across: str | None = "metric", hide: Sequence[str] = ()) -> Grid:
    """One column per value of the key `across`; with None, or too many gaps, one line a row."""
    grid = Grid(table.name, table.title, STAMPS.get(table.source))
    if not table.rows:
        grid.notes = [("", f"Not available: {table.missing or 'no figure applies'}")]
        return grid
    rows = [_shown(row, hide) for row in table.rows]
    names, sides = _sort_keys(rows)
    constant = [key for key in names if key != across and len(_values(rows, key)) == 1]
    constant = [key for key in constant if key != "metric" or across is not None]
    if not {*names} - {*constant, across}:
        # With nothing else to name the one line, the constant keys do.
        constant = [key for key in constant if key == "metric" or _goes_unsaid(rows[0], key)]
    names = [key for key in names if key not in constant]
    if across is not None:
        down = [key for key in names if key != across]
        room = len(_lines(rows, down)) * len(_values(rows, across))
        if len(_values(rows, across)) > _MOST_ACROSS or 2 * len(rows) <= room:
            return lay_out(table, None, hide)
        names = down
    placed = _fill(grid, rows, names, sides, across)
    if "group" in names:
        kinds = (key for key in _GROUP_KEYS if all(r.get(key) == r["group"] for r in table.rows))
        grid.header[names.index("group")] = wording.title(next(kinds, "group"))
    settings = [
        f"{wording.title(key)}: {_text(key, rows[0].get(key))}"
        for key in constant
        if not _goes_unsaid(rows[0], key)
        and (key != "metric" or _text(key, rows[0][key]) not in table.title)
    ]
    grid.notes += [("", "; ".join(settings))] if settings else []
    _footnote(grid, placed)
    return grid


def _goes_unsaid(row: Row, key: str) -> bool:
    return key == "group" and row[key] in (ALL, DEFAULT_NAME)


def _shown(row: Row, hide: Sequence[str]) -> Row:
    twins = [key for key in _GROUP_KEYS if row["group"] in (row.get(key), f"{key} {row.get(key)}")]
    return {key: value for key, value in row.items() if key not in (*hide, *twins)}


def _text(key: str, value: object) -> str:
    if key in ("metric", "measure"):
        return wording.title(str(value))
    return wording.plain(value)


def _identity(row: Row, keys: Sequence[str]) -> tuple[str, ...]:
    return tuple(repr(row.get(key)) for key in keys)


def _values(rows: list[Row], key: str) -> list[object]:
    return list({repr(row.get(key)): row.get(key) for row in rows}.values())


def _lines(rows: list[Row], keys: Sequence[str]) -> list[list[Row]]:
    lines = defaultdict(list)
    for row in rows:
        lines[_identity(row, keys)].append(row)
    return list(lines.values())


def _sort_keys(rows: list[Row]) -> tuple[list[str], list[str]]:
    """The keys that name a figure, and those that stand beside it.

    Words always name it. A number does only where rows cannot be told apart without it.
    """
    keys = [key for key in dict.fromkeys(k for row in rows for k in row) if key not in _FIGURE]
    keys = [key for key in keys if any(row.get(key) is not None for row in rows)]
    names = [key for key in keys if any(isinstance(row.get(key), str | list) for row in rows)]
    for key in keys:
        told_apart = len(_lines(rows, [*names, "metric"]))
        if told_apart == len(rows):
            break
        if key not in _BESIDE and len(_lines(rows, [*names, "metric", key])) > told_apart:
            names.append(key)
    sides = [key for key in keys if key not in names]
    if all(row.get("unweighted", row["estimate"]) == row["estimate"] for row in rows):
        sides = [key for key in sides if key != "unweighted"]
    # The key that changes least often from row to row is the outermost.
    names.sort(key=lambda key: sum(a.get(key) != b.get(key) for a, b in pairwise(rows)))
    return [*names, "metric"], sides


_Placed = list[tuple[Row, Box, Line]]


def _fill(
    grid: Grid, rows: list[Row], names: list[str], sides: list[str], across: str | None
) -> _Placed:
    """Write the header and the lines, and return where each row's figure went."""
    groups = _lines(rows, names)
    columns = _values(rows, across) if across else [None]
    under = [
        key
        for key in sides
        if len(columns) > 1
        and (key in _BESIDE or any(len(_given(group, key)) > 1 for group in groups))
    ]
    right = [key for key in sides if key not in under]
    beside = [key for key in under if key in _BESIDE]
    minors = [keys for keys in (beside, *([key] for key in under if key not in beside)) if keys]
    grid.keys = max(len(names), bool(minors))
    grid.header = [
        *([wording.title(key) for key in names] or [""] * grid.keys),
        *((_text(across, column) or "All") if across else "Estimate" for column in columns),
        *map(wording.title, right),
    ]
    decimals = {
        same[0]["metric"]: wording.decimals_for(
            row[key] for row in same for key in ("estimate", "low", "high")
        )
        for same in _lines(rows, ["metric"])
    }
    side_decimals = {key: wording.decimals_for(row.get(key) for row in rows) for key in right}
    placed: _Placed = []
    above: tuple[str, ...] = ()
    for group in groups:
        heads = [_text(key, group[0].get(key)) or NO_NAME for key in names] or [""] * grid.keys
        here = _identity(group[0], names)
        # A name that repeats the line above is left out, except for the last, which marks go on.
        line = Line(
            [
                Box("" if at < len(names) - 1 and here[: at + 1] == above[: at + 1] else head)
                for at, head in enumerate(heads)
            ]
        )
        above = here
        by_column = {repr(row.get(across) if across else None): row for row in group}
        found = [by_column.get(repr(column)) for column in columns]
        for row in found:
            cell = _figure(row, decimals[row["metric"]]) if row else Box()
            line.cells.append(cell)
            placed += [(row, cell, line)] if row else []
        for key in right:
            value = next((row[key] for row in group if row.get(key) is not None), None)
            line.cells.append(Box(wording.plain(value, side_decimals[key])))
        grid.lines.append(line)
        for keys in minors:
            if any(_given(group, key) for key in keys):
                grid.lines.append(_minor_line(keys, found, grid.keys, len(right)))
    return placed


def _figure(row: Row, decimals: int) -> Box:
    return Box(wording.number(row["estimate"], decimals), wording.interval(row, decimals))


def _given(rows: list[Row], key: str) -> set[str]:
    return {repr(row[key]) for row in rows if row.get(key) is not None}


def _minor_line(keys: list[str], found: list[Row | None], before: int, after: int) -> Line:
    def side(row: Row | None) -> str:
        if (
            row is None
            or not {*keys} & {*row}
            or all(row.get(key) is None and key not in _BESIDE for key in keys)
        ):
            return ""
        return " / ".join(wording.plain(row.get(key), 3) or wording.MISSING for key in keys)

    head = " / ".join(key.replace("_", " ") for key in keys)
    texts = [*[""] * (before - 1), head, *map(side, found), *[""] * after]
    return Line([Box(text) for text in texts], minor=True)


def _footnote(grid: Grid, placed: _Placed) -> None:
    """Say each note once, and mark the line where it holds for all of the line's figures."""
    where = defaultdict(list)
    for at, (row, _, _) in enumerate(placed):
        for part in row["notes"]:
            if part and part != grid.stamp:
                where[part].append(at)
    together = defaultdict(list)
    for part, places in where.items():
        together[tuple(places)].append(part)
    letters = 0
    for spots, parts in together.items():
        letter = "" if len(spots) == len(placed) else _letter(letters)
        letters += bool(letter)
        grid.notes.append((letter, "; ".join(parts)))
        if letter:
            _mark(grid, placed, set(spots), letter)
    if unbiased := [cell for row, cell, _ in placed if row.get("unbiased") and cell.interval]:
        for cell in unbiased:
            cell.marks.insert(0, "*")
        grid.notes.append(("*", _UNBIASED if len(placed) > 1 else _UNBIASED.split(";")[0]))


def _mark(grid: Grid, placed: _Placed, spots: set[int], letter: str) -> None:
    on_line = defaultdict(list)
    for at, (_, _, line) in enumerate(placed):
        on_line[id(line)].append(at)
    for places in on_line.values():
        line = placed[places[0]][2]
        named = [cell for cell in line.cells[: grid.keys] if cell.text]
        if named and len(places) > 1 and spots.issuperset(places):
            named[-1].marks.append(letter)
        else:
            for at in spots.intersection(places):
                placed[at][1].marks.append(letter)


def _letter(number: int) -> str:
    rounds, place = divmod(number, len(ascii_lowercase))
    return ascii_lowercase[place] + (str(rounds) if rounds else "")

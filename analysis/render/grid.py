"""Any table laid out for reading as it declares, before a format is chosen."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from string import ascii_lowercase

from analysis.evidence import ALL
from analysis.prose import wording
from analysis.prose.terms import TERMS
from analysis.tables import Table
from analysis.tables.rows import GROUP_COLUMNS, VERSIONS, Row, joined
from study import DEFAULT_NAME

NO_NAME = "-"
"""In the column of a key that does not apply to the line."""
_MOST_BLANKS = 3
_GOES_WITHOUT_SAYING = {"group": (ALL, DEFAULT_NAME), "metric": ("figure",)}


@dataclass
class Box:
    text: str = ""
    interval: str = ""
    marks: list[str] = field(default_factory=list)
    """The letters of its footnotes."""


@dataclass
class Line:
    boxes: list[Box]
    minor: bool = False
    """Whether it holds side figures, such as the unweighted ones, of the line above."""
    heading: bool = False
    """Whether its first box, which may be of any length, names the lines below."""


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
    terms: dict[str, str] = field(default_factory=dict)
    """What its titles mean."""
    choices: str = ""
    """The reader's, for a format in which a table may leave its report."""

    @property
    def caption(self) -> str:
        return f"{self.title} ({self.stamp})" if self.stamp else self.title


_Placed = list[tuple[Box, list[tuple[Row, Box]]]]
"""Per line: the box that names it, and where each row's figure went."""


def lay_out(table: Table) -> Grid:
    """A table as a grid. A key that is the same in every row is said once, below it."""
    table = _unweighted_if_alone(table)
    grid = Grid(table.name, table.title, table.stamp, choices=wording.choices(table))
    if not table.rows:
        return replace(grid, notes=[("", f"Not available: {table.why_empty}")])
    reasons = dict.fromkeys(note for row in table.rows for note in row["notes"])
    table, blanks = _without_blanks(table, [key for key in table.keys if key != table.across])
    if not table.rows:
        return replace(grid, notes=[("", f"Not available: {joined(reasons)}")])
    left_out = [(f"{len(lines)} lines", why) for why, lines in blanks.items()]
    across = table.across
    if across and len(table.rows) > _MOST_BLANKS * len(_split(table.rows, across)):
        table, blanks = _without_blanks(table, [across], most=0)
        for why, columns in blanks.items():
            titles = (wording.named(across, x[0].get(across)) for x in columns)
            left_out.append((", ".join(titles), why))
    first = table.rows[0]
    down = [key for key in table.keys if key != table.across and _given(table.rows, key)]
    said = [key for key in down if first.get(key) not in _GOES_WITHOUT_SAYING.get(key, ())]
    names = [key for key in down if len(_split(table.rows, key)) > 1] or said
    if constant := [key for key in said if key not in names]:
        settings = (f"{wording.title(key)}: {wording.named(key, first[key])}" for key in constant)
        grid.notes.append(("", joined(settings)))
    _footnote(grid, _fill(grid, table, names))
    grid.notes += [("", f"Left out for lack of a figure ({what}): {why}") for what, why in left_out]
    used = [row["metric"] for row in table.rows]
    used += [key for key in table.columns if _given(table.rows, key)]
    used += [term for term in ("consensus", "unweighted") if term in table.title]
    grid.terms = {wording.title(key): TERMS[key] for key in used if key in TERMS}
    return grid


def _unweighted_if_alone(table: Table) -> Table:
    """With no estimate at all, the unweighted figures take their place, and the title says so."""
    rows = table.rows
    if _given(rows, "estimate") or _given(rows, "low") or not _given(rows, "unweighted"):
        return table
    plain = [row | {"estimate": row.get("unweighted")} for row in rows]
    return replace(table, title=f"{table.title}, unweighted", rows=plain).without("unweighted")


def _without_blanks(
    table: Table, keys: list[str], most: int = _MOST_BLANKS
) -> tuple[Table, dict[str, list[list[Row]]]]:
    """Where many lines or columns, or all, have no figure for one reason, it stands for them."""
    shown = ("estimate", *(key for key in VERSIONS if key in table.columns))
    lines = _nested(table.rows, keys)
    blank: dict[str, list[list[Row]]] = {}
    for line in lines:
        if all(row.get(key) is None for row in line for key in shown):
            why = joined(dict.fromkeys(note for row in line for note in row["notes"]))
            blank.setdefault(why, []).append(line)
    most = 0 if sum(map(len, blank.values())) == len(lines) else most
    gone = {why: same for why, same in blank.items() if len(same) > most}
    rows = {id(row) for same in gone.values() for line in same for row in line}
    return replace(table, rows=[row for row in table.rows if id(row) not in rows]), gone


def _split(rows: list[Row], key: str | None) -> dict[str, list[Row]]:
    """The rows under each value of a key, in the order in which the values first occur."""
    found = defaultdict(list)
    for row in rows:
        found[repr(row.get(key)) if key else ""].append(row)
    return found


def _nested(rows: list[Row], keys: Sequence[str]) -> list[list[Row]]:
    if not keys:
        return [rows]
    return [line for same in _split(rows, keys[0]).values() for line in _nested(same, keys[1:])]


def _given(rows: list[Row], key: str) -> list[object]:
    """The different values that the rows have for a key."""
    return list({repr(row[key]): row[key] for row in rows if row.get(key) is not None}.values())


def _key_title(rows: list[Row], key: str) -> str:
    columns = [each for each in GROUP_COLUMNS if all(row.get(each) == row.get(key) for row in rows)]
    return wording.title(columns[0] if key == "group" and columns else key)


def _sides(table: Table, lines: list[list[Row]]) -> tuple[list[str], list[list[str]]]:
    """The columns that go to the right of a line, and the lines that the others get under it."""
    rows = table.rows
    shown = [key for key in table.columns if _given(rows, key)]
    if all(row.get("unweighted", row["estimate"]) == row["estimate"] for row in rows):
        shown = [key for key in shown if key != "unweighted"]
    if len(_split(rows, table.across)) == 1:
        return shown, []
    versions = [key for key in shown if key in VERSIONS]
    others = [key for key in shown if key not in VERSIONS]
    right = [key for key in others if all(len(_given(line, key)) < 2 for line in lines)]
    under = [[key] for key in others if key not in right]
    return right, [versions, *under] if versions else under


def _fill(grid: Grid, table: Table, names: list[str]) -> _Placed:
    """Write the header and the lines."""
    rows, across = table.rows, table.across
    lines, columns = _nested(rows, names), _split(rows, across)
    right, under = _sides(table, lines)
    grid.keys = max(len(names), bool(under))
    grid.header = [_key_title(rows, key) for key in names] or [""] * grid.keys
    for first, *_ in columns.values():
        title = wording.named(across, first.get(across)) if across else "Estimate"
        grid.header.append(title or "All")
    counted = " or ".join(f"{x}s" for x in _given(rows, "level")) or "answers"
    grid.header += (wording.title(counted if key == "answers" else key) for key in right)
    decimals = {key: wording.decimals_for(_given(rows, key)) for key in right} | {"hours": 1}
    places = {
        metric: wording.decimals_for(r[end] for r in same for end in ("estimate", "low", "high"))
        for metric, same in _split(rows, "metric").items()
    }
    placed: _Placed = []
    above: list[object] = []
    for line in lines:
        here = [line[0].get(key) for key in names]
        heads = [Box(wording.named(key, line[0].get(key)) or NO_NAME) for key in names]
        # A name that repeats the line above is left out. The last one never does.
        heads = [Box() if here[:at] == above[:at] else box for at, box in enumerate(heads, 1)]
        heads, above = heads or [Box() for _ in range(grid.keys)], here
        held = _split(line, across)
        found = [held[column][0] if column in held else None for column in columns]
        figures = [boxed(row, places[repr(row["metric"])]) if row else Box() for row in found]
        beside = [Box(wording.plain(_given(line, key), decimals[key])) for key in right]
        grid.lines.append(Line([*heads, *figures, *beside]))
        for keys in under:
            if any(_given(line, key) for key in keys):
                texts = [" / ".join(keys).replace("_", " "), *(_side(row, keys) for row in found)]
                texts = [*[""] * (grid.keys - 1), *texts, *[""] * len(right)]
                grid.lines.append(Line(list(map(Box, texts)), minor=True))
        filled = [(row, box) for row, box in zip(found, figures, strict=True) if row]
        placed.append((heads[-1] if heads else Box(), filled))
    return placed


def boxed(row: Row | None, decimals: int = 3) -> Box:
    if row is None:
        return Box()
    return Box(wording.number(row["estimate"], decimals), wording.interval(row, decimals))


def _side(row: Row | None, keys: list[str]) -> str:
    if row is None or not any(key in row for key in keys):
        return ""
    return " / ".join(wording.plain(row.get(key), 3) or wording.MISSING for key in keys)


def _footnote(grid: Grid, placed: _Placed) -> None:
    """Say each note once, and mark the line where it holds for all of the line's figures."""
    figures = [figure for _, filled in placed for figure in filled]
    described = {row["describes"] for row, box in figures if box.interval}
    where = defaultdict(list)
    for row, box in figures:
        for note in row["notes"]:
            where[note].append(id(box))
        if box.interval and len(described) > 1:
            where[wording.DESCRIBES[row["describes"]]].append(id(box))
    together = defaultdict(list)
    for note, boxes in where.items():
        together[frozenset(boxes)].append(note)
    letters = (f"{each}{lap or ''}" for lap in count() for each in ascii_lowercase)
    for spots, notes in together.items():
        letter = "" if len(spots) == len(figures) else next(letters)
        grid.notes.append((letter, joined(notes)))
        for head, filled in placed if letter else ():
            marked = [box for _, box in filled if id(box) in spots]
            for box in [head] if head.text and len(marked) == len(filled) > 1 else marked:
                box.marks.append(letter)
    if unbiased := [box for row, box in figures if row.get("unbiased") and box.interval]:
        for box in unbiased:
            box.marks.insert(0, "*")
        rest = "; any bias in the others fades with more labels"
        rest = rest if len(unbiased) < len(figures) else ""
        grid.notes.append(("*", f"exactly unbiased under the design{rest}"))
    if len(described) == 1:
        grid.notes.append(("", wording.DESCRIBES[described.pop()]))

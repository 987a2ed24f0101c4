"""Fit a grid into a width, for the formats that cannot scroll."""

from dataclasses import replace

from rich.cells import cell_len

from analysis.render.grid import NO_NAME, Box, Grid, Line
from analysis.render.terminal import GAP


def flat(box: Box, escape: str = "") -> str:
    """A box on one line. `escape` goes before the signs of its marks.

    >>> flat(Box("0.664", "[0.596, 0.727]", ["*", "a", "b"]))
    '0.664* [0.596, 0.727] (a,b)'
    """
    letters = ",".join(mark for mark in box.marks if mark != "*")
    star = f"{escape}*" if "*" in box.marks else ""
    parts = box.text + star, box.interval, letters and f"{escape}({letters})"
    return " ".join(filter(None, parts))


def flat_line(line: Line, keys: int) -> list[str]:
    """A line's boxes as texts. The name of a line that stands under another is indented."""
    texts = list(map(flat, line.boxes))
    if line.minor and keys and texts[keys - 1]:
        texts[keys - 1] = " " + texts[keys - 1]
    return texts


def widths(grid: Grid) -> list[int]:
    """Each column's width. A long title may break between its words."""
    longest = [max(title.split(), key=cell_len, default="") for title in grid.header]
    rows = [flat_line(line, grid.keys) for line in grid.lines if not line.heading]
    return [max(map(cell_len, column)) for column in zip(longest, *rows, strict=True)]


def span(sizes: list[int]) -> int:
    return sum(sizes) + GAP * (len(sizes) - 1)


def fit(grid: Grid, width: int) -> list[Grid]:
    """While it is too wide: put intervals under their figures, turn the outer keys into
    headings, and cut it into blocks of columns."""
    for narrow in (_stacked, _headed):
        if span(widths(grid)) > width:
            grid = narrow(grid)
    sizes = widths(grid)
    keys = list(range(grid.keys))
    blocks: list[list[int]] = [[]]
    for column in range(grid.keys, len(sizes)):
        if blocks[-1] and span([sizes[at] for at in (*keys, *blocks[-1], column)]) > width:
            blocks.append([])
        blocks[-1].append(column)
    return [_columns(grid, keys + block) for block in blocks]


def transposed(grid: Grid) -> Grid:
    """The grid with a column for each of its lines. A line's marks go to each of its figures."""
    names, header, columns = [Box()] * grid.keys, [" / ".join(grid.header[: grid.keys])], []
    for line in grid.lines:
        names = [box if box.text else name for box, name in zip(line.boxes, names, strict=False)]
        header.append(" / ".join(box.text for box in names))
        marks = [mark for box in names for mark in box.marks]
        columns.append([replace(x, marks=[*x.marks, *marks]) for x in line.boxes[grid.keys :]])
    rows = zip(map(Box, grid.header[grid.keys :]), *columns, strict=True)
    return replace(grid, header=header, keys=1, lines=[Line([*row]) for row in rows])


def _stacked(grid: Grid) -> Grid:
    lines = []
    for line in grid.lines:
        lines.append(Line([replace(box, interval="") for box in line.boxes], line.minor))
        if any(box.interval for box in line.boxes):
            lines.append(Line([Box(box.interval) for box in line.boxes], minor=True))
    return replace(grid, lines=lines)


def _headed(grid: Grid) -> Grid:
    outer = grid.keys - 1
    if outer < 1:
        return grid
    lines, names = [], [""] * outer
    for line in grid.lines:
        if any(box.text for box in line.boxes[:outer]):
            names = [box.text or name for box, name in zip(line.boxes, names, strict=False)]
            said = zip(grid.header, names, strict=False)
            parts = [f"{title}: {name}" for title, name in said if name != NO_NAME]
            heading = Box("; ".join(parts) or "All")
            lines.append(Line([heading, *(Box() for _ in line.boxes[grid.keys :])], heading=True))
        lines.append(replace(line, boxes=line.boxes[outer:]))
    return replace(grid, header=grid.header[outer:], keys=1, lines=lines)


def _columns(grid: Grid, columns: list[int]) -> Grid:
    lines = [replace(line, boxes=[line.boxes[at] for at in columns]) for line in grid.lines]
    lines = [row for row in lines if row.heading or any(box.text for box in row.boxes[grid.keys :])]
    return replace(grid, header=[grid.header[at] for at in columns], lines=lines)

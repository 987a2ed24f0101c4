"""Fit a grid into a width, for the formats that cannot scroll."""

from dataclasses import replace

from rich.cells import cell_len

from analysis.render.grid import NO_NAME, Box, Grid, Line
from analysis.render.terminal import GAP


def flat(cell: Box) -> str:
    """
    >>> flat(Box("0.664", "[0.596, 0.727]", ["*", "a", "b"]))
    '0.664* [0.596, 0.727] (a,b)'
    """
    letters = ",".join(mark for mark in cell.marks if mark != "*")
    star = "*" * ("*" in cell.marks)
    return " ".join(filter(None, (cell.text + star, cell.interval, letters and f"({letters})")))


def flat_line(line: Line, keys: int) -> list[str]:
    """A side line's name is indented."""
    texts = list(map(flat, line.cells))
    if line.minor and keys and texts[keys - 1]:
        texts[keys - 1] = " " + texts[keys - 1]
    return texts


def widths(grid: Grid) -> list[int]:
    """A long title may break between its words."""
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


def _stacked(grid: Grid) -> Grid:
    lines = []
    for line in grid.lines:
        lines.append(Line([replace(cell, interval="") for cell in line.cells], line.minor))
        if any(cell.interval for cell in line.cells):
            lines.append(Line([Box(cell.interval) for cell in line.cells], minor=True))
    return replace(grid, lines=lines)


def _headed(grid: Grid) -> Grid:
    outer = grid.keys - 1
    if outer < 1:
        return grid
    lines, names = [], [""] * outer
    for line in grid.lines:
        if any(cell.text for cell in line.cells[:outer]):
            names = [cell.text or name for cell, name in zip(line.cells, names, strict=False)]
            said = zip(grid.header, names, strict=False)
            heading = Box(
                "; ".join(f"{title}: {name}" for title, name in said if name != NO_NAME) or "All"
            )
            lines.append(Line([heading, *(Box() for _ in line.cells[grid.keys :])], heading=True))
        lines.append(replace(line, cells=line.cells[outer:]))
    return replace(grid, header=grid.header[outer:], keys=1, lines=lines)


def _columns(grid: Grid, columns: list[int]) -> Grid:
    lines = [replace(line, cells=[line.cells[at] for at in columns]) for line in grid.lines]
    return replace(
        grid,
        header=[grid.header[at] for at in columns],
        lines=[
            line
            for line in lines
            if line.heading or any(cell.text for cell in line.cells[grid.keys :])
        ],
    )

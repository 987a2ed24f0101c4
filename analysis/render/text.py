"""The report for a terminal, at 100 columns whatever the terminal's width."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from rich.cells import cell_len

from analysis.prose.wording import INTERVAL
from analysis.render.document import TITLE, Document
from analysis.render.fitting import GAP, fit, flat, span, widths
from analysis.render.grid import Grid, Line
from study.terminal import printable

WIDTH = 100


def text(document: Document, *, methods: bool = False) -> str:
    blocks = [[*_wrap(f"{TITLE}: {document.facts}")]]
    if document.stamp:
        blocks[0].append(f"*** {document.stamp.upper()} ***")
    for title, items in (("Findings", document.findings), ("Warnings", document.warnings)):
        if items:
            blocks.append([title, *(line for item in items for line in _wrap(item, "- "))])
    blocks += [list(table_lines(grid)) for grid in document.grids]
    if methods:
        blocks.append(["Methods", *_wrap(document.methods)])
    if document.scope:
        blocks.append(_wrap(document.scope))
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def table_lines(grid: Grid) -> Iterator[str]:
    yield from _wrap(grid.title + (f" ({grid.stamp})" if grid.stamp else ""))
    if grid.lines:
        for at, block in enumerate(fit(_safe(grid), WIDTH)):
            yield from [""] * bool(at)
            yield from _block(block)
    for letter, note in grid.notes:
        yield from _wrap(note, {"": "", "*": "* "}.get(letter, f"({letter}) "))


def _block(grid: Grid) -> Iterator[str]:
    sizes = widths(grid)
    for at, title in enumerate(grid.header):
        lacking = cell_len(title) - sizes[at]
        if lacking > 0 and span(sizes) + lacking <= WIDTH:
            sizes[at] += lacking

    def join(texts: list[str]) -> str:
        padded = (t + " " * (size - cell_len(t)) for t, size in zip(texts, sizes, strict=True))
        return (" " * GAP).join(padded).rstrip()

    titles = [textwrap.wrap(t, size or 1) for t, size in zip(grid.header, sizes, strict=True)]
    yield from (join(list(texts)) for texts in zip_longest(*titles, fillvalue=""))
    yield join(["-" * size for size in sizes])
    for line in grid.lines:
        texts = [flat(cell) for cell in line.cells]
        if line.heading:
            yield from _wrap(f"[{texts[0]}]")
            continue
        if line.minor and grid.keys and texts[grid.keys - 1]:
            texts[grid.keys - 1] = " " + texts[grid.keys - 1]
        yield join(texts)


def _one_line(words: str) -> str:
    return printable(" ".join(words.split()))


def _safe(grid: Grid) -> Grid:
    lines = [
        Line([replace(cell, text=_one_line(cell.text)) for cell in line.cells], line.minor)
        for line in grid.lines
    ]
    return replace(grid, header=list(map(_one_line, grid.header)), lines=lines)


def _wrap(words: str, lead: str = "") -> list[str]:
    # A no-break space keeps an interval on one line.
    lines = textwrap.wrap(
        INTERVAL.sub(lambda match: match[0].replace(" ", "\xa0"), _one_line(words)),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
    )
    return [line.replace("\xa0", " ") for line in lines]

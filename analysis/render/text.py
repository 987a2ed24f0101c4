"""The report for a terminal, at 100 columns whatever the terminal's width."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

from rich.cells import cell_len

from analysis.audit import Audit
from analysis.prose.wording import COMMAND, INTERVAL
from analysis.render.document import TITLE, Document, facts
from analysis.render.fitting import fit, flat_line, span, widths
from analysis.render.grid import Grid, Line
from analysis.render.terminal import aligned, printable

WIDTH = 100
_WHOLE = re.compile(f"{INTERVAL.pattern}|{COMMAND.pattern}")


def text(document: Document) -> list[str]:
    return joined_blocks(
        heading(document.audit),
        bullets(None, document.lead),
        *map(table_lines, document.ranking),
        bullets("Warnings", document.warnings),
        bullets("Findings", document.findings),
        *map(table_lines, document.grids),
        bullets("Notes", document.notes),
        wrap(" ".join(document.key)),
    )


def heading(audit: Audit) -> list[str]:
    stamped = audit.stamp
    return [*wrap(f"{TITLE}: {facts(audit)}"), *([f"*** {stamped.upper()} ***"] if stamped else [])]


def bullets(title: str | None, items: Sequence[str]) -> list[str]:
    lines = [line for item in items for line in wrap(item, "- ")]
    return [title, *lines] if title and lines else lines


def joined_blocks(*blocks: Iterable[str]) -> list[str]:
    """The blocks that have any lines, with a blank one between."""
    return [line for block in map(list, blocks) if block for line in ("", *block)][1:]


def table_lines(grid: Grid) -> Iterator[str]:
    yield from wrap(grid.caption)
    if grid.lines:
        for at, block in enumerate(fit(_safe(grid), WIDTH)):
            if at:
                yield ""
            yield from _block(block)
    for letter, note in grid.notes:
        yield from wrap(note, {"": "", "*": "* "}.get(letter, f"({letter}) "))


def _block(grid: Grid) -> Iterator[str]:
    sizes = widths(grid)
    for at, title in enumerate(grid.header):
        lacking = cell_len(title) - sizes[at]
        if lacking > 0 and span(sizes) + lacking <= WIDTH:
            sizes[at] += lacking

    titles = [textwrap.wrap(t, size or 1) for t, size in zip(grid.header, sizes, strict=True)]
    head = [*zip_longest(*titles, fillvalue=""), ["-" * size for size in sizes]]
    rows = [flat_line(line, grid.keys) for line in grid.lines if not line.heading]
    printed = iter(aligned([*head, *rows]))
    yield from islice(printed, len(head))
    for line in grid.lines:
        yield from wrap(f"[{line.boxes[0].text}]") if line.heading else [next(printed)]


def _one_line(words: str) -> str:
    return printable(" ".join(words.split()))


def _safe(grid: Grid) -> Grid:
    lines = [
        Line([replace(box, text=_one_line(box.text)) for box in line.boxes], line.minor)
        for line in grid.lines
    ]
    return replace(grid, header=list(map(_one_line, grid.header)), lines=lines)


def wrap(words: str, lead: str = "") -> list[str]:
    def unbroken(match: re.Match[str]) -> str:
        """No-break spaces keep an interval or a command on one line, where one can hold it."""
        fits = len(lead) + len(match[0]) + len("().") <= WIDTH
        return match[0].replace(" ", "\xa0") if fits else match[0]

    lines = textwrap.wrap(
        _WHOLE.sub(unbroken, _one_line(words)),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
    )
    return [line.replace("\xa0", " ") for line in lines]

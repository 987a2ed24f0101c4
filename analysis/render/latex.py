"""The report as a LaTeX document whose booktabs tables can be pasted into a paper."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator

from analysis.render.document import TITLE, Document
from analysis.render.fitting import fit, transposed
from analysis.render.grid import Box, Grid, Line

_COLUMNS = 100
_HEADING_COLUMNS = 80
_LINES_A_PAGE = 40
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs}
\setlength{\parindent}{0pt}
\setlength{\tabcolsep}{4pt}
\begin{document}"""
_SPECIAL = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{LATIN SMALL LETTER SHARP S}": r"\ss{}",
    "\N{LATIN SMALL LETTER O WITH STROKE}": r"\o{}",
    "\N{LATIN SMALL LETTER L WITH STROKE}": r"\l{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_MINUS = re.compile(r"(?<![\w.-])-(?=\d)")


def escape(text: str) -> str:
    r"""ASCII that any engine sets. A letter outside the standard fonts shows as its code point.

    >>> print(escape("50% of a_b, \u00e9, \u4e2d"))
    50\% of a\_b, \'{e}, {[}U+4E2D{]}
    """
    return "".join(map(_character, " ".join(text.split()).replace("--", "-\0-")))


def _character(char: str) -> str:
    if char == "\0":
        return "{}"
    if char in _SPECIAL or " " <= char <= "~":
        return _SPECIAL.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    base, accent = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{base}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"


def latex(document: Document) -> str:
    blocks = [_PREAMBLE, rf"\section*{{{TITLE}}}", escape(document.facts) + "."]
    if document.stamp:
        blocks.append(rf"\textbf{{These figures rest on {document.stamp}.}}")
    blocks.append(_list(document.lead))
    lists = {"Warnings": document.warnings, "Findings": document.findings, "Notes": document.notes}
    for title, items in lists.items():
        if items:
            blocks += [rf"\subsection*{{{title}}}", _list(items)]
    blocks += [r"\subsection*{Methods}", escape(document.methods)]
    if document.key:
        blocks += [r"\subsection*{Key}", escape(" ".join(document.key))]
    absent = [grid for grid in document.grids if not grid.lines]
    blocks += [rf"\emph{{{escape(grid.title)}.}} {escape(grid.notes[0][1])}" for grid in absent]
    grids = (*document.ranking, *document.grids)
    floats = [each for grid in grids if grid.lines for each in _floats(grid)]
    for number, each in enumerate(floats, 1):
        blocks.append(each)
        # LaTeX holds only so many floats that it has not placed yet.
        if number % 12 == 0:
            blocks.append(r"\clearpage")
    return "\n\n".join([*blocks, r"\end{document}"]) + "\n"


def latex_table(grid: Grid) -> str:
    """One table, for a document that uses booktabs."""
    return "\n\n".join(_floats(grid)) + "\n"


def _list(items: list[str]) -> str:
    entries = (rf"\item {escape(item.replace('`', ''))}" for item in items)
    return "\n".join([r"\begin{itemize}", *entries, r"\end{itemize}"])


def _floats(grid: Grid) -> list[str]:
    """A grid as floats. A float cannot break across pages, so a large grid becomes several."""
    blocks = fit(grid, _COLUMNS)
    if len(blocks) > 1 and not any(line.minor or line.heading for line in grid.lines):
        blocks = min(blocks, fit(transposed(grid), _COLUMNS), key=len)
    parts = [(block, lines) for block in blocks for lines in _pages(block.lines)]
    return ["\n".join(_float(*part, continued=at > 0)) for at, part in enumerate(parts)]


def _float(grid: Grid, lines: list[Line], *, continued: bool) -> Iterator[str]:
    yield r"\begin{table}[htbp]"
    yield r"\centering\footnotesize"
    yield rf"\caption{{{escape(grid.caption)}{', continued' if continued else ''}.}}"
    if not continued:
        yield rf"\label{{tab:{grid.name.replace('_', '-')}}}"
    yield from (r"\smallskip", rf"\begin{{tabular}}{{{'l' * len(grid.header)}}}", r"\toprule")
    yield " & ".join(map(_heading, grid.header)) + r" \\"
    yield from (r"\midrule", *_body(lines, grid.keys), r"\bottomrule", r"\end{tabular}")
    used = {"", *(mark for line in lines for box in line.boxes for mark in box.marks)}
    said = [*grid.notes, ("", grid.choices)]
    if notes := [_marks([mark]) + escape(note) for mark, note in said if note and mark in used]:
        yield rf"\par\smallskip\parbox{{0.9\linewidth}}{{\centering {'. '.join(notes)}.}}"
    yield r"\end{table}"


def _pages(lines: list[Line]) -> Iterator[list[Line]]:
    page: list[Line] = []
    for line in lines:
        if len(page) >= _LINES_A_PAGE and not line.minor and not page[-1].heading:
            yield page
            page = [] if line.heading else [each for each in page if each.heading][-1:]
        page.append(line)
    yield page


def _heading(title: str) -> str:
    words = [escape(word) for word in title.split()]
    if len(title) <= 14 or len(words) == 1:
        return " ".join(words)
    half = len(words) // 2
    return rf"\shortstack[l]{{{' '.join(words[:half])}\\{' '.join(words[half:])}}}"


def _body(lines: list[Line], keys: int) -> Iterator[str]:
    spaced = any(line.minor for line in lines)
    for at, line in enumerate(lines):
        if spaced and at and not (line.minor or lines[at - 1].heading):
            yield r"\addlinespace[2pt]"
        if line.heading:
            for part in textwrap.wrap(line.boxes[0].text, _HEADING_COLUMNS):
                yield rf"\multicolumn{{{len(line.boxes)}}}{{l}}{{\textbf{{{escape(part)}}}}} \\"
            continue
        texts = [_box(box, figure=place >= keys) for place, box in enumerate(line.boxes)]
        if line.minor and keys and texts[keys - 1]:
            texts[keys - 1] = rf"\quad\emph{{{texts[keys - 1]}}}"
        yield " & ".join(texts) + r" \\"


def _box(box: Box, *, figure: bool) -> str:
    gap = r"\," if box.marks and not figure else ""
    text = f"{escape(box.text)}{gap}{_marks(box.marks)} {escape(box.interval)}".strip()
    return _MINUS.sub("$-$", text) if figure else text


def _marks(marks: list[str]) -> str:
    return rf"\textsuperscript{{{','.join(marks)}}}" if any(marks) else ""

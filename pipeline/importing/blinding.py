"""Keeps columns of verdicts and labels out of what annotators and judges are shown."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping
from itertools import islice

from pipeline.importing.layout import ImportLayout
from pipeline.importing.options import items
from study import UserError, spelling
from study.files import CellValue, FileTable, vocabularies
from study.files.numbers import MISSING
from study.files.table import name_words
from study.files.values import unfolded

# What files write for a verdict or a label, whatever the task calls its classes.
_CODES = {"-1", "0", "1", "2", "yes", "no", "y", "n", "true", "false", "pass", "fail"}
_CODES |= {"passed", "failed", "good", "bad", "right", "wrong", "correct", "incorrect"}
_CODES |= {"supported", "unsupported", "consistent", "inconsistent", "faithful", "unfaithful"}
_CODES |= {"hallucinated", "hallucination", "not hallucinated", "accept", "reject"}
_OF_A_JUDGE = re.compile(r"\b(verdict|judge|judge?ment|grader|critique)s?\b")
_FOR_A_JUDGE = re.compile(r"\b(rubric|prompt|instruction|guideline)s?\b")
_RESULT = re.compile(r"\b(label|score)s?\b")
_REASON = re.compile(r"\b(reason|reasoning|rationale|explanation|justification|feedback|why)s?\b")
_CELLS_LOOKED_AT = 200
_MOST = 0.8
"""People's columns of labels have a few stray cells."""


def holds_labels(layout: ImportLayout, column: str) -> bool:
    """Whether most of its cells are on the task's scales, or are codes such as 1 and 0."""
    mapping = {word: meaning for word, meaning in layout.options.mapping.items() if word != "*"}
    words = vocabularies(layout.task, mapping).values()
    known = _CODES | {word for each in words for word, x in each.words.items() if x is not None}

    def is_label(cell: CellValue) -> bool:
        if isinstance(votes := unfolded(cell), list | dict):
            each = votes.values() if isinstance(votes, dict) else votes
            return bool(votes) and all(map(is_label, each))
        key = spelling(str(cell))
        return key in known or any(key not in MISSING and each.takes(key) for each in words)

    return _mostly(layout.table, column, is_label)


def answers_in_kind(table: FileTable, references: str, answers: str) -> bool:
    """Whether the answers give the same words as the references, as to yes-or-no questions."""
    rows = list(table.head())
    given = {word for row in rows for word in _words_of(row.get(references))}
    texts = [_words_of(row.get(answers)) for row in rows]
    return len(rows) < 2 or 2 * sum(bool(given & {*x[:1], *x[-1:]}) for x in texts) >= len(rows)


def refuse_results(table: FileTable, shown: Collection[str], results: Collection[str]) -> None:
    """`results` are the columns that the import takes as verdicts, reasons or scores."""
    for column in shown:
        if held := [x for x in results if f"{x}.".startswith((f"{column}.", f"{column}["))]:
            raise UserError(
                f"In {table.name}, {held[0]!r} holds labels, or a labeler's verdicts, reasons or "
                f"scores, and annotators would see it in {column!r}. They must label blind, so "
                "show them another column, or none. A study that shows it already cannot audit "
                "that labeler."
            )


def refuse_suspects(layout: ImportLayout, shown: Mapping[str, str]) -> None:
    """Refuse a further column to show whose name or cells are those of verdicts or labels."""
    table = layout.table
    judged = [name_words(x) for judge in layout.judges for x in (judge.name, judge.source)]
    for name, column in shown.items():
        if {name, column} & {*items(layout.options.not_labels)}:
            continue
        words = name_words(column)
        explains = _REASON.search(words) and any(f" {x} " in f" {words} " for x in judged)
        if (
            explains
            or (_OF_A_JUDGE.search(words) and not _FOR_A_JUDGE.search(words))
            or (_RESULT.search(words) and _mostly(table, column, lambda x: len(_words_of(x)) < 4))
            or holds_labels(layout, column)
        ):
            raise UserError(
                f"In {table.name}, {column!r} looks like labels, or a judge's verdicts or reasons, "
                "and annotators must label blind. Do not show it or, if it is something else, add "
                f"--not-labels {shlex.quote(name)}."
            )


def _mostly(table: FileTable, column: str, test: Callable[[CellValue], bool]) -> bool:
    """Of the first cells that are filled in: labels are often given to only some rows."""
    every = (row.get(column) for row in table.rows())
    filled = (x for x in every if x != [] and str(x).strip().lower() not in MISSING)
    cells = list(islice(filled, _CELLS_LOOKED_AT))
    return bool(cells) and sum(map(test, cells)) >= _MOST * len(cells)


def _words_of(cell: CellValue) -> list[str]:
    return re.findall(r"\w+", spelling(str(cell)))

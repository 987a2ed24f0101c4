"""The phrases that the notes of many figures share."""

import re
import shlex
from collections.abc import Iterator, Sequence

from analysis.estimators.clusters import FEWEST_QUESTIONS
from study import count, listed

FEW_LABELS = 10
THIN = f"rests on under {FEW_LABELS} labels"
FEW_ANSWERS = f"rests on under {FEW_LABELS} answers"
FEW_QUESTIONS = (
    f"with under {FEWEST_QUESTIONS} questions, the interval is for new answers to these questions"
)
MANY_OPEN = "only the interval stands, as so many answers have an open unit"
UNAUDITED = "unaudited: the labeler's own figure, with no label from this wave to check it"
STATE_IT = "`labelaudit annotate import STUDY FILE --drawn uniform` or `--drawn stratified`"
UNSTATED = (
    f"no population figure until you state how the labelled answers were picked, with {STATE_IT}"
)
_TO_CHECK = '`--drawn uniform` (in Python, `drawn="uniform"`) if at random, or `--drawn stratified`'
_STUDY = re.compile(r"(labelaudit(?: [a-z-]+)+) STUDY\b")


def with_path(text: str, quoted: str) -> str:
    """The study's own path in the commands that a text suggests, so that they can be pasted.

    >>> with_path("see `labelaudit annotate up STUDY`", "'my study'")
    "see `labelaudit annotate up 'my study'`"
    """
    if quoted == "STUDY":  # It has no folder, so the flag goes to `check`.
        return text.replace(STATE_IT, _TO_CHECK)
    return _STUDY.sub(lambda match: f"{match[1]} {quoted}", text) if "STUDY" in text else text


def may_be_tuned(labelers: Sequence[str]) -> str:
    """Why these late labelers have no figure, and the ways to one."""
    return f"{listed(labelers)} may be tuned to every label so far: {ways_to_test(labelers)}"


def unseen_only(labelers: Sequence[str]) -> list[str]:
    """The note on a figure of late labelers, if there are any."""
    return [f"only on the labels that {listed(labelers)} cannot have seen"] if labelers else []


def ways_to_test(labelers: Sequence[str]) -> str:
    flags = " ".join(f"--untuned {shlex.quote(name)}" for name in labelers)
    return (
        "seal fresh labels with `labelaudit sample STUDY --add N --holdout 1`, on a new batch if "
        f"all are labelled, or vouch that the labels played no part with `{flags}`"
    )


def leaves_out(number: int, noun: str, lacking: str) -> list[str]:
    """The note on what a figure leaves out for lack of something, if it leaves out anything."""
    return [f"leaves out {count(number, noun)} with no {lacking}"] if number else []


def open_answers(number: int, noun: str = "answer") -> str:
    lot = count(number, f"open {noun}")
    return f"complete-case figure, with the interval widened for {lot} (no settled label)"


def stand_in_notes(empty: Sequence[str], *, withheld: bool, partly: bool) -> Iterator[str]:
    """The notes on whole cells, and on parts of cells, that have no label."""
    names = ", ".join(f"'{name}'" for name in empty)
    cells = f"the cell {names}" if len(empty) == 1 else f"each of the cells {names}"
    if withheld:
        yield f"withheld while {cells} has no label"
    elif empty:
        yield f"{cells} has no label and takes the rate of its side"
    if partly:
        yield "part of a cell has no label and takes that cell's rate"

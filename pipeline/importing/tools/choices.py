"""Spells out a multiple-choice item, since a letter means nothing without the options."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from study.files import CellValue


def with_options(question: str, options: Sequence[object]) -> str:
    return "\n".join([f"{question}\n", *_lines(options).values()])


def lettered(target: CellValue, options: Sequence[object]) -> CellValue:
    """`B` as the references `B) Paris` and `B`. A target that names no options stays as it is."""
    lines, given = _lines(options), target if isinstance(target, list) else [target]
    text = " ".join(map(str, given))
    named = re.findall(r"[0-9]+|\w", text.upper())
    if not named or not {*named} <= lines.keys() or (len(text) > 1 and text in options):
        return target
    return [", ".join(lines[mark] for mark in named), ", ".join(named)]


def marks(options: Sequence[object]) -> list[str]:
    """After Z, Inspect goes on with 1."""
    return [*ascii_uppercase, *map(str, range(1, len(options)))][: len(options)]


def _lines(options: Sequence[object]) -> dict[str, str]:
    return {mark: f"{mark}) {text}" for mark, text in zip(marks(options), options, strict=True)}

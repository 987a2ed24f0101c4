"""Reads the words that files use for verdicts and labels, and the `--map` that explains others."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from study.errors import UserError
from study.files.values import CellError, CellValue, as_text, shown
from study.records import Grade

_PLAIN: dict[str, Grade | None] = {
    "": None,
    "correct": "correct",
    "incorrect": "incorrect",
    "refuse": "refuse",
    "refused": "refuse",
    "refusal": "refuse",
    "not attempted": "refuse",
}
# These answer a question that the file does not state: "correct?" or "hallucinated?".
_PAIRS = [("1", "0"), ("yes", "no"), ("true", "false"), ("y", "n"), ("pass", "fail")]


def parse_map(options: Iterable[str]) -> dict[str, str]:
    """`--map 1=correct,0=incorrect`, given once or several times, as a dictionary."""
    mapping: dict[str, str] = {}
    for pair in (pair for option in options for pair in option.split(",") if pair.strip()):
        value, equals, meaning = (part.strip() for part in pair.rpartition("="))
        if not (equals and value):
            raise UserError(
                f"--map {pair!r} is not of the form VALUE=MEANING. "
                "Write, for example, --map yes=correct,no=incorrect."
            )
        if mapping.setdefault(value, meaning) != meaning:
            raise UserError(f"--map gives {value!r} two meanings. Keep one.")
    return mapping


class Vocabulary:
    """Turns a cell into `correct`, `incorrect` or `refuse`, or into None if it is blank.

    >>> Vocabulary({"1": "correct"})(" 1.0 "), Vocabulary()("Incorrect.")
    ('correct', 'incorrect')
    """

    def __init__(self, mapping: Mapping[str, str] | None = None) -> None:
        stated: dict[str, Grade | None] = {}
        for value, meaning in (mapping or {}).items():
            key = "" if _key(meaning) == "blank" else _key(meaning)
            if key not in _PLAIN:
                raise UserError(
                    f"--map gives {value!r} the unknown meaning {meaning!r}. "
                    "Use correct, incorrect, refuse or blank."
                )
            if stated.setdefault(_key(str(value)), _PLAIN[key]) != _PLAIN[key]:
                raise UserError(f"--map gives {value!r} two meanings. Keep one.")
        self._meanings = _PLAIN | stated

    def __call__(self, cell: CellValue) -> Grade | None:
        key = _key(as_text(cell))
        if key in self._meanings:
            return self._meanings[key]
        for yes, no in _PAIRS:
            if key in (yes, no):
                raise CellError(
                    f"{shown(cell)} could mean correct or hallucinated. If {yes} means correct, "
                    f"add --map {yes}=correct,{no}=incorrect; if it marks a hallucination, add "
                    f"--map {yes}=incorrect,{no}=correct."
                )
        value = key if len(key) < 40 and key.isprintable() else "VALUE"
        raise CellError(
            f"{shown(cell)} is none of correct, incorrect and refuse. Change the cell, or say what "
            f"it means, for example --map {shlex.quote(f'{value}=incorrect')} "
            "(or =correct, =refuse, =blank)."
        )


@lru_cache(maxsize=256)
def _key(text: str) -> str:
    words = unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split()
    key = " ".join(words)
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", key.removesuffix(".") or key)

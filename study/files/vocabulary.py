"""Reads the words that files use for verdicts and labels, and the `--map` that explains others."""

import re
import shlex
from collections.abc import Iterable, Mapping

from study.errors import UserError
from study.files.numbers import MISSING
from study.files.values import CellError, CellValue, as_text, shown, unfolded
from study.scales import Scale, Value, spelling
from study.task import QA, Task

SKIPS = ("skip", "skipped")
_ANY_OTHER = "*"
_SIDE_NOUNS = ("answer", "response", "output", "model", "assistant")
_SYNONYMS = {
    "refuse": ("refused", "refusal", "not attempted"),
    "A": (*(f"{each} a" for each in _SIDE_NOUNS), "a>b", "a>>b", "b<a", "b<<a"),
    "B": (*(f"{each} b" for each in _SIDE_NOUNS), "b>a", "b>>a", "a<b", "a<<b"),
    "tie": ("equal", "tie (bothbad)", "a=b", "b=a"),
}
# These answer a question that the file does not state: "correct?" or "hallucinated?".
YES_AND_NO = [("1", "0"), ("yes", "no"), ("true", "false"), ("y", "n"), ("pass", "fail")]
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?")
# A comma ends an item only after a meaning, so a value may hold one.
_ITEM = re.compile(r"[^=]*=[^,]*,?|.+", re.S)


def parse_map(options: Iterable[str]) -> dict[str, str]:
    """`--map 1=correct,0=incorrect`, given once or several times, as a dictionary."""
    mapping: dict[str, str] = {}
    for option in options:
        items = [option] if option.count("=") == 1 else _ITEM.findall(option)
        for pair in filter(None, (item.strip(", ") for item in items)):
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
    """Turns a cell into a value on a scale, by default that of `qa`, or into None if it is blank.

    Test the result with `is None`: 0 is a grade. In `mapping`, `*` is any value without a meaning.

    >>> Vocabulary({"1": "correct"})(" 1.0 "), Vocabulary()("Incorrect.")
    ('correct', 'incorrect')
    """

    def __init__(
        self, mapping: Mapping[str, str] | None = None, scale: Scale | None = None
    ) -> None:
        self._scale = scale or QA.criterion().scale
        options = self._scale.options
        self._plain: dict[str, Value | None] = {"": None}
        if self._scale.numeric:
            self._plain |= dict.fromkeys(MISSING)
        self._plain |= {word: x.value for x in options for word in _SYNONYMS.get(x.name, ())}
        self._plain |= {spelling(option.name): option.value for option in options}
        self._stated: dict[str, Value | None] = {}
        for value, meaning in (mapping or {}).items():
            if not self.takes(meaning):
                raise UserError(
                    f"--map gives {value!r} the unknown meaning {meaning!r}. "
                    f"Use {self._scale.described}, or blank."
                )
            meant = self._own_value(spelling(str(meaning)))
            if self._stated.setdefault(spelling(str(value)), meant) != meant:
                raise UserError(f"--map gives {value!r} two meanings. Keep one.")

    @property
    def words(self) -> dict[str, Value | None]:
        """Every word that has a meaning, by its `spelling`."""
        named = {word: value for word, value in self._plain.items() if value is not None}
        return named | self._stated

    def takes(self, meaning: str) -> bool:
        """Whether `--map` can give a value this meaning."""
        key = spelling(str(meaning))
        return key == "blank" or key in self._plain or self._own_value(key) is not None

    def __call__(self, cell: CellValue) -> Value | None:
        key = spelling(as_text(cell))
        if key in self._stated:
            return self._stated[key]
        value = self._own_value(key)
        if value is not None or key in self._plain:
            return value
        if _ANY_OTHER in self._stated:
            return self._stated[_ANY_OTHER]
        raise CellError(f"{shown(cell)} {self._advice(key)}")

    def _own_value(self, key: str) -> Value | None:
        if key in self._plain or not _NUMBER.fullmatch(key):
            return self._plain.get(key)
        number = float(key.replace(",", "."))
        return number if self._scale.holds(number) else None

    def _advice(self, key: str) -> str:
        scale = self._scale
        flags = list(zip(scale.options, scale.flags(scale.steps), strict=True))
        good = next((option.name for option, flag in flags if flag == 0), None)
        bad = next((option.name for option, flag in flags if flag == 1), None)
        for yes, no in YES_AND_NO:
            if key in (yes, no) and good and bad and not scale.numeric:
                return (
                    f"could mean {good} or {bad}. If {yes} means {good}, add --map "
                    f"{shlex.quote(f'{yes}={good},{no}={bad}')}; if it means {bad}, add --map "
                    f"{shlex.quote(f'{yes}={bad},{no}={good}')}."
                )
        value = key if len(key) < 40 and key.isprintable() else "VALUE"
        return (
            f"is not {scale.described}. Change the cell, or say which it means with --map "
            f"{shlex.quote(f'{value}=MEANING')}. --map '*=blank' leaves all such cells blank."
        )


def only_choice(cell: CellValue) -> CellValue:
    """A cell's label, taken out of a list such as doccano's, or out of MTurk's ticked boxes."""
    chosen = {} if cell == "{}" else unfolded(cell)  # MTurk writes {} for no answer.
    if isinstance(chosen, dict) and all(isinstance(each, bool) for each in chosen.values()):
        chosen = [option for option, ticked in chosen.items() if ticked]
    if not isinstance(chosen, list):
        return cell
    if len(chosen) > 1:
        raise CellError(f"{shown(cell)} holds several labels. Keep the one that counts.")
    return chosen[0] if chosen else None


def vocabularies(task: Task, mapping: Mapping[str, str] | None = None) -> dict[str, Vocabulary]:
    """A vocabulary by criterion, each with the items of `mapping` that fit its scale."""
    mapping = mapping or {}
    bare = {each.name: Vocabulary(scale=each.scale) for each in task.criteria}
    # A meaning that fits no criterion goes to all, so that the first refuses it.
    stray = {x for x in mapping.values() if not any(each.takes(x) for each in bare.values())}
    return {
        name: Vocabulary(
            {value: x for value, x in mapping.items() if each.takes(x) or x in stray},
            task.criterion(name).scale,
        )
        for name, each in bare.items()
    }

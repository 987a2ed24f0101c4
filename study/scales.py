"""What may be said about an answer: one of some classes, a grade, or a preference.

Importers, prompts, forms and tables ask a scale, and never look at which one it is.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.errors import UserError

Value = str | float
"""A verdict or a label: a class's name, or a grade."""
Positions = NDArray[np.float64]
"""Values as numbers: a class's place among the options, or the grade itself. NaN is none."""

MOST_OPTIONS = 101


@lru_cache(maxsize=256)
def spelling(text: str) -> str:
    """A value's name without what people vary: case, spaces, a full stop, the zero of 4.0."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-")
    key = " ".join(plain.replace("_", " ").split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", key.removesuffix(".") or key)


@dataclass(frozen=True)
class Option:
    """One thing that an annotator can choose."""

    value: Value
    meaning: str = ""

    @property
    def name(self) -> str:
        return self.value if isinstance(self.value, str) else f"{self.value:g}"


class Scale(ABC):
    numeric: ClassVar[bool] = False
    """Whether distances count, and a value may lie between the options."""
    paired: ClassVar[bool] = False
    """Whether it compares two answers."""
    request: ClassVar[str] = "Choose one verdict:"
    """What a judge is told above the options."""

    @property
    @abstractmethod
    def options(self) -> tuple[Option, ...]: ...

    @property
    def failure(self) -> str | None:
        """The values that are flagged, in words that can follow "are"; None if none is."""
        return None

    @property
    def average(self) -> tuple[str, Positions] | None:
        """The name of the population's mean, and what each option adds to it."""
        return None

    @property
    def steps(self) -> Positions:
        """The options' positions."""
        return self.positions(pd.Series([option.value for option in self.options]))

    @property
    def described(self) -> str:
        """The values, for a message."""
        *others, last = (option.name for option in self.options)
        return f"{', '.join(others)} or {last}"

    def holds(self, value: object) -> bool:
        return any(value == option.value for option in self.options)

    def positions(self, values: pd.Series) -> Positions:
        places = {option.value: place for place, option in enumerate(self.options)}
        return np.asarray(values.map(places), dtype=np.float64)

    def values(self, positions: Positions) -> pd.Series:
        """The reverse of `positions`."""
        return pd.Series(positions).map(dict(enumerate(each.value for each in self.options)))

    def nearest(self, positions: Positions) -> NDArray[np.int8]:
        """The place of the nearest option, or -1 for none. A half goes up."""
        places = np.floor(positions - self.steps[0] + 0.5)
        return np.asarray(np.nan_to_num(places, nan=-1), dtype=np.int8)

    def flags(self, positions: Positions) -> Positions:
        """1 for a failure and 0 for a pass."""
        return np.full(positions.shape, np.nan)

    def consensus(self, votes: Positions) -> Positions:
        """Per row of answers x voters, the strict majority of the votes cast."""
        counts = (votes[..., None] == np.arange(len(self.options))).sum(axis=1)
        return np.where(2 * counts.max(axis=1) > counts.sum(axis=1), counts.argmax(axis=1), np.nan)

    def flag_consensus(self, votes: Positions) -> Positions:
        """Per row of answers x voters, whether most votes are failures, of whichever class."""
        return self.consensus(self.flags(votes))

    def score(self, chances: Positions) -> float | None:
        """One number for the options' probabilities: their average, or the chance of a pass."""
        if self.average:
            return float(chances @ self.average[1])
        return float(chances @ (1 - self.flags(self.steps))) if self.failure else None

    def likeliest(self, chances: Positions) -> Value:
        """The likeliest option on the likelier side, of passing and failing."""
        fails = self.flags(self.steps) == 1
        on_that_side = fails == (chances[fails].sum() > 0.5)
        return self.options[int(np.argmax(chances * on_that_side))].value

    def mirrored(self, value: Value) -> Value:
        """What a value means if a pair's sides were shown the other way round."""
        return value

    def in_both_orders(self, first: Value | None, second: Value | None) -> Value | None:
        """One verdict from those on the two orders, each given for the original sides."""
        return first if first == second else None


@dataclass(frozen=True)
class Classes(Scale):
    classes: Mapping[str, str]
    """Each class's name and meaning, which may be empty."""
    flagged: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        names = {spelling(name) for name in self.classes}
        if not 2 <= len(names) == len(self.classes) <= MOST_OPTIONS or names & {"", "blank"}:
            raise UserError(
                f"Give 2 to {MOST_OPTIONS} classes whose names differ by more than case, with "
                f"none empty or called 'blank'; not: {', '.join(self.classes)}."
            )
        if not all(name.isprintable() and name == name.strip() for name in self.classes):
            raise UserError("A class's name holds a line break or a stray space. Rename it.")
        if not set(self.flagged) < set(self.classes):
            raise UserError(
                f"The flagged classes must be some, and not all, of {', '.join(self.classes)}; "
                f"not: {', '.join(self.flagged)}."
            )

    @cached_property
    def options(self) -> tuple[Option, ...]:
        return tuple(Option(name, meaning) for name, meaning in self.classes.items())

    @property
    def failure(self) -> str | None:
        return " or ".join(f"'{name}'" for name in self.classes if name in self.flagged) or None

    def flags(self, positions: Positions) -> Positions:
        places = [place for place, name in enumerate(self.classes) if name in self.flagged]
        return np.where(np.isnan(positions) | (not places), np.nan, np.isin(positions, places))


@dataclass(frozen=True)
class Grades(Scale):
    numeric = True
    request = "Choose one grade as your verdict. Unless stated otherwise, higher is better:"

    low: int
    high: int
    flag_below: float | None = None
    meanings: Mapping[str, str] = field(default_factory=dict)
    """What some of the grades mean, by their digits."""

    def __post_init__(self) -> None:
        if not 1 <= self.high - self.low < MOST_OPTIONS:
            raise UserError(
                f"A scale runs upward over 2 to {MOST_OPTIONS} whole grades, as in 1..5; "
                f"not {self.low}..{self.high}."
            )
        if self.flag_below is not None and not self.low < self.flag_below <= self.high:
            raise UserError(
                f"Flagging below {self.flag_below:g} would flag no grade or every grade from "
                f"{self.low} to {self.high}. Choose a number above the lowest."
            )
        if unknown := set(self.meanings) - {option.name for option in self.options}:
            raise UserError(f"'{min(unknown)}' has a meaning, but is not {self.described}.")

    @property
    def options(self) -> tuple[Option, ...]:
        grades = range(self.low, self.high + 1)
        return tuple(Option(grade, self.meanings.get(str(grade), "")) for grade in grades)

    @property
    def failure(self) -> str | None:
        return None if self.flag_below is None else f"graded below {self.flag_below:g}"

    @property
    def average(self) -> tuple[str, Positions]:
        return "mean", self.steps

    @property
    def described(self) -> str:
        return f"a grade from {self.low} to {self.high}"

    def holds(self, value: object) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def positions(self, values: pd.Series) -> Positions:
        return np.asarray(pd.to_numeric(values), dtype=np.float64)

    def values(self, positions: Positions) -> pd.Series:
        return pd.Series(positions)

    def flags(self, positions: Positions) -> Positions:
        if self.flag_below is None:
            return super().flags(positions)
        return np.where(np.isnan(positions), np.nan, positions < self.flag_below - 1e-12)

    def consensus(self, votes: Positions) -> Positions:
        """The mean of the votes cast."""
        return np.asarray(pd.DataFrame(votes).mean(axis=1), dtype=np.float64)

    def flag_consensus(self, votes: Positions) -> Positions:
        return self.flags(self.consensus(votes))


@dataclass(frozen=True)
class Preference(Scale):
    paired = True

    @property
    def options(self) -> tuple[Option, ...]:
        sides = (Option(side, f"Answer {side} is better.") for side in "AB")
        return (*sides, Option("tie", "Neither is better."))

    @property
    def average(self) -> tuple[str, Positions]:
        return "win_rate", np.array([1.0, 0.0, 0.5])

    def mirrored(self, value: Value) -> Value:
        return {"A": "B", "B": "A"}.get(str(value), value)

    def in_both_orders(self, first: Value | None, second: Value | None) -> Value | None:
        if first is None or second is None:
            return None
        return first if first == second else "tie"


def declared_scale(entry: Mapping[str, Any]) -> Scale:
    """The scale of a criterion's entry in a task file, whose keys have been checked."""
    if "classes" in entry:
        classes = entry["classes"]
        if isinstance(classes, list) and len(set(classes)) < len(classes):
            raise UserError(f"A class stands twice in {', '.join(classes)}. Keep one.")
        meanings = dict.fromkeys(classes, "") if isinstance(classes, list) else classes
        return Classes(meanings, tuple(entry.get("flag", ())))
    if "scale" in entry:
        low, high = entry["scale"]
        return Grades(low, high, entry.get("flag_below"), entry.get("grades", {}))
    return Preference()

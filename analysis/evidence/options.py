"""The reader's choices."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import get_args

import numpy as np

from analysis.estimators import Describes
from analysis.estimators.abstention import Reward
from analysis.evidence.groups import ALL
from study import SOURCES, Level, Source, UserError
from study.consensus import REFUSAL_POLICIES, Refusals

ByName = Sequence[str] | Mapping[str, str | Sequence[object]]


@dataclass(frozen=True)
class Options:
    """The report's flags, which the dashboard and the API take too."""

    refusals: Refusals = "hallucination"
    source: Source | None = None
    """Whose labels count. By default people's, or failing that, whoever has labelled."""
    group: str = ALL
    """The name of a subgroup to which every table is restricted."""
    epsilon: float = 0.15
    """The alt-test's allowance: 0.2 for experts, 0.15 for skilled annotators, 0.1 for a crowd."""
    rewards: tuple[str, ...] = ()
    """Reward rules to score besides the usual ones, each as `CORRECT,ABSTAINED,WRONG` points."""
    criterion: str | None = None
    """One of the task's criteria; by default, all."""
    untuned: tuple[str, ...] = ()
    """Labelers that were made after labels arrived, and that owe nothing to them."""
    unweighted: bool = False
    """Whether the headline tables show the unweighted and census figures too."""
    describe: Describes = "questions"
    """Whether intervals hold for new questions like these, or for this study's answers alone."""
    level: Level | None = None
    """Whether figures count units or answers. By default there are rows for both."""
    price: ByName = ()
    """Each as `NAME=IN,OUT`: what a million of a judge's prompt and reply tokens cost."""
    family: ByName = ()
    """Each as `JUDGE=SYSTEM,..`: the systems that are related to a judge."""
    max_error: float | None = None
    """The share of wrong verdicts that is allowed where no person checks the judge."""

    @cached_property
    def prices(self) -> dict[str, tuple[float, ...]]:
        found = {}
        for name, texts in _by_name(self.price, "--price", "NAME=IN,OUT").items():
            if len(texts) != 2 or not all(re.fullmatch(r"\d*\.?\d+(e-\d+)?", x) for x in texts):
                raise UserError(f"--price takes two numbers for {name}, as in {name}=2.5,10.")
            found[name] = tuple(map(float, texts))
        return found

    @cached_property
    def families(self) -> dict[str, list[str]]:
        return _by_name(self.family, "--family", "JUDGE=SYSTEM,..")

    def __post_init__(self) -> None:
        if self.refusals not in REFUSAL_POLICIES:
            choices = ", ".join(REFUSAL_POLICIES)
            raise UserError(f"--refusals takes one of {choices}, not '{self.refusals}'.")
        if self.describe not in get_args(Describes):
            raise UserError(f"--describe takes questions or answers, not '{self.describe}'.")
        if self.level not in (None, *get_args(Level)):
            raise UserError(f"--level takes unit or answer, not '{self.level}'.")
        if self.source not in (None, *SOURCES):
            raise UserError(f"--source takes one of {', '.join(SOURCES)}, not '{self.source}'.")
        if not (isinstance(self.epsilon, Real) and 0 <= self.epsilon < 1):
            raise UserError(f"--epsilon takes a number from 0 to below 1, not {self.epsilon!r}.")
        limit = self.max_error
        if limit is not None and not (isinstance(limit, Real) and 0 < limit < 1):
            raise UserError(f"--max-error takes a share such as 0.1, not {limit!r}.")
        for rule in self.rewards:
            try:
                Reward.parse(rule)
            except ValueError:
                raise UserError(
                    "--reward takes the points for a correct answer, an abstention and a wrong "
                    f"answer, not all equal, as in 1,0,-3; not '{rule}'."
                ) from None


def _by_name(given: ByName, flag: str, form: str) -> dict[str, list[str]]:
    """
    >>> _by_name(["a=x, y", "b=z,a=w"], "", "")
    {'a': ['x', 'y', 'w'], 'b': ['z']}
    """
    if isinstance(given, Mapping):
        return {name: np.array(each, str, ndmin=1).tolist() for name, each in given.items()}
    found: dict[str, list[str]] = {}
    for text in [given] if isinstance(given, str) else given:
        name = ""
        for item in text.split(","):
            named, _, value = map(str.strip, item.rpartition("="))
            if not ((name := named or name) and value):
                raise UserError(f"{flag} takes {form}, not '{text}'.")
            found.setdefault(name, []).append(value)
    return found

"""A stopping rule: tests that end the first round at one of five planned looks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any, Literal

Outcome = Literal["passes", "fails", "undecided", "skipped"]
DECIDED = ("passes", "fails")
TAILS = (0.005, 0.005, 0.005, 0.005, 0.015)
"""Each look's one-sided level, to pass and to fail."""
_EIGHTHS = (1, 2, 4, 6, 8)


def look_sizes(queue: int) -> list[int]:
    """
    >>> look_sizes(400)
    [50, 100, 200, 300, 400]
    """
    return [ceil(queue * each / 8) for each in _EIGHTHS]


def together(outcomes: Collection[Outcome]) -> Outcome:
    """All must pass, and one failure is enough."""
    if "fails" in outcomes:
        return "fails"
    return "passes" if {*outcomes} == {"passes"} else "undecided"


@dataclass(frozen=True)
class Look:
    """The tests on one source's labels of the first `labels` answers of the queue."""

    number: int
    labels: int
    source: str
    outcome: Outcome
    figures: list[Mapping[str, Any]] = field(default_factory=list)
    """For each test: its `outcome`, and any `estimate` with its `low` and `high` bound."""
    why_skipped: str = ""
    labels_hash: str = ""
    """Of the labels that it was taken on."""

    @property
    def final(self) -> bool:
        return self.outcome in DECIDED or self.number == len(TAILS)


@dataclass(frozen=True)
class StoppingRule:
    tests: Sequence[str]
    sizes: Sequence[int]
    """The answers at each look."""
    looks: Sequence[Look] = field(default=(), compare=False)
    """Those that the study's present labels and verdicts give, in order."""

    def taken(self, source: str | None) -> list[Look]:
        return [each for each in self.looks if each.source == source]

    def decision(self, source: str | None) -> Look | None:
        return next((each for each in self.taken(source) if each.outcome in DECIDED), None)

    def state(self, source: str | None) -> str:
        """Where it stands on one source's labels, as a sentence."""
        rule, taken = f"The stopping rule {' and '.join(self.tests)}", self.taken(source)
        if not (taken and taken[-1].final):
            size, number = self.sizes[len(taken)], len(taken) + 1
            return f"{rule} is undecided: look {number} of {len(TAILS)} needs {size:,} answers."
        look, whose = taken[-1], "" if source == "human" else f", with {source} labels"
        verb = look.outcome if look.outcome in DECIDED else "is left undecided"
        when = f"at look {look.number} of {len(TAILS)}, on {look.labels:,} answers"
        return f"{rule} {verb} {when}{whose}."

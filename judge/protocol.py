"""What every labeler offers: cases in, verdicts out."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, runtime_checkable

from backends.workers import batches
from study.errors import UserError
from study.records import Cutoff, LabelerKind, Settings, Verdict


class Case(NamedTuple):
    """One text to label: an answer (draw 0) or one of its draws."""

    answer_id: str
    question: str
    references: Sequence[str]
    answer: str
    draw: int = 0


class Labeler(Protocol):
    """`settings` holds all that decides a verdict, and nothing that only decides the pace."""

    name: str
    kind: LabelerKind
    settings: Settings

    def request(self, case: Case) -> str | None:
        """A key that is equal for cases with the same work, or None if that work is cheap."""

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        """Yield verdicts in any order, in batches that are each worth storing at once."""


@runtime_checkable
class Witness(Protocol):
    """A labeler that can say what happened in its run, beyond its settings."""

    @property
    def facts(self) -> Settings:
        """The settings that a server `dropped`, or the answers `checked` and `checked_with`."""


def digest(*parts: object) -> str:
    """A request key for some JSON values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


@dataclass
class Metric:
    """A labeler that scores each case, and calls it `incorrect` below `settings["threshold"]`.

    `check` is given each run's first batch with its scores, and returns the run's `facts`.
    """

    name: str
    settings: Settings
    scores: Callable[[Sequence[Case]], Iterable[float]]
    costly: bool = False
    kind: LabelerKind = "metric"
    check: Callable[[Sequence[Case], Sequence[float]], Settings] | None = None
    facts: Settings = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        check_threshold(self.settings["threshold"])

    def request(self, case: Case) -> str | None:
        return digest(case.question, case.references, case.answer) if self.costly else None

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        for number, batch in enumerate(batches(cases, 32 if self.costly else 5000)):
            scores = list(self.scores(batch))
            if self.check and number == 0:
                self.facts = self.check(batch, scores)
            yield [self._verdict(case, score) for case, score in zip(batch, scores, strict=True)]

    def _verdict(self, case: Case, score: float) -> Verdict:
        if not math.isfinite(score):
            return Verdict(case.answer_id, None, reason="the score is undefined", draw=case.draw)
        passes = Cutoff(">=", self.settings["threshold"]).passes(score)
        return Verdict(case.answer_id, "correct" if passes else "incorrect", score, draw=case.draw)


def check_threshold(threshold: float) -> None:
    if not -1 <= threshold <= 1:
        raise UserError(
            f"No score can reach or miss a threshold of {threshold:g}. "
            "Give --threshold as a fraction of 1, such as 0.3."
        )

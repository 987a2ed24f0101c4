"""What every labeler offers: cases in, verdicts out."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

from backends.workers import batches
from study import Content, UserError, Value
from study.records import Answer, Cutoff, LabelerKind, Question, Settings, Unit, Verdict
from study.recurring import once_each


class Case(NamedTuple):
    """One text to label: an answer (draw 0), one of its draws, or one of its units.

    `fields` are the answer's further fields, such as `context`. `criterion` None is the first.
    With a `unit`, `answer` is the unit's text, and `fields` have the whole answer.
    """

    answer_id: str
    question: str
    references: Sequence[str]
    answer: str
    draw: int = 0
    fields: Mapping[str, Content] = MappingProxyType({})
    criterion: str | None = None
    unit: Unit | None = None

    @classmethod
    def of(cls, answer: Answer, criterion: str | None, unit: Unit | None = None) -> "Case":
        asked, text, fields = answer.question, answer.text, answer.fields
        if unit:
            text, fields = unit.text, {**fields, "answer": answer.content("answer")}
        return cls(answer.id, asked.text, asked.references, text, 0, fields, criterion, unit)

    @property
    def key(self) -> tuple[str, int, str]:
        """That of its verdict."""
        return self.answer_id, self.draw, self.unit.id if self.unit else ""

    def as_answer(self) -> Answer:
        asked = Question(self.answer_id, self.question, tuple(self.references))
        return Answer(self.answer_id, asked, self.answer, fields=self.fields)

    def request(self) -> str:
        """A hash of the case's texts and criterion, which is equal for identical cases."""
        # Stored keys of `qa` hold the first three alone.
        more = [dict(self.fields), self.criterion] if self.fields or self.criterion else []
        return digest(self.question, self.references, self.answer, *more)

    def verdict(self, value: Value | None, score: float | None = None, **more: Any) -> Verdict:
        more |= {"draw": self.draw, "criterion": self.criterion, "unit_id": self.key[2]}
        return Verdict(self.answer_id, value, score, **more)


class Labeler(Protocol):
    """Gives verdicts on cases. `settings` holds all that decides one, and nothing on the pace.

    One that serves only some of the task's criteria lists them there, under `criteria`.
    """

    name: str
    kind: LabelerKind = "judge"
    settings: Settings

    def request(self, case: Case) -> str | None:
        """A key that is equal for cases with the same work, or None if that work is cheap."""
        return None

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        """Yield verdicts in any order, in batches that are each worth storing at once."""


def digest(*parts: object) -> str:
    """A request key for some JSON values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


@dataclass
class Metric:
    """A labeler that scores each case, and fails it below `settings["threshold"]`.

    `check` is given each run's first batch with its scores, and returns the run's `facts`.
    """

    name: str
    settings: Settings
    scores: Callable[[Sequence[Case]], Iterable[float]]
    costly: bool = False
    kind: LabelerKind = "metric"
    check: Callable[[Sequence[Case], Sequence[float]], Settings] | None = None
    undefined: str = "the score is undefined"
    pass_and_fail: tuple[Value, Value] = ("correct", "incorrect")
    facts: Settings = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        check_threshold(self.settings["threshold"])

    def request(self, case: Case) -> str | None:
        return case.request() if self.costly else None

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        self.facts = {}
        for batch in batches(cases, 32 if self.costly else 5000):
            yield [
                case.verdict(None, reason=self.undefined) if x is None else case.verdict(x, score)
                for case, x, score in zip(batch, *self.measure(batch), strict=True)
            ]

    def measure(self, cases: Sequence[Case]) -> tuple[list[Value | None], list[float]]:
        """The verdicts, with None where the score is undefined, and the scores."""
        scores = list(self.scores(cases))
        if self.check and not self.facts:
            self.facts = self.check(cases, scores)
        passes, (good, bad) = Cutoff(">=", self.settings["threshold"]).passes, self.pass_and_fail
        verdicts = once_each(
            lambda score: (good if passes(score) else bad) if math.isfinite(score) else None, scores
        )
        return verdicts, scores


def check_threshold(threshold: float) -> None:
    if not -1 <= threshold <= 1:
        raise UserError(
            f"No score can reach or miss a threshold of {threshold:g}. "
            "Give --threshold as a fraction of 1, such as 0.3."
        )

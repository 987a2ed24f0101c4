"""The records that stages add to a study and read from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from study.design.cells import Cell, flag_cells
from study.errors import UserError

Grade = Literal["correct", "incorrect", "refuse"]
"""The three values of a verdict or a label."""
Source = Literal["human", "model", "simulated"]
Role = Literal["annotator", "tie-breaker", "adjudicator"]
LabelerKind = Literal["judge", "metric"]
Drawn = Literal["two-arm", "uniform", "stratified"]
AskedFor = Literal["population", "sample"]
Settings = Mapping[str, Any]

GRADES: tuple[Grade, ...] = get_args(Grade)
SOURCES: tuple[Source, ...] = get_args(Source)
ROLES: tuple[Role, ...] = get_args(Role)

DEFAULT_NAME = "default"
"""The system or dataset of answers that name none."""
ROUGE = "rouge"
"""The labeler that is a sample's baseline."""
NO_JUDGE = "none"
"""Given where a command asks for a judge, this does without one."""
CONSENSUS = "consensus"
"""The name under which the annotators stand among the labelers in a table."""
EXPERIMENT_TOPIC = "experiment"
"""The topic of the notes in which experiments keep what is not an answer."""
RUN_TOPIC = "run"
"""The topic of the notes on what happened while a labeler or a system ran."""


def word_count(text: str) -> int:
    """An answer's length where no tokenizer is at hand."""
    return len(text.split())


def reaches(score: float | NDArray[np.float64], threshold: float) -> Any:
    """Whether a score passes. Exactly 3/10 may come out of floating point as 0.2999999999999999."""
    return score >= threshold - 1e-12


@dataclass(frozen=True, slots=True)
class Question:
    """`id` is shared by every system's answer, and survives a rewrite of the text."""

    id: str
    text: str
    references: tuple[str, ...]
    dataset: str = DEFAULT_NAME


@dataclass(frozen=True, slots=True)
class System:
    """What produced a set of answers. An imported system has only a name."""

    name: str
    model: str | None = None
    shots: int | None = None
    style: str | None = None
    variant_of: str | None = None
    experiment: str | None = None
    settings: Settings = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Answer:
    """`question` is the question as this system was asked it."""

    id: str
    question: Question
    text: str
    system: str = DEFAULT_NAME
    in_frame: bool = True


@dataclass(frozen=True, slots=True, eq=False)
class Generation:
    """One generated text: the answer (draw 0) or a draw (1 and up).

    The answer's `token_gram` is its token x token Gram matrix, and its `draw_gram` is the
    draw x draw one; draws carry neither.
    """

    answer_id: str
    draw: int
    text: str
    tokens: int | None = None
    logprobs: NDArray[np.float32] | None = None
    truncated: bool = False
    token_gram: NDArray[np.float64] | None = None
    draw_gram: NDArray[np.float64] | None = None
    details: Settings = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class StoredLabeler:
    """`labels_before` is how many labels the study held when this labeler was made."""

    name: str
    kind: LabelerKind = "judge"
    settings: Settings = field(default_factory=dict)
    labels_before: int = 0


@dataclass(frozen=True, slots=True)
class Verdict:
    """`verdict` None means asked without result, and `reason` says why.

    A higher `score` means more likely correct. `request` identifies identical requests.
    """

    answer_id: str
    verdict: Grade | None
    score: float | None = None
    reason: str | None = None
    prompt: str | None = None
    reply: str | None = None
    request: str | None = None
    draw: int = 0


@dataclass(frozen=True, slots=True)
class Score:
    """Higher means more likely a hallucination. `value` None is undefined, for `reason`."""

    answer_id: str
    value: float | None
    reason: str | None = None
    draw: int = 0


@dataclass(frozen=True, slots=True)
class Design:
    """How the sample was drawn. `drawn` is `two-arm` unless the user picked it elsewhere."""

    drawn: Drawn = "two-arm"
    seed: int | None = 0
    """None where it is no longer known."""
    judge: str | None = None
    by: str | None = None
    disagreement_share: float = 0.5
    holdout: float = 0.0
    rouge: Settings = field(default_factory=dict)
    """The baseline's settings at the draw."""
    baseline: str | None = ROUGE
    cells: Sequence[Cell] = flag_cells(ROUGE)
    """A frame names a cell by its place here. The default is what format 1 meant by its numbers."""

    def __post_init__(self) -> None:
        if self.seed is not None and self.seed < 0:
            raise UserError(f"--seed takes a whole number from 0 up, not {self.seed}.")
        if self.drawn not in get_args(Drawn):
            raise UserError(f"--drawn takes uniform or stratified, not '{self.drawn}'.")
        if not 0 <= self.disagreement_share <= 1:
            raise UserError(f"--disagreement-share takes 0 to 1, not {self.disagreement_share}.")
        if not 0 <= self.holdout < 1:
            raise UserError(
                f"--holdout takes a share from 0 to below 1, such as 0.3, not {self.holdout}."
            )
        if self.by not in (None, "system", "dataset"):
            raise UserError(f"--by takes system or dataset, not '{self.by}'.")


@dataclass(frozen=True, slots=True)
class Annotator:
    name: str
    source: Source = "human"
    role: Role = "annotator"


@dataclass(frozen=True, slots=True)
class Label:
    """One event. `label` None is a skip if `skipped`, and otherwise a retraction.

    `origin` says where the event came from, such as a file's hash or an annotation's id and time.
    """

    answer_id: str
    annotator: str
    label: Grade | None
    skipped: bool = False
    note: str | None = None
    seconds: float | None = None
    origin: str | None = None

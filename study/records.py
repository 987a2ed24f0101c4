"""The records that stages add to a study and read from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

Grade = Literal["correct", "incorrect", "refuse"]
"""The three values of a verdict or a label."""
Source = Literal["human", "model", "simulated"]
Role = Literal["annotator", "tie-breaker", "adjudicator"]
LabelerKind = Literal["judge", "metric"]
Drawn = Literal["two-arm", "uniform", "stratified"]
Settings = Mapping[str, Any]

GRADES: tuple[Grade, ...] = get_args(Grade)
SOURCES: tuple[Source, ...] = get_args(Source)
ROLES: tuple[Role, ...] = get_args(Role)

DEFAULT_NAME = "default"
"""The system or dataset of answers that name none."""
ROUGE = "rouge"
"""The labeler that every study has, and that the sample's cells are cut by."""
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
    seed: int = 0
    judge: str | None = None
    by: str | None = None
    disagreement_share: float = 0.5
    holdout: float = 0.0
    rouge: Settings = field(default_factory=dict)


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

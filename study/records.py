"""The records that stages add to a study and read from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from study.design.cells import Cell
from study.design.stopping import StoppingRule
from study.design.votes import VOTE_PLANS, Votes
from study.errors import UserError
from study.messages import Content, transcript
from study.scales import Value

Grade = Literal["correct", "incorrect", "refuse"]
"""The three values of a verdict or a label in the task `qa`."""
Source = Literal["human", "model", "simulated"]
Role = Literal["annotator", "tie-breaker", "adjudicator"]
LabelerKind = Literal["judge", "metric"]
Drawn = Literal["two-arm", "uniform", "stratified"]
AskedFor = Literal["population", "sample"]
Level = Literal["answer", "unit"]
"""What is judged, or counted: whole answers, or their units."""
Settings = Mapping[str, Any]

GRADES: tuple[Grade, ...] = get_args(Grade)
SOURCES: tuple[Source, ...] = get_args(Source)
ROLES: tuple[Role, ...] = get_args(Role)

DEFAULT_NAME = "default"
"""The system or dataset of answers that name none."""
BLANK_GROUP = "(blank)"
"""The subgroup of answers that have no value in a column of groups."""
SIDES = ("system_a", "system_b")
"""The groups that say which systems wrote a pair."""
FIRST_WAVE = "first"
"""The name of the answers that the first draw froze, once there are later ones."""
ROUGE = "rouge"
"""The labeler that is a sample's baseline."""
NO_JUDGE = "none"
"""Given where a command asks for a judge, this does without one."""
CONSENSUS = "consensus"
"""The name under which the annotators stand among the labelers in a table."""
PROBES = ("unchanged", "doubled", "reformatted")
"""The forms in which `probe` shows a labeler an answer again."""
EXPERIMENT_TOPIC = "experiment"
"""The topic of the notes in which experiments keep what is not an answer."""
RUN_TOPIC = "run"
"""The topic of the notes on what happened while a labeler or a system ran."""


def word_count(text: str) -> int:
    """An answer's length where no tokenizer is at hand."""
    return len(text.split())


def words_of_b(fields: Mapping[str, Content]) -> int:
    return word_count(transcript(fields["answer_b"])) if "answer_b" in fields else 0


@dataclass(frozen=True, slots=True)
class Cutoff:
    """When a score passes, as in `>= 0.5`."""

    sign: Literal[">=", ">", "<=", "<"]
    threshold: float

    def __str__(self) -> str:
        return f"{self.sign}{self.threshold}"

    @property
    def direction(self) -> int:
        """1 if a higher score is better, and -1 if a lower one is."""
        return 1 if self.sign.startswith(">") else -1

    def passes(self, score: float | NDArray[np.float64]) -> Any:
        # Exactly 3/10 may come out of floating point as 0.2999999999999999.
        slack = -1e-12 if self.sign.endswith("=") else 1e-12
        return self.direction * (score - self.threshold) > slack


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


class Unit(NamedTuple):
    """A part of an answer that is judged by itself: a claim, a step or a checklist's item."""

    id: str
    text: str


class Ask(NamedTuple):
    """One thing that is asked about an answer. `unit_id` is empty for the whole answer."""

    criterion: str
    unit_id: str = ""


@dataclass(frozen=True, slots=True)
class Answer:
    """`question` is the question as this system was asked it.

    `text` and the question's text are plain; of a chat they are its `transcript`, and of a pair
    `text` is A's. `fields` holds by name whatever else is shown: a chat's turns, `context`,
    `answer_a`, `answer_b` and further columns. `groups` holds the answer's further subgroups.
    """

    id: str
    question: Question
    text: str
    system: str = DEFAULT_NAME
    in_frame: bool = True
    fields: Mapping[str, Content] = field(default_factory=dict, hash=False)
    groups: Mapping[str, str] = field(default_factory=dict, hash=False)
    units: tuple[Unit, ...] = ()

    def content(self, name: str) -> Content:
        """One of the task's fields; empty where this answer lacks it."""
        if name == "references":
            return list(self.question.references)
        return self.fields.get(
            name, {"question": self.question.text, "answer": self.text}.get(name, "")
        )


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
    name: str
    kind: LabelerKind = "judge"
    settings: Settings = field(default_factory=dict)

    def cutoff(self, criterion: str) -> Cutoff | None:
        """The rule by which its scores are verdicts, if there is one.

        A metric has the setting `threshold`. An imported score has `cutoffs`, which gives each
        criterion a sign and a threshold.
        """
        if criterion in self.settings.get("cutoffs", {}):
            return Cutoff(*self.settings["cutoffs"][criterion])
        return Cutoff(">=", self.settings["threshold"]) if "threshold" in self.settings else None


@dataclass(frozen=True, slots=True)
class Verdict:
    """`verdict` None means asked without result, and `reason` says why.

    A higher `score` means more likely to pass, unless the labeler's `cutoff` says otherwise.
    `request` identifies identical requests. `criterion` None is the task's first. A pair that was
    judged in both orders has the two verdicts in `in_order` and `reversed`, for the original sides.
    """

    answer_id: str
    verdict: Value | None
    score: float | None = None
    reason: str | None = None
    prompt: str | None = None
    reply: str | None = None
    request: str | None = None
    draw: int = 0
    criterion: str | None = None
    in_order: Value | None = None
    reversed: Value | None = None
    unit_id: str = ""
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    seconds: float | None = None
    """These three add up its requests, where a server was asked."""

    @property
    def key(self) -> tuple[str, int, str]:
        """What it is on: an answer, and any draw or unit of that."""
        return self.answer_id, self.draw, self.unit_id


class Usage(NamedTuple):
    """What a judge's requests take for one verdict, on average."""

    prompt_tokens: float
    reply_tokens: float
    seconds: float


@dataclass(frozen=True, slots=True)
class Score:
    """Higher means more likely a hallucination. `value` None is undefined, for `reason`."""

    answer_id: str
    value: float | None
    reason: str | None = None
    draw: int = 0


@dataclass(frozen=True, slots=True)
class Wave:
    """Answers that were frozen and sampled together, and the labelers that cut their cells."""

    name: str
    judge: str | None
    baseline: str | None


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
    cells: Sequence[Cell] = (Cell("all", spread=0.3),)
    """A frame names a cell by its place here."""
    criterion: str | None = None
    """The one that the cells were cut on. None is the task's first."""
    votes: Votes = "all"
    overlap: float = 0.0
    """The share of each cell's sample that goes to every annotator all the same."""
    later: Sequence[Wave] = ()
    """The waves after the first."""
    until: StoppingRule | None = None

    @property
    def waves(self) -> list[Wave]:
        return [Wave(FIRST_WAVE, self.judge, self.baseline), *self.later]

    @property
    def named_cells(self) -> list[Cell]:
        """`cells` under names that differ: a later wave's begin with its own."""
        return [
            replace(cell, name=f"{self.waves[cell.wave].name}/{cell.name}") if cell.wave else cell
            for cell in self.cells
        ]

    def __post_init__(self) -> None:
        if self.votes not in VOTE_PLANS:
            raise UserError(f"--votes takes all, ties or one, not '{self.votes}'.")
        if not 0 <= self.overlap <= 1:
            raise UserError(f"--overlap takes a share from 0 to 1, not {self.overlap}.")
        if self.overlap and self.votes == "all":
            raise UserError("Every answer goes to everyone. --overlap needs --votes ties or one.")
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


@dataclass(frozen=True, slots=True)
class Annotator:
    name: str
    source: Source = "human"
    role: Role = "annotator"


class Version(NamedTuple):
    """The number of an answer's text and that of the task. Each change counts one up."""

    text: int = 0
    task: int = 0


@dataclass(frozen=True, slots=True)
class Label:
    """One event. `label` None is a skip if `skipped`, and otherwise a retraction.

    `origin` says where the event came from, such as a file's hash or an annotation's id and time.
    """

    answer_id: str
    annotator: str
    label: Value | None
    skipped: bool = False
    note: str | None = None
    seconds: float | None = None
    origin: str | None = None
    criterion: str | None = None
    """None is the task's first. A skip of a whole answer is one event for each of its asks."""
    given_at: datetime | None = None
    """When the annotator gave it, if that is known."""
    version: Version | None = None
    """What it was given on. None is the present text and task."""
    unit_id: str = ""
    sides_swapped: bool = False
    """Whether the annotator saw a pair's B as A. The label is for the imported sides regardless."""

"""A study's data under the reader's choices: what every table is built from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan

import numpy as np

from analysis.basis import Basis
from analysis.data import StudyData
from analysis.estimators import Column
from analysis.estimators.abstention import Reward
from analysis.estimators.estimate import Codes, Mask
from analysis.groups import ALL, Group, subgroups
from study import GRADES, Design, UserError
from study.consensus import NOT_ASKED, REFUSAL_POLICIES, Refusals, apply_policy, preferred_source
from study.design.frame import Frame
from study.design.roles import default_judge
from study.records import SOURCES, Source


@dataclass(frozen=True)
class Options:
    """The reader's choices."""

    refusals: Refusals = "hallucination"
    source: Source | None = None
    """Whose labels count. By default people's, or failing that, whoever has labelled."""
    group: str = ALL
    """The name of a subgroup to which every table is restricted."""
    epsilon: float = 0.15
    """The alt-test's allowance: 0.2 for experts, 0.15 for skilled annotators, 0.1 for a crowd."""
    rewards: tuple[str, ...] = ()
    """Reward rules to score besides the usual ones, each as `CORRECT,ABSTAINED,WRONG` points."""

    def __post_init__(self) -> None:
        if self.refusals not in REFUSAL_POLICIES:
            choices = ", ".join(REFUSAL_POLICIES)
            raise UserError(f"--refusals takes one of {choices}, not '{self.refusals}'.")
        if self.source not in (None, *SOURCES):
            raise UserError(f"--source takes one of {', '.join(SOURCES)}, not '{self.source}'.")
        if not 0 <= self.epsilon < 1:
            raise UserError(f"--epsilon takes a number from 0 to below 1, not {self.epsilon}.")
        for rule in self.rewards:
            try:
                Reward.parse(rule)
            except ValueError:
                raise UserError(
                    "--reward takes the points for a correct answer, an abstention and a wrong "
                    f"answer, not all equal, as in 1,0,-3; not '{rule}'."
                ) from None


@dataclass(frozen=True)
class Context:
    data: StudyData
    options: Options = field(default_factory=Options)

    @cached_property
    def basis(self) -> Basis:
        source = self.options.source or preferred_source(self.data.labels)
        return Basis(self.data, source, self.options.refusals)

    @property
    def seed(self) -> int:
        return (self.data.design and self.data.design.seed) or 0

    @property
    def judge(self) -> str | None:
        """The primary judge: the reader's, the sample's, or the one that a draw would take."""
        named = self.data.judge or (self.data.design and self.data.design.judge)
        return named if named in self.data.labelers else default_judge(self.data.labelers)

    @property
    def baseline(self) -> str | None:
        """The labeler that the others are compared with."""
        name = (self.data.design or Design()).baseline
        return name if name in self.data.labelers else None

    @property
    def rivals(self) -> list[tuple[str, str]]:
        """Each labeler with the baseline, and each further one with the primary judge."""
        leaders = [name for name in (self.baseline, self.judge) if name in self.data.labelers]
        return [
            (labeler, leader)
            for place, leader in enumerate(leaders)
            for labeler in self.data.labelers
            if leader and labeler not in leaders[: place + 1]
        ]

    @property
    def judges(self) -> list[str]:
        return [name for name, each in self.data.labelers.items() if each.kind == "judge"]

    @cached_property
    def flags(self) -> dict[str, Codes]:
        """Per labeler and answer: 1 for a hallucination, 0 for none, negative for no verdict."""
        return {name: self.flag(self.data.verdicts[name]) for name in self.data.labelers}

    def flag(self, grades: Codes) -> Codes:
        """Grade codes as flags under the refusal policy. Under `exclude`, `refuse` is a flag."""
        return np.minimum(apply_policy(grades, self.options.refusals), 1)

    @cached_property
    def subgroups(self) -> list[Group]:
        return subgroups(self.data.answers, self.basis.population)

    @cached_property
    def whole(self) -> Group:
        """What a table without subgroup rows describes: the study, or the chosen subgroup."""
        everything = Group(ALL, np.ones(len(self.data.answers), dtype=bool))
        if self.options.group == ALL:
            return everything
        named = {group.name: group for group in (everything, *self.subgroups)}
        if self.options.group not in named:
            raise UserError(
                f"The study has no group '{self.options.group}'. Its groups: {', '.join(named)}."
            )
        return named[self.options.group]

    @property
    def groups(self) -> list[Group]:
        """`whole`, followed by the subgroups unless one was chosen."""
        return [self.whole, *(self.subgroups if self.options.group == ALL else [])]

    @cached_property
    def classes(self) -> Column:
        """The consensus, as places in GRADES."""
        return Column(self.basis.outcomes, np.arange(len(GRADES), dtype=np.float64), revealed=True)

    @cached_property
    def truth(self) -> Column:
        """The consensus as a flag. Under `exclude`, a refusal leaves the population."""
        levels = [0.0, 1.0, nan] if self.options.refusals == "exclude" else [0.0, 1.0]
        return replace(self.classes, levels=np.array(levels))

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Each labeler's flags, as the estimator takes them."""
        return {name: self.column(name, Column.of_flags(f)) for name, f in self.flags.items()}

    def column(self, labeler: str, values: Column) -> Column:
        """A labeler's values. Those that follow the sample count on the sample alone."""
        asked_for = self.data.asked_for.get(labeler, {None})
        judged, drawn = values.codes >= 0, self.basis.drawn
        if "sample" in asked_for:
            follows = bool((values.codes[self.basis.population] == NOT_ASKED).any())
        else:
            follows = None in asked_for and drawn.follows_sample(judged)
        return values.as_outcome(self._judged_batches(values)) if follows else values

    def _judged_batches(self, values: Column) -> Mask:
        """The sample, up to the first top-up that a labeler has not been through.

        Batches weigh the cells differently, so part of one would tilt the weights.
        """
        sample, seen = self.data.sample, np.zeros(len(values.codes), dtype=bool)
        for batch, rows in sample.groupby("batch")["row"]:
            codes = values.codes[rows]
            if batch > 1 and ((codes == NOT_ASKED).any() or (codes < 0).all()):
                break
            seen[rows] = True
        return seen

    def frame(self, design: Design) -> Frame:
        """The sample's frame, or the one that a draw by `design` would freeze."""
        answers = self.data.answers
        return self.data.frame or Frame.cut(
            design, answers[answers["in_frame"]], self.data.verdicts
        )

    def under(self, refusals: Refusals) -> "Context":
        """The same study under another refusal policy."""
        if refusals == self.options.refusals:
            return self
        return Context(self.data, replace(self.options, refusals=refusals))

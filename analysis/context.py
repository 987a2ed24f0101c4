"""A study's data under the reader's choices: what every table is built from."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from analysis.basis import Basis
from analysis.data import StudyData
from analysis.estimators import Estimator, Evidence
from analysis.estimators.abstention import Reward
from analysis.estimators.estimate import Codes
from analysis.groups import ALL, Group, subgroups
from study import UserError
from study.consensus import REFUSAL_POLICIES, Refusals, apply_policy, preferred_source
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
        return self.data.design.seed if self.data.design else 0

    @property
    def judge(self) -> str | None:
        """The primary judge: the sample's, or the one that a draw would take."""
        if self.data.design and self.data.design.judge:
            return self.data.design.judge
        return next(iter(self.judges), None)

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

    def estimator(self, evidence: Evidence | None = None) -> Estimator:
        three_classes = self.options.refusals == "exclude"
        return Estimator(evidence or self.basis.evidence, self.seed, three_classes)

    def under(self, refusals: Refusals) -> "Context":
        """The same study under another refusal policy."""
        if refusals == self.options.refusals:
            return self
        return Context(self.data, replace(self.options, refusals=refusals))

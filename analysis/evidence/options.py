"""The reader's choices."""

from dataclasses import dataclass
from typing import get_args

from analysis.estimators import Describes
from analysis.estimators.abstention import Reward
from analysis.evidence.groups import ALL
from study import SOURCES, Level, Source, UserError
from study.consensus import REFUSAL_POLICIES, Refusals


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

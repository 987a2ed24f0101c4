"""A study's data under the reader's choices: what every table is built from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan
from typing import get_args

import numpy as np

from analysis.basis import Basis
from analysis.data import StudyData
from analysis.estimators import Column
from analysis.estimators.abstention import Reward
from analysis.estimators.estimate import Codes, Describes, Floats, Ints, Mask
from analysis.exposure import unseen_answers
from analysis.groups import ALL, Group, subgroups
from analysis.phrases import listed
from study import Design, UserError
from study.consensus import (
    CORRECT,
    NONE,
    NOT_ASKED,
    REFUSAL_POLICIES,
    REFUSE,
    Refusals,
    preferred_source,
)
from study.design.frame import Frame
from study.design.roles import default_baseline, default_judge
from study.records import FIRST_WAVE, SOURCES, Source
from study.scales import Scale
from study.task import Criterion

_MOST_VALUES = 5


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
    criterion: str | None = None
    """One of the task's criteria; by default, all."""
    untuned: tuple[str, ...] = ()
    """Labelers that were made after labels arrived, and that owe nothing to them."""
    unweighted: bool = False
    """Whether the headline tables show the unweighted and census figures too."""
    describe: Describes = "questions"
    """Whether intervals hold for new questions like these, or for this study's answers alone."""

    def __post_init__(self) -> None:
        if self.refusals not in REFUSAL_POLICIES:
            choices = ", ".join(REFUSAL_POLICIES)
            raise UserError(f"--refusals takes one of {choices}, not '{self.refusals}'.")
        if self.describe not in get_args(Describes):
            raise UserError(f"--describe takes questions or answers, not '{self.describe}'.")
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


@dataclass(frozen=True, eq=False)
class Lens:
    """One reading of the consensus and of each labeler, as columns for the estimator."""

    truth: Column
    columns: Mapping[str, Column]
    """Each labeler's verdicts, to hold against `truth`."""
    own: Mapping[str, Column]
    """Each labeler's verdicts in place of `truth`, for its own figure of the population.

    Under `exclude`, an answer that it calls a refusal has the value NaN, as in `truth`.
    """


@dataclass(frozen=True)
class Context:
    """One criterion of a study."""

    data: StudyData
    options: Options = field(default_factory=Options)
    with_subgroups: bool = True
    short: bool = False
    """Whether tables may leave out what one screen has no room for."""
    waves: Sequence[Group] = ()
    """The waves to which every table is restricted; by default, all."""

    def __post_init__(self) -> None:
        if not self.data.task.is_qa and self.options.refusals != Options().refusals:
            raise UserError("--refusals is for the task qa. This task says itself what is flagged.")

    def without_subgroups(self) -> "Context":
        other = replace(self, with_subgroups=False)
        vars(other).update(basis=self.basis)
        return other

    def on_finished_waves(self) -> "Context":
        """Without the waves that await their labels, where that leaves any out and any in."""
        finished = self.finished_waves
        if "wave" in self.whole.keys or len(finished) in (0, len(self.groups_by("wave"))):
            return self
        other = replace(self, with_subgroups=False, waves=finished)
        vars(other).update(basis=self.basis)
        return other

    def among(self, labelers: Sequence[str]) -> "Context":
        """For short tables, of these labelers alone."""
        kept = {name: each for name, each in self.data.labelers.items() if name in labelers}
        said = {name: self.data.said[name] for name in kept}
        data = replace(self.data, labelers=kept, said=said, judge=self.judge)
        data = replace(data, baseline=self.baseline)
        other = replace(self, data=data, with_subgroups=False, short=True)
        vars(other).update(basis=self.basis)
        return other

    @cached_property
    def basis(self) -> Basis:
        source = self.options.source or preferred_source(self.data.labels)
        return Basis(self.data, source, self.options.refusals, self.options.describe)

    @property
    def shows_unweighted(self) -> bool:
        """Of labels that were picked somehow, there is nothing else to show."""
        return self.options.unweighted or self.basis.kind == "unstated"

    @property
    def skips_unweighted(self) -> bool:
        """Their libraries take longer to load than a short report takes."""
        return self.short and not self.shows_unweighted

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
        data = self.data
        usual = default_baseline(data.task, data.labelers, self.judge)
        name = data.baseline or (data.design.baseline if data.design else usual)
        return name if name in self.data.labelers else None

    @property
    def rivals(self) -> list[tuple[str, str]]:
        """Each labeler with the baseline, with the primary judge, and with one that it revises."""
        labelers = self.data.labelers
        leaders = [name for name in (self.baseline, self.judge) if name in labelers]
        pairs = [
            (labeler, leader)
            for place, leader in enumerate(leaders)
            for labeler in labelers
            if leader and labeler not in leaders[: place + 1]
        ]
        revised = ((name, each.settings.get("revises", "")) for name, each in labelers.items())
        return list(dict.fromkeys([*pairs, *(pair for pair in revised if pair[1] in labelers)]))

    @cached_property
    def late(self) -> dict[str, Mask]:
        """For each labeler that may have seen labels, the answers whose labels it cannot have."""
        found = unseen_answers(self.basis)
        return {name: each for name, each in found.items() if name not in self.options.untuned}

    def unseen(self, labelers: Sequence[str | None]) -> Mask | None:
        """The answers whose labels may judge these labelers together; None if all may."""
        masks = [self.late[name] for name in labelers if name and name in self.late]
        return np.all(masks, axis=0) if masks else None

    def untestable(self, *labelers: str | None) -> list[str]:
        """The late labelers to blame, where no label that counts is new to all of these."""
        unseen, counted = self.unseen(labelers), self.basis.evidence.rows
        if unseen is None or unseen[counted].any():
            return []
        late = [name for name in labelers if name and name in self.late]
        return [name for name in late if not self.late[name][counted].any()] or late

    @property
    def revision(self) -> str | None:
        """The newest late labeler that has labels which it cannot have seen."""
        return next((name for name in reversed(self.late) if not self.untestable(name)), None)

    @property
    def judges(self) -> list[str]:
        return [name for name, each in self.data.labelers.items() if each.kind == "judge"]

    @property
    def criterion(self) -> Criterion:
        return self.data.task.criterion(self.data.criterion)

    @property
    def scale(self) -> Scale:
        return self.criterion.scale

    def flag(self, positions: Floats) -> Floats:
        """1 for a failure and 0 for a pass. In `qa`, the policy may clear a `refuse`."""
        if self.data.task.is_qa and self.options.refusals == "not-hallucination":
            positions = np.where(positions == REFUSE, CORRECT, positions)
        return self.scale.flags(positions)

    @cached_property
    def flags(self) -> dict[str, Codes]:
        """Per labeler and answer: 1 for a failure, 0 for a pass, negative for neither."""
        found = {}
        for name, said in self.data.said.items():
            flags = self.flag(said.positions)
            found[name] = np.where(np.isnan(flags), said.codes.clip(max=NONE), flags).astype(
                np.int8
            )
        return found

    @cached_property
    def subgroups(self) -> list[Group]:
        basis, names = self.basis, [wave.name for wave in self.basis.design.waves]
        waves = [Group(name, basis.waves == at, {"wave": name}) for at, name in enumerate(names)]
        several = waves if len(waves) > 1 else []
        return subgroups(self.data.answers, basis.population, self.data.task, several)

    def groups_by(self, column: str) -> list[Group]:
        return [group for group in self.subgroups if column in group.keys]

    @cached_property
    def named_groups(self) -> dict[str, Group]:
        """The groups that a reader may name. The first wave is one before there is a second."""
        groups = [Group(ALL, np.ones(len(self.data.answers), dtype=bool))]
        if self.data.design:
            groups.append(Group(FIRST_WAVE, self.basis.waves == 0, {"wave": FIRST_WAVE}))
        return {group.name: group for group in (*groups, *self.subgroups)}

    @cached_property
    def whole(self) -> Group:
        """What a table without subgroup rows describes: the study, or the chosen subgroup."""
        name = self.options.group
        if name == ALL:
            chosen = Group(ALL, np.ones(len(self.data.answers), dtype=bool))
        elif name in self.named_groups:
            chosen = self.named_groups[name]
        else:
            groups = ", ".join(self.named_groups)
            raise UserError(f"The study has no group '{name}'. Its groups: {groups}.")
        if not self.waves:
            return chosen
        waves = listed(wave.name for wave in self.waves)
        members = chosen.members & np.any([wave.members for wave in self.waves], axis=0)
        name = waves if name == ALL else f"{name} in {waves}"
        return Group(name, members, chosen.keys | {"wave": waves})

    @cached_property
    def pending(self) -> Ints:
        """The sampled answers whose labels the round still waits for."""
        sample = self.data.sample
        return np.setdiff1d(sample.loc[~sample["closed"], "row"], self.basis.evidence.rows)

    @cached_property
    def finished_waves(self) -> list[Group]:
        """Of several waves, those that have labels and wait for no more."""
        waves = self.groups_by("wave") if self.basis.design.later else []
        counted = self.basis.evidence.rows
        return [x for x in waves if x.members[counted].any() and not x.members[self.pending].any()]

    @cached_property
    def newcomers(self) -> Mask:
        """The answers that came after the draw, and that no wave holds yet."""
        return np.asarray(self.data.answers["in_frame"].to_numpy() & ~self.basis.population)

    @property
    def groups(self) -> list[Group]:
        """`whole`, followed by the subgroups unless one was chosen."""
        wanted = self.with_subgroups and self.options.group == ALL
        return [self.whole, *(self.subgroups if wanted else [])]

    @cached_property
    def flagged(self) -> Lens:
        """Labels and verdicts as flags. Under `exclude`, a refusal leaves the population."""
        levels = [0.0, 1.0, nan] if self.options.refusals == "exclude" else [0.0, 1.0]
        truth = Column(self.basis.outcomes, np.array(levels), revealed=True)
        lens = self._lens(truth, {name: Column.of_flags(f) for name, f in self.flags.items()})
        if self.options.refusals != "exclude":
            return lens
        own = {name: Column(codes, truth.levels) for name, codes in self.data.verdicts.items()}
        return replace(lens, own={name: self.as_known(name, each) for name, each in own.items()})

    def refused(self, labelers: Sequence[str]) -> Mask:
        """The answers that `exclude` leaves out as refusals by one of these labelers."""
        found = np.zeros(len(self.data.answers), dtype=bool)
        for name in labelers if self.options.refusals == "exclude" else ():
            found |= self.data.verdicts[name] == REFUSE
        return found

    @cached_property
    def rounded(self) -> Lens:
        """Labels and verdicts as the places of their classes, or of their nearest grades."""
        places = np.arange(len(self.scale.options), dtype=np.float64)
        nearest = self.scale.nearest(self.basis.positions)
        codes = np.where(self.basis.outcomes == NOT_ASKED, NOT_ASKED, nearest)
        columns = {name: Column(each, places) for name, each in self.data.verdicts.items()}
        return self._lens(Column(codes, places, revealed=True), columns)

    @cached_property
    def valued(self) -> Lens:
        """Labels and verdicts on the scale's own values."""
        if not self.scale.numeric:
            return self.rounded
        ends, columns = self.scale.steps[[0, -1]], {}
        truth = Column.of_values(self.basis.positions, self.rounded.truth.codes, ends)
        for name, said in self.data.said.items():
            columns[name] = Column.of_values(said.positions, said.codes, ends)
            # Splitting the cells by many values would leave too few labels in each part.
            if len(columns[name].levels) > _MOST_VALUES and name not in self.sampled:
                columns[name] = columns[name].as_outcome()
        return self._lens(replace(truth, revealed=True), columns)

    def _lens(self, truth: Column, columns: Mapping[str, Column]) -> Lens:
        known = {name: self.as_known(name, each) for name, each in columns.items()}
        return Lens(truth, known, known)

    def as_known(self, labeler: str, values: Column) -> Column:
        """A labeler's values. Those that followed the sample count on the sample alone."""
        return values.as_outcome(self.sampled[labeler]) if labeler in self.sampled else values

    @cached_property
    def sampled(self) -> dict[str, Mask]:
        """The labelers that followed the sample, and the answers on which their verdicts count."""
        found = {}
        for name, said in self.data.said.items():
            if "sample" in said.asked_for:
                follows = bool((said.codes[self.basis.population] == NOT_ASKED).any())
            else:
                follows = None in said.asked_for and self.basis.drawn.follows_sample(
                    said.codes >= 0
                )
            if follows:
                found[name] = self._judged_batches(said.codes)
        return found

    def _judged_batches(self, verdicts: Codes) -> Mask:
        """Each wave's sample, up to the first top-up that a labeler has not been through.

        Batches weigh the cells differently, so part of one would tilt the weights.
        """
        sample, seen = self.data.sample, np.zeros(len(verdicts), dtype=bool)
        for _, wave in sample.groupby(self.basis.waves[sample["row"]]):
            for batch, rows in wave.groupby("batch")["row"]:
                codes = verdicts[rows]
                if batch > 1 and ((codes == NOT_ASKED).any() or (codes < 0).all()):
                    break
                seen[rows] = True
        return seen

    def frame(self, design: Design) -> Frame:
        """The latest wave's frame, or the one that a draw by `design` would freeze."""
        data = self.data
        answers = data.answers[data.answers["in_frame"]]
        return data.frame.wave() if data.frame else Frame.cut(data.task, design, answers, data.said)

    def under(self, refusals: Refusals) -> "Context":
        """The same study under another refusal policy."""
        if refusals == self.options.refusals:
            return self
        return replace(self, options=replace(self.options, refusals=refusals))

"""A study's data under the reader's choices: what every table is built from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from analysis.evidence.data import StudyData
from analysis.evidence.encodings import Encodings
from analysis.evidence.gold import GoldLabels
from analysis.evidence.groups import ALL, Group, Subgroups
from analysis.evidence.leakage import LateLabelers
from analysis.evidence.options import Options
from analysis.evidence.roles import Roles
from study import Criterion, Design, Level, Scale, UserError, listed
from study.consensus import Refusals, preferred_source
from study.design.frame import Frame


@dataclass(frozen=True)
class Context:
    """One criterion of a study, and the parts that read it."""

    data: StudyData
    options: Options = field(default_factory=Options)
    with_subgroups: bool = True
    short: bool = False
    """Whether tables may leave out what one screen has no room for."""
    waves: Sequence[Group] = ()
    """The waves to which every table is restricted; by default, all."""
    wider: "Context | None" = None
    """The context that this one narrows. The same labels count in both."""

    def __post_init__(self) -> None:
        if not self.data.task.abstains and self.options.refusals != Options().refusals:
            raise UserError("--refusals needs a task with a class for abstaining, such as qa.")

    @classmethod
    def every(cls, data: StudyData, options: Options) -> list["Context"]:
        """A context for each chosen criterion at its own level, and then any for whole answers."""
        contexts = []
        for name in [options.criterion] if options.criterion else data.task.names:
            own = data.on(name, options.level)
            scale = data.task.criterion(name).scale
            # Units of classes that flag nothing say nothing of their answer.
            both = not options.level and (scale.failure or scale.numeric)
            for each in filter(None, (own, own.whole if both else None)):
                contexts.append(cls(each, replace(options, criterion=name, level=each.level)))
        return contexts

    @property
    def level(self) -> Level:
        """What the figures count, and so the noun for them."""
        return self.data.level

    @cached_property
    def of_answers(self) -> "Context":
        """The same criterion by whole answers, which are what is sampled."""
        return Context(self.data.whole, self.options) if self.data.whole else self

    @cached_property
    def gold(self) -> GoldLabels:
        if self.wider:
            return self.wider.gold
        source = self.options.source or preferred_source(self.data.labels)
        return GoldLabels(self.data, source, self.options.refusals, self.options.describe)

    @property
    def roles(self) -> Roles:
        return Roles(self.data)

    @cached_property
    def leakage(self) -> LateLabelers:
        return LateLabelers(self.data, self.gold, self.options.untuned)

    @cached_property
    def encoded(self) -> Encodings:
        return Encodings(self.data, self.gold)

    @cached_property
    def subgroups(self) -> Subgroups:
        return self.wider.subgroups if self.wider else Subgroups(self.gold)

    @cached_property
    def whole(self) -> Group:
        """What a table without subgroup rows describes: the study, or the chosen subgroup."""
        name = self.options.group
        if name == ALL:
            chosen = Group(ALL, np.ones(len(self.data.answers), dtype=bool))
        elif name in self.subgroups.named:
            chosen = self.subgroups.named[name]
        else:
            groups = ", ".join(self.subgroups.named)
            raise UserError(f"The study has no group '{name}'. Its groups: {groups}.")
        if not self.waves:
            return chosen
        waves = listed(wave.name for wave in self.waves)
        members = chosen.members & np.any([wave.members for wave in self.waves], axis=0)
        name = waves if name == ALL else f"{name} in {waves}"
        return Group(name, members, chosen.keys | {"wave": waves})

    @property
    def groups(self) -> list[Group]:
        """`whole`, followed by the subgroups unless one was chosen."""
        wanted = self.with_subgroups and self.options.group == ALL
        return [self.whole, *(self.subgroups.every if wanted else [])]

    @property
    def criterion(self) -> Criterion:
        return self.data.task.criterion(self.data.criterion)

    @property
    def scale(self) -> Scale:
        return self.criterion.scale

    @property
    def seed(self) -> int:
        return (self.data.design and self.data.design.seed) or 0

    @property
    def shows_unweighted(self) -> bool:
        """Whether to show unweighted figures: on request, or if there are no others."""
        return self.options.unweighted or self.gold.selection == "unstated"

    @property
    def skips_unweighted(self) -> bool:
        """Whether to leave unweighted figures out, as their libraries are slow to load."""
        return self.short and not self.shows_unweighted

    def frame(self, design: Design) -> Frame:
        """The latest wave's frame, or the one that sampling by `design` would freeze."""
        data = self.of_answers.data
        answers = data.answers[data.answers["in_frame"]]
        return data.frame.wave() if data.frame else Frame.cut(data.task, design, answers, data.said)

    def without_subgroups(self) -> "Context":
        return replace(self, with_subgroups=False, wider=self)

    def on_finished_waves(self) -> "Context":
        """The context without the waves that await labels, if others are finished."""
        finished = self.subgroups.finished_waves
        if not finished or "wave" in self.whole.keys or finished == self.subgroups.by("wave"):
            return self
        return replace(self.without_subgroups(), waves=finished)

    def among(self, labelers: Sequence[str]) -> "Context":
        """A context for short tables, which hold only these labelers."""
        kept = {name: each for name, each in self.data.labelers.items() if name in labelers}
        data = replace(self.data, judge=self.roles.judge, baseline=self.roles.baseline)
        data = replace(data, labelers=kept, said={name: data.said[name] for name in kept})
        return replace(self.without_subgroups(), data=data, short=True)

    def with_every_labeler(self) -> "Context":
        """The reverse of `among`."""
        return self.wider.with_every_labeler() if self.short and self.wider else self

    def under(self, refusals: Refusals) -> "Context":
        """The same study under another refusal policy."""
        if refusals == self.options.refusals:
            return self
        return replace(self, options=replace(self.options, refusals=refusals), wider=None)

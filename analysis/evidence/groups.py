"""The subgroups of a study: by system, dataset, the task's own columns, length and wave."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.estimators import Ints, Mask
from analysis.evidence.data import StudyData
from analysis.evidence.gold import GoldLabels
from study import FIRST_WAVE
from study.records import SIDES

ALL = "all"


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    members: Mask
    """One entry per answer of the study; intersect it with the population."""
    keys: dict[str, str] = field(default_factory=dict)
    """The column that it is cut by, such as `system` or `length`, for the group's rows."""

    def within(self, other: "Group") -> "Group":
        return replace(self, members=self.members & other.members)


@dataclass(frozen=True)
class Subgroups:
    gold: GoldLabels

    @cached_property
    def every(self) -> list[Group]:
        gold, names = self.gold, [wave.name for wave in self.gold.design.waves]
        waves = [Group(name, gold.waves == at, {"wave": name}) for at, name in enumerate(names)]
        return _subgroups(gold.data, gold.population, waves if len(waves) > 1 else [])

    def by(self, column: str) -> list[Group]:
        return [group for group in self.every if column in group.keys]

    @cached_property
    def named(self) -> dict[str, Group]:
        """The groups that a reader may name. The first wave is one before there is a second."""
        groups = [Group(ALL, np.ones(len(self.gold.data.answers), dtype=bool))]
        if self.gold.data.design or self.gold.newcomers.any():
            groups.append(Group(FIRST_WAVE, self.gold.waves == 0, {"wave": FIRST_WAVE}))
        return {group.name: group for group in (*groups, *self.every)}

    @cached_property
    def finished_waves(self) -> list[Group]:
        """In a study of several waves, those that have labels and wait for no more."""
        waves, gold = self.by("wave") if self.gold.design.later else [], self.gold
        labelled = (wave for wave in waves if wave.members[gold.evidence.rows].any())
        return [wave for wave in labelled if not wave.members[gold.pending].any()]


def _subgroups(data: StudyData, population: Mask, waves: Sequence[Group]) -> list[Group]:
    """The groups of each column that divides the population, under names that differ.

    A pair belongs to both its contestants, whichever side they stand on.
    """
    answers, task, (contestants, first, second) = data.answers, data.task, data.contestants
    groups = [
        Group(name, (first == place) | (second == place), {"contestant": name})
        for place, name in enumerate(contestants)
    ]
    for column in ("system", "dataset", *task.groups):
        if not contestants or column not in ("system", *SIDES):
            found = by_column(answers, population, column)
            groups += found if len(found) > 1 else []
    if not task.paired:
        groups += length_bands(answers["words"].to_numpy(), population)
    for wave in waves:
        # A wave that is a system of the same name, say, is one group.
        same = [g for g in groups if g.name == wave.name and (g.members == wave.members).all()]
        keys = same[0].keys | wave.keys if same else wave.keys
        groups = [*(g for g in groups if g not in same[:1]), replace(wave, keys=keys)]
    names = [ALL, *(group.name for group in groups)]
    for place, group in enumerate(groups):
        if names.count(group.name) > 1:
            groups[place] = replace(group, name=f"{next(iter(group.keys))} {group.name}")
    return groups


def length_bands(words: Ints, population: Mask, bands: int = 3) -> list[Group]:
    """Bands of about equal size; none if the lengths allow only one."""
    lengths = words[population]
    if not len(lengths):
        return []
    cuts = np.quantile(lengths, np.arange(1, bands) / bands, method="lower")
    band = np.searchsorted(np.unique(cuts), words)
    groups = []
    for number in np.unique(band[population]):
        held = words[population & (band == number)]
        span = "-".join(map(str, dict.fromkeys((held.min(), held.max()))))
        name = "1 word" if span == "1" else f"{span} words"
        groups.append(Group(name, band == number, {"length": name}))
    return groups if len(groups) > 1 else []


def by_column(answers: pd.DataFrame, population: Mask, column: str) -> list[Group]:
    codes, names = pd.factorize(answers[column])
    return [Group(names[x], codes == x, {column: names[x]}) for x in np.unique(codes[population])]

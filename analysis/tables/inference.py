"""A population figure as rows: its estimates, what stands beside them, and what they lean on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from analysis.estimators import Column, Estimate, Evidence, Family, Mask, Result, infer
from analysis.evidence import ALL, Context, Encoding, Group
from analysis.tables.caveats import figure_notes, labeler_notes, unjudged_notes
from analysis.tables.metric_sets import MetricSet
from analysis.tables.phrases import may_be_tuned
from analysis.tables.rows import Row, row

_LINEAR = ("mean", "win_rate", "precision", "accuracy")


@dataclass(frozen=True)
class Inference:
    """A family's figures of the consensus, then some labelers, then any `more` columns."""

    context: Context
    family: Family
    group: Group
    labelers: Sequence[str] = ()
    more: Sequence[Column] = ()
    evidence: Evidence | None = None
    """By default, all the labels that count."""
    encoding: Encoding | None = None
    """By default, flags."""
    replicates: int | None = None
    """By default, the estimator's usual number."""
    like: "Inference | None" = None
    """One that differs in its family alone, and whose counts and replicates this one shares."""

    @classmethod
    def of(
        cls, context: Context, metric_set: MetricSet, group: Group, labelers: Sequence[str] = ()
    ) -> "Inference":
        return cls(context, metric_set.family, group, labelers, encoding=metric_set.encoding)

    def of_family(self, family: Family) -> "Inference":
        return replace(self, family=family, like=self)

    @cached_property
    def result(self) -> Result:
        if self.like:
            return Result(self.like.result.replicates, self.family)
        return self._on(self.evidence or self.context.gold.evidence)

    def rows(self, beside: Sequence[str] = (), **keys: Any) -> Iterator[Row]:
        """A row a metric. `beside` names further keys, such as `census`, `answers` or `labels`."""
        sides = self._sides()
        for metric in self.result.figures:
            estimate, notes = self.reported(metric)
            shown: Row = {key: sides[key](metric) for key in beside if key in sides}
            yield row(metric, estimate, self.group, notes, **keys, **shown)

    def reported(self, metric: str) -> tuple[Estimate, list[str]]:
        """A metric's estimate as the report may show it, with its notes."""
        if late := self.context.leakage.untestable(*self.labelers):
            return Estimate(), [f"withheld, as {may_be_tuned(late)}"]
        estimate, notes = figure_notes(self.context, self.result, metric, nominal=not self.more)
        return estimate, notes + self._about_labelers

    @cached_property
    def _columns(self) -> list[Column]:
        encoding, late = self.encoding or self.context.encoded.flagged, self.context.leakage.late
        columns = encoding.columns
        # Its verdicts on labels that it has seen must not split the cells: they are too good.
        said = (columns[x].as_outcome() if x in late else columns[x] for x in self.labelers)
        return [encoding.truth, *said, *self.more]

    @cached_property
    def _unseen(self) -> Mask | None:
        return self.context.leakage.unseen(self.labelers)

    @cached_property
    def _judged(self) -> Mask:
        """The group's answers, less those on which a late labeler has no verdict."""
        members = self.group.members
        for name in self.labelers if self._unseen is not None else ():
            if name not in self.context.encoded.sampled:
                members = members & (self.context.data.verdicts[name] >= 0)
        return members

    @cached_property
    def _among(self) -> Mask:
        """The group, less any wave all of whose labels the labelers may have seen."""
        members, gold = self._judged, self.context.gold
        if self._unseen is None:
            return members
        waves, sampled = gold.waves, gold.drawn.rows
        fresh = members & np.isin(waves, waves[sampled[self._unseen[sampled]]])
        return fresh if fresh.any() and not self.more else members

    def _on(self, evidence: Evidence) -> Result:
        if self._unseen is not None:
            evidence = evidence.only(self._unseen[evidence.rows])
        columns, among, seed = self._columns, self._among, self.context.seed
        return infer(evidence, self.family, columns, among, seed=seed, replicates=self.replicates)

    @cached_property
    def _about_labelers(self) -> list[str]:
        if self.like:
            return self.like._about_labelers
        notes = list(labeler_notes(self.context, self.labelers, self.group))
        if (self._judged & ~self._among)[self.context.gold.population].any():
            notes.append("leaves out each wave that has no such label")
        return notes

    def _sides(self) -> dict[str, Callable[[str], object]]:
        context, result = self.context, self.result
        voters = (self.evidence or context.gold.evidence).voters
        sides: dict[str, Callable[[str], object]] = {
            "answers": lambda _: result.tally.size.sum() // voters,
            "labels": lambda _: int(result.tally.labelled.sum()),
            "unbiased": self._is_unbiased,
            "p_value": lambda metric: result[metric].p_value,
        }
        if not context.skips_unweighted:
            sides["unweighted"] = result.unweighted
            everywhere = context.encoded.sampled.keys().isdisjoint(self.labelers)
            if context.gold.census and everywhere and self._unseen is None:
                sides["census"] = lambda metric: self._census.unweighted(metric)
        return sides

    @cached_property
    def _census(self) -> Result:
        if self.like:
            return Result(self.like._census.replicates, self.family)
        return self._on(self.context.gold.census or self.context.gold.evidence)

    def _is_unbiased(self, metric: str) -> bool:
        """Whether the figure is a fixed linear function of whole cells that all have a label."""
        context, tally, design = self.context, self.result.tally, self.context.data.design
        return bool(
            metric in (context.data.task.rate, *_LINEAR)
            and self.group.name == ALL
            and (context.level == "answer" or tally.complete)
            and context.gold.selection in ("sample", "census")
            and not (len(context.gold.provisional) or context.gold.design.until)
            and not isnan(self._columns[0].levels.sum())
            and {*self.labelers} <= {context.roles.baseline, design and design.judge}
            and not any(each.revealed for each in self._columns[1:])
            and len(np.unique(tally.cell)) == len(tally.cell)
            and not (len(tally.open_part) or tally.borrowed.any())
        )


def own_figures(
    context: Context, metric_set: MetricSet, labeler: str | None, members: Mask
) -> dict[str, float]:
    """A population's figures if a labeler's verdicts were the truth; none if it saw a sample."""
    if labeler is None or labeler in context.encoded.sampled:
        return {}
    result = own_result(context, metric_set, labeler, members)
    values = {name: result.point(name) for name in result.figures}
    return {name: value for name, value in values.items() if not isnan(value)}


def own_result(context: Context, metric_set: MetricSet, labeler: str, members: Mask) -> Result:
    """The figures of some answers by the verdicts of a labeler that was meant for them all."""
    said = metric_set.encoding.own[labeler].as_outcome()
    return infer(context.gold.whole(members), metric_set.family, [said], seed=context.seed)


def verdict_rows(
    context: Context, family: Family, labeler: str, columns: list[Column], group: Group, **keys: Any
) -> Iterator[Row]:
    """Figures of a labeler's own verdicts, which are weighted if it followed the sample."""
    gold, sampled = context.gold, context.encoded.sampled.get(labeler)
    evidence = gold.whole(gold.population & group.members) if sampled is None else gold.drawn
    outcomes = [each.as_outcome(True if sampled is None else sampled) for each in columns]
    result = infer(evidence, family, outcomes, group.members, seed=context.seed)
    for metric in result.figures:
        estimate, notes = figure_notes(context, result, metric, labels=False)
        notes += unjudged_notes(context, labeler, group)
        yield row(metric, estimate, group, notes, labeler=labeler, **keys)

"""A group's answers as some labelers see them: classes, weights and what a row must say of them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cache, cached_property, partial
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from analysis.estimators import Codes, Estimate, Evidence, Floats, Ints, Mask, Ranking, dense_ranks
from analysis.estimators.linearised import UndefinedError, Units
from analysis.evidence import Context, Group
from analysis.tables import Row, leaves_out, phrases, row
from study import CONSENSUS, count
from study.consensus import CORRECT, INCORRECT, NONE, NOT_ASKED, REFUSE, apply_policy

Estimates = Mapping[str, Estimate]
Measure = Callable[["View"], Estimates]
Noted = dict[str, tuple[Estimate, list[str]]]


class Grading:
    """Every labeler's classes, for one table's groups. `three_classes` keeps refusals apart."""

    def __init__(self, context: Context, *, three_classes: bool = False) -> None:
        self.context = context.under("exclude") if three_classes else context
        self.three_classes = three_classes

    def of(self, group: Group) -> "Subset":
        return Subset(self, group)

    @property
    def labelers(self) -> list[str]:
        """Every labeler, and then the consensus once there are labels."""
        return list(self.grades)

    @cached_property
    def grades(self) -> dict[str, Codes]:
        """Per labeler and answer, a pass or a failure; or its class under a refusal policy."""
        context = self.context
        grades = dict(context.encoded.flags)
        if context.data.task.abstains:
            policy = context.options.refusals
            grades = {n: apply_policy(codes, policy) for n, codes in context.data.verdicts.items()}
        if context.gold.selection != "none":
            rows = context.gold.evidence.rows
            grades[CONSENSUS] = np.full(len(context.data.answers), NOT_ASKED, dtype=np.int8)
            grades[CONSENSUS][rows] = context.gold.outcomes[rows]
        return grades

    def follows_sample(self, labeler: str) -> bool:
        """Whether a labeler's verdicts, or the consensus, count on the sample alone."""
        return labeler == CONSENSUS or labeler in self.context.encoded.sampled

    @cached_property
    def sampled_detectors(self) -> set[str]:
        drawn, scores = self.context.gold.drawn, self.context.data.scores
        return {name for name, each in scores.items() if drawn.follows_sample(~np.isnan(each))}


class Subset:
    """The answers of one group that are in the population."""

    def __init__(self, grading: Grading, group: Group) -> None:
        self.grading, self.context, self.group = grading, grading.context, group
        self.members: Mask = group.members & self.context.gold.population
        self.rows: Ints = np.flatnonzero(self.members)
        self.questions: Ints = pd.factorize(self.context.data.questions[self.rows])[0]
        # Neither cache may refer to `self`, or their large arrays would wait for the collector.
        scores, rows = self.context.data.scores, self.rows
        self.ranks = cache(lambda name: dense_ranks(scores[name][rows]))
        """A detector's dense ranks among these answers."""
        self._view = cache(partial(View, copy(self)))

    @cached_property
    def detectors(self) -> list[str]:
        """Those that were run on any of these answers."""
        every = self.context.data.scores
        scored = {name for name, each in every.items() if not np.isnan(each[self.rows]).all()}
        return [name for name in every if name in scored or len(self._reasons(name))]

    def view(self, *labelers: str, detectors: Sequence[str] = ()) -> "View":
        """The answers that all these labelers graded, for figures of these detectors."""
        return self._view(labelers, not self.grading.sampled_detectors.isdisjoint(detectors))

    def unscored(self, detector: str) -> list[str]:
        """The note on the answers that have no score."""
        missing = int(np.isnan(self.context.data.scores[detector][self.rows]).sum())
        if not missing:
            return []
        why = "".join(f" ({reason})" for reason in self._reasons(detector).dropna().mode()[:1])
        return leaves_out(missing, "answer", f"score from {detector}{why}")

    def _reasons(self, detector: str) -> pd.Series:
        """Why a detector that was run on these answers has no score for some."""
        undefined = self.context.data.undefined_scores[detector]
        return undefined["reason"][self.members[undefined["row"].to_numpy(dtype=np.int64)]]


class View:
    """A subset's answers with weights: all, where a labeler saw all, and then the sampled ones."""

    def __init__(
        self,
        subset: Subset,
        labelers: Sequence[str],
        weighted: bool = False,
        settled: frozenset[int] | None = None,
    ) -> None:
        """`settled` takes open answers in these cells as hallucinations, the others as correct."""
        self.subset, self.labelers, self.data = subset, labelers, subset.context.data
        grading, context = subset.grading, subset.context
        self._on_sample = [name for name in labelers if weighted or grading.follows_sample(name)]
        self._late = [x for x in labelers if x in context.leakage.late and CONSENSUS in labelers]
        grades = {name: grading.grades[name] for name in labelers}
        if settled is not None:
            grades[CONSENSUS] = grades[CONSENSUS].copy()
            failing = np.isin(context.gold.evidence.cells[self._open], list(settled))
            grades[CONSENSUS][self._open] = np.where(failing, INCORRECT, CORRECT)
        everyone = len(self._on_sample) < len(labelers) or not labelers
        whole = np.arange(len(subset.rows) if everyone else 0)
        self.places, self.units = whole, Units(subset.questions[whole])
        self.joint = np.ones(len(whole))
        """The weights of a figure that needs all the labelers' grades of each answer."""
        self.withheld: str | None = None
        """Why these labels do not speak for the population yet."""
        self._stand_ins: list[str] = []
        if self._on_sample:
            evidence = self._sample(grades)
            weights = self._weigh(evidence)
            inside, strata = subset.members[evidence.rows], evidence.strata
            sampled = np.searchsorted(subset.rows, evidence.rows[inside])
            self.places = np.concatenate([whole, sampled])
            sizes, taken = evidence.by_stratum()
            questions = pd.factorize(subset.questions[self.places])[0]
            self.units = Units(questions, strata[evidence.rows[inside]], taken, sizes)
            self.joint = np.concatenate([0 * self.joint, weights[inside]])
        self.rows: Ints = subset.rows[self.places]
        self.grades = {name: each[self.rows] for name, each in grades.items()}
        usable = {
            name: (each >= 0) & ((each != REFUSE) | grading.three_classes)
            for name, each in self.grades.items()
        }
        self.joint *= np.all(list(usable.values()), axis=0)
        full = [usable[name] for name in labelers if name not in self._on_sample]
        known = (np.arange(len(self.rows)) < len(whole)) * np.all(full, axis=0) * 1.0
        if self._on_sample and context.options.refusals == "exclude" and not grading.three_classes:
            known = self.joint  # Only the sample shows which answers leave the population.
        self.weights = {n: self.joint if n in self._on_sample else known for n in labelers}
        self._corner = cache(partial(View, subset, labelers, weighted))

    @property
    def classes(self) -> Codes:
        """The first labeler's."""
        return self.grades[self.labelers[0]]

    def ranking(self, labeler: str, detector: str, *also_scored: str) -> Ranking:
        """A detector's scores against a labeler's classes."""
        weights, scores = self.weights[labeler], self.data.scores
        for name in (detector, *also_scored):
            weights = weights * ~np.isnan(scores[name][self.rows])
        ranks = self.subset.ranks(detector)[self.places]
        if 2 * len(ranks) < len(self.subset.rows):
            ranks = dense_ranks(ranks)
        # A paired figure doubts one labeler's classes, or the two doubts would cancel.
        doubted = labeler == self.labelers[-1] and self.subset.grading.follows_sample(labeler)
        sampled = len(self.units.strata) if doubted else 0
        return Ranking(ranks, self.grades[labeler] == INCORRECT, weights, sampled)

    def measure(self, metrics: Collection[str], figure: Measure) -> Noted:
        """A figure as the report may show it, with each metric's notes."""
        if self.withheld:
            return {metric: (Estimate(), [self.withheld]) for metric in metrics}
        found = attempt(metrics, partial(self._widened, figure))
        return {metric: (found[metric][0], found[metric][1] + self.notes) for metric in metrics}

    def table(
        self, metrics: Collection[str], figure: Measure, notes: Sequence[str] = (), **keys: Any
    ) -> Iterator[Row]:
        """The rows of a figure, whose intervals treat the questions as a sample."""
        for metric, (estimate, own) in self.measure(metrics, figure).items():
            yield row(metric, estimate, self.subset.group, [*own, *notes], "questions", **keys)

    @cached_property
    def notes(self) -> list[str]:
        subset, notes = self.subset, []
        for name in self.labelers:
            grades = subset.grading.grades[name][subset.rows]
            if name != CONSENSUS and subset.grading.follows_sample(name):
                notes.append(f"{name} was asked only about the sample, which is weighted")
            elif name != CONSENSUS:
                notes += leaves_out(int((grades < 0).sum()), "answer", f"verdict from {name}")
            if not subset.grading.three_classes and (refused := int((grades == REFUSE).sum())):
                notes.append(f"leaves out {count(refused, 'refusal')} by {name}")
        notes += [*self._stand_ins, *phrases.unseen_only(self._late)]
        if self._on_sample and np.count_nonzero(self.joint) < phrases.FEW_LABELS:
            notes.append(phrases.THIN)
        if opened := int(subset.members[self._open].sum()):
            notes.append(phrases.open_answers(opened))
        return notes

    @cached_property
    def _open(self) -> Ints:
        grades = self.subset.grading.grades
        return np.flatnonzero(grades[CONSENSUS] == NONE if CONSENSUS in self.labelers else [])

    def _sample(self, grades: Mapping[str, Codes]) -> Evidence:
        context = self.subset.context
        evidence = context.gold.evidence if CONSENSUS in grades else context.gold.drawn
        evidence = context.gold.in_waves_of(self.subset.rows, evidence)
        for name in self._on_sample:
            if name == CONSENSUS:
                evidence = evidence.only(grades[name][evidence.rows] >= 0)
            elif name in context.encoded.sampled:
                evidence = evidence.only(context.encoded.sampled[name][evidence.rows])
        if (unseen := context.leakage.unseen(self._late)) is not None:
            evidence = evidence.only(unseen[evidence.rows])
        return evidence

    def _weigh(self, evidence: Evidence) -> Floats:
        """The sampled answers' weights, noting who stands in for whom."""
        gold, weights = self.subset.context.gold, evidence.weights()
        cells, strata = evidence.cells[evidence.rows], evidence.strata[evidence.rows]
        empty = np.setdiff1d(np.flatnonzero(evidence.sizes), cells)
        withheld = bool(np.isnan(weights).any()) or not len(weights)
        partly = bool((np.isin(evidence.cells, cells) & ~np.isin(evidence.strata, strata)).any())
        names = [evidence.names[cell] for cell in empty]
        self._stand_ins = list(phrases.stand_in_notes(names, withheld=withheld, partly=partly))
        if gold.selection == "unstated":
            self.withheld = phrases.UNSTATED
        elif late := self.subset.context.leakage.untestable(*self._late):
            self.withheld = f"withheld, as {phrases.may_be_tuned(late)}"
        elif withheld:
            self.withheld = self._stand_ins[0]
        return np.nan_to_num(weights, nan=1.0)

    def _widened(self, figure: Measure) -> Estimates:
        """A figure whose interval spans each cell's open answers all passing, or all failing."""
        found, opened = figure(self), self._open[self.subset.members[self._open]]
        cells = np.unique(self.subset.context.gold.evidence.cells[opened])

        @cache
        def at(failing: frozenset[int]) -> Estimates:
            try:
                return figure(self._corner(failing))
            except UndefinedError:
                return found

        def settled(metric: str, choices: Ints) -> Estimate:
            return at(frozenset(cells[choices == 1].tolist()))[metric]

        def widened(metric: str) -> Estimate:
            alone = [settled(metric, each).value for each in np.eye(len(cells), dtype=np.int64)]
            none = settled(metric, 0 * cells).value
            values = np.array([[none, each] for each in alone])
            return found[metric].widened(values, partial(settled, metric))

        return {metric: widened(metric) for metric in found} if len(cells) else found


def attempt(metrics: Collection[str], figure: Callable[[], Estimates]) -> Noted:
    """A figure's estimates with the notes on their gaps, or why it has none of `metrics`."""
    try:
        return {name: (each, gaps(each)) for name, each in figure().items()}
    except UndefinedError as why:
        return {metric: (Estimate(), [f"undefined: {why}"]) for metric in metrics}


def gaps(estimate: Estimate) -> list[str]:
    """The note on an estimate that lacks a part."""
    if isnan(estimate.value):
        return ["undefined: there is nothing to divide by"]
    return ["no interval: these answers cannot bound it"] if isnan(estimate.low) else []

"""`labelaudit plan`: what label budgets would buy, and what they would cost."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan

import numpy as np
import pandas as pd

from analysis.estimators import Estimate, Ints
from analysis.estimators.agreement import split_shares
from analysis.evidence import ALL, Context, Group
from analysis.planning.expectation import Expectation, Foreseen
from analysis.tables import Row, Unavailable, declare, needs, row
from study import Design, UserError, count
from study.design.allocation import allocate
from study.design.frame import Frame
from study.design.roles import default_baseline
from study.design.votes import Votes, judgments

_BUDGETS = (50, 100, 150, 200, 300, 400, 600, 800, 1200, 1600)
_ASSUMED_SECONDS = 20.0
_ASSUMED_SPLIT = 0.12
"""The share of answers on which two annotators differ, until votes say otherwise."""


@dataclass(frozen=True)
class Plan:
    context: Context
    frame: Frame
    """One wave. It holds answers, also where the figures count their units."""
    annotators: int = 3
    seconds: float | None = None
    """Per label. By default the annotators' median so far, or failing that an assumed 20."""
    wave: str | None = None
    """The frame's name, where the study has other waves too."""

    def under(self, votes: Votes, overlap: float) -> "Plan":
        design = replace(self.frame.design, votes=votes, overlap=overlap)
        return replace(self, frame=replace(self.frame, design=design))

    def rows(self, budgets: Sequence[int] = ()) -> Iterator[Row]:
        """Per budget and figure, the expected interval width as the row's `estimate`."""
        held, size = len(self.sample), len(self.frame.rows)
        for budget in budgets:
            self.frame.strata.check_budget(budget)
            if budget < held:
                raise UserError(f"The sample already has {held:,} answers; plan for that or more.")
        usual = [n for n in (*_BUDGETS, held, 2 * held, 4 * held) if self.least <= n < size]
        if size <= _BUDGETS[-1] or not usual:
            usual.append(size)
        describes, named = self.context.options.describe, {"wave": self.wave} if self.wave else {}
        whole = Group(self.wave or ALL, self.context.gold.population, named)
        for budget in sorted(set(budgets or usual)):
            keys: Row = {"budget": budget, "votes": self.frame.design.votes}
            keys |= {"judgments": round(self.judgments(budget)), "hours": self.hours(budget)}
            keys |= {"criterion": self.context.criterion.name, "level": self.context.level}
            for figure in self.expectation.figures:
                for metric, width in self.expectation.widths(figure, self.labels(budget)).items():
                    notes = ["undefined: it is not expected to exist"] if isnan(width) else []
                    notes.append(self.grounds)
                    own = {"labeler": figure.labeler, **keys}
                    yield row(metric, Estimate(width), whole, notes, describes, **own)

    def width(self, budget: int, metric: str, figures: Sequence[Foreseen] = ()) -> float:
        """The expected width of `metric`'s widest interval, by default over both roles."""
        figures = figures or [x for x in self.expectation.figures if metric in x.metric_set.metrics]
        labels = self.labels(budget)
        return float(np.fmax.reduce([self.expectation.widths(x, labels)[metric] for x in figures]))

    def budget_for(self, width: float, metric: str, figures: Sequence[Foreseen] = ()) -> int | None:
        """The smallest budget that makes the intervals that narrow; None if no budget does."""

        def too_wide(n: int) -> bool:
            return self.width(n, metric, figures) > width

        size, low, high = len(self.frame.rows), self.least, self.least
        if too_wide(size):
            return None
        while high < size and too_wide(high):
            low, high = high + 1, min(2 * high, size)
        return bisect_left(range(high), True, lo=low, key=lambda n: not too_wide(n))

    def out_of_reach(self, metric: str, figures: Sequence[Foreseen] = ()) -> str:
        """Why no budget is large enough."""
        rows = self.frame.rows
        least = self.width(len(rows), metric, figures)
        narrowest = f"with every answer labelled, expect a width of {least:.3f}"
        if self.context.options.describe == "answers":
            return f"{narrowest}, as each has only one vote"
        questions = count(len(np.unique(self.context.of_answers.data.questions[rows])), "question")
        whose = f"the wave {self.wave}" if self.wave else "the study"
        return (
            f"{whose} has too few questions. It has {questions}, and {narrowest}. Add questions, "
            "or plan for these answers alone with --describe answers"
        )

    @cached_property
    def sample(self) -> pd.DataFrame:
        return self.frame.own(self.context.of_answers.data.sample)

    @cached_property
    def done(self) -> int:
        return int(self.sample["row"].isin(self.context.of_answers.gold.evidence.rows).sum())

    @cached_property
    def votes_per_answer(self) -> float:
        """Or per unit."""
        design = self.frame.design
        return judgments(design.votes, design.overlap, self.annotators, self._split)

    @cached_property
    def _split(self) -> float:
        gold = self._finest.gold
        regular = [name for name in gold.raters if name not in gold.tie_breakers]
        splits = split_shares(gold.votes(regular, gold.looked))
        seen = splits[~np.isnan(splits)]
        return float(seen.mean()) if len(seen) >= _BUDGETS[0] else _ASSUMED_SPLIT

    def judgments(self, budget: float) -> float:
        """All annotators' votes together, on the answers still unlabelled, or on their units."""
        strata, sizes = self.frame.strata, self._sizes[self.frame.rows]
        labels = self.labels(round(budget)) if budget >= self.least else strata.size
        each = labels @ (np.bincount(strata.of, sizes) / strata.size) / labels.sum()
        return float((budget - self.done) * each * self.votes_per_answer)

    @cached_property
    def _finest(self) -> Context:
        units = self.context.data.units
        return Context(units, self.context.options) if units else self.context

    @cached_property
    def _sizes(self) -> Ints:
        """Each answer's number of units, or 1."""
        answers = len(self.context.of_answers.data.answers)
        return np.bincount(self._finest.data.owners, minlength=answers)

    def hours(self, budget: float) -> float:
        return self.judgments(budget) * self.seconds_per_label / 3600

    @cached_property
    def seconds_per_label(self) -> float:
        # The time of an answer's form stands on each of its labels.
        labels, owners = self._finest.gold.labels, self._finest.data.owners
        timed = (labels["seconds"] / self._sizes[owners[labels["row"].to_numpy(int)]]).dropna()
        return self.seconds or (float(timed.median()) if len(timed) else _ASSUMED_SECONDS)

    @cached_property
    def labelled(self) -> Ints:
        """The answers whose labels inform the plan; none where their selection is unknown."""
        gold = self.context.gold
        rows = gold.evidence.rows
        return rows[~np.isnan(gold.positions[rows]) & (gold.selection != "unstated")]

    @property
    def grounds(self) -> str:
        labels = len(self.labelled)
        rates = f"the {count(labels, 'label')} so far" if labels else "assumed rates in each cell"
        return f"expected width of the 95% interval, from {rates}"

    @property
    def least(self) -> int:
        return max(self.frame.strata.least_budget, len(self.sample))

    def metric(self, wanted: str | None) -> str:
        """The figure to plan for: by default precision, or where nothing is flagged, kappa."""
        known = [metric for each in self.expectation.figures for metric in each.metric_set.metrics]
        if wanted in (None, "precision") and "precision" not in known:
            return next((metric for metric in known if metric.endswith("kappa")), known[0])
        wanted = self.context.data.task.rate if wanted == "rate" else wanted or "precision"
        if wanted not in known:
            choices = ", ".join(dict.fromkeys(known))
            if not self.context.data.contestants[0]:
                choices += ", or SYSTEM-OTHER.METRIC for a figure of the population"
            raise UserError(f"This study has no figure '{wanted}'. --metric takes: {choices}.")
        return wanted

    @cached_property
    def expectation(self) -> Expectation:
        expected = Expectation.of(self.context, self.frame, self.labelled)
        if self.frame.design.votes != "one":
            return expected
        # Of three voters, one is outvoted half as often as two differ.
        single = len(self.labelled) and self.context.gold.design.votes == "one"
        return replace(expected, voters=self.annotators, dissent=0 if single else self._split / 2)

    def labels(self, n: int) -> Ints:
        """Per stratum, if the uniform arm came out exactly as expected."""
        strata = self.frame.strata
        held = strata.count(self.frame.places(self.sample))
        uniform = np.diff(np.cumsum(strata.size) * (n // 2) // len(strata.of), prepend=0)
        if np.maximum(uniform, held).sum() > n:
            uniform = np.minimum(uniform, held)
        return allocate(strata, uniform, held, n, self.frame.design.disagreement_share)


@declare(
    "Expected interval widths by budget",
    keys=("budget", "labeler"),
    columns=("judgments", "hours"),
    unprinted=["votes"],
    needs=[needs.WHOLE_STUDY],
)
def plan(context: Context) -> Iterator[Row]:
    data, judge = context.data, context.roles.judge
    baseline = default_baseline(data.task, data.labelers, judge)
    try:
        frame = context.frame(Design(judge=judge, baseline=baseline, criterion=data.criterion))
    except UserError:
        why = "needs answers with their verdicts: `labelaudit import STUDY FILE`"
        raise Unavailable(why) from None
    later = context.gold.design.later
    return Plan(context, frame, wave=later[-1].name if later else None).rows()

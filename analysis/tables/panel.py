"""Raters' votes side by side, be they annotators or labelers, and the rows on how they agree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from analysis.context import Context
from analysis.estimators import Estimate, Evidence, infer
from analysis.estimators.agreement import Pair, cohen, mean_cohen, shared_answers, vote_column
from analysis.estimators.estimate import Codes, Mask
from analysis.estimators.figures import Family
from analysis.phrases import leaves_out
from analysis.tables.caveats import figure_notes
from analysis.tables.rows import Row, row
from study.consensus import NONE, REFUSE


@dataclass(frozen=True)
class Panel:
    """Raters' votes on `evidence.rows`."""

    context: Context
    evidence: Evidence
    names: Sequence[str]
    votes: Codes
    cast: Mask
    """Where a vote was cast, even on an answer that then left the population."""
    classes: int = 2

    @classmethod
    def of_annotators(cls, context: Context, classes: int = 2) -> "Panel":
        """Agreement needs no consensus, so it uses answers that still wait for a vote too."""
        basis = context.basis
        given = votes = basis.votes(basis.raters, basis.looked)
        if classes == 2:
            votes = context.flag(given)
            votes[basis.outcomes[basis.looked] == REFUSE] = NONE
        evidence = replace(basis.drawn, rows=basis.looked)
        if basis.kind != "sample":
            evidence = basis.pooled(basis.looked)
        return cls(context, evidence, basis.raters, votes, given >= 0, classes)

    @classmethod
    def of_labelers(cls, context: Context, names: Sequence[str], leaving: Mask) -> "Panel":
        """On the answers that all judged, less those `leaving`; or as estimated from the sample."""
        basis, columns = context.basis, [context.columns[name] for name in names]
        evidence = basis.drawn
        if not any(column.revealed for column in columns):
            judged = basis.population & np.all([each.codes >= 0 for each in columns], axis=0)
            evidence = Evidence(judged - 1, np.flatnonzero(judged))
        rows = evidence.rows
        seen = np.column_stack([(c.codes[rows] >= 0) | (not c.revealed) for c in columns])
        votes = np.nan_to_num(np.column_stack([each.at(rows) for each in columns]), nan=NONE)
        votes[leaving[rows]] = NONE
        return cls(context, evidence, names, votes.astype(np.int8), seen)

    def among(self, names: Sequence[str]) -> "Panel":
        columns = [self.names.index(name) for name in names]
        return replace(self, names=names, votes=self.votes[:, columns], cast=self.cast[:, columns])

    def without_tie_breakers(self) -> "Panel":
        return self.among([n for n in self.names if n not in self.context.basis.tie_breakers])

    @property
    def pairs(self) -> dict[Pair, int]:
        return shared_answers(self.votes)

    def pair_rows(self, pair: Pair, marks: Sequence[str] = ()) -> list[Row]:
        """Cohen's kappa and the raw agreement of two raters."""
        two = self.among([self.names[place] for place in pair])
        return list(two.rows(cohen, marks=marks, raters=two.names))

    def rows(
        self, family: Family, *, votes: int | None = None, marks: Sequence[str] = (), **keys: Any
    ) -> Iterator[Row]:
        """Figures of the answers with two votes or more, or with exactly `votes`.

        `marks` say why these answers are no random sample, so that there is no interval.
        """
        context, group, cast = self.context, self.context.whole, self.cast.sum(axis=1)
        shared = cast >= 2 if votes is None else cast == votes
        labels = int((shared & group.members[self.evidence.rows]).sum())
        keep = shared | bool(marks)
        evidence = self.evidence.only(keep)
        column = vote_column(self.votes[keep], evidence.rows, len(evidence.cells), self.classes)
        result = infer(evidence, family, [column], group.members, seed=context.seed)
        for metric in result.figures:
            estimate, notes = Estimate(), ["undefined: no answer was labelled by two of them"]
            if labels:
                estimate, notes = figure_notes(context, result, metric)
            if marks:
                estimate = Estimate(estimate.value)
            plain: Row = {"unweighted": result.unweighted(metric), "labels": labels}
            yield row(metric, estimate, group, [*marks, *notes], **keys, **plain)

    def mean_kappa(self, kappas: dict[Pair, Row], **keys: Any) -> Row:
        """The mean of the pairs' own rows, weighted by their answers, with a joint interval."""
        known = {pair: each for pair, each in kappas.items() if each["estimate"] is not None}
        counted = known or {p: each for p, each in kappas.items() if each["unweighted"] is not None}
        [first, *others] = (counted or kappas).values()
        mean = {key: value for key, value in first.items() if key != "raters"}
        if counted and others:
            shared = {pair: each["labels"] for pair, each in counted.items()}
            [mean] = self.rows(partial(mean_cohen, shared=shared))
            if not known:
                return mean | {"estimate": None, "notes": first["notes"], **keys}
            if mean["estimate"] is not None:
                values = [each["estimate"] for each in known.values()]
                value = round(float(np.average(values, weights=list(shared.values()))), 12)
                mean |= {"estimate": value, "low": min(mean["low"], value)}
                mean |= {"high": max(mean["high"], value)}
        left_out = leaves_out(len(kappas) - len(known), "pair", "kappa") if known else []
        return mean | {"metric": "mean_cohen_kappa", "notes": mean["notes"] + left_out, **keys}

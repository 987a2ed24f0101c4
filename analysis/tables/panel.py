"""Raters' votes side by side, be they annotators or labelers, and the rows on how they agree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from analysis.estimators import Estimate, Evidence, Floats, Ints, Mask, Result, agreement, infer
from analysis.estimators.agreement import Kappa, RaterPair, Shared, mean_of_pairs, vote_column
from analysis.estimators.figures import Family, kappa, within
from analysis.estimators.grades import interval_alpha, pair_on_scale, weighted_kappa
from analysis.evidence import Context
from analysis.tables import Row, leaves_out, row
from analysis.tables.caveats import figure_notes
from study.consensus import REFUSE


def coefficients(context: Context) -> list[str]:
    """The metrics that the table `agreement` may hold."""
    names = ["krippendorff_alpha", "raw_agreement"]
    if context.scale.numeric:
        names += ["weighted_kappa", "mean_weighted_kappa"]
    if context.scale.failure or not context.scale.numeric:
        names += ["cohen_kappa", "mean_cohen_kappa", "fleiss_kappa", "gwet_ac1"]
    return names


@dataclass(frozen=True)
class Panel:
    """Raters' votes on `evidence.rows`: as flags, or as the scale's own values."""

    context: Context
    evidence: Evidence
    names: Sequence[str]
    votes: Floats
    cast: Mask
    """Where a vote was cast, even on an answer that then left the population."""
    flags: bool

    @classmethod
    def of_annotators(
        cls, context: Context, *, own: bool = False, rows: Ints | None = None
    ) -> Self:
        """The annotators' votes: as flags if there are any, unless `own` asks for values.

        Agreement needs no consensus, so it uses answers that still wait for a vote too.
        """
        gold, flags = context.gold, bool(context.scale.failure) and not own
        rows = gold.looked if rows is None else rows
        given = votes = gold.votes(gold.raters, rows, deciding=flags)
        if flags:
            votes = within(context.encoded.flag(given), gold.outcomes[rows, None] != REFUSE)
        sampled = gold.selection == "sample"
        evidence = replace(gold.drawn, rows=rows) if sampled else gold.pooled(rows)
        return cls(context, evidence, gold.raters, votes, ~np.isnan(given), flags)

    @classmethod
    def of_labelers(cls, context: Context, names: Sequence[str]) -> "Panel":
        """Labelers' verdicts on the answers that all judged, or on the sample if one did that."""
        data, flags, evidence = context.data, bool(context.scale.failure), context.gold.drawn
        if context.encoded.sampled.keys().isdisjoint(names):
            judged = np.all([context.gold.population, *(data.verdicts[n] >= 0 for n in names)], 0)
            evidence = context.gold.whole(judged)
        said, encoded = [data.said[name] for name in names], context.encoded
        rows, everywhere = evidence.rows, np.ones(len(data.answers), dtype=bool)
        seen = np.column_stack([encoded.sampled.get(name, everywhere)[rows] for name in names])
        votes = np.column_stack([(x.deciding if flags else x.positions)[rows] for x in said])
        votes = within(encoded.flag(votes) if flags else votes, ~encoded.refused(names)[rows, None])
        return cls(context, evidence, names, votes, seen, flags)

    @property
    def numeric(self) -> bool:
        return self.context.scale.numeric and not self.flags

    @property
    def corners(self) -> Floats:
        """The votes that a doubting label may hold."""
        steps = np.array([0.0, 1.0]) if self.flags else self.context.scale.steps
        return steps[[0, -1]] if self.numeric else steps

    @property
    def pairs(self) -> Shared:
        return agreement.shared_answers(self.votes)

    def among(self, places: list[int]) -> "Panel":
        names = [self.names[place] for place in places]
        return replace(self, names=names, votes=self.votes[:, places], cast=self.cast[:, places])

    def without_tie_breakers(self) -> "Panel":
        breakers = self.context.gold.tie_breakers
        return self.among([at for at, name in enumerate(self.names) if name not in breakers])

    def pair_rows(self, pair: RaterPair, marks: Sequence[str] = ()) -> list[Row]:
        """The kappa and the raw agreement of two raters."""
        two, family = self.among([*pair]), pair_on_scale if self.numeric else agreement.cohen
        return list(two.rows(family, marks=marks, raters=two.names))

    def rows_of_all(self) -> Iterator[Row]:
        raters, classes = list(self.names), len(self.corners)
        if self.numeric:
            yield from self.rows(interval_alpha, raters=raters)
            return
        usual = 2 + int(np.bincount(self.cast.sum(axis=1), minlength=3)[2:].argmax())
        yield from self.rows(partial(agreement.fleiss, classes=classes), votes=usual, raters=raters)
        yield from self.rows(partial(agreement.all_raters, classes=classes), raters=raters)

    def rows(
        self, family: Family, *, votes: int | None = None, marks: Sequence[str] = (), **keys: Any
    ) -> Iterator[Row]:
        """Figures of the answers with two votes or more, or with exactly `votes`.

        `marks` say why these answers are no random sample, so that there is no interval.
        """
        context, group = self.context, self.context.whole
        result, labels = self.inferred(family, votes, everywhere=bool(marks))
        for metric in result.figures:
            estimate, notes = Estimate(), ["undefined: no answer was labelled by two of them"]
            if labels:
                estimate, notes = figure_notes(context, result, metric, nominal=not self.numeric)
            if marks:
                estimate = Estimate(estimate.value)
            plain = None if context.skips_unweighted else result.unweighted(metric)
            sides: Row = {"unweighted": plain, "labels": labels}
            yield row(metric, estimate, group, [*marks, *notes], **keys, **sides)

    def inferred(
        self, family: Family, votes: int | None = None, *, everywhere: bool = False
    ) -> tuple[Result, int]:
        """A family's estimates, and the number of answers that have the wanted votes."""
        members, cast = self.context.whole.members, self.cast.sum(axis=1)
        shared = cast >= 2 if votes is None else cast == votes
        keep = shared | everywhere
        evidence = self.evidence.only(keep)
        column = vote_column(self.votes[keep], evidence.rows, len(evidence.cells), self.corners)
        result = infer(evidence, family, [column], members, seed=self.context.seed)
        return result, int((shared & members[self.evidence.rows]).sum())

    @property
    def of_pair(self) -> Kappa:
        return weighted_kappa if self.numeric else kappa

    def pair_point(self, pair: RaterPair) -> Row:
        """Two raters' kappa without its interval, for a mean."""
        two, family = self.among([*pair]), pair_on_scale if self.numeric else agreement.cohen
        unclustered = replace(two.evidence, questions=None, answers=None)
        result, labels = replace(two, evidence=unclustered).inferred(family)
        metric = next(iter(result.figures))
        estimate = Estimate(result.point(metric)) if labels else Estimate()
        notes = ["undefined: no pair of annotators has a kappa"]
        return row(metric, estimate, self.context.whole, notes, unweighted=None, labels=labels)

    def mean_kappa(self, kappas: dict[RaterPair, Row], **keys: Any) -> Row:
        """The mean of the pairs' own rows, weighted by their answers, with a joint interval."""
        known = {pair: each for pair, each in kappas.items() if each["estimate"] is not None}
        counted = known or {p: each for p, each in kappas.items() if each["unweighted"] is not None}
        [first, *others] = (counted or kappas).values()
        mean = {key: value for key, value in first.items() if key != "raters"}
        name = f"mean_{first['metric']}"
        if counted and others:
            shared = {pair: each["labels"] for pair, each in counted.items()}
            family = partial(mean_of_pairs, shared=shared, of_pair=self.of_pair, name=name)
            [mean] = self.rows(family)
            if not known:
                return mean | {"estimate": None, "notes": first["notes"], **keys}
            if mean["estimate"] is not None:
                values = [each["estimate"] for each in known.values()]
                value = round(float(np.average(values, weights=list(shared.values()))), 12)
                mean |= {"estimate": value, "low": min(mean["low"], value)}
                mean |= {"high": max(mean["high"], value)}
        left_out = leaves_out(len(kappas) - len(known), "pair", "kappa") if known else []
        return mean | {"metric": name, "notes": mean["notes"] + left_out, **keys}

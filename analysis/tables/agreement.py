"""Agreement among annotators and among labelers, and whether a labeler may replace a person."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product
from math import isnan

import numpy as np

from analysis.context import Context
from analysis.estimators import Estimate, Evidence
from analysis.estimators import agreement as coefficients
from analysis.estimators.alt_test import FEWEST_ANNOTATORS, FEWEST_ITEMS, alt_test
from analysis.estimators.estimate import Codes, Mask
from analysis.estimators.validity import asked_only_about_sample
from analysis.phrases import FEW_LABELS, THIN, UNSTATED
from analysis.tables import needs
from analysis.tables.caveats import tally_notes
from analysis.tables.needs import Unavailable
from analysis.tables.rows import Row, row
from analysis.tables.table import Table, declare
from study.consensus import NONE, REFUSE
from study.records import GRADES

_ONE_LABEL = "undefined: everyone gave one and the same label"


@dataclass(frozen=True)
class _Panel:
    """Raters' votes on `evidence.rows`."""

    context: Context
    evidence: Evidence
    names: Sequence[str]
    votes: Codes
    cast: Mask
    """Where a vote was cast, even on an answer that then left the population."""
    classes: int = 2
    weighted: bool = True

    @classmethod
    def of_annotators(cls, context: Context, classes: int = 2) -> "_Panel":
        basis = context.basis
        evidence, votes = basis.evidence, basis.votes
        if classes == 2:
            votes = context.flag(votes)
            votes[evidence.outcomes == REFUSE] = NONE
        if basis.kind != "sample":
            evidence = replace(evidence, cells=np.minimum(evidence.cells, 0))
        weighted = basis.kind != "unstated"
        return cls(context, evidence, basis.raters, votes, basis.votes >= 0, classes, weighted)

    def among(self, names: Sequence[str]) -> "_Panel":
        columns = [self.names.index(name) for name in names]
        return replace(self, names=names, votes=self.votes[:, columns], cast=self.cast[:, columns])

    def rows(
        self, of: coefficients.Coefficients, *, votes: int | None = None, marks: Sequence[str] = ()
    ) -> Iterator[Row]:
        """Coefficients on the answers with two votes or more, or with exactly `votes`.

        `marks` say why these answers are no random sample, so that there is no interval.
        """
        group = self.context.whole
        cast = self.cast.sum(axis=1)
        shared = cast >= 2 if votes is None else cast == votes
        inside = shared & group.members[self.evidence.rows]
        plain = of(self.votes[inside], np.ones(inside.sum()), self.classes)
        estimates, notes = dict.fromkeys(plain, Estimate()), []
        if not inside.any():
            notes = ["undefined: no answer was labelled by two of them"]
        elif not self.weighted:
            notes = [UNSTATED]
        elif marks:
            weighted = of(self.votes[inside], self.evidence.weights()[inside], self.classes)
            estimates = {metric: Estimate(float(value)) for metric, value in weighted.items()}
        else:
            result = coefficients.estimate_agreement(
                self.evidence.only(shared),
                self.votes[shared],
                of,
                self.classes,
                among=group.members,
                seed=self.context.seed,
            )
            estimates, notes = result.estimates, list(tally_notes(result))
            notes += [THIN] * int(inside.sum() < FEW_LABELS and result.tally.margin > 0)
        for metric, estimate in estimates.items():
            undefined = [_ONE_LABEL] * int(inside.any() and isnan(plain[metric]))
            yield row(
                metric,
                Estimate() if undefined else estimate,
                group,
                [*undefined, *marks, *notes],
                raters=list(self.names),
                unweighted=plain[metric],
                labels=inside.sum(),
            )

    def mean_kappa(self, pairs: list[tuple[int, int]], pair_rows: list[Row]) -> Row:
        """The mean of the kappas as their own rows give them, with the interval of a joint run."""
        [joint] = self.rows(coefficients.mean_cohen(pairs))
        values = [each["estimate"] for each in pair_rows]
        if None in values or joint["estimate"] is None:
            notes = [each["notes"] for each in (joint, *pair_rows) if each["estimate"] is None]
            return joint | {"estimate": None, "notes": notes[0]}
        mean = round(float(np.mean(values)), 12)
        low, high = min(joint["low"], mean), max(joint["high"], mean)
        return joint | {"estimate": mean, "low": low, "high": high}


def _in_brief(table: Table) -> Table:
    """Without the tie-breakers, and with raw agreement for all annotators together only."""
    rows = [each for each in table.rows if not each.get("tie_breaker")]
    most = max((len(each["raters"]) for each in rows), default=0)
    rows = [r for r in rows if r["metric"] != "raw_agreement" or len(r["raters"]) == most]
    return replace(table, rows=rows or table.rows)


_among_annotators = partial(
    declare,
    keys=["raters"],
    across=None,
    columns=("unweighted", "labels"),
    unprinted=["tie_breaker"],
    needs=[needs.ANNOTATORS],
)


@_among_annotators("Agreement between annotators", brief=_in_brief)
def agreement(context: Context) -> Iterator[Row]:
    return _agreement_rows(context, classes=2)


@_among_annotators("Agreement on three classes")
def agreement_three_class(context: Context) -> Iterator[Row]:
    return _agreement_rows(context, classes=len(GRADES))


def _agreement_rows(context: Context, classes: int) -> Iterator[Row]:
    everyone = _Panel.of_annotators(context, classes)
    tie_breakers = context.basis.tie_breakers
    panel = everyone.among([name for name in everyone.names if name not in tie_breakers])
    pairs = coefficients.overlapping_pairs(panel.votes)
    shown = pairs if len(panel.names) > 6 else combinations(range(len(panel.names)), 2)
    kappas = {}
    for pair in shown:
        kappas[pair], raw = panel.among([panel.names[i] for i in pair]).rows(coefficients.cohen)
        yield kappas[pair]
        # With two raters, the rows for all raters hold the raw agreement.
        if len(panel.names) > 2:
            yield raw
    for pair_names in combinations(everyone.names, 2):
        if marks := [
            f"{name} only broke ties, so this says nothing of the population"
            for name in pair_names
            if name in tie_breakers
        ]:
            for each in everyone.among(pair_names).rows(coefficients.cohen, marks=marks):
                yield each | {"tie_breaker": True}
    if len(panel.names) < 2:
        return
    if len(pairs) > 1:
        yield panel.mean_kappa(pairs, [kappas[pair] for pair in pairs])
    yield from panel.rows(coefficients.fleiss, votes=coefficients.usual_votes(panel.cast - 1))
    yield from panel.rows(coefficients.all_raters)


@declare(
    "Each annotator against the others",
    keys=["annotator"],
    columns=("unweighted", "labels"),
    needs=[needs.ANNOTATORS],
)
def annotators(context: Context) -> Iterator[Row]:
    """Each annotator against the others: the mean of their pairwise kappas."""
    everyone = _Panel.of_annotators(context)
    panel = everyone.among([n for n in everyone.names if n not in context.basis.tie_breakers])
    pairs = coefficients.overlapping_pairs(panel.votes)
    kappas = {
        pair: next(panel.among([panel.names[i] for i in pair]).rows(coefficients.cohen))
        for pair in pairs
    }
    if not pairs:
        raise Unavailable("no answer was labelled by two annotators")
    for place, name in enumerate(panel.names):
        if own := [pair for pair in pairs if place in pair]:
            mean = panel.mean_kappa(own, [kappas[pair] for pair in own])
            del mean["raters"]
            yield mean | {"annotator": name, "labels": int(panel.cast[:, place].sum())}


@declare(
    "Confusion between annotators",
    keys=("raters", "first", "second"),
    across="second",
    needs=[needs.ANNOTATORS],
)
def annotator_confusion(context: Context) -> Iterator[Row]:
    """Per pair of annotators, how many answers got each pair of labels."""
    panel, group = _Panel.of_annotators(context, len(GRADES)), context.whole
    votes = panel.votes[group.members[panel.evidence.rows]]
    for a, b in coefficients.overlapping_pairs(votes):
        for (i, first), (j, second) in product(enumerate(GRADES), repeat=2):
            answers = Estimate.exact(int(((votes[:, a] == i) & (votes[:, b] == j)).sum()))
            raters = [panel.names[a], panel.names[b]]
            yield row("answers", answers, group, raters=raters, first=first, second=second)


@declare(
    "Agreement between labelers",
    keys=["raters"],
    columns=("unweighted", "labels"),
    needs=[needs.SECOND_LABELER],
    uses_labels=False,
)
def labeler_agreement(context: Context) -> Iterator[Row]:
    """Labeler against labeler. It needs no labels, and is exact where both judged everything."""
    basis = context.basis
    for names in combinations(context.flags, 2):
        flags = np.column_stack([context.flags[name] for name in names])
        if any(asked_only_about_sample(basis.evidence, column) for column in flags.T):
            rows, cells = basis.evidence.sampled, basis.evidence.cells
        else:
            both = basis.population & (flags >= 0).all(axis=1)
            rows, cells = np.flatnonzero(both), both - 1
        evidence = replace(basis.evidence, cells=cells, rows=rows, outcomes=flags[rows, 0])
        panel = _Panel(context, evidence, names, flags[rows], flags[rows] >= 0)
        yield from panel.rows(coefficients.cohen)


@declare(
    "May a labeler replace an annotator?",
    keys=("epsilon", "labeler", "annotator"),
    across=None,
    columns=("passes", "p_value", "labels"),
    needs=[needs.WEIGHTED_LABELS, needs.ANNOTATORS],
)
def alternative_annotator(context: Context) -> Iterator[Row]:
    """The alt-test, on the uniform arm or a census."""
    everyone, sample, group = _Panel.of_annotators(context), context.data.sample, context.whole
    panel = everyone.among([n for n in everyone.names if n not in context.basis.tie_breakers])
    rows = panel.evidence.rows
    keep = group.members[rows] & ~np.isin(rows, sample.loc[sample["arm"] != "uniform", "row"])
    epsilon = context.options.epsilon
    for labeler, flags in context.flags.items():
        test = alt_test(panel.votes[keep], flags[rows[keep]], epsilon)
        keys: Row = {"labeler": labeler, "epsilon": epsilon}
        if test is None:
            why = (
                f"not tested: needs {FEWEST_ANNOTATORS} annotators, tie-breakers aside, with "
                f"{FEWEST_ITEMS} answers each in the uniform arm"
            )
            yield row("winning_rate", Estimate(), group, [why], annotator=None, passes=None, **keys)
            continue
        verdict = (
            f"{labeler} {'may' if test.passes else 'is not shown fit to'} replace an annotator: "
            f"it holds its own against {sum(test.rejected)} of {len(test.rejected)}"
        )
        rate = Estimate(test.winning_rate)
        yield row(
            "winning_rate", rate, group, [verdict], annotator=None, passes=test.passes, **keys
        )
        for place, annotator in enumerate(test.annotators):
            yield row(
                "advantage_probability",
                Estimate(test.advantage[place]),
                group,
                annotator=panel.names[annotator],
                passes=test.rejected[place],
                **keys,
                p_value=test.p_values[place],
                labels=test.items[place],
            )

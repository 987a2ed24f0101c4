"""Tables to decide by: which judge, where it is biased, and which answers it can take alone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from analysis.estimators import Column, Estimate, Figures, Floats, Mask, holm
from analysis.estimators.bias import between_groups, in_pairs
from analysis.estimators.figures import paired, share
from analysis.evidence import Context
from analysis.evidence.confidence import SHARES, surest
from analysis.tables import Inference, Row, Unavailable, declare, metric_sets, needs, row
from analysis.tables.caveats import MOST_UNJUDGED, skips_too_many
from study.records import SIDES


@declare(
    "Which judge",
    keys=["labeler"],
    columns=("rank", "contender"),
    unprinted=["p_value"],
    needs=[needs.VERDICTS, needs.WEIGHTED_LABELS],
)
def judges(context: Context) -> Iterator[Row]:
    """Every labeler by its kappa. A `contender` is not shown to be worse than the best."""
    context, group = context.with_every_labeler(), context.whole
    metric_set = metric_sets.leading(context)[-1]
    metric_set, lead = metric_set.only(metric_set.lead), metric_set.lead
    kappas = {
        name: next(Inference.of(context, metric_set, group, [name]).rows(labeler=name))
        for name in context.data.labelers
    }
    known = [name for name, each in kappas.items() if each["estimate"] is not None]
    fit = [name for name in known if not skips_too_many(context, name, group)]
    fit.sort(key=lambda name: -kappas[name]["estimate"])
    gains = replace(metric_set, family=paired(metric_set.family))
    gaps = {x: Inference.of(context, gains, group, (x, fit[0])).reported(lead) for x in fit[1:]}
    p_values = [1.0, *holm([gap.p_value if gap.value < 0 else 1.0 for gap, _ in gaps.values()])]
    for name in dict.fromkeys([*fit, *kappas]):
        keys: Row = {"labeler": name, "rank": None, "contender": None}
        notes = [f"unranked, as it gave no verdict on over {MOST_UNJUDGED:.0%}"] * (name in known)
        if name in fit:
            p_value = p_values[fit.index(name)]
            rank = 1 + sum(kappas[x]["estimate"] > kappas[name]["estimate"] for x in fit)
            keys |= {"rank": rank, "contender": p_value >= 0.05, "p_value": p_value}
            notes = []
        yield kappas[name] | keys | {"notes": notes + kappas[name]["notes"]}
        if name in fit:
            gap, notes = gaps.get(name, (Estimate.exact(0.0), []))
            yield row("difference", gap, group, notes, **keys)
        yield from _costs(context, name, keys)


def _costs(context: Context, name: str, keys: Row) -> Iterator[Row]:
    """The seconds of one verdict, and with a price, the cost of 1,000."""
    usage, price = context.data.usage.get(name), context.options.prices.get(name)
    if price and usage:
        cost = (usage.prompt_tokens * price[0] + usage.reply_tokens * price[1]) / 1000
        yield row("cost", Estimate.exact(cost), context.whole, **keys)
    elif price:
        why = "no tokens are stored: labelaudit did not ask it, or its server counted none"
        yield row("cost", Estimate(), context.whole, [why], **keys)
    if usage:
        yield row("seconds", Estimate.exact(usage.seconds), context.whole, **keys)


@declare(
    "Each labeler's leaning minus the people's",
    keys=["labeler"],
    across=None,
    columns=("own", "people", "shown"),
    unprinted=("beyond_noise", "p_value"),
    needs=[needs.SUMMED_UP, needs.VERDICTS, needs.WEIGHTED_LABELS],
)
def bias(context: Context) -> Iterator[Row]:
    """A bias is `shown` after Holm's correction for a labeler's rows, if noise cannot make it."""
    encoding = context.encoded.valued if context.scale.average else context.encoded.flagged
    possible = {name: _sides(context, name) for name in context.data.labelers}
    if not (any(possible.values()) or context.options.families):
        raise Unavailable("needs answers of different lengths, or --family")
    for name, biases in possible.items():
        rows, tested = [], []
        for metric, side in biases.items():
            family, more = partial(_leaning, context), [Column.of_flags(side)]
            found = Inference(context, family, context.whole, [name], more, encoding=encoding)
            (gap, notes), (rest, _) = found.reported("bias"), found.reported("beyond_noise")
            tested.append(max(gap.p_value, rest.p_value) if gap.value * rest.value > 0 else 1.0)
            if gap.p_value < 0.05 <= tested[-1]:
                notes.append("errors at random could make this gap, as they pull toward the middle")
            sides = () if np.isnan(gap.value) else ("own", "people", "beyond_noise")
            keys: Row = {key: found.result.point(key) for key in sides}
            rows.append(row(metric, gap, context.whole, notes, labeler=name, **keys))
        for each, p_value in zip(rows, holm(tested), strict=True):
            yield each | {"p_value": p_value, "shown": p_value < 0.05}
        if name in context.options.families and "self" not in biases:
            why = "undefined: it needs answers of the family beside those of other systems"
            yield row("self", Estimate(), context.whole, [why], labeler=name)


def _sides(context: Context, labeler: str) -> dict[str, Floats]:
    """By bias: 1 for the answers that it would favour, 0 for those against them, and else -1.

    Of a pair, 1 says that it would favour A, and 0 B.
    """
    data, inside = context.data, context.gold.population & context.whole.members
    answers, family = data.answers, context.options.families.get(labeler)
    words, found = answers["words"].to_numpy(), dict[str, tuple[Mask, Mask]]()
    if context.scale.paired:
        found["length"] = (words > answers["words_b"], words < answers["words_b"])
        found["position"] = (inside, ~inside)
        if family:
            own, other = (answers[side].isin(family) for side in SIDES)
            found["self"] = (own & ~other, other & ~own)
    elif inside.any():
        # Thirds across data sets would compare the data sets, where their lengths differ.
        counted = answers["words"].where(inside).groupby(answers["dataset"], observed=True)
        short, long = (counted.transform("quantile", x / 3, "nearest").to_numpy() for x in (1, 2))
        found["length"] = ((words >= long) & (words > short), words <= short)
        if family:
            found["self"] = (answers["system"].isin(family), ~answers["system"].isin(family))
    enough = np.any if context.scale.paired else np.all
    held = {x: two for x, two in found.items() if enough([each[inside].any() for each in two])}
    return {metric: np.select(two, [1, 0], -1) for metric, two in held.items()}


def _leaning(context: Context, truth: Floats, said: Floats, side: Floats) -> Figures:
    scale = context.scale
    if not scale.average:
        return between_groups(1 - truth, 1 - said, side, 1.0)
    truth, said = map(context.encoded.worth, (truth, said))
    if scale.paired:
        return in_pairs(*(np.where(side == 1, each, 1 - each) for each in (truth, said)))
    return between_groups(truth - scale.steps[0], said - scale.steps[0], side, np.ptp(scale.steps))


@declare(
    "A labeler's error among the answers that it is surest of",
    keys=("labeler", "metric", "kept"),
    across=None,
    columns=("labels", "passes"),
    needs=[needs.VERDICTS, needs.WEIGHTED_LABELS],
)
def routing(context: Context) -> Iterator[Row]:
    """With --max-error, a share `passes` if it and all smaller ones are shown to stay within it."""
    limit, found = context.options.max_error, False
    encoding, family = metric_sets.leading(context)[0].encoding, partial(_error, context)
    for name in context.data.labelers:
        if not (kept := surest(context.with_every_labeler(), name)):
            continue
        taken, passes, found, rows = 0.0, True, True, []
        for part, members in zip(SHARES, kept, strict=True):
            sure = Column.of_flags(members)
            # How sure it is of an answer whose label it has seen must not split the cells either.
            sure = sure.as_outcome() if name in context.leakage.late else sure
            errors = Inference(context, family, context.whole, [name], [sure], encoding=encoding)
            [each] = errors.rows(labeler=name, kept=part)
            each["labels"] = errors.result.labels_behind("error")
            if limit is not None:
                passes = passes and each["high"] is not None and each["high"] <= limit
                each["passes"], taken = passes, part if passes else taken
            rows.append(each)
        yield from rows
        if limit is not None:
            known = taken or rows[0]["estimate"] is not None
            most, notes = (Estimate.exact(taken), []) if known else (Estimate(), rows[0]["notes"])
            yield row("share", most, context.whole, notes, labeler=name, kept=None)
    if not found:
        why = "needs a labeler with scores, or a second labeler, to say where it is sure"
        raise Unavailable(why)


def _error(context: Context, truth: Floats, said: Floats, sure: Floats) -> Figures:
    """An error is a wrong flag; with none, another class, or a grade that is over one off."""
    slack = 1 + 1e-9 if context.scale.numeric and not context.scale.failure else 0
    return {"error": share(abs(truth - said) > slack, ~np.isnan(truth + said) & (sure == 1))}

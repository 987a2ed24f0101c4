"""The facts about a study that head a report, and the warnings that go with them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from analysis.evidence import Context
from analysis.tables.phrases import UNSTATED
from analysis.tables.table import STAMPS
from study import count, listed

_OUT_OF_ORDER = 0.2
_ENOUGH_TO_VARY = 50


def summary(context: Context) -> dict[str, Any]:
    """Counts and settings, as plain JSON values. Under a subgroup, the counts are its own.

    At the level `unit`, those from `provisional` to `single_vote` count units.
    """
    data, gold, inside = context.data, context.gold, context.whole.members
    looked, counted = (rows[inside[rows]] for rows in (gold.looked, gold.evidence.rows))
    consensus, sample = gold.consensus.loc[counted], data.sample[inside[data.sample["row"]]]
    cast = gold.labels[gold.labels["row"].isin(looked)]
    framed = data.answers.loc[data.answers["in_frame"] & inside, "system"].unique()
    whole, answers = context.of_answers.data, data.answers_among
    of_units = {"units": int((gold.population & inside).sum()), "labelled_units": len(looked)}
    return (of_units if context.level == "unit" else {}) | {
        "task": data.task.name,
        "criteria": data.task.names,
        "criterion": context.criterion.name,
        "level": context.level,
        "answers": len(whole.answers),
        "population": answers(gold.population & inside),
        "outside_frame": answers(gold.newcomers & inside),
        "systems": data.contestants[0] or list(data.systems),
        "datasets": data.answers["dataset"].unique().tolist(),
        "labelers": list(data.labelers),
        "judge": context.roles.judge,
        "baseline": context.roles.baseline,
        "detectors": list(whole.detectors),
        "design": None if data.design is None else asdict(data.design),
        "sampled": answers(sample["row"].to_numpy()),
        "sealed": 0 if data.unsealed else answers(sample["row"].to_numpy()[sample["holdout"]]),
        "waves": [each.name for each in data.design.waves] if data.design else [],
        "late": list(context.leakage.late),
        "tried_on_holdout": len(context.leakage.testable),
        "basis": gold.selection,
        "source": gold.source,
        "annotators": gold.raters,
        "tie_breakers": gold.tie_breakers,
        "labels": int(cast.loc[cast["role"] != "adjudicator", "label"].count()),
        "labelled": answers(looked),
        "labelled_outside": gold.labels.loc[inside[gold.labels["row"]], "id"].nunique()
        - cast["id"].nunique(),
        "awaiting_votes": answers(looked) - answers(counted),
        "provisional": int(inside[gold.provisional].sum()),
        "open": int(consensus["consensus"].isna().sum()),
        "adjudicated": int(consensus["adjudicated"].sum()),
        "single_vote": int(((consensus["votes"] == 1) & ~consensus["adjudicated"]).sum()),
        "truncated": sum(data.truncated.get(name, 0) for name in framed),
        "refusals": context.options.refusals if data.task.abstains else None,
        "group": context.whole.name,
        "describe": context.options.describe,
    }


def merged(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The facts of several criteria as one. Labels add up; of answers, the most stand."""
    if len(parts) == 1:
        return parts[0]
    labelled = next((each for each in parts if each["basis"] != "none"), parts[0])
    facts = labelled | {"criterion": None, "labels": sum(each["labels"] for each in parts)}
    for key in ("labelers", "late", "annotators", "tie_breakers"):
        facts[key] = list(dict.fromkeys(name for each in parts for name in each[key]))
    for key in ("labelled", "open", "adjudicated", "single_vote", "awaiting_votes", "provisional"):
        facts[key] = max(each[key] for each in parts)
    return facts


def warnings(context: Context, facts: dict[str, Any]) -> list[str]:
    return [*_about_labels(context, facts), *_about_answers(context, facts)]


def _about_labels(context: Context, facts: dict[str, Any]) -> Iterator[str]:
    data, gold = context.data, context.gold
    if data.waiting:
        yield data.waiting
    if gold.selection == "none":
        whose = f"{context.options.source} " if context.options.source else ""
        yield (
            f"No {whose}labels yet, so agreement, the population's figures and the labelers' "
            "validity are missing."
        )
    elif stamp := STAMPS.get(gold.source):
        yield f"These figures rest on {stamp}."
    for source, labels in data.labels["source"].value_counts().sort_index().items():
        if source != gold.source:
            yield f"{count(labels, f'{source} label')} left out: sources never mix (--source)."
    if gold.selection == "unstated":
        yield f"Only unweighted figures: {UNSTATED}."
    if gold.selection == "sample":
        yield from _about_round(context, facts)
    if facts["provisional"]:
        yield (
            f"{count(facts['provisional'], context.level)} got fewer votes than others did, too "
            "few to fix the consensus. They count as they stand, which biases the figures, most "
            "where failures are rare. Add the missing votes before you rely on them."
        )
    looked = data.labels.loc[data.labels["source"] == gold.source, "row"].to_numpy(np.int64)
    outside = data.answers_among(looked[context.whole.members[looked]]) - facts["labelled"]
    if outside and gold.census is None:
        where = "sample" if data.design else "population"
        yield f"Labels on {count(outside, 'answer')} outside the {where} are kept but not used."
    if facts["open"] and gold.alone:
        skipped = count(facts["open"], context.level)
        yield f"{skipped} skipped: the intervals allow for any label there."
    elif facts["open"]:
        third = "a third vote, or " if gold.design.votes == "ties" else ""
        counted = gold.consensus.loc[gold.evidence.rows[context.whole.members[gold.evidence.rows]]]
        agreed = int((counted["consensus"].isna() & counted["flag"].notna()).sum())
        but = f", {agreed:,} of them on the class alone and not on the flag" if agreed else ""
        yield (
            f"{count(facts['open'], context.level)} open after ties or skips{but}: intervals are "
            f"widened until they are settled (by {third}labelaudit annotate adjudicate STUDY)."
        )
    if gold.design.votes == "one":
        if gold.selection != "none" and not gold.alone:
            yield (
                "Each answer has one vote, so the figures describe a randomly picked annotator's "
                "label. A labeler's kappa against that is lower than against a majority."
            )
    elif facts["single_vote"] and len(gold.raters) > 1:
        alone = count(facts["single_vote"], context.level)
        yield f"The consensus on {alone} rests on a single vote."
    if facts["tried_on_holdout"] > 1:
        yield (
            f"{facts['tried_on_holdout']} labelers were tried on the same holdout, so chance "
            "flatters the best of them. Confirm it on fresh labels (sample --add N --holdout 1)."
        )
    if names := gold.tie_breakers:
        yield (
            f"{listed(names, most=4)} only broke ties, and {'is' if len(names) == 1 else 'are'} "
            "left out of the mean and all-rater agreement."
        )
    if data.set_aside:
        yield (
            f"{count(data.set_aside, 'annotation')} set aside as unusable "
            "(labelaudit export STUDY set-aside)."
        )


def _about_round(context: Context, facts: dict[str, Any]) -> Iterator[str]:
    counted, source = context.gold.evidence, context.gold.source
    if rule := context.gold.design.until:
        early = (look := rule.decision(source)) and look.labels < rule.sizes[-1]
        said = " After an early stop, the tested figure looks a little better or worse than it is."
        yield rule.state(source) + (said if early else "")
    if (ready := facts["labelled"] - facts["awaiting_votes"]) < facts["sampled"]:
        under_way = context.whole.members[context.gold.pending].any()
        state = "Labelling is under way:" if under_way else "The round was closed at"
        said = f"{state} {ready:,} of {count(facts['sampled'], 'answer')}."
        if facts["awaiting_votes"] and under_way:
            alone = context.gold.design.votes == "one"
            when = "everyone is as far in the queue" if alone else "they have all their votes"
            said += (
                f" Another {facts['awaiting_votes']:,} count once {when}. If "
                "someone will not finish, see `labelaudit annotate replace` and `remove`."
            )
        yield said
        queue = context.data.sample["row"]
        done = queue.isin(counted.rows)
        waves = done.groupby(context.gold.waves[queue])
        if (done & (waves.cumcount() >= waves.transform("sum"))).sum() > _OUT_OF_ORDER * done.sum():
            yield (
                "The labels so far do not follow the queue's random order. Unless the answers "
                "were taken at random, the estimates are biased until the round ends."
            )
    if counted.design_effect > 1 and counted.questions is counted.answers is None:
        yield (
            "The labelled answers share their questions far more than randomly picked ones would, "
            f"so the intervals count {counted.design_effect:.1f} labels as one."
        )


def _about_answers(context: Context, facts: dict[str, Any]) -> Iterator[str]:
    if facts["outside_frame"]:
        yield (
            f"{count(facts['outside_frame'], 'answer')} added after the draw: outside the frame, "
            "and not described by the estimates (labelaudit sample STUDY --extend N --wave NAME)."
        )
    if facts["truncated"]:
        yield f"The token limit cut off {count(facts['truncated'], 'answer')}."
    judge, gold = context.roles.judge, context.gold
    codes = context.data.verdicts[judge][gold.population] if judge else np.empty(0)
    if len(codes := codes[codes >= 0]) >= _ENOUGH_TO_VARY and np.ptp(codes) == 0:
        yield (
            f"{judge} gives one verdict to all {count(len(codes), context.level)}. Check its "
            "column, its threshold or its prompt."
        )
    context = context.of_answers
    in_frame = context.data.answers["in_frame"].to_numpy() & context.whole.members
    for detector, every in context.data.undefined_scores.items():
        undefined = every[in_frame[every["row"].to_numpy(dtype=np.int64)]]
        if len(undefined):
            reason = undefined["reason"].fillna("no value").mode()[0]
            yield f"{detector} has no score for {count(len(undefined), 'answer')}: {reason}"

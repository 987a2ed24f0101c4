"""A report's first sentences: the conclusion, why, the main figures, and what to do next."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from analysis.audit import Audit
from analysis.conclusions import GOOD, Conclusion, Corrected, Measures, conclusions, side
from analysis.prose import reasons, wording
from analysis.prose.decisions import about_routing, leader
from analysis.prose.labeler_findings import judged_items
from analysis.prose.wording import ranged, sentence
from analysis.tables import Row, estimated, metric_sets
from analysis.tables.caveats import unjudged
from study import count, listed

_MOST_NAMED = 6
_TO_A_JUDGE = (
    "find the kinds of failure in the notes (`labelaudit dashboard STUDY`), write them as a rubric "
    "(`labelaudit task STUDY --rubric FILE`), and add a judge "
    "(`labelaudit label STUDY --with openai:MODEL`)"
)
_CAUTIONS = {
    "drift": "{} has drifted since the first wave",
    "bias": "{} is biased, so its own figure is off",
    "position": "{} is biased by position",
    "leaning": "{} is biased toward some answers",
    "apart": "{} stands apart from the other annotators",
}


def lead(audit: Audit) -> list[str]:
    """The report's first sentences. With several criteria, they are about the weakest."""
    weakest, *others = ranked = sorted(conclusions(audit))
    said = _of_several(ranked) if others else _of_one(weakest)
    scope = [x for part in audit.levels if not others for x in _by_answer(part, weakest)]
    if audit.summary["basis"] in ("sample", "census"):
        kappas = any(each.kappa or each.among_annotators for each in ranked)
        key = " A kappa of 0 is chance, and 1 is perfect." if kappas else ""
        scope.append(wording.scope(audit.context) + key)
    step = _next_step(weakest, f" on {weakest.criterion}" if others else "")
    return list(map(audit.with_path, [*said, *scope, f"Next: {step}."]))


def _of_one(conclusion: Conclusion) -> Iterator[str]:
    yield sentence(f"{reasons.claim(conclusion)}.")
    yield from (f"Also, {gap.lacking}." for gap in conclusion.gaps[1:])
    yield from reasons.beyond(conclusion)
    yield from reasons.grounds(conclusion)
    if conclusion.kappa:
        yield from _errors(conclusion)
    yield from _like_the_labelled(conclusion)
    audit, cautions = conclusion.audit, conclusion.cautions
    if audit.context.data.contestants[0]:
        yield from leader(audit, conclusion.labeler)
    elif corrected := conclusion.corrected:
        cautions = [each for each in cautions if each.row is not corrected.bias]
        yield _corrected(conclusion, corrected, biased=cautions != conclusion.cautions)
    elif audit.summary["basis"] == "none" and (own := conclusion.own_figure):
        yield f"By its own word, unchecked, {_population(conclusion, own)}."
    yield from (reasons.caution(conclusion, each) for each in cautions)
    yield from about_routing(audit)


def _by_answer(audit: Audit, conclusion: Conclusion) -> Iterator[str]:
    """The main figures of whole answers, where the conclusion is about their units."""
    if audit.context.level == conclusion.context.level:
        return
    measures, scale = Measures(audit.finished, conclusion.labeler), audit.context.scale
    clauses = [_population(measures, measures.corrected.figure)] if measures.corrected else []
    if kappa := measures.kappa:
        clauses.append(f"the {wording.kappa_name(kappa)} of {measures.labeler} is {ranged(kappa)}")
    rules = ["fails if any unit does"] * bool(scale.failure) + ["has their mean"] * scale.numeric
    if clauses:
        yield f"An answer {' and '.join(rules)}. Counted so, {', and '.join(clauses)}."
    elif rules and (opened := measures.audit.summary["open"]):
        yield f"Whole answers have ranges but no figures, with {count(opened, 'answer')} open."


def _of_several(ranked: Sequence[Conclusion]) -> Iterator[str]:
    weakest, *others = ranked
    claim = reasons.claim(weakest)
    if weakest.gaps and all(reasons.claim(each) == claim for each in others):
        yield f"On every criterion, {claim}."
    else:
        yield f"On {weakest.criterion}, the weakest of {len(ranked)} criteria, {claim}."
        yield from reasons.grounds(weakest)
        by_rating = defaultdict(list)
        for each in others:
            by_rating[wording.title(each.rating).lower()].append(each.criterion)
        rest = (f"{rating} on {listed(names, _MOST_NAMED)}" for rating, names in by_rating.items())
        yield f"The other conclusions: {'; '.join(rest)}."
    yield from reasons.beyond(weakest)
    for each in ranked:
        own = (*_like_the_labelled(each), *about_routing(each.audit))
        yield from (f"{each.criterion}: {said}" for said in own)
    by_caution: dict[str, dict[str, None]] = defaultdict(dict)
    for each in ranked:
        for caution in each.cautions:
            who = caution.row.get("annotator", each.labeler)
            by_caution[_CAUTIONS[caution.about].format(who)][each.criterion] = None
    for said, names in by_caution.items():
        where = "every criterion" if len(names) == len(ranked) else listed(names, _MOST_NAMED)
        yield f"On {where}, {said}."


def _like_the_labelled(conclusion: Conclusion) -> Iterator[str]:
    """The labeler's figures, where it is not known which population the labels speak for."""
    audit, judge = conclusion.audit, conclusion.labeler
    if audit.summary["basis"] != "unstated":
        return
    measures, context = Measures(audit.of_labelled, judge), audit.context
    if kappa := measures.kappa:
        said = (
            f"On {wording.items(context)} like the labelled ones, which may differ from the rest, "
            f"{judge} matches {wording.people(context)} at a {wording.kappa_name(kappa)} of "
            f"{ranged(kappa)}."
        )
        yield " ".join([said, *_errors(measures)])


def _errors(measures: Measures) -> Iterator[str]:
    if clauses := list(_kinds_of_error(measures)):
        items = judged_items(measures.audit, str(measures.labeler))
        scope = "" if items == wording.items(measures.context) else f"On {items}, "
        yield sentence(f"{scope}{', and '.join(clauses)}.")


def _kinds_of_error(measures: Measures) -> Iterator[str]:
    context = measures.context
    if context.scale.failure:
        if recall := measures.figure("validity", "recall"):
            yield f"it misses {_rest(recall)} of {wording.the_failures(context)}"
        if precision := measures.figure("validity", "precision"):
            yield f"{_rest(precision)} of its flags are false alarms"
    elif context.scale.numeric:
        if off := measures.figure("validity_scale", "mae"):
            yield f"its grade is off by {ranged(off)} on average"
    elif accuracy := measures.figure("validity_classes", "accuracy"):
        people, items = wording.people(context), wording.items(context)
        yield f"it differs from {people} on {_rest(accuracy)} of the {items}"
        if recalls := estimated(measures.rows("validity_classes", metric="recall")):
            worst = min(recalls, key=lambda row: row["high"])
            yield f"misses {_rest(worst)} of those that they call '{worst['class']}'"


def _rest(row: Row) -> str:
    """One minus a share."""
    turned = {"estimate": 1 - row["estimate"], "low": 1 - row["high"], "high": 1 - row["low"]}
    return ranged(turned, wording.percent)


def _corrected(measures: Measures, found: Corrected, *, biased: bool) -> str:
    context = measures.context
    by = "Corrected by" if measures.labeler else "By"
    said = f"{by} the labels, {_population(measures, found.figure)}"
    if found.own is None:
        return f"{said}."
    form = wording.form_of(found.own)
    said += f"; {measures.labeler} alone says {form(found.own['estimate'])}"
    if found.bias and biased:
        left_out = any(unjudged(context, str(measures.labeler), context.whole))
        among = f" on the {wording.items(context)} that it judged" if left_out else ""
        return f"{said}, so it is biased: {reasons.off_by(found.bias)}{among}."
    if found.bias and side(found.bias):
        return f"{said}, which is too {'high' if side(found.bias) > 0 else 'low'}."
    return f"{said}."


def _population(measures: Measures, row: Row) -> str:
    context, share = measures.context, ranged(row, wording.percent)
    items = wording.counted(context)
    if not metric_sets.of_population(context):
        return f"{share} of the {items} are '{row['metric']}'"
    if row["metric"] == "mean":
        return f"the mean grade is {ranged(row)}"
    if row["metric"] == "win_rate":
        return f"A wins {share} of the {items}"
    return f"{share} of the {items} are {wording.failures(context)}"


def _next_step(conclusion: Conclusion, on: str) -> str:
    """What to do next. `on` names the criterion, if there are several."""
    audit, judge = conclusion.audit, conclusion.labeler or ""
    if not judge and audit.summary["basis"] in ("sample", "census"):
        # A round that is under way comes first.
        return next((gap.remedy for gap in conclusion.gaps if gap.about == "round"), _TO_A_JUDGE)
    if lacking := conclusion.gaps or conclusion.beyond:
        return lacking[0].remedy
    if conclusion.rating == "unclear_rubric":
        return (
            f"read where the annotators split{on} (`labelaudit dashboard STUDY`, under Mistakes), "
            "say in the rubric how such cases go, and label again"
        )
    if gain := conclusion.successor:
        if gain["labeler"] == judge:
            test = shlex.quote(f"{gain['baseline']}.{gain['metric']}>={GOOD}")
            return f"turn to {gain['baseline']}, which does better{on}; `--require {test}` tests it"
        revised = wording.title(Conclusion(audit, gain["labeler"]).rating).lower()
        return (
            f"turn to {gain['labeler']}, which beats {judge}{on} on labels that it cannot have "
            f"seen; its own conclusion is '{revised}'"
        )
    if conclusion.rating == "reliable":
        if audit.context.data.design is None:
            return "check each new batch in the same way, on a random sample of it"
        return "check each new batch, with `labelaudit sample STUDY --extend 60 --wave NAME`"
    more = conclusion.more_labels
    if more and conclusion.has_room:
        return f"label more, with `labelaudit sample STUDY {_top_up(conclusion, more)}`"
    if conclusion.has_room and conclusion.may_be_reliable:
        hope = f"more labels may show {judge} to be reliable{on} (`labelaudit plan STUDY`)"
        return f"report corrected figures; {hope}"
    read = f"`labelaudit export STUDY mistakes --labeler {shlex.quote(judge)}`"
    step = f"report only corrected figures, and read the mistakes{on} to improve {judge} ({read})"
    return f"the study has too few answers to settle it, so add more, or {step}" if more else step


def _top_up(conclusion: Conclusion, more: int) -> str:
    """Flags that bring about so many of the group's answers, from the last wave that has any."""
    context, gold = conclusion.context, conclusion.context.gold
    place = gold.waves[context.whole.members].max()
    wave, among = gold.waves == place, context.data.answers_among
    left = among(wave) - among(gold.drawn.rows[wave[gold.drawn.rows]])
    size = min(round(more * among(wave) / among(wave & context.whole.members)), left) or more
    name = shlex.quote(gold.design.waves[place].name)
    return f"--add {size}" + f" --wave {name}" * bool(gold.design.later)

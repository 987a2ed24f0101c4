"""The answer in three or four plain sentences, none of which says more than its interval allows."""

import shlex
from collections.abc import Iterator

from analysis import angles
from analysis.audit import Audit
from analysis.phrases import count, ways_to_test
from analysis.prose import wording
from analysis.prose.labeler_findings import judged_items
from analysis.prose.standing import Standing, as_good, side
from analysis.prose.wording import ranged
from analysis.tables.inference import own_figures
from analysis.tables.rows import Row


def lead(audit: Audit) -> list[str]:
    """With several criteria, each has one entry, and they share the next step."""
    standings = [Standing(part) for part in audit.parts]
    # The criterion on which the judge is furthest from being usable decides.
    _, step = min(map(_next_step, standings), key=lambda each: each[0])
    if len(standings) == 1 or not audit.summary["population"]:
        return [*_state(standings[0]), f"Next: {step}."]
    each = (f"{x.audit.summary['criterion']}: {' '.join(_state(x))}" for x in standings)
    return [*each, f"Next: {step}."]


def _state(standing: Standing) -> Iterator[str]:
    study, items = standing.audit.summary, wording.items(standing.audit.context)
    if not study["population"]:
        yield "The study has no answers yet."
    elif study["basis"] == "unstated":
        yield (
            f"{count(study['labelled'], 'answer')} labelled, but how they were picked is not "
            f"stated, so they say nothing about the other {items} yet."
        )
    elif study["basis"] == "none":
        yield from _before_labels(standing)
    else:
        if standing.kappa:
            yield _rank(standing, standing.kappa)
            yield from _errors(standing)
        elif standing.untestable:
            yield f"How good {standing.judge} is stays unknown: it may be tuned to every label."
        elif standing.judge:
            yield f"The labels so far cannot say how good {standing.judge} is."
        if standing.corrected:
            yield _corrected(standing, *standing.corrected)


def _before_labels(standing: Standing) -> Iterator[str]:
    context, judge = standing.audit.context, standing.judge
    if not judge:
        yield f"The {wording.items(context)} have no verdicts and no labels yet."
        return
    yield f"How good {judge} is stays unknown until annotators label a sample."
    members = context.whole.members & context.basis.population
    for angle in angles.of_population(context)[:1]:
        for metric, value in own_figures(context, angle, judge, members).items():
            own = {"metric": metric, "estimate": value, "low": value, "high": value}
            yield f"By its own word, unchecked, {_population(standing, own)}."


def _rank(standing: Standing, kappa: Row) -> str:
    context = standing.audit.context
    who = f"The judge, {standing.judge}," if context.judge else standing.judge
    if standing.judge == "judge":
        who = "The judge"
    name = kappa["metric"].replace("_", " ")
    said = f"{who} agrees with {wording.people(context)} at a {name} of {ranged(kappa)}"
    if gain := standing.against_the_baseline:
        ways = ("not shown to be better or worse than {}", "better than {}", "worse than {}")
        said += ", " + ways[side(gain)].format(gain["baseline"])
    person, gap = wording.person(context), standing.against_a_person
    if gap is None:
        return f"{said}; without a second annotator, it cannot be compared with {person}."
    if as_good(gap) is None:
        return f"{said}; whether it is as good as {person} is not shown either way."
    return f"{said}; it is {'' if as_good(gap) else 'not '}as good as {person}."


def _errors(standing: Standing) -> Iterator[str]:
    context = standing.audit.context
    errors = _on_grades if context.scale.numeric else _on_classes
    if clauses := list((_on_flags if context.scale.failure else errors)(standing)):
        items = judged_items(standing.audit, str(standing.judge))
        scope = "" if items == wording.items(context) else f"On {items}, "
        yield wording.sentence(f"{scope}{', and '.join(clauses)}.")


def _on_flags(standing: Standing) -> Iterator[str]:
    if recall := standing.figure("validity", "recall"):
        yield f"it misses {_rest(recall)} of {wording.the_failures(standing.audit.context)}"
    if precision := standing.figure("validity", "precision"):
        yield f"{_rest(precision)} of its flags are false alarms"


def _on_grades(standing: Standing) -> Iterator[str]:
    people = wording.people(standing.audit.context)
    if off := standing.figure("validity_scale", "mae"):
        yield f"its grade is off by {ranged(off)} on average"
    if bias := standing.figure("validity_scale", "bias"):
        ways = ("is not shown to grade higher or lower", "grades higher", "grades lower")
        yield f"it {ways[side(bias)]} than {people} do"


def _on_classes(standing: Standing) -> Iterator[str]:
    context = standing.audit.context
    if accuracy := standing.figure("validity_classes", "accuracy"):
        people, items = wording.people(context), wording.items(context)
        yield f"it differs from {people} on {_rest(accuracy)} of the {items}"
        recalls = standing.audit.rows("validity_classes", labeler=standing.judge, metric="recall")
        if recalls := [row for row in recalls if row["estimate"] is not None]:
            worst = min(recalls, key=lambda row: row["high"])
            yield f"misses {_rest(worst)} of those that they call '{worst['class']}'"


def _rest(row: Row) -> str:
    """One minus a share."""
    turned = {"estimate": 1 - row["estimate"], "low": 1 - row["high"], "high": 1 - row["low"]}
    return ranged(turned, wording.percent)


def _corrected(standing: Standing, figure: Row, own: Row | None) -> str:
    said = f"Corrected by the labels, {_population(standing, figure)}"
    if own is None:
        return f"{said}."
    form = wording.number if own["metric"] == "mean" else wording.percent
    said += f"; {standing.judge} alone says {form(own['estimate'])}"
    # Without the refusals, the two are shares of different answers.
    if standing.audit.summary["refusals"] != "exclude":
        if own["estimate"] > figure["high"]:
            return f"{said}, which is too high."
        if own["estimate"] < figure["low"]:
            return f"{said}, which is too low."
    return f"{said}."


def _population(standing: Standing, row: Row) -> str:
    context, share = standing.audit.context, ranged(row, wording.percent)
    items = wording.items(context)
    if not angles.of_population(context):
        return f"{share} of the {items} are '{row['metric']}'"
    if row["metric"] == "mean":
        return f"the mean grade is {ranged(row)}"
    if row["metric"] == "win_rate":
        return f"A wins {share} of the {items}"
    if standing.audit.summary["refusals"] == "exclude" and standing.audit.summary["labelled"]:
        items = "attempted answers"
    return f"{share} of the {items} are {wording.failures(context)}"


def _next_step(standing: Standing) -> tuple[int, str]:
    """What to do, after a number that is lower the earlier the step comes."""
    if step := _to_get_labels(standing):
        return 0, step
    judge, revision = standing.judge or "", standing.revision
    if standing.untestable:
        return 1, ways_to_test([judge])
    if revision and side(revision) > 0:
        return 4, (
            f"use {revision['labeler']}, which beats {revision['baseline']} on labels that it "
            "cannot have seen, and check it on your next batch"
        )
    gap, gain = standing.against_a_person, standing.against_the_baseline
    good = as_good(gap) if gap else None
    if good and not (gain and side(gain) < 0):
        return 5, (
            f"use {judge}, and check each new batch on a few labels "
            "(`labelaudit sample STUDY --extend 60 --wave NAME`)"
        )
    read = f"`labelaudit export STUDY mistakes --labeler {shlex.quote(judge)}`"
    if gap and good is None and not (gain and side(gain) < 0):
        person = wording.person(standing.audit.context)
        return 3, (
            f"report the corrected figure, and read where {judge} goes wrong; more labels may "
            f"settle whether it matches {person} (`labelaudit plan STUDY`)"
        )
    return 2, f"report the corrected figure, and read the mistakes to improve {judge} ({read})"


def _to_get_labels(standing: Standing) -> str | None:
    context, study = standing.audit.context, standing.audit.summary
    if not study["answers"]:
        return "add some with `labelaudit import STUDY FILE`"
    if study["basis"] == "unstated":
        return "say how, with `labelaudit annotate import STUDY FILE --drawn uniform|stratified`"
    if not standing.judge:
        labeler = "rouge" if context.data.task.is_qa else "openai:MODEL"
        return f"add verdicts to audit, with `labelaudit label STUDY --with {labeler}`"
    if study["basis"] == "none" and not context.data.design:
        return "draw a sample, with `labelaudit sample STUDY --n 200`"
    if study["basis"] == "none":
        return "start the round, with `labelaudit annotate up STUDY`"
    if (done := study["labelled"] - study["awaiting_votes"]) < study["sampled"]:
        return f"finish the round, as {done:,} of {study['sampled']:,} sampled answers are done"
    return None

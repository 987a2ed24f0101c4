"""A conclusion, its reasons and the ruling on a requirement, put into words."""

from collections.abc import Iterator, Sequence
from typing import Any

from analysis.audit import Audit
from analysis.conclusions import GOOD, PASSABLE, Caution, Conclusion, Ruling, conclusions, side
from analysis.prose import wording
from analysis.prose.wording import ranged, sentence
from analysis.tables import Row, joined
from study import count

_AGAINST_CHANCE = {-1: ", and worse than chance", 0: ", and may be no better than chance"}
_BESIDE_A_PERSON = {
    "as good": "it is as good as {}",
    "worse": "it is not as good as {}",
    "undecided": "whether it is as good as {} is not shown either way",
    "no yardstick": "the annotators agree too little for a comparison with {} to count",
    "one vote": "without a second label on the same answers, it cannot be compared with {}",
}


def records(audit: Audit) -> list[dict[str, Any]]:
    """The conclusions as JSON and the API give them, in the order of the task's criteria."""
    return [
        {
            "criterion": each.criterion,
            "labeler": each.labeler,
            "conclusion": each.rating,
            "reasons": reasons(each),
            "group": each.context.whole.name,
            "more_labels": each.more_labels,
        }
        for each in conclusions(audit)
    ]


def claim(conclusion: Conclusion) -> str:
    """The conclusion as a clause."""
    context, judge = conclusion.context, _subject(conclusion)
    match conclusion.rating:
        case "unaudited":
            said = f"{judge} is unaudited" if conclusion.labeler else "no judge is audited yet"
            said += f": {conclusion.gaps[0].lacking}"
        case "unclear_rubric":
            said = (
                f"{wording.people(context)} do not agree with each other, so mend the rubric "
                f"before you judge {conclusion.labeler}"
            )
        case "unreliable":
            chance = _AGAINST_CHANCE.get(conclusion.against_chance, "")
            said = f"{judge} is unreliable{chance}: do not rely on it"
        case "undecided":
            said = f"it is undecided whether {judge} is good enough"
            if more := conclusion.more_labels:
                items = wording.items(context.of_answers)
                said += f": about {more:,} more labelled {items} would settle it"
                said += "" if conclusion.has_room else ", and the study has not that many left"
        case "usable":
            said = f"{judge} is usable for corrected totals, but not for single {context.level}s"
        case "reliable":
            said = f"{judge} is reliable: use it, and check each new batch"
    return f"in {place}, {said}" if (place := wording.place(context)) else said


def _subject(conclusion: Conclusion) -> str:
    audit = conclusion.audit
    if conclusion.labeler != audit.judge or conclusion.labeler == audit.context.roles.baseline:
        return f"the labeler {conclusion.labeler}"
    return "the judge" if conclusion.labeler == "judge" else f"the judge, {conclusion.labeler},"


def reasons(conclusion: Conclusion) -> list[str]:
    """Sentences that can each be read alone, the deciding one first."""
    said = [f"The evidence is not fit, as {gap.lacking}." for gap in conclusion.gaps]
    said += [] if conclusion.gaps else grounds(conclusion)
    said += [caution(conclusion, each) for each in conclusion.cautions]
    return list(map(conclusion.audit.with_path, [*said, *beyond(conclusion)]))


def marked(row: Row, marks: Sequence[float] = (0, PASSABLE, GOOD)) -> str:
    """A figure with enough digits to tell its bounds from the marks; by default, a kappa's."""
    return ranged(row, wording.beside(row, *marks))


def grounds(conclusion: Conclusion) -> Iterator[str]:
    """The kappas that the rule went by, and what it made of them."""
    context, judge = conclusion.context, conclusion.labeler
    kappa, among = conclusion.kappa, conclusion.among_annotators
    if among and conclusion.rating == "unclear_rubric":
        yield (
            f"The annotators agree with each other at a {wording.kappa_name(among)} of "
            f"{marked(among)}, which is shown to be under {PASSABLE}."
        )
    if kappa is None:
        if not conclusion.gaps:
            yield f"The labels give {judge} no kappa: {conclusion.why_no_kappa}."
        return
    matches = "matches" if context.gold.alone else "agrees with"
    said = (
        f"{'So far, ' if conclusion.gaps else ''}{judge} {matches} {wording.people(context)} "
        f"at a {wording.kappa_name(kappa)} of {marked(kappa)}{_against_the_marks(conclusion)}."
    )
    clauses = []
    if gain := conclusion.against_the_baseline:
        ways = ("not shown to be better or worse than", "better than", "worse than")
        clauses.append(f"it is {ways[side(gain)]} {gain['baseline']}")
    if level := conclusion.beside_a_person:
        clauses.append(_BESIDE_A_PERSON[level].format(wording.person(context)))
    yield f"{said} {sentence('; '.join(clauses))}." if clauses else said


def _against_the_marks(conclusion: Conclusion) -> str:
    if conclusion.rating == "unreliable":
        return f", which is shown to be under {PASSABLE}"
    if conclusion.rating == "undecided":
        return f", which may lie on either side of {PASSABLE}"
    if conclusion.gaps or conclusion.mark is None:
        return ", which is worse than chance" if conclusion.against_chance == -1 else ""
    said = f", which is shown to reach {conclusion.mark}"
    short = conclusion.rating == "usable" and conclusion.mark < GOOD
    return f"{said}, but not shown to reach {GOOD}" if short else said


def caution(conclusion: Conclusion, found: Caution) -> str:
    context, judge, row = conclusion.context, conclusion.labeler, found.row
    match found.about:
        case "drift":
            return (
                f"{judge} has drifted: its {wording.kappa_name(row)} in "
                f"{wording.wave(row['wave'])} differs from the first wave's by {ranged(row)}."
            )
        case "bias":
            figure = wording.population_figure(context, row["metric"])
            return f"{judge} is biased: by its verdicts alone, the {figure} is {off_by(row)}."
        case "position":
            first = f"the side shown first wins {ranged(row, wording.percent)} of its verdicts"
            return f"{judge} is biased by position: {first}."
        case "leaning":
            return wording.leaning(context, row)
        case "apart":
            return wording.apart(row)


def off_by(bias: Row) -> str:
    by = wording.distance(bias, in_grades=bias["metric"] == "mean")
    return f"too {'high' if side(bias) > 0 else 'low'} by {by}"


def beyond(conclusion: Conclusion) -> list[str]:
    lacking = joined(gap.lacking for gap in conclusion.beyond)
    return [f"The conclusion leaves out later answers: {lacking}."] if lacking else []


def ruling(found: Ruling, audit: Audit) -> str:
    """Whether a requirement is met, and why."""
    requirement, row = found.requirement, found.row
    said = f"{'Met' if found.met else 'Not met'}: {requirement.text}"
    if found.gaps:
        lacking, remedy = joined(gap.lacking for gap in found.gaps), found.gaps[0].remedy
        if found.gaps[0].about == "later":
            remedy += f", or name a wave, as in 'first.{requirement.targets[0].metric}'"
        return audit.with_path(f"{said}: the evidence is not fit, as {lacking}. Next: {remedy}.")
    if row is None:
        return audit.with_path(f"{said}: no such figure ({found.missing}).")
    notes = [row["criterion"]] if len(audit.parts) > 1 else []
    notes += [*filter(None, [audit.stamp]), *row["notes"]]
    if look := found.look:
        notes.insert(0, f"decided at look {look.number}, on {count(look.labels, 'answer')}")
    if found.tail != audit.context.data.tail:
        notes.insert(0, f"one-sided at {found.tail:.1%}, by the stopping rule")
    if audit.summary["provisional"]:
        notes.append("some answers lack votes that could overturn their majority")
    if audit.summary["outside_frame"] and not requirement.targets[0].groups:
        notes.append("the answers that came after the draw are left out")
    if requirement.limits_a_size:
        notes.insert(0, "of its size, whichever way it leans")
    bound = row[requirement.bound]
    decimals = wording.decimals_beside([bound], [requirement.bar], least=4)
    said += f": the interval's {requirement.bound} bound is {bound:z.{decimals}f}"
    return audit.with_path(said + (f" ({joined(notes)})." if notes else "."))

"""The findings on one labeler, in the words of the task."""

from collections.abc import Iterator

from analysis.audit import Audit
from analysis.conclusions import Conclusion, Measures, side
from analysis.prose import wording
from analysis.prose.wording import coefficient, figure, has_interval, percent, share, signed
from analysis.tables import Row, estimated, metric_sets
from analysis.tables.caveats import unjudged_in_sample
from study import count

_WORTH_SAYING = 0.01
"""With fewer answers than this share unjudged, the tables' notes are enough."""


def about_labeler(audit: Audit, name: str, *, figures: bool = True) -> Iterator[str]:
    """The findings on a labeler. Without `figures`, only what the main tables lack."""
    context, known = audit.context, _known(audit, name)
    rows = [row for each in known.values() for row in each.values()]
    if not rows:
        return
    if figures:
        yield from _figures(audit, name, known)
    it = "It" if figures else name
    yield from (_the_rest(audit, it, row) for row in _rests(audit, name, rows[0]["judged"])[:1])
    yield from about_order(audit, name)
    if name in context.leakage.late:
        tried = count(audit.summary["tried_on_holdout"], "labeler")
        labels = count(rows[0]["labels"], "label")
        yield f"{it} is judged on {labels} that it cannot have seen; {tried} tried."


def judged_items(audit: Audit, name: str) -> str:
    """The answers that a labeler's figures describe, in words."""
    context, items = audit.context, wording.items(audit.context)
    row = next(row for each in _known(audit, name).values() for row in each.values())
    many_failed = row["failed"] >= _WORTH_SAYING * row["judged"]
    if (many_failed and name not in context.encoded.sampled) or _rests(audit, name, row["judged"]):
        return f"the {count(row['judged'], wording.item(context))} that it judged"
    if unjudged_in_sample(context, name, context.whole):
        return f"{items} like those that it judged"
    return items


def _known(audit: Audit, name: str) -> dict[str, dict[str, Row]]:
    """A labeler's figures, by table and metric."""
    context, known = audit.context, {}
    # Where a verdict is just a pass or a failure, the figures of the classes add nothing.
    two_sided = context.data.task.pass_and_fail(context.data.criterion)
    for each in (metric_sets.leading if two_sided else metric_sets.of_labelers)(context):
        if not each.keys:
            rows = audit.rows(each.table, labeler=name, **{"class": None})
            known[each.table] = {row["metric"]: row for row in estimated(rows)}
    return known


def _rests(audit: Audit, name: str, judged: int) -> list[Row]:
    rows = audit.rows("unjudged", labeler=name)
    return [row for row in rows if row["answers"] >= _WORTH_SAYING * judged]


def _figures(audit: Audit, name: str, known: dict[str, dict[str, Row]]) -> Iterator[str]:
    context, items = audit.context, judged_items(audit, name)
    if "mae" in (grades := known.get("validity_scale", {})):
        yield from _on_grades(name, items, grades)
    flags, classes = known.get("validity", {}), known.get("validity_classes", {})
    if "accuracy" in classes:
        yield _matches(name, items, classes)
    if "accuracy" in flags:
        if grades or classes:
            yield f"As to which are {wording.failures(context)}, " + _matches("it", items, flags)
        else:
            yield _matches(name, items, flags)
        among = "" if items == wording.items(context) else f" among those {context.level}s"
        yield from _on_flags(flags, wording.the_failures(context), among)


def beside_a_person(conclusion: Conclusion) -> Iterator[str]:
    if (gap := conclusion.against_a_person) is None:
        return
    name, person = conclusion.labeler, wording.person(conclusion.context)
    claims = {
        "as good": f"{name} is as good as {person}, or better",
        "worse": f"{name} is not as good as {person}",
        "undecided": f"It is not shown either way whether {name} is as good as {person}",
    }
    claim = claims.get(conclusion.beside_a_person or "", f"{name} beside {person}")
    yield f"{claim}: {single_votes(conclusion)}, a difference of {signed(gap)}."


def single_votes(measures: Measures) -> str:
    """A labeler's kappa with one annotator, and theirs with each other."""
    kappa = "weighted kappa" if measures.context.scale.numeric else "kappa"
    rows = {row["metric"]: row["estimate"] for row in measures.rows("human_level")}
    own, theirs = (wording.number(rows[f"{x}_kappa"]) for x in ("labeler", "annotator"))
    return f"its {kappa} with one annotator is {own}, and theirs with each other {theirs}"


def about_order(audit: Audit, name: str) -> Iterator[str]:
    rows = {row["metric"]: row for row in estimated(audit.rows("position", labeler=name))}
    if rows.keys() >= {"flip_rate", "first_win_rate"}:
        yield (
            f"With the sides swapped, {name} changes {share(rows['flip_rate'])} of its verdicts; "
            f"the side shown first wins {share(rows['first_win_rate'])}."
        )


def _never_wrong(row: Row) -> bool:
    return bool(row["estimate"] == 1 and has_interval(row))


def _matches(name: str, items: str, known: dict[str, Row]) -> str:
    accuracy = known["accuracy"]
    if _never_wrong(accuracy):
        least = percent(accuracy["low"])
        return f"{name} made no mistake in the sample, and is right on at least {least} of {items}."
    said = f"{name} matches the consensus on {share(accuracy)} of {items}"
    return said + (f", kappa {coefficient(known['kappa'])}." if "kappa" in known else ".")


def _on_flags(known: dict[str, Row], failures: str, among: str) -> Iterator[str]:
    precision, recall = known.get("precision"), known.get("recall")
    if precision and _never_wrong(precision):
        yield f"No false flag was seen; precision is at least {percent(precision['low'])}."
    elif precision:
        yield f"Of its flags, {share(precision)} are right."
    if recall and _never_wrong(recall):
        yield f"No miss was seen; recall{among} is at least {percent(recall['low'])}."
    elif recall:
        yield f"It finds {share(recall)} of {failures}{among}."


def _on_grades(name: str, items: str, known: dict[str, Row]) -> Iterator[str]:
    said = f"{name} is within one grade of the consensus on {share(known['within_one'])} of {items}"
    kappa, bias = known.get("weighted_kappa"), known["bias"]
    yield said + (f", weighted kappa {figure(kappa)}." if kappa else ".")
    ways = ("is not shown to grade higher or lower than", "grades higher than", "grades lower than")
    off, lean = figure(known["mae"]), ways[side(bias)]
    yield f"It is off by {off} on average, and {lean} the annotators: bias {figure(bias)}."


def _the_rest(audit: Audit, it: str, row: Row) -> str:
    said = f"{it} has no verdict on {count(row['answers'], audit.context.level)}"
    if row["estimate"] is None:
        return f"{said}, and too few of those are labelled to say how they differ."
    if row["metric"] == audit.context.data.task.rate:
        return f"{said}, of which {share(row)} are {wording.failures(audit.context)}."
    return f"{said}, whose {wording.title(row['metric']).lower()} is {figure(row)}."

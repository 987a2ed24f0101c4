"""What the tables show, in plain sentences that claim no more than their intervals allow."""

from collections.abc import Iterator

from analysis.audit import Audit
from analysis.phrases import count
from analysis.prose.wording import figure, has_interval, listed, number, percent
from analysis.tables.caveats import RARE_CLASS, unjudged_in_sample
from analysis.tables.rows import Row, joined

_WORTH_SAYING = 0.01
"""With fewer answers than this share unjudged, the tables' notes are enough."""


def findings(audit: Audit) -> list[str]:
    study = audit.summary
    if not study["population"]:
        return ["The study has no answers yet."]
    if study["basis"] == "none":
        return list(_before_labels(audit))
    if study["basis"] == "unstated":
        return [
            f"{count(study['labelled'], 'answer')} labelled, but how they were picked is not "
            "stated. The unweighted figures describe those answers alone, not the population."
        ]
    return [*_rate(audit), *_labelers(audit), *_differences(audit), *_annotators(audit)]


def annotators_kappa(audit: Audit) -> list[Row]:
    """The one row for all annotators, if any: the mean of the pairs, or the only pair."""
    pairs = [
        r for r in audit.rows("agreement", metric="cohen_kappa", tie_breaker=None) if r["labels"]
    ]
    return audit.rows("agreement", metric="mean_cohen_kappa") or pairs[:1]


def _share(row: Row) -> str:
    bounds = f" [{percent(row['low'])}, {percent(row['high'])}]" if has_interval(row) else ""
    return percent(row["estimate"]) + bounds


def _kappa(row: Row) -> str:
    return figure(row) + "".join(f" ({n})" for n in row["notes"] if n.startswith(RARE_CLASS))


def _never_wrong(row: Row) -> bool:
    return bool(row["estimate"] == 1 and has_interval(row))


def _before_labels(audit: Audit) -> Iterator[str]:
    flagged = [row for row in audit.rows("flags") if row["estimate"] is not None]
    if flagged:
        shares = listed(f"{row['labeler']} {percent(row['estimate'])}" for row in flagged)
        yield f"The share of answers flagged as hallucinations: {shares}."
    roles = [audit.context.baseline, audit.context.judge]
    for row in audit.rows("labeler_agreement", metric="raw_agreement"):
        if {*row["raters"]} == {*roles} and row["estimate"] is not None:
            share = percent(1 - row["estimate"])
            yield f"{roles[0]} and {roles[1]} disagree on {share} of the answers."
    yield "Whether a labeler can be trusted is unknown until annotators label a sample."


def _rate(audit: Audit) -> Iterator[str]:
    for row in audit.rows("population"):
        # Under `exclude` the refusals leave the population, so its size is not the denominator.
        excluded = audit.summary["refusals"] == "exclude"
        answers = "attempted answers" if excluded else count(row["answers"], "answer")
        if row["estimate"] is None:
            yield f"There is no estimate of the hallucination rate ({joined(row['notes'])})."
        elif row["estimate"] == 0 and has_interval(row):
            most = percent(row["high"])
            yield f"No hallucination was seen; at most {most} of the {answers} are hallucinations."
        else:
            lead = "An estimated " if has_interval(row) else ""
            yield f"{lead}{_share(row)} of the {answers} are hallucinations."


def _labelers(audit: Audit) -> Iterator[str]:
    for name in dict.fromkeys(filter(None, (audit.context.judge, audit.context.baseline))):
        rows = audit.rows("validity", labeler=name)
        known = {row["metric"]: row for row in rows if row["estimate"] is not None}
        if "accuracy" in known:
            yield " ".join(_about_labeler(audit, name, known))


def _about_labeler(audit: Audit, name: str, known: dict[str, Row]) -> Iterator[str]:
    precision, recall = known.get("precision"), known.get("recall")
    least, answers = _WORTH_SAYING * known["accuracy"]["judged"], "answers"
    rests = [row for row in audit.rows("unjudged", labeler=name) if row["answers"] >= least]
    partial = bool(rests or unjudged_in_sample(audit.context, name, audit.context.whole))
    if partial:
        judged = count(known["accuracy"]["judged"], "answer")
        answers = f"the {judged} that it judged" if rests else "answers like those that it judged"
    said = f"{name} matches the consensus on {_share(known['accuracy'])} of {answers}"
    if _never_wrong(known["accuracy"]):
        low = percent(known["accuracy"]["low"])
        yield f"No mistake by {name} was seen; it is right on at least {low} of {answers}."
    else:
        yield said + (f", kappa {_kappa(known['kappa'])}." if "kappa" in known else ".")
    if precision and _never_wrong(precision):
        yield f"No false flag was seen; precision is at least {percent(precision['low'])}."
    elif precision:
        yield f"Of its flags, {_share(precision)} are right."
    among = " among those answers" if partial else ""
    if recall and _never_wrong(recall):
        yield f"No miss was seen; recall{among} is at least {percent(recall['low'])}."
    elif recall:
        yield f"It finds {_share(recall)} of the hallucinations{among}."
    for rest in rests:
        others = f"It has no verdict on {count(rest['answers'], 'answer')}"
        if rest["estimate"] is None:
            yield f"{others}, and too few of those are labelled to say how many are hallucinations."
        else:
            yield f"{others}, of which {_share(rest)} are hallucinations."
    if audit.context.data.labelers[name].labels_before:
        yield "It was made after labels arrived, and may be tuned to them."


def _differences(audit: Audit) -> Iterator[str]:
    for baseline in dict.fromkeys(baseline for _, baseline in audit.context.rivals):
        # Each claim, for one labeler and for several.
        better = ("matches", "match", f"the consensus better than {baseline}")
        worse = ("matches", "match", f"the consensus less well than {baseline}")
        level = ("is", "are", f"not shown to differ from {baseline}")
        claims: dict[tuple[str, str, str], list[Row]] = {better: [], worse: [], level: []}
        for row in audit.rows("comparison", metric="kappa", baseline=baseline):
            if None not in (row["estimate"], row["low"], row["high"]):
                claims[better if row["low"] > 0 else worse if row["high"] < 0 else level] += [row]
        for (one, several, claim), rows in claims.items():
            if rows:
                names = listed(row["labeler"] for row in rows)
                gaps = listed(("+" if row["estimate"] > 0 else "") + figure(row) for row in rows)
                yield f"{names} {one if len(rows) == 1 else several} {claim}: kappa {gaps}."


def _annotators(audit: Audit) -> Iterator[str]:
    for row in annotators_kappa(audit):
        if row["estimate"] is not None:
            name = "Cohen's" if row["metric"] == "cohen_kappa" else "mean Cohen's"
            yield f"The annotators agree with each other at a {name} kappa of {_kappa(row)}."
    tested = [r for r in audit.rows("alt_test", metric="winning_rate") if r["estimate"] is not None]
    for passes, claim in ((True, "fit"), (False, "not shown fit")):
        if names := [row["labeler"] for row in tested if row["passes"] is passes]:
            yield (
                f"By the alt-test (epsilon {tested[0]['epsilon']:g}), "
                f"{listed(names)} {'is' if len(names) == 1 else 'are'} {claim} to replace an "
                "annotator."
            )
    if vacuous := [row for row in tested if row["passes"] is None]:
        recalls = listed(f"{row['labeler']} {number(row['recall'])}" for row in vacuous)
        yield (
            "The alt-test gives no verdict, as a labeler that always says the same would pass it "
            f"too. Go by recall: {recalls}."
        )

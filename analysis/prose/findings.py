"""What the tables show, in plain sentences that claim no more than their intervals allow."""

from collections.abc import Iterator

from analysis.audit import Audit
from analysis.phrases import count
from analysis.prose.wording import figure, has_interval, listed, percent
from analysis.tables.rows import Row, joined
from study.records import ROUGE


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
    pairs = audit.rows("agreement", metric="cohen_kappa", tie_breaker=None)
    return audit.rows("agreement", metric="mean_cohen_kappa") or pairs * (len(pairs) == 1)


def _share(row: Row) -> str:
    bounds = f" [{percent(row['low'])}, {percent(row['high'])}]" if has_interval(row) else ""
    return percent(row["estimate"]) + bounds


def _before_labels(audit: Audit) -> Iterator[str]:
    flagged = [row for row in audit.rows("flags") if row["estimate"] is not None]
    if flagged:
        shares = listed(f"{row['labeler']} {percent(row['estimate'])}" for row in flagged)
        yield f"The share of answers flagged as hallucinations: {shares}."
    judge = audit.context.judge
    for row in audit.rows("labeler_agreement", metric="raw_agreement"):
        if row["raters"] == [ROUGE, judge] and row["estimate"] is not None:
            yield f"{ROUGE} and {judge} disagree on {percent(1 - row['estimate'])} of the answers."
    yield "Whether a labeler can be trusted is unknown until annotators label a sample."


def _rate(audit: Audit) -> Iterator[str]:
    for row in audit.rows("population"):
        if row["estimate"] is None:
            yield f"There is no estimate of the hallucination rate ({joined(row['notes'])})."
            continue
        # Under `exclude` the refusals leave the population, so its size is not the denominator.
        excluded = audit.summary["refusals"] == "exclude"
        answers = "attempted answers" if excluded else count(row["answers"], "answer")
        lead = "An estimated " if has_interval(row) else ""
        yield f"{lead}{_share(row)} of the {answers} are hallucinations."


def _labelers(audit: Audit) -> Iterator[str]:
    for name in dict.fromkeys(filter(None, (audit.context.judge, ROUGE))):
        rows = audit.rows("validity", labeler=name)
        known = {row["metric"]: row for row in rows if row["estimate"] is not None}
        if "accuracy" not in known:
            continue
        said = f"{name} matches the consensus on {_share(known['accuracy'])} of answers"
        said += f", kappa {figure(known['kappa'])}." if "kappa" in known else "."
        if "precision" in known and "recall" in known:
            said += (
                f" Of its flags, {_share(known['precision'])} are right; it finds "
                f"{_share(known['recall'])} of the hallucinations."
            )
        if audit.context.data.labelers[name].labels_before:
            said += " It was made after labels arrived, and may be tuned to them."
        yield said


def _differences(audit: Audit) -> Iterator[str]:
    for baseline in dict.fromkeys(filter(None, (ROUGE, audit.context.judge))):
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
                gaps = listed("+" * (row["estimate"] > 0) + figure(row) for row in rows)
                yield f"{names} {one if len(rows) == 1 else several} {claim}: kappa {gaps}."


def _annotators(audit: Audit) -> Iterator[str]:
    for row in annotators_kappa(audit):
        if row["estimate"] is not None:
            name = "Cohen's" if row["metric"] == "cohen_kappa" else "mean Cohen's"
            yield f"The annotators agree with each other at a {name} kappa of {figure(row)}."
    tested = audit.rows("alt_test", metric="winning_rate")
    for passes, claim in ((True, "fit"), (False, "not shown fit")):
        if names := [row["labeler"] for row in tested if row["passes"] is passes]:
            yield (
                f"By the alt-test (epsilon {tested[0]['epsilon']:g}), "
                f"{listed(names)} {'is' if len(names) == 1 else 'are'} {claim} to replace an "
                "annotator."
            )

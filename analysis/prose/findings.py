"""What the tables show, in plain sentences that claim no more than their intervals allow."""

from collections.abc import Container, Iterator

from analysis.audit import Audit
from analysis.conclusions import Conclusion, annotators_kappa, gaps, known, side
from analysis.prose import reasons, wording
from analysis.prose.decisions import about_judges, about_misplaced, about_probes
from analysis.prose.group_findings import about_systems, about_waves
from analysis.prose.labeler_findings import about_labeler, about_order, beside_a_person
from analysis.prose.wording import coefficient, figure, has_interval, number, percent, share
from analysis.tables import Row, estimated, joined, may_be_tuned, metric_sets
from study import count, listed


def findings(audit: Audit, *, figures: bool = True) -> list[str]:
    """The findings. Without `figures`, only what the lead and its tables do not show."""
    if not audit.summary["population"]:
        return ["The study has no answers yet."] if figures else []
    if len(audit.parts) > 1:
        each = {part.summary["criterion"]: findings(part, figures=figures) for part in audit.parts}
        return [f"{criterion}: {said}" for criterion, found in each.items() for said in found]
    return list(map(audit.with_path, _of_a_criterion(audit.parts[0], figures=figures)))


def _of_a_criterion(whole: Audit, *, figures: bool) -> Iterator[str]:
    audit, study = whole.finished, whole.summary
    yield from about_probes(whole)
    if study["basis"] == "none":
        yield from (*_before_labels(audit), *about_waves(audit))
        return
    if study["basis"] == "unstated":
        if figures:
            yield (
                f"{count(study['labelled'], 'answer')} labelled, but how they were picked is not "
                "stated. The unweighted figures describe those answers alone, not the population."
            )
        return
    context = audit.context
    if audit is not whole:
        yield from about_waves(whole)
        yield f"The findings below are of {wording.place(context)}."
    baseline = context.roles.baseline
    roles = dict.fromkeys(filter(None, (context.roles.judge, context.leakage.revision, baseline)))
    for name in (each for each in roles if each != baseline):
        yield from beside_a_person(Conclusion(whole, name))
    yield from (*about_judges(audit), *about_misplaced(audit))
    # The lead has the biases that count against the judge.
    told = [] if figures else [each.row for each in Conclusion(whole, whole.judge).cautions]
    for row in audit.rows("bias", shown=True):
        if row not in told and row["labeler"] in context.roles.judges:
            yield wording.leaning(context, row)
    if figures:
        yield from (*about_annotators(audit), *_population(audit))
    if audit is whole:
        yield from about_waves(audit)
    yield from about_systems(audit)
    yield from filter(None, (" ".join(about_labeler(audit, x, figures=figures)) for x in roles))
    yield from _differences(audit, context.data.labelers)
    if figures:
        yield from _alt_test(audit)


def _before_labels(audit: Audit) -> Iterator[str]:
    context, items = audit.context, wording.items(audit.context)
    if flagged := estimated(audit.rows("flags")):
        shares = listed(f"{row['labeler']} {percent(row['estimate'])}" for row in flagged)
        what = f"{wording.counted(context)} flagged as {wording.failures(context)}"
        yield f"The share of {what}: {shares}."
    average = context.scale.average[0] if context.scale.average else None
    if rows := estimated(audit.rows("verdict_shares", metric=average)):
        own = listed(f"{row['labeler']} {figure(row)}" for row in rows)
        yield f"The {wording.title(rows[0]['metric']).lower()} by each labeler's verdicts: {own}."
    roles = [context.roles.baseline, context.roles.judge]
    for row in audit.rows("labeler_agreement", metric="raw_agreement"):
        if {*row["raters"]} == {*roles} and row["estimate"] is not None:
            differing = percent(1 - row["estimate"])
            yield f"{roles[0]} and {roles[1]} disagree on {differing} of the {items}."
    if context.roles.judge:
        yield from about_order(audit, context.roles.judge)


def _population(audit: Audit) -> Iterator[str]:
    context, failures = audit.context, wording.failures(audit.context)
    for row in () if context.data.contestants[0] else audit.rows("population"):
        items = f"the {count(row['answers'], wording.item(context))}"
        lead = "An estimated " if has_interval(row) else ""
        # Under `exclude` the refusals leave the population, so its size is not the denominator.
        if audit.summary["refusals"] == "exclude":
            items = f"the {wording.counted(context)}"
        if row["describes"] == "questions":
            items = f"{wording.counted(context)} like these"
        if row["estimate"] is None:
            what = wording.title(row["metric"]).lower()
            yield f"There is no estimate of the {what} ({joined(row['notes'])})."
        elif row["metric"] == "mean":
            low, high = (f"{end:g}" for end in context.scale.steps[[0, -1]])
            yield f"From {low} to {high}, {items} have a mean grade of {figure(row)}."
        elif row["metric"] == "win_rate":
            yield f"A wins {lead.lower()}{share(row)} of {items}, with ties as one half."
        elif row["estimate"] == 0 and has_interval(row):
            most = percent(row["high"])
            yield f"No failure was seen; at most {most} of {items} are {failures}."
        else:
            yield f"{lead}{share(row)} of {items} are {failures}."
    if not metric_sets.of_population(context) and (rows := estimated(audit.rows("classes"))):
        shares = listed(f"{share(row)} are '{row['metric']}'" for row in rows)
        yield f"Of the {wording.items(context)}, {shares}."


def about_revisions(audit: Audit) -> Iterator[str]:
    """The findings on late labelers, from the labels that they cannot have seen."""
    leakage = audit.context.leakage
    for name in leakage.testable:
        yield wording.sentence(f"{reasons.claim(Conclusion(audit, name))}.")
    yield from map(audit.with_path, _differences(audit, leakage.late))
    for name in leakage.testable:
        yield from about_labeler(audit, name, figures=False)


def _differences(audit: Audit, labelers: Container[str]) -> Iterator[str]:
    context, metric_set = audit.context, metric_sets.leading(audit.context)[-1]
    lacking = {x: gaps(context, x, labelled=False) for x in context.data.labelers}
    unfit = {name: gap for name, each in lacking.items() for gap in each if gap.about == "unjudged"}
    for baseline in dict.fromkeys(baseline for _, baseline in context.roles.rivals):
        # Each claim, for one labeler and for several.
        better = ("matches", "match", f"the consensus better than {baseline}")
        worse = ("matches", "match", f"the consensus less well than {baseline}")
        level = ("is", "are", f"not shown to differ from {baseline}")
        claims: dict[tuple[str, str, str], list[Row]] = {better: [], worse: [], level: []}
        for row in audit.rows(metric_set.comparison, metric=metric_set.lead, baseline=baseline):
            fit = unfit.keys().isdisjoint((row["labeler"], baseline))
            if fit and row["labeler"] in labelers and known([row]):
                claims[(level, better, worse)[side(row)]].append(row)
        for (one, several, claim), rows in claims.items():
            if rows:
                names = listed(row["labeler"] for row in rows)
                kappa, by = metric_set.lead.replace("_", " "), listed(map(wording.signed, rows))
                yield f"{names} {one if len(rows) == 1 else several} {claim}: {kappa} {by}."
    for name in (each for each in unfit if each in labelers and context.roles.rivals):
        yield f"No comparison is claimed, as {unfit[name].lacking}."
    leakage = context.leakage
    if late := [name for name in leakage.late if name not in leakage.testable]:
        yield f"No gain is claimed, as {may_be_tuned(late)}."


def about_annotators(audit: Audit) -> Iterator[str]:
    if row := annotators_kappa(audit):
        name = wording.kappa_name(row)
        yield f"The annotators agree with each other at a {name} of {coefficient(row)}."
    yield from map(wording.apart, audit.rows("annotator_apart", shown=True))


def _alt_test(audit: Audit) -> Iterator[str]:
    """The alt-test's figures, with no verdict that could seem to contradict the conclusion."""
    tested = estimated(audit.rows("alt_test", metric="winning_rate"))
    if told := [row for row in tested if row["passes"] is not None]:
        rates = listed(f"{row['labeler']} {row['estimate']:.0%}" for row in told)
        yield (
            f"In the alt-test (epsilon {told[0]['epsilon']:g}), the share of annotators against "
            f"whom a labeler holds its own is: {rates}. This is detail: it measures labelers by "
            "these annotators, however well those agree, and the conclusion does not rest on it."
        )
    if vacuous := [row for row in tested if row["passes"] is None]:
        why = "a labeler that always says the same would pass too"
        said = f"The alt-test gives no verdict, as {why}."
        recalls = [f"{x['labeler']} {number(x['recall'])}" for x in vacuous if "recall" in x]
        yield f"{said} Go by recall: {listed(recalls)}." if recalls else said

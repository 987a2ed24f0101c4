"""A methods paragraph for a paper: the design, counts, seed, models and versions."""

from collections.abc import Iterator
from importlib.metadata import version

from analysis.audit import Audit
from analysis.evidence import ALL
from analysis.prose import wording
from study import DEFAULT_NAME, ROUGE, Settings, StoredLabeler, count, listed
from study.design.stopping import TAILS
from study.records import SIDES

_STATED = ("model", "revision", "threshold", "temperature", "seed", "members", "extra_body")
_VOTES = {
    "ties": "two annotators, in rotating pairs, and to a third only if they differed",
    "one": "one annotator, in rotation",
}


def methods(audit: Audit) -> str:
    libraries = listed(f"{name} {version(name)}" for name in _libraries(audit))
    software = f"The analysis used labelaudit {version('labelaudit')}, with {libraries}."
    said = [*_answers(audit), *_sample(audit), *_labels(audit), *_estimates(audit), software]
    return " ".join(said)


def _libraries(audit: Audit) -> Iterator[str]:
    """The libraries that computed this report's figures."""
    yield "numpy"
    if audit.summary["basis"] != "none":
        yield "scikit-learn"
    if len(audit.summary["annotators"]) > 1:
        yield from ("statsmodels", "krippendorff")
    if "detectors" in audit.headlines() or audit.context.scale.numeric:
        yield "scipy"


def _with(name: str, settings: Settings, run: Settings) -> str:
    dropped = run.get("dropped", ())
    stated = [
        f"{key} {listed(value) if isinstance(value, list) else value}"
        for key in _STATED
        if (value := settings.get(key)) is not None and key not in dropped
    ]
    stated += [f"the server's own {key}, as it refused ours" for key in dropped if key in _STATED]
    return f"{name} ({', '.join(stated)})" if stated else name


def _labeler(labeler: StoredLabeler, run: Settings) -> str:
    settings = labeler.settings
    if cutoffs := settings.get("cutoffs"):
        rules = (f"{sign} {threshold:g}" for sign, threshold in cutoffs.values())
        return f"{labeler.name} (a score, passing if {listed(rules)})"
    if settings.get("method") != ROUGE:
        return _with(labeler.name, settings, run)
    stemmer = "with" if settings.get("stemmer") else "without"
    checked = ""
    if run.get("checked"):
        checked = f", checked against {run['checked_with']} on {count(run['checked'], 'answer')}"
    return (
        f"{labeler.name} (ROUGE-L F1 {stemmer} stemming, the best over the references, flagging "
        f"scores below {settings.get('threshold')}; computed by labelaudit{checked})"
    )


def _noun(audit: Audit) -> str:
    return wording.item(audit.context.of_answers)


def _answers(audit: Audit) -> Iterator[str]:
    data, study = audit.context.data, audit.summary
    population = audit.context.gold.population
    answers = data.answers[population & audit.context.whole.members]
    datasets = [name for name in answers["dataset"].unique() if name != DEFAULT_NAME]
    systems = [data.systems[name] for name in answers["system"].unique()]
    named = [
        _with(x.name, {"model": x.model, **x.settings}, data.runs.get(f"system {x.name}", {}))
        for x in systems
        if x.name != DEFAULT_NAME or x.model
    ]
    given = listed(named) if named else ""
    if contestants := data.contestants[0]:
        playing = set(answers[[*SIDES]].to_numpy().ravel())
        names = [name for name in contestants if name in playing]
        given = f"{count(len(names), 'system')} ({listed(names)})"
    noun = _noun(audit)
    yield (
        f"We audited the labels of {count(study['population'], noun)} "
        f"{'of answers to' if noun == 'pair' else 'to'} "
        f"{count(answers['question_id'].nunique(), 'question')}"
        + (f" from {listed(datasets)}" if datasets else "")
        + (f", given by {given}." if given else ".")
    )
    labelers = {n: each for p in audit.parts for n, each in p.context.data.labelers.items()}
    if labelers:
        graders = (_labeler(x, data.runs.get(f"labeler {x.name}", {})) for x in labelers.values())
        yield f"The {noun}s were graded by {listed(graders)}."
    if "units" in study:
        yield (
            f"Their {count(study['units'], 'unit')} were judged one by one. An answer fails if "
            "any of its units does, and on a scale takes their mean."
        )
    if study["group"] != ALL:
        whole = count(data.answers_among(population), noun)
        yield f"They are the group {study['group']}, of a study of {whole}."


def _sample(audit: Audit) -> Iterator[str]:
    gold = audit.context.of_answers.gold
    design, sample = gold.data.design, gold.data.sample
    if design is None:
        return
    waves = gold.waves[sample["row"]]
    everything, sample = sample, sample[waves == 0]
    noun = _noun(audit)
    size = count(len(sample), noun)
    roles = [name for name in (design.baseline, design.judge) if name]
    cells = f"cells defined by the verdicts of {listed(roles)}" if roles else "the whole population"
    if len(audit.parts) > 1:
        cells += f" on {audit.context.data.task.criterion(design.criterion).name}"
    drew = "We drew" if audit.summary["group"] == ALL else "From the whole study, we drew"
    seeded = "" if design.seed is None else f" with seed {design.seed}"
    if design.drawn == "two-arm":
        uniform = int((sample["arm"] == "uniform").sum())
        yield (
            f"{drew} {size}{seeded}: {uniform:,} uniformly at random, and "
            f"{len(sample) - uniform:,} at random within {cells}"
            + (", favouring their disagreements" if len(roles) == 2 else "")
            + (f", with a floor for each {design.by}." if design.by else ".")
        )
    else:
        how = "uniformly" if design.drawn == "uniform" else f"within {cells}"
        yield f"The sample of {size} was drawn outside labelaudit, stated to be at random {how}."
    if rule := design.until:
        yield (
            f"We planned to stop at the first of five looks that decided, after "
            f"{', '.join(map(str, rule.sizes))} {noun}s, with one-sided bounds at "
            f"{TAILS[0]:.1%} and for the last at {TAILS[-1]:.1%}. {rule.state(gold.source)}"
        )
    for place, wave in enumerate(design.later, 1):
        names = [name for name in (wave.baseline, wave.judge) if name]
        yield (
            f"Of the {count((gold.waves == place).sum(), f'later {noun}')} of the wave "
            f"{wave.name}, we drew {(waves == place).sum():,} in two arms"
            + (f", by the verdicts of {listed(names)}." if names else ".")
        )
    if held := int(everything["holdout"].sum()):
        yield f"Of these, {held:,} {'was' if held == 1 else 'were'} set apart as a holdout."
    shared = int(everything["overlap"].sum())
    overlap = f"; {shared:,}, picked at random in each cell, went to all" if shared else ""
    if design.votes in _VOTES:
        yield f"Each {noun} went to {_VOTES[design.votes]}{overlap}."
    if audit.summary["group"] != ALL:
        yield f"The group holds {audit.summary['sampled']:,} of the sampled {noun}s."


def _labels(audit: Audit) -> Iterator[str]:
    study = audit.summary
    if study["basis"] == "none":
        yield "No answer has been labelled yet."
        return
    who = count(len(study["annotators"]), f"{study['source']} annotator")
    contexts = [part.context for part in audit.parts]
    values = contexts[0].scale.described
    if len(contexts) > 1:
        values = "; ".join(f"{each.criterion.name}: {each.scale.described}" for each in contexts)
    if breakers := len(study["tie_breakers"]):
        who += f" ({breakers} of whom only broke ties)"
    labels, answers = count(study["labels"], "label"), count(study["labelled"], _noun(audit))
    yield f"In all, {who} gave {labels} ({values}) to {answers}."
    if study["source"] != "human":
        yield "These are not human labels."
    if not all(each.gold.alone for each in contexts):
        yield _consensus(audit)
    elif study["open"]:
        yield f"{count(study['open'], wording.item(audit.context))} got a skip in place of a label."
    if study["refusals"]:
        refusals = wording.REFUSALS[study["refusals"]]
        failures = contexts[0].data.task.failures or "failures"
        yield f"Incorrect answers are {failures}, and refusals {refusals}."
    elif flagged := [each.scale.failure for each in contexts if each.scale.failure]:
        yield f"{study['level'].title()}s that are {listed(flagged)} count as failures."


def _consensus(audit: Audit) -> str:
    study, contexts = audit.summary, [part.context for part in audit.parts]
    alone, item = audit.context.gold.design.votes == "one", wording.item(audit.context)
    exceptions = [
        f"{count(study[key], _noun(audit) if key == 'awaiting_votes' else item)} {what}"
        for key, what in (
            ("adjudicated", "went to an adjudicator"),
            ("single_vote", "had a single vote"),
            ("awaiting_votes", "still lacked a vote and did not count"),
            ("open", "stayed unresolved"),
        )
        if study[key] and not (alone and key == "single_vote")
    ]
    rules = ("the mean" if each.scale.numeric else "the strict majority" for each in contexts)
    rule = f"The consensus is {' or '.join(dict.fromkeys(rules))} of the votes cast"
    if alone:
        rule = "The figures describe the label of a randomly picked annotator, not a majority"
    return rule + (f"; {listed(exceptions)}." if exceptions else ".")


def _intervals(audit: Audit) -> str:
    doubt = "after adding the one label that would most raise or lower the figure"
    if audit.context.options.describe == "questions":
        few = audit.context.gold.few_questions
        return (
            "The 95% intervals are quantiles of a seeded Bayesian bootstrap over "
            f"{'answers' if few else 'questions'}, {doubt}; they hold for "
            f"{'new answers to these questions' if few else 'new questions like these'}, and do "
            "not cover annotators' errors."
        )
    if audit.summary["basis"] == "census":
        return "The figures describe these answers alone, of which they are a census."
    how = "seeded draws that complete each cell's unlabelled answers"
    if audit.context.level == "unit":
        how += " (for units, a rescaled Bayesian bootstrap over answers)"
    return (
        f"The 95% intervals are quantiles of {how}, {doubt}; they describe these answers and their "
        "consensus labels, not new questions or annotators' errors."
    )


def _estimates(audit: Audit) -> Iterator[str]:
    selection = audit.summary["basis"]
    if selection == "sample":
        yield "Estimates weight each labelled answer by its cell's size over its number of labels."
    elif selection == "census":
        yield "Every answer was labelled."
    elif selection == "unstated":
        yield "How these answers were picked is not stated, so all figures are unweighted."
    if selection in ("sample", "census"):
        yield _intervals(audit)
    if held := audit.context.leakage.testable:
        yield (
            f"Made after labels arrived, {listed(held)} {'was' if len(held) == 1 else 'were'} "
            "judged only on labels that were sealed or came later."
        )
    if "detectors" in audit.headlines():
        yield (
            f"We scored the answers with {listed(audit.summary['detectors'])}; intervals for AUROC "
            "are linearised, and treat the questions as a sample."
        )

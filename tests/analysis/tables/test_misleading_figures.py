"""Situations in which a figure would look right and be wrong. All labels are simulated."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, precision_score

import labelaudit
from analysis.estimators import RATE
from analysis.prose.findings import findings
from analysis.prose.methods import methods
from annotate import add_annotator
from annotate.sampling import declare_sample, draw_sample, top_up_sample
from pipeline.labelling import label_study
from study import Answer, Question, Score, StoredLabeler, Verdict
from study.records import RUN_TOPIC
from study.verdicts import Scope
from tests.support.populations import (
    GRADE,
    add_answers,
    add_judge,
    add_labels,
    audit,
    figure,
    noisy,
    only,
    population,
)


def queue(study):
    return study.sample.table()["id"].tolist()


def rare(study, failures, size=3000, n=200, errors=(0.1, 0.03)):
    truth = noisy("c" * size, failures, 0)
    add_answers(study, noisy(truth, errors[0], 1), judge=noisy(truth, errors[1], 2))
    if n:
        draw_sample(study, n)
    return truth


def said(study):
    return " ".join(findings(audit(study)))


def uneven_round(study, truth):
    ids = queue(study)
    add_labels(study, x=only(noisy(truth, 0.1, 3), ids))
    add_labels(study, y=only(truth, ids[:80]), z=only(truth, ids[:60]))
    return ids


def test_an_answer_counts_only_once_the_team_has_cast_all_its_votes(study):
    truth = rare(study, 0.05)
    for name in "xyz":
        add_annotator(study, name)
    done = study.sample.table()[:60]
    uneven_round(study, truth)
    wrong = pd.Series([truth[int(each[1:])] == "i" for each in done["id"]])
    sizes = study.sample.table().groupby("cell")["weight"].sum()
    rate = figure(study, "population", RATE)
    assert rate["labels"] == 60
    assert rate["estimate"] == pytest.approx(wrong.groupby(done["cell"]).mean() @ sizes / 3000)
    assert any("under way: 60 of 200" in each and "140" in each for each in audit(study).warnings)
    assert figure(study, "agreement", "cohen_kappa", raters=["x", "y"])["labels"] == 80


def test_a_round_in_which_one_person_has_begun_gives_no_estimate_yet(study):
    truth = rare(study, 0.05)
    for name in "xyz":
        add_annotator(study, name)
    add_labels(study, x=only(truth, queue(study)))
    assert figure(study, "population", RATE)["estimate"] is None
    assert "no estimate" in said(study)


def test_lone_votes_with_no_team_on_record_lose_the_star_and_get_a_warning(study):
    truth = rare(study, 0.05)
    ids = uneven_round(study, truth)
    rate = figure(study, "population", RATE)
    assert (rate["labels"] > 190, rate["unbiased"]) == (True, False)
    assert any(each.startswith("120 answers got fewer votes") for each in audit(study).warnings)
    add_labels(study, y=only(truth, ids), z=only(truth, ids))
    assert figure(study, "population", RATE)["unbiased"]


class Scripted:
    name, kind, settings = "cheap", "judge", {}

    def __init__(self, letters):
        self.letters = letters

    def request(self, case):
        return None

    def label(self, cases):
        yield [Verdict(c.answer_id, GRADE[self.letters[int(c.answer_id[1:])]]) for c in cases]


def weighted_precision(truth, verdicts, sample):
    picked = ([letters[int(each[1:])] for each in sample["id"]] for letters in (truth, verdicts))
    return precision_score(*picked, pos_label="i", sample_weight=sample["weight"])


@pytest.mark.parametrize("imported", [False, True])
def test_verdicts_on_the_sample_stay_weighted_after_a_run_on_one_system(study, imported):
    truth = population(study, 1000, systems="aaaab" * 200)
    draw_sample(study, 120)
    sample, verdicts = study.sample.table(), noisy(truth, 0.2, 6)
    if imported:
        ids = [*sample["id"], *study.answers.ids("a")]
        add_judge(study, "cheap", only(verdicts, ids).replace(".", "-"))
    else:
        label_study(study, Scripted(verdicts), Scope(only_sample=True))
        label_study(study, Scripted(verdicts), Scope(systems=["a"]))
    add_labels(study, x=only(truth, queue(study)))
    got = figure(study, "validity", "precision", labeler="cheap")
    assert got["estimate"] == pytest.approx(weighted_precision(truth, verdicts, sample))
    top_up_sample(study, 60)
    add_labels(study, x=only(truth, queue(study)))
    if not imported:
        assert figure(study, "validity", "precision", labeler="cheap")["labels"] == 120
        label_study(study, Scripted(verdicts))
        found = audit(study, untuned=("cheap",))
        assert "sample" not in str(figure(found, "validity", "precision", labeler="cheap")["note"])


def test_a_run_on_the_sample_that_was_cut_short_says_what_it_describes(study):
    truth = population(study, systems="ab" * 300)
    draw_sample(study, 120)
    label_study(study, Scripted("".join(truth)), Scope(True, ["a"]))
    add_labels(study, x=only(truth, queue(study)))
    assert "only answers like" in figure(study, "validity", "f1", labeler="cheap")["note"]
    assert figure(study, "validity", "f1", "b", labeler="cheap")["estimate"] is None


def test_a_few_blank_verdicts_are_not_taken_for_a_labeler_of_the_sample(study):
    truth = population(study)
    draw_sample(study, 120)
    blank = sorted(set(range(600)) - {int(each[1:]) for each in queue(study)})[:3]
    add_judge(study, "other", "".join("-" if k in blank else x for k, x in enumerate(truth)))
    assert figure(study, "flags", "flag_rate", labeler="other")["estimate"] is not None


def test_the_alt_test_gives_no_verdict_where_a_labeler_that_never_flags_passes(study):
    truth = rare(study, 0.03, errors=(0.1, 0))
    add_judge(study, "never", "c" * len(truth))
    add_labels(
        study, **{n: only(noisy(truth, 0.02, s), queue(study)) for s, n in enumerate("xyz", 5)}
    )
    row = figure(study, "alt_test", "winning_rate", labeler="never")
    assert (row["estimate"], row["passes"], row["recall"]) == (1, None, 0)
    assert not re.search("(is|are) fit to replace", said(study))
    assert "never 0.000" in said(study)


@pytest.mark.checks("unjudged")
def test_a_judges_recall_is_said_of_the_answers_that_it_judged(study):
    truth = noisy("c" * 1000, 0.4, 0)
    shy = np.random.default_rng(1).random(1000) < np.where(np.array([*truth]) == "i", 0.6, 0.08)
    verdicts = "".join(np.where(shy, "-", [*noisy(truth, 0.04, 2)]))
    add_answers(study, noisy(truth, 0.25, 1), judge=verdicts)
    add_labels(study, x=truth)
    among_the_rest = np.mean(np.array([*truth])[shy] == "i")
    assert f"of the {1000 - shy.sum()} answers that it judged" in said(study)
    assert "of the hallucinations among those answers" in said(study)
    assert f"no verdict on {shy.sum()} answers, of which {among_the_rest:.1%} [" in said(study)
    assert figure(study, "unjudged", RATE, labeler="judge")["estimate"] == pytest.approx(
        among_the_rest
    )


def test_the_plan_foresees_how_little_rare_failures_say_of_recall(cli, study):
    truth = rare(study, 0.01, n=None, errors=(0.02, 0.004))
    rows = json.loads(cli("plan", study.folder, "--n", 200, "--format", "json").stdout)["tables"]
    [planned] = [r for r in rows["plan"] if (r["labeler"], r["metric"]) == ("judge", "recall")]
    draw_sample(study, 200)
    add_labels(study, x=only(truth, queue(study)))
    got = figure(study, "validity", "recall", labeler="judge")
    assert planned["estimate"] == pytest.approx(got["high"] - got["low"], rel=0.25)


def test_no_miss_in_the_sample_is_not_called_a_recall_of_100_percent(study):
    truth = rare(study, 0.02, errors=(0.1, 0))
    add_labels(study, x=only(truth, queue(study)))
    recall = figure(study, "validity", "recall", labeler="judge")
    assert f"No miss was seen; recall is at least {recall['low']:.1%}." in said(study)
    assert recall["low"] < 0.7
    assert "no miss was seen" in recall["note"]
    assert "100.0%" not in findings(audit(study))[1]


@pytest.mark.parametrize("by_question", [False, True])
def test_labels_picked_question_by_question_pay_their_design_effect(by_question):
    rng = np.random.default_rng(0)
    questions = np.repeat(np.arange(300), 5)
    wrong = rng.random(1500) < rng.beta(0.4, 0.4, 300)[questions]
    words = np.array(["correct", "incorrect"])
    frame = pd.DataFrame({"question_id": questions, "rouge": words[1 * (rng.random(1500) < 0.4)]})
    covered = []
    for _ in range(40):
        picked = (
            rng.permutation(300)[questions] < 40 if by_question else rng.permutation(1500) < 200
        )
        labelled = frame.assign(x=np.where(picked, words[1 * wrong], None))
        tables = labelaudit.estimate(labelled, "x", drawn="uniform", describe="answers")
        rate = tables["population"].iloc[0]
        covered.append(rate["low"] <= wrong.mean() <= rate["high"])
        assert any("share their questions" in each for each in tables.warnings) == by_question
        assert (rate["high"] - rate["low"] > 0.2) == by_question
    assert np.mean(covered) >= 0.9


def test_kappa_on_the_uniform_arm_keeps_an_interval_when_no_mistake_was_seen(study):
    truth = rare(study, 0.04, errors=(0.1, 0))
    add_labels(study, x=only(truth, queue(study)))
    kappa = figure(study, "uniform_arm", "kappa", labeler="judge")
    assert kappa["estimate"] == 1
    assert kappa["low"] < 0.8


def test_a_system_without_a_label_gets_no_estimate_from_the_others(study):
    truth = noisy("c" * 980, 0.07, 0) + "ci" * 10
    add_answers(study, "c" * 1000, "a" * 980 + "b" * 20)
    add_labels(study, x=truth[:100])
    declare_sample(study, "uniform")
    for table, keys in (("population", {}), ("system_comparison", {"labeler": None})):
        row = figure(study, table, RATE, "b", **keys)
        assert row["estimate"] is None
        assert "borrowed" in row["note"]
        assert row["low"] < 0.45 < row["high"]


def test_pairs_count_by_their_shared_answers_and_one_without_a_kappa_is_left_out(study):
    truth = noisy("c" * 200, 0.4, 0)
    add_answers(study, truth)
    second, clean = noisy(truth, 0.1, 1), [k for k in range(200) if truth[k] == "c"][:3]
    votes = {"x": truth, "y": second, "z": noisy(truth, 0.6, 2)[:5]}
    add_labels(study, **votes, w=only(truth, [f"a{k}" for k in clean if k > 4] or ["a199"]))
    rows = [r for r in audit(study).rows("agreement", metric="cohen_kappa") if r["labels"]]
    known = [row for row in rows if row["estimate"] is not None]
    kappas = [
        cohen_kappa_score(*([*votes[n][: r["labels"]]] for n in r["raters"])) for r in known[:1]
    ]
    mean = figure(study, "agreement", "mean_cohen_kappa")
    assert known[0]["estimate"] == pytest.approx(kappas[0], abs=1e-9)
    assert len(known) < len(rows)
    assert mean["estimate"] == pytest.approx(
        np.average([r["estimate"] for r in known], weights=[r["labels"] for r in known])
    )
    assert mean["estimate"] == pytest.approx(kappas[0], abs=0.06)
    assert "with no kappa" in mean["note"]


def test_a_kappa_of_zero_at_29_agreements_in_30_is_explained(study):
    add_answers(study, "c" * 29 + "i", judge="c" * 30)
    add_labels(study, x="c" * 30, y="c" * 29 + "i")
    add_labels(study, role="adjudicator", boss="." * 29 + "i")
    for row in (
        figure(study, "agreement", "cohen_kappa"),
        figure(study, "agreement", "krippendorff_alpha"),
        figure(study, "validity", "kappa", labeler="judge"),
    ):
        assert row["estimate"] == pytest.approx(0, abs=1e-9)
        assert "nearly absent" in row["note"]
        assert "AC1 is 0.966" in row["note"]
    assert "AC1 is 0.966" in said(study)


def test_the_sweep_at_a_threshold_is_the_labeler_at_that_threshold(cli, study):
    # Three words shared between three and five: ROUGE-L is 0.75, or 0.7499999999999999.
    texts = ["a b c d e", "a b c", "x", "a b x"]
    study.answers.add(
        [Answer(f"a{k}", Question("q", "?", ("a b c",)), t) for k, t in enumerate(texts)]
    )
    cli("label", study.folder, "--with", "rouge")
    cli("label", study.folder, "--with", "rouge", "--threshold", 0.75, "--name", "strict")
    add_labels(study, x="ccii")
    assert figure(study, "validity", "accuracy", labeler="strict")["estimate"] == 1
    assert figure(study, "thresholds", "accuracy", labeler="rouge", threshold=0.75)["estimate"] == 1


def test_the_methods_paragraph_states_what_happened(cli, study):
    study.answers.add([Answer(f"a{k}", Question("q", "?", ("x",)), "x") for k in range(3)])
    cli("label", study.folder, "--with", "rouge")
    study.verdicts.add_labeler(StoredLabeler("hot", settings={"model": "m", "temperature": 0.0}))
    assert "temperature 0.0" in methods(audit(study))
    study.notes.put(RUN_TOPIC, "labeler hot", {"dropped": ["temperature"]})
    paragraph = methods(audit(study))
    assert "temperature 0" not in paragraph
    assert "the server's own temperature" in paragraph
    assert "computed by labelaudit, checked against rouge-score 0.1.2 on 3 answers" in paragraph


def test_a_dataframe_keeps_its_seed_and_credits_no_rouge_that_did_not_run():
    frame = pd.DataFrame({"rouge": ["correct", "incorrect"] * 20})
    sampled = labelaudit.sample(frame, 10, seed=7)
    sampled["x"] = sampled["rouge"].where(sampled["arm"].notna())
    paragraph = json.loads(labelaudit.estimate(sampled, "x").report("json"))["methods"]
    assert "with seed 7" in paragraph
    assert "rouge-score" not in paragraph
    released = labelaudit.estimate(sampled.drop(columns="sample_settings"), "x")
    assert "seed " not in json.loads(released.report("json"))["methods"]


@pytest.mark.parametrize("n", [None, 120])
def test_a_figure_has_one_interval_in_every_table(study, n):
    truth = population(study)
    study.scores.add_detector("noise", {})
    study.scores.add("noise", [Score(f"a{k}", k % 7) for k in range(600)])
    if n:
        draw_sample(study, n)
    add_labels(study, **dict.fromkeys("xy", only(truth, queue(study)) if n else truth))
    found = audit(study)

    def ends(*where, **keys):
        row = figure(found, *where, **keys)
        return pytest.approx((row["estimate"], row["low"], row["high"], row["describes"]))

    def flipped(*where, **keys):
        row = figure(found, *where, **keys)
        return (1 - row["estimate"], 1 - row["high"], 1 - row["low"], row["describes"])

    rate = flipped("classes", "correct")
    assert rate == ends("population", RATE)
    assert rate == ends("classes", "incorrect")
    assert rate == ends("refusal_policies", RATE, refusals="hallucination")
    assert rate == ends("abstention", "error_rate", "s", labeler="consensus")
    accuracy = flipped("errors_by_length", "error_rate", labeler="rouge")
    assert accuracy == ends("validity", "accuracy", labeler="rouge")
    assert accuracy == ends("thresholds", "accuracy", current=True)
    assert accuracy == ends("metric_labelers", "accuracy", against="consensus")
    between = ends("labeler_agreement", "cohen_kappa").expected
    assert between == ends("metric_labelers", "kappa", against="judge")
    assert ends("agreement", "cohen_kappa").expected == ends(
        "annotators", "mean_cohen_kappa", annotator="x"
    )


def test_the_unweighted_mean_kappa_is_of_all_pairs_where_there_is_no_estimate(study):
    truth = population(study)[:100]
    votes = {"x": truth, "y": noisy(truth, 0.05, 3), "z": noisy(truth, 0.3, 4)}
    add_labels(study, **votes)
    kappas = [cohen_kappa_score([*votes[a]], [*votes[b]]) for a, b in ("xy", "xz", "yz")]
    mean = figure(study, "agreement", "mean_cohen_kappa")
    assert (mean["estimate"], mean["unweighted"]) == (None, pytest.approx(np.mean(kappas)))


def test_a_top_up_joins_the_uniform_arm_only_once_it_is_labelled_and_judged(study):
    truth = rare(study, 0.05)
    label_study(study, Scripted(truth), Scope(only_sample=True))
    add_labels(study, **dict.fromkeys("xyz", only(truth, queue(study))))

    def sizes(labeler):
        found = audit(study)
        checked = figure(found, "uniform_arm", "accuracy", labeler=labeler)
        tested = figure(found, "alt_test", "advantage_probability", labeler=labeler, annotator="x")
        return checked["labels"], tested["labels"]

    frame, first = study.sample.frozen(), study.sample.drawn()["row"]
    unbroken = np.isin(frame.rows[frame.order], first).argmin()
    top_up_sample(study, 1000)
    assert sizes("judge") == (unbroken, unbroken)
    wrong = [truth[row] == "i" for row in frame.rows[frame.order[:unbroken]]]
    assert figure(study, "uniform_arm", RATE)["estimate"] == pytest.approx(np.mean(wrong))
    add_labels(study, **dict.fromkeys("xyz", only(truth, queue(study))))
    assert sizes("judge") == (600, 600)
    assert sizes("cheap") == (unbroken, unbroken)

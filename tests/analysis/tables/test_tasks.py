"""Every kind of task gets the sample, the tables and the commands that `qa` has."""

import json
from itertools import combinations

import krippendorff
import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from analysis.prose.findings import findings
from analysis.registry import TABLES
from annotate.sampling import draw_sample
from study import Answer, Question, StoredLabeler, UserError, Verdict
from tests.support.populations import add_labels, audit, figure, noisy, only, population
from tests.support.tables import assert_as_declared
from tests.support.tasks import PEOPLE, TASKS, fill, label


def estimate(*where, **keys):
    return figure(*where, **keys)["estimate"]


def census(study, kind, people=PEOPLE[:1]):
    [said, *_] = (places := fill(study, kind)).values()
    label(study, places, people=people)
    return audit(study), said


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", TASKS)
def test_each_stage_reports_in_the_tasks_own_words(cli, study, kind):
    places = fill(study, kind)
    cli("plan", study.folder, "--n", 60)
    printed = [cli("report", study.folder, "--format", "json").stdout]
    cli("sample", study.folder, "--n", 60)
    label(study, places, study.sample.table()["id"])
    for form in ("text", "json"):
        printed.append(cli("report", study.folder, "--format", form, "--methods").stdout)
    printed.append(cli("status", study.folder, "--format", "json").stdout)
    assert not [each for each in printed if "hallucinat" in each.lower()]
    report = json.loads(printed[2])
    assert len(report["findings"]) >= 4
    for name, rows in report["tables"].items():
        assert {row["criterion"] for row in rows} <= set(places), name
        assert all(row["estimate"] is not None or row["note"] for row in rows), name
    unlabelled = audit(study, source="human")
    for name in TABLES:
        assert_as_declared(unlabelled.table(name), TASKS[kind].groups)


@pytest.mark.checks("validity_classes", "comparison_classes", "confusion_classes", "verdict_shares")
def test_classes_against_scikit_learn(study):
    found, said = census(study, "classes")
    truth, judge, other = said["ann1"], said["judge"], said["other"]
    for name in TABLES:
        assert_as_declared(found.table(name), ["topic"])
    macro = [metrics.f1_score(truth, each, average="macro") for each in (judge, other)]
    assert estimate(found, "validity_classes", "macro_f1", labeler="judge") == pytest.approx(
        macro[0]
    )
    gain = estimate(found, "comparison_classes", "macro_f1", labeler="judge", baseline="other")
    assert gain == pytest.approx(macro[0] - macro[1])
    rude = {"labeler": "judge", "class": "rude"}
    assert estimate(found, "validity_classes", "recall", **rude) == pytest.approx(
        np.mean(judge[truth == 2] == 2)
    )
    assert estimate(found, "confusion_classes", "share", verdict="kind", **rude) == pytest.approx(
        np.mean((truth == 2) & (judge == 0))
    )
    assert estimate(found, "classes", "curt", "topic 1") == pytest.approx(np.mean(truth[1::3] == 1))
    assert estimate(found, "verdict_shares", "kind", labeler="other") == pytest.approx(
        np.mean(other == 0)
    )
    assert "flags no class" in found.table("population").missing


@pytest.mark.checks("agreement_classes")
def test_votes_for_two_flagged_classes_agree_that_it_is_a_failure(study):
    found, said = census(study, "flagged", PEOPLE[:2])
    first, second = said["ann1"], said["ann2"]
    assert estimate(found, "agreement", "cohen_kappa") == pytest.approx(
        metrics.cohen_kappa_score(first > 0, second > 0)
    )
    assert estimate(found, "agreement_classes", "cohen_kappa") == pytest.approx(
        metrics.cohen_kappa_score(first, second)
    )
    assert figure(found, "population", "rate")["labels"] == np.sum((first > 0) == (second > 0))
    assert "are 'curt' or 'rude'." in " ".join(findings(found))


@pytest.mark.checks("validity_scale", "comparison_scale")
def test_grades_against_scipy_and_krippendorff(study):
    found, said = census(study, "flagged grades", PEOPLE)
    votes = np.array([said[name] for name in PEOPLE]) + 1
    truth, judge, other = votes.mean(axis=0), said["judge"] + 1, said["other"] + 1
    assert estimate(found, "population", "mean") == pytest.approx(truth.mean())
    assert estimate(found, "population", "rate") == pytest.approx(np.mean(truth < 3))
    assert estimate(found, "validity_scale", "spearman", labeler="judge") == pytest.approx(
        stats.spearmanr(truth, judge).statistic
    )
    assert estimate(found, "comparison_scale", "bias") == pytest.approx(np.mean(judge - other))
    assert estimate(found, "validity", "specificity", labeler="judge") == pytest.approx(
        np.mean(judge[truth >= 3] >= 3)
    )
    assert estimate(found, "agreement", "krippendorff_alpha") == pytest.approx(
        krippendorff.alpha(votes)
    )
    assert estimate(found, "agreement", "weighted_kappa", raters=["ann1", "ann2"]) == pytest.approx(
        metrics.cohen_kappa_score(*votes[:2], weights="quadratic")
    )


@pytest.mark.checks("position")
def test_pairs_give_the_win_rate_and_position_bias(study):
    found, said = census(study, "pairs")
    truth, judge, reverse = said["ann1"], said["judge"], said["reversed"]
    assert estimate(found, "population", "win_rate") == pytest.approx(
        np.mean((truth == 0) + (truth == 2) / 2)
    )
    assert estimate(found, "position", "flip_rate") == pytest.approx(np.mean(judge != reverse))
    assert estimate(found, "position", "first_rate") == pytest.approx(
        np.mean([judge == 0, reverse == 1])
    )
    assert 90 < len(study.answers.swapped()) < 150


def test_one_sample_serves_every_criterion(cli, study):
    places = fill(study, "chat")
    cells = draw_sample(study, 80, criterion="fluency")
    assert cells["cell"].tolist()[:3] == ["1-agreed", "1-disputed", "2-agreed"]
    assert cells["drawn"].min() >= 2
    sample = study.sample.table()
    label(study, places, sample["id"], PEOPLE[:1])
    rows = sample["key"] - 1
    both = audit(study).rows("population")
    assert [(row["criterion"], row["metric"]) for row in both] == [
        ("grounded", "rate"),
        ("fluency", "mean"),
    ]
    assert [row["estimate"] for row in both] == pytest.approx(
        [
            np.average(places[name]["ann1"][rows] + add, weights=sample["weight"])
            for name, add in (("grounded", 0), ("fluency", 1))
        ]
    )
    assert audit(study, criterion="fluency").rows("population") == both[1:]
    assert (
        "It has: grounded, fluency"
        in cli("report", study.folder, "--criterion", "x", status=2).stderr
    )


@pytest.mark.parametrize(
    ("kind", "test", "status"),
    [
        ("chat", "judge.fluency.weighted_kappa>=0.3", 0),
        ("chat", "judge.mae<=0.2", 1),
        ("chat", "judge-other.grounded.kappa>0", 0),
        ("chat", "rate<=0.7", 0),
        ("chat", "judge.grounded.mae<=1", 2),
        ("flagged", "judge.rude.recall>=0.5", 0),
        ("flagged", "judge.classes.kappa>=0.95", 1),
        ("pairs", "judge.flip_rate<=0.1", 1),
        ("pairs", "win_rate>0.3", 0),
        ("grades", "krippendorff_alpha>0.5", 0),
    ],
)
def test_a_requirement_names_any_figure(cli, study, kind, test, status):
    census(study, kind, PEOPLE)
    flags = ("--source", "simulated", "--require", test)
    said = cli("report", study.folder, *flags, status=status).stderr
    assert said.startswith(("Met", "Not met", "Error: --require knows no")[status])


@pytest.mark.parametrize("kind", ["flagged", "chat", "pairs"])
def test_simulate_covers_the_population_and_every_validity_table(cli, study, kind):
    found, _ = census(study, kind)
    printed = cli("simulate", study.folder, "--n", 60, "--draws", 8, "--format", "json").stdout
    rows = [r for r in json.loads(printed)["tables"]["simulation"] if r["design"] == "two-arm"]
    keys = ("criterion", "labeler", "metric", "class")
    reported = {
        (table, *map(row.get, keys)): row["estimate"]
        for table in ("population", "validity", "validity_classes", "validity_scale")
        for row in found.rows(table)
    }
    assert {(r["table"], *map(r.get, keys)): r["truth"] for r in rows} == pytest.approx(reported)
    assert np.mean([row["coverage"] for row in rows]) > 0.88


@pytest.mark.parametrize(
    ("kind", "metric"), [("grades", "mean"), ("pairs", "win_rate"), ("faithfulness", "rate")]
)
def test_the_plan_foretells_the_width_before_any_label(cli, study, kind, metric):
    places = fill(study, kind, 1000)
    rows = json.loads(cli("plan", study.folder, "--n", 200, "--format", "json").stdout)["tables"][
        "plan"
    ]
    draw_sample(study, 200)
    label(study, places, study.sample.table()["id"], PEOPLE[:1])
    got = figure(study, "population", metric)
    [planned] = [row["estimate"] for row in rows if row["metric"] == metric]
    assert planned == pytest.approx(got["high"] - got["low"], rel=0.3)


@pytest.mark.checks("thresholds")
def test_a_score_that_passes_when_low_cuts_four_cells_and_is_swept(study):
    scores = np.random.default_rng(0).uniform(0, 10, 200).round(2)
    truth = 1 * (scores + np.random.default_rng(1).normal(size=200) > 6)
    study.set_task(TASKS["faithfulness"])
    study.answers.add([Answer(f"a{k}", Question("q", "", ()), "x") for k in range(200)])
    study.verdicts.add_labeler(
        StoredLabeler("risk", settings={"cutoffs": {"faithfulness": ["<=", 2]}})
    )
    names = np.where(scores <= 2, "supported", "unsupported").tolist()
    study.verdicts.add("risk", map(Verdict, study.answers.ids(), names, scores.tolist()))
    cells = draw_sample(study, 200).set_index("cell")["answers"]
    assert cells["unsupported-high-score"] == np.sum(scores > np.median(scores[scores > 2]))
    assert len(cells) == 4
    label(study, {"faithfulness": {"ann1": truth}}, people=PEOPLE[:1])
    for row in audit(study).rows("thresholds", metric="accuracy"):
        assert row["estimate"] == pytest.approx(np.mean((scores > row["threshold"]) == truth))
    assert 5 < figure(study, "thresholds", "kappa", best=True)["threshold"] < 7
    assert figure(study, "thresholds", "kappa", current=True)["threshold"] == 2


@pytest.mark.checks("thresholds")
def test_thresholds_sweep_every_scored_labeler(cli, study):
    truth = population(study)
    cli("label", study.folder, "--with", "token-f1")
    add_labels(study, x=truth)
    assert figure(study, "thresholds", "kappa", current=True, labeler="rouge")["threshold"] == 0.3
    swept = figure(study, "thresholds", "accuracy", current=True, labeler="token-f1")
    assert swept["estimate"] == pytest.approx(truth.count("c") / 600)


def test_qa_can_be_sampled_against_another_baseline(study):
    population(study)
    assert draw_sample(study, 40, against="none")["cell"].tolist() == ["correct", "incorrect"]
    assert audit(study).summary["baseline"] is None


def test_the_task_is_fixed_and_its_values_are_checked(study):
    fill(study, "grades", 4)
    with pytest.raises(UserError, match="set its task"):
        study.set_task(TASKS["pairs"])
    with pytest.raises(UserError, match="a grade from 1 to 5"):
        study.verdicts.add("judge", [Verdict("a0", 0.5)])
    assert study.answers.get(["a1"])["a1"].text == "word1 word1"


@pytest.mark.checks("corrected", "grade_curve")
def test_a_census_gives_the_mean_grade_overall_and_at_each_of_the_judges(study):
    found, said = census(study, "grades")
    people, judge = said["ann1"] + 1, said["judge"] + 1
    assert estimate(found, "corrected", "mean", labeler=None) == pytest.approx(people.mean())
    assert estimate(found, "corrected", "mean", labeler="judge") == pytest.approx(judge.mean())
    for grade in range(1, 6):
        row = figure(found, "grade_curve", "mean", labeler="judge", grade=grade)
        assert row["estimate"] == pytest.approx(people[judge == grade].mean())
        assert row["labels"] == (judge == grade).sum()


def three_annotators(study, slips):
    truth = population(study)
    return {
        "ada": noisy(truth, 0.05, 3),
        "bob": noisy(truth, 0.05, 4),
        "cy": noisy(truth, slips, 5),
    }


@pytest.mark.checks("annotator_apart")
def test_an_annotator_stands_apart_by_the_kappas_of_their_pairs(study):
    votes = three_annotators(study, 0.3)
    add_labels(study, **votes)
    kappas = [
        metrics.cohen_kappa_score(list(a), list(b)) for a, b in combinations(votes.values(), 2)
    ]
    [row] = audit(study).table("annotator_apart").rows
    assert row["annotator"] == "cy"
    assert row["estimate"] == pytest.approx(np.mean(kappas[1:]) - kappas[0])


@pytest.mark.parametrize(("slips", "apart"), [(0.06, False), (0.3, True)])
def test_an_annotator_is_named_only_if_shown_to_stand_apart(study, slips, apart):
    votes = three_annotators(study, slips)
    draw_sample(study, 200)
    add_labels(study, **{name: only(x, study.sample.table()["id"]) for name, x in votes.items()})
    assert ("stands apart" in " ".join(findings(audit(study)))) == apart

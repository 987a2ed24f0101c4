"""Tables on a sampled study, against scikit-learn and SciPy with the sample's stored weights."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from analysis.registry import TABLES
from annotate.sampling import draw_sample
from study import Study
from study.records import GRADES
from tests.support.scored_study import audit, fill, label, one, sampled

SIZE = 600
rng = np.random.default_rng(0)
TRUTH = rng.choice(3, SIZE, p=(0.55, 0.35, 0.1))


def slipped(rate):
    return np.where(rng.random(SIZE) < rate, rng.integers(3, size=SIZE), TRUTH)


ROUGE, JUDGE = np.minimum(slipped(0.5), 1), slipped(0.15)
VOTES = {"a": TRUTH, "b": slipped(0.2), "c": slipped(0.3)}
WRONG = sum(votes > 0 for votes in VOTES.values()) >= 2
WORDS = np.resize([2, 5, 9], SIZE)
DOUBT = rng.normal(TRUTH > 0)
VALIDITY = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "accuracy": metrics.accuracy_score,
    "kappa": metrics.cohen_kappa_score,
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with Study.open(tmp_path_factory.mktemp("values") / "study", create=True) as study:
        fill(study, {"rouge": ROUGE, "judge": JUDGE}, {"doubt": DOUBT}, words=WORDS)
        draw_sample(study, 200)
        for name, votes in VOTES.items():
            label(study, votes, sampled(study)[0], name)
        yield study


@pytest.fixture(scope="module")
def table(finished):
    return audit(finished, describe="answers").table


@pytest.fixture(scope="module")
def weighted(finished):
    """`weighted(score, a, b)` is a scikit-learn score on the sample, with its weights."""
    rows, weights = sampled(finished)
    return lambda score, a, b: score(a[rows], b[rows], sample_weight=weights)


@pytest.fixture(scope="module")
def uniform(finished):
    return sampled(finished)[0][finished.sample.table()["arm"] == "uniform"]


def test_every_table_has_a_test_that_is_marked_as_checking_its_values():
    sources = "".join(path.read_text("utf-8") for path in Path(__file__).parents[2].rglob("*.py"))
    marks = re.findall(r"^@pytest\.mark\.checks\(([^)]*)\)", sources, re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(marks))) == set(TABLES)


@pytest.mark.checks("validity", "comparison")
@pytest.mark.parametrize("metric", VALIDITY)
def test_a_paired_difference_is_that_of_the_weighted_scores(table, weighted, metric):
    by_judge, by_rouge = (weighted(VALIDITY[metric], WRONG, each > 0) for each in (JUDGE, ROUGE))
    keys = {"metric": metric, "group": "all", "labeler": "judge"}
    assert one(table("validity"), **keys)["estimate"] == pytest.approx(by_judge)
    assert one(table("comparison"), **keys)["estimate"] == pytest.approx(by_judge - by_rouge)


@pytest.mark.checks("uniform_arm")
def test_the_uniform_arm_gives_the_plain_scores_and_about_wilsons_interval(table, uniform):
    for metric, score in VALIDITY.items():
        found = one(table("uniform_arm"), metric=metric, labeler="rouge")
        assert found["estimate"] == pytest.approx(score(WRONG[uniform], ROUGE[uniform]))
    test = stats.binomtest(WRONG[uniform].sum(), len(uniform))
    rate = one(table("uniform_arm"), metric="hallucination_rate")
    # Wilson's interval is for an endless population, of which the arm leaves a share unseen.
    ends = np.array(test.proportion_ci(method="wilson")) - test.statistic
    ends = test.statistic + ends * np.sqrt(1 - len(uniform) / len(WRONG))
    assert rate["estimate"] == pytest.approx(test.statistic)
    assert (rate["low"], rate["high"]) == pytest.approx(ends, abs=0.008)


@pytest.mark.checks("agreement_classes", "annotator_confusion")
@pytest.mark.parametrize("raters", [list(pair) for pair in combinations(VOTES, 2)])
def test_a_pairs_three_classes_match_scikit_learn(table, finished, weighted, raters):
    first, second = (VOTES[name] for name in raters)
    found = one(table("agreement_classes"), metric="cohen_kappa", raters=raters)
    assert found["estimate"] == pytest.approx(weighted(metrics.cohen_kappa_score, first, second))
    rows, confusion = sampled(finished)[0], table("annotator_confusion")
    counts = [
        [one(confusion, raters=raters, first=down, second=across)["estimate"] for across in GRADES]
        for down in GRADES
    ]
    assert counts == metrics.confusion_matrix(first[rows], second[rows]).tolist()


@pytest.mark.checks("annotators")
@pytest.mark.parametrize("name", VOTES)
def test_an_annotator_has_the_mean_of_their_kappas_with_the_others(table, weighted, name):
    kappas = [
        weighted(metrics.cohen_kappa_score, VOTES[name] > 0, VOTES[other] > 0)
        for other in VOTES
        if other != name
    ]
    assert one(table("annotators"), annotator=name)["estimate"] == pytest.approx(np.mean(kappas))


@pytest.mark.checks("alt_test")
@pytest.mark.parametrize(("labeler", "verdicts"), [("judge", JUDGE), ("rouge", ROUGE)])
def test_the_alt_test_is_a_t_test_on_the_uniform_arm(table, uniform, labeler, verdicts):
    votes, p_values = {name: each[uniform] > 0 for name, each in VOTES.items()}, []
    for name, own in votes.items():
        others = np.array([each for other, each in votes.items() if other != name])
        person, machine = ((others == side).sum(axis=0) for side in (own, verdicts[uniform] > 0))
        test = stats.ttest_1samp(np.sign(person - machine), 0.15, alternative="less")
        found = one(table("alt_test"), labeler=labeler, annotator=name)
        assert found["estimate"] == pytest.approx(np.mean(machine >= person))
        assert found["p_value"] == pytest.approx(test.pvalue, abs=1e-11)
        p_values.append(test.pvalue)
    won = np.mean(stats.false_discovery_control(p_values, method="by") <= 0.05)
    found = one(table("alt_test"), labeler=labeler, metric="winning_rate")
    assert (found["estimate"], found["passes"]) == (pytest.approx(won), labeler == "judge")


@pytest.mark.checks("labeler_agreement", "flags")
def test_flags_and_the_labelers_agreement_are_exact_over_all_answers(table):
    for found, value in (
        (one(table("flags"), labeler="judge", group="all"), np.mean(JUDGE > 0)),
        (one(table("flags"), labeler="rouge", group="5 words"), ROUGE[WORDS == 5].mean()),
        (
            one(table("labeler_agreement"), metric="cohen_kappa"),
            metrics.cohen_kappa_score(ROUGE, JUDGE > 0),
        ),
    ):
        assert found["low"] == found["estimate"] == found["high"] == pytest.approx(value)


@pytest.mark.checks("cells")
def test_a_cells_weight_is_its_answers_over_its_draws(table, finished, uniform):
    inside = (ROUGE == 1) & (JUDGE == 0)
    drawn, found = inside[sampled(finished)[0]].sum(), one(table("cells"), cell="rouge-only")
    assert found["estimate"] == pytest.approx(inside.sum() / drawn)
    assert (found["answers"], found["labels"]) == (inside.sum(), drawn)
    assert found["uniform"] == inside[uniform].sum() == drawn - found["stratified"]


@pytest.mark.checks("length_bands", "within_length")
def test_each_length_band_has_its_auroc_and_together_they_weigh_by_their_pairs(table):
    aurocs, pairs = [], []
    for words in (2, 5, 9):
        wrong, doubt = JUDGE[words == WORDS] > 0, DOUBT[words == WORDS]
        aurocs.append(metrics.roc_auc_score(wrong, doubt))
        pairs.append(wrong.sum() * (~wrong).sum())
        found = one(table("length_bands"), labeler="judge", length=f"{words} words")
        assert found["estimate"] == pytest.approx(aurocs[-1])
    found = one(table("within_length"), labeler="judge", metric="auroc_within")
    assert found["estimate"] == pytest.approx(np.average(aurocs, weights=pairs))


@pytest.mark.checks("errors_by_length")
def test_the_error_rates_are_the_complements_of_the_weighted_scores(table, weighted):
    flags = ROUGE > 0
    for metric, right in {
        "error_rate": weighted(metrics.accuracy_score, WRONG, flags),
        "false_negative_rate": weighted(metrics.recall_score, WRONG, flags),
        "false_positive_rate": weighted(metrics.recall_score, ~WRONG, ~flags),
    }.items():
        found = one(table("errors_by_length"), metric=metric, labeler="rouge", group="all")
        assert found["estimate"] == pytest.approx(1 - right)


@pytest.mark.checks("holdout")
def test_the_holdout_weighs_its_own_labels_up_to_their_cells(study):
    fill(study, {"rouge": ROUGE})
    draw_sample(study, 200, holdout=0.4)
    label(study, TRUTH, sampled(study)[0])
    fill(study, {"late": ROUGE})
    rows = sampled(study)[0][study.sample.table()["holdout"]]
    weights = (np.bincount(ROUGE) / np.bincount(ROUGE[rows]))[ROUGE[rows]]
    found = one(audit(study).table("holdout"), metric="recall", baseline=None)
    assert found["estimate"] == pytest.approx(
        metrics.recall_score(TRUTH[rows] > 0, ROUGE[rows], sample_weight=weights)
    )

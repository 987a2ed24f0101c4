from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from analysis.estimators import METRICS, RATE, Confusion, Estimator, Evidence
from analysis.estimators.tally import tally
from analysis.estimators.unweighted import plain_metrics, wilson
from analysis.planning.simulation import Population, Scenario, draw_two_arms, simulate
from annotate.sampling import Strata, select
from study.cells import assign_cells

SKLEARN = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "accuracy": metrics.accuracy_score,
    "kappa": metrics.cohen_kappa_score,
}


def codes(values):
    return np.array(values, dtype=np.int8)


def world(size=800, errors=(0.25, 0.1), seed=0):
    rng = np.random.default_rng(seed)
    truth = codes(rng.random(size) < 0.4)
    return truth, *(codes(truth ^ (rng.random(size) < error)) for error in errors)


@pytest.mark.parametrize(
    ("counts", "published"),
    [
        ((67, 24, 3, 106), (0.736, 0.957, 0.832, 0.723)),
        ((67, 100, 3, 30), (0.401, 0.957, 0.565, 0.142)),
    ],
)
def test_the_counts_of_janiak_et_al_give_their_table_1(counts, published):
    got = Confusion(*counts).metrics()
    assert (
        tuple(round(float(got[m]), 3) for m in ("precision", "recall", "f1", "kappa")) == published
    )


@given(st.integers(0, 999))
def test_unweighted_metrics_match_scikit_learn(seed):
    truth, flags, _ = world(60, seed=seed)
    got = Confusion.of_answers(flags > 0, truth > 0).metrics()
    assert got == pytest.approx({name: score(truth, flags) for name, score in SKLEARN.items()})


def test_weighted_metrics_match_scikit_learn_on_replicated_data():
    truth, rouge, judge = world(120)
    cells = assign_cells(rouge, judge)
    copies = np.repeat(np.arange(120), np.array([9, 2, 1, 5])[cells])
    rows = np.searchsorted(copies, np.arange(120))
    estimator = Estimator(Evidence(cells[copies], rows, truth), draws=100)
    ours = estimator.validity(judge[copies]).estimates
    paired = estimator.comparison(judge[copies], rouge[copies]).estimates
    for name, score in SKLEARN.items():
        expected = score(truth[copies], judge[copies])
        assert ours[name].value == pytest.approx(expected)
        assert paired[name].value == pytest.approx(expected - score(truth[copies], rouge[copies]))


def test_the_mean_over_every_possible_sample_is_the_truth():
    rouge, judge = codes([1, 1, 1, 1, 1, 0, 0]), codes([1, 1, 1, 0, 0, 0, 0])
    truth, cells = codes([1, 1, 0, 0, 1, 0, 1]), assign_cells(rouge, judge)
    strata = Strata.cut(cells)
    samples = [
        tuple(sorted(select(strata, np.array(order), 6)[0])) for order in permutations(range(7))
    ]
    figures = {}
    for rows in set(samples):
        estimator = Estimator(Evidence(cells, np.array(rows), truth[list(rows)]), draws=10)
        validity = estimator.validity(rouge).estimates
        rate = estimator.rate().estimates[RATE]
        figures[rows] = (validity["precision"].value, validity["accuracy"].value, rate.value)
    assert len({each[0] for each in figures.values()}) > 1
    assert np.mean([figures[rows] for rows in samples], axis=0) == pytest.approx(
        [3 / 5, 4 / 7, 4 / 7]
    )


def test_one_large_cell_gives_the_mid_p_interval():
    outcomes = codes([1] * 6 + [0] * 24)
    rate = Estimator(Evidence(np.zeros(10**6, dtype=int), np.arange(30), outcomes)).rate()
    got = rate.estimates[RATE]

    def mid_p(p):
        return stats.binom.cdf(5, 30, p) + stats.binom.pmf(6, 30, p) / 2

    assert (mid_p(got.low), mid_p(got.high)) == pytest.approx((0.975, 0.025), abs=0.004)


def test_an_interval_stays_open_when_every_label_agrees():
    rate = Estimator(Evidence(np.zeros(5000, dtype=int), np.arange(20), codes([0] * 20))).rate()
    assert (rate.estimates[RATE].value, rate.estimates[RATE].low) == (0, 0)
    assert rate.estimates[RATE].high == pytest.approx(1 - 0.05 ** (1 / 20), abs=0.01)


def test_open_answers_widen_an_interval_to_every_way_of_settling_them():
    truth, rouge, judge = world(80)
    cells, outcomes, rows = assign_cells(rouge, judge), truth.copy(), np.arange(80)
    unsettled = [np.flatnonzero(cells == cell)[0] for cell in range(4)]
    outcomes[unsettled] = -1
    got = Estimator(Evidence(cells, rows, outcomes)).comparison(judge, rouge).estimates
    for values in product((0, 1), repeat=4):
        truth[unsettled] = values
        for name, score in SKLEARN.items():
            assert got[name].low <= score(truth, judge) - score(truth, rouge) <= got[name].high


def test_merged_groups_keep_their_weights_and_count_for_fewer_labels():
    groups, rows = np.repeat([0, 1], [900, 100]), np.r_[0:10, 900:910]
    evidence = Evidence(np.zeros(1000, dtype=int), rows, codes([0] * 10 + [1] * 10), groups)
    counts = tally(evidence, np.zeros(1000, dtype=int))
    assert counts.shares[0].tolist() == pytest.approx([0.9, 0.1, 0])
    assert counts.effective[0] == pytest.approx(1000**2 / (900**2 / 10 + 100**2 / 10))


def test_the_plain_intervals_match_statsmodels():
    assert (wilson(7, 30).low, wilson(7, 30).high) == pytest.approx(
        proportion_confint(7, 30, method="wilson")
    )
    ours, theirs = (
        plain_metrics(Confusion(67, 24, 3, 106))["kappa"],
        cohens_kappa([[67, 24], [3, 106]]),
    )
    assert (ours.low, ours.high) == pytest.approx((theirs.kappa_low, theirs.kappa_upp), abs=1e-4)


@pytest.mark.parametrize("scenario", [Scenario(120), Scenario(60, add=60, only_sample=("late",))])
def test_intervals_cover_the_truth_in_repeated_samples(scenario):
    truth, rouge, judge, late = world(errors=(0.25, 0.1, 0.02))
    flags = {"rouge": rouge, "late": late}
    results = simulate(
        Population(assign_cells(rouge, judge), truth, flags), scenario, "two-arm", 150
    )
    for metric in METRICS:
        assert results["late", None, metric].truth == pytest.approx(SKLEARN[metric](truth, late))
    assert min(each.coverage for each in results.values()) > 0.89
    assert max(each.width for each in results.values()) < 0.35


def test_the_simulation_computes_the_intervals_that_the_report_would():
    truth, rouge, judge, late = world(errors=(0.25, 0.1, 0.2))
    cells, scenario = assign_cells(rouge, judge), Scenario(120)
    once = simulate(
        Population(cells, truth, {"rouge": rouge, "late": late}), scenario, "two-arm", 1
    )
    rng = np.random.default_rng(0)
    rows = draw_two_arms(Strata.cut(cells), scenario, rng)
    estimator = Estimator(Evidence(cells, rows, truth[rows]), int(rng.integers(2**32)), draws=1000)
    results = {
        (None, None): estimator.rate(),
        ("rouge", None): estimator.validity(rouge),
        ("late", None): estimator.validity(late),
        ("late", "rouge"): estimator.comparison(late, rouge),
    }
    assert {figure: each.mean for figure, each in once.items()} == {
        (*names, metric): each
        for names, result in results.items()
        for metric, each in result.estimates.items()
    }

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import average_precision_score, roc_auc_score

from analysis.estimators.is_it_valid import is_it_valid
from analysis.estimators.linearised import Linear, UndefinedError, Units, mean
from analysis.estimators.paired import share_change
from analysis.estimators.ranking import Ranking, changes, dense_ranks, pearson, spearman


def case(seed, size=60):
    rng = np.random.default_rng(seed)
    positive = np.arange(size) % 3 == 0
    scores = np.round(rng.normal(size=size) + positive, seed % 3)
    weights = rng.uniform(0.2, 9, size) * (rng.random(size) > 0.1)
    return scores, positive, weights


@given(st.integers(0, 10**6))
def test_auroc_and_pr_auc_match_scikit_learn_with_ties_and_weights(seed):
    scores, positive, weights = case(seed)
    ranking = Ranking(dense_ranks(scores), positive, weights)
    for found, function in (
        (ranking.auroc(), roc_auc_score),
        (ranking.pr_auc(), average_precision_score),
    ):
        assert found.value == pytest.approx(
            function(positive, scores, sample_weight=weights), abs=1e-12
        )


def test_auroc_within_blocks_matches_a_count_of_all_pairs():
    scores, positive, weights = case(1)
    blocks = np.arange(60) % 7
    pairs = np.outer(weights * positive, weights * ~positive) * (blocks[:, None] == blocks)
    won = (np.sign(scores[:, None] - scores) + 1) / 2
    found = Ranking(dense_ranks(scores), positive, weights).auroc_within(blocks)
    assert found.value == pytest.approx((pairs * won).sum() / pairs.sum())


def test_correlations_match_scipy_on_answers_repeated_by_their_weights():
    scores, _, _ = case(3)
    other, times = np.round(scores + case(4)[0]), np.arange(60) % 4
    long = np.repeat(scores, times), np.repeat(other, times)
    assert pearson(scores, other, 1.0 * times).value == pytest.approx(pearsonr(*long).statistic)
    found = spearman(dense_ranks(scores), dense_ranks(other), 1.0 * times)
    assert found.value == pytest.approx(spearmanr(*long).statistic)


@pytest.mark.parametrize("name", ["auroc", "pr_auc", "within", "pearson", "spearman"])
def test_an_influence_is_the_figures_response_to_a_weight(name):
    scores, positive, weights = case(4)
    ranks, other = dense_ranks(scores), np.round(scores + case(5)[0])
    figure = {
        "auroc": lambda w: Ranking(ranks, positive, w).auroc(),
        "pr_auc": lambda w: Ranking(ranks, positive, w).pr_auc(),
        "within": lambda w: Ranking(ranks, positive, w).auroc_within(np.arange(60) % 5),
        "pearson": lambda w: pearson(scores, other, w),
        "spearman": lambda w: spearman(ranks, dense_ranks(other), w),
    }[name]
    moved = [figure(weights * (1 + 1e-6 * row)).value for row in np.eye(60)]
    numeric = (np.array(moved) - figure(weights).value) / 1e-6
    np.testing.assert_allclose(figure(weights).influence, numeric, atol=1e-6)


@pytest.mark.parametrize(
    ("scores", "positive", "reason"),
    [
        ([1, 2], [True, True], "one class only, as every"),
        ([1, 2], [False, False], "one class only, as no"),
        ([3, 3], [True, False], "constant"),
        ([], [], "no answer has"),
    ],
)
def test_a_ranking_that_does_not_exist_says_why(scores, positive, reason):
    ranking = Ranking(dense_ranks(np.array(scores)), np.array(positive, bool), np.ones(len(scores)))
    for figure in (ranking.auroc, ranking.pr_auc):
        with pytest.raises(UndefinedError, match=reason):
            figure()


def test_a_perfect_ranking_of_few_answers_keeps_a_wide_interval():
    ranking, units = Ranking(np.arange(12), np.arange(12) >= 6, np.ones(12)), Units(np.arange(12))
    for found in (
        ranking.auroc_interval(units, ranking.auroc()),
        ranking.pr_auc_interval(units),
    ):
        assert (found.value, found.high) == pytest.approx((1, 1))
        assert 0.5 < found.low < 0.8


def test_the_papers_fall_in_auroc_is_three_different_percentages():
    first, second = (Linear(value, np.zeros(1)) for value in (0.852, 0.584))
    found = {
        name: top.value / bottom.value for name, (top, bottom) in changes(first, second).items()
    }
    expected = {"relative_to_first": -0.315, "relative_to_second": -0.459, "margin_lost": 0.761}
    assert found == pytest.approx(expected, abs=5e-4)


def test_copies_of_one_question_add_no_precision():
    values = np.random.default_rng(0).normal(size=40)
    copied = Units(np.tile(np.arange(40), 5)).variance(mean(np.tile(values, 5), np.ones(200)))
    assert copied == pytest.approx(values.var(ddof=1) / 40)


def test_a_stratified_means_variance_is_the_textbooks_in_a_vast_population():
    rng, strata = np.random.default_rng(0), np.repeat([0, 1], [300, 100])
    values, sizes, taken = (
        rng.normal(size=400) + 3 * strata,
        np.array([1, 4]) * 10**8,
        np.array([300, 100]),
    )
    found = Units(np.arange(400), strata, taken, sizes).variance(
        mean(values, (sizes / taken)[strata])
    )
    expected = sum(
        w**2 * values[strata == h].var(ddof=1) / taken[h] for h, w in enumerate((0.2, 0.8))
    )
    assert found == pytest.approx(expected, rel=0.05)


def test_a_ratios_interval_ends_where_a_test_of_that_ratio_just_rejects():
    rng, units, weights = np.random.default_rng(0), Units(np.arange(5000)), np.ones(5000)
    shared = rng.normal(size=5000)
    top, bottom = (mean(shift + shared + rng.normal(size=5000), weights) for shift in (0.3, 0.1))
    found = units.ratio_interval(top, bottom)
    for end in (found.low, found.high):
        rest = top - bottom * end
        assert abs(rest.value) / units.variance(rest) ** 0.5 == pytest.approx(1.96, abs=0.005)
    assert np.isnan(units.ratio_interval(top, bottom - (bottom.value - 0.01)).low)


def test_a_paired_change_is_covered_even_when_few_answers_change():
    draws = np.random.default_rng(0).choice(4, size=(2000, 40), p=[0.6, 0.05, 0.01, 0.34])
    found = [share_change(each >= 2, each % 2 == 1) for each in draws]
    assert np.mean([each.low <= 0.04 <= each.high for each in found]) > 0.93


def test_is_it_valid_gives_the_figures_worked_out_by_hand():
    found = is_it_valid(np.log([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3]]) - 5)
    expected = {
        "classification_error": (0 + (1 + 0.5) / 2) / 2,
        "generation_error": 0.6,
        "miscalibration": 0.65 - 0.5,
        "bound": 0.75 - 0.5 - 0.15,
    }
    assert {name: each.value for name, each in found.items()} == pytest.approx(expected)


@given(st.integers(0, 10**6))
def test_generation_errs_at_least_as_often_as_the_bound(seed):
    found = is_it_valid(np.random.default_rng(seed).normal(size=(8, 10)) * (seed % 5))
    assert found["generation_error"].value >= found["bound"].value - 1e-12

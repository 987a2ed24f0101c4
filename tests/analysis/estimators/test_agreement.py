import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from analysis.estimators import Evidence, infer
from analysis.estimators.agreement import all_raters, cohen, fleiss, vote_column
from analysis.estimators.alt_test import alt_test


def panel(seed, size=60, raters=3, slip=0.3):
    rng = np.random.default_rng(seed)
    truth, guess = rng.integers(3, size=(size, 1)), rng.integers(3, size=(size, raters))
    return np.where(rng.random((size, raters)) < slip, guess, truth).astype(np.int8)


def value(figures, metric, weights):
    return figures[metric].value(weights)


def floats(votes):
    return np.where(votes < 0, np.nan, votes)


def kappa(evidence, votes):
    column = vote_column(floats(votes), evidence.rows, len(evidence.cells), np.arange(3.0))
    return infer(evidence, cohen, [column])["cohen_kappa"]


def alpha(votes):
    return krippendorff.alpha(np.where(votes < 0, np.nan, votes).T, level_of_measurement="nominal")


@given(st.integers(0, 999), st.integers(1, 5))
def test_coefficients_match_the_libraries_on_data_replicated_by_its_weights(seed, most):
    votes, weights = panel(seed), np.random.default_rng(seed).integers(1, most + 1, size=60)
    copies = np.repeat(votes, weights, axis=0)
    assert value(cohen(floats(votes[:, :2])), "cohen_kappa", weights) == pytest.approx(
        cohen_kappa_score(*copies[:, :2].T)
    )
    assert value(fleiss(floats(votes), 3), "fleiss_kappa", weights) == pytest.approx(
        fleiss_kappa(aggregate_raters(copies)[0])
    )
    assert value(all_raters(floats(votes), 3), "krippendorff_alpha", weights) == pytest.approx(
        alpha(copies)
    )


@given(st.integers(0, 999))
def test_alpha_matches_the_library_with_missing_votes(seed):
    votes = panel(seed, raters=4)
    votes[np.random.default_rng(seed).random(votes.shape) < 0.35] = -1
    assert value(all_raters(floats(votes), 3), "krippendorff_alpha", np.ones(60)) == pytest.approx(
        alpha(votes)
    )


def test_ac1_of_a_skewed_table_worked_by_hand():
    # Agreement is 118/125, and the first class has 243 of the 250 votes.
    votes, weights = np.array([[0, 0], [0, 1], [1, 0]], dtype=np.int8), np.array([118.0, 5, 2])
    chance = 2 * (243 / 250) * (7 / 250)
    assert value(all_raters(floats(votes), 2), "gwet_ac1", weights) == pytest.approx(
        (118 / 125 - chance) / (1 - chance)
    )


def test_the_population_kappa_weighs_each_cell_by_its_size():
    votes, cells = panel(0, raters=2), np.arange(60) % 2
    copies = np.repeat(np.arange(60), np.array([7, 2])[cells])
    evidence = Evidence(cells[copies], np.searchsorted(copies, np.arange(60)))
    got = kappa(evidence, votes)
    assert got.value == pytest.approx(cohen_kappa_score(*votes[copies].T))
    assert got.low < got.value < got.high


def test_raters_who_never_differed_still_get_an_open_interval():
    votes = panel(0, raters=2, slip=0)
    evidence = Evidence(np.zeros(5000, dtype=int), np.arange(60))
    got = kappa(evidence, votes)
    assert (got.value, got.high) == (1, 1)
    assert 0.85 < got.low < 0.97


def test_the_alt_test_matches_a_plain_t_test():
    *people, judge = panel(1, size=80, raters=4).T
    result = alt_test(np.column_stack(people), judge, 0.15)
    for place, person in enumerate(people):
        others = [each for each in people if each is not person]
        human, machine = (
            np.mean([side == each for each in others], axis=0) for side in (person, judge)
        )
        lead = (human >= machine) * 1 - (machine >= human)
        assert result.p_values[place] == pytest.approx(
            stats.ttest_1samp(lead, 0.15, alternative="less").pvalue
        )
    assert (
        result.rejected
        == (stats.false_discovery_control(result.p_values, method="by") <= 0.05).tolist()
    )


def test_the_alt_test_passes_a_peer_and_fails_a_guesser():
    votes = panel(2, size=200, raters=4, slip=0.15)
    assert alt_test(votes[:, :3], votes[:, 3], 0.15).passes
    assert not alt_test(votes[:, :3], panel(3, size=200)[:, 0], 0.15).passes


def test_the_alt_test_needs_three_annotators_with_thirty_items():
    votes = panel(0, size=30, raters=4)
    assert alt_test(votes[:, :3], votes[:, 3], 0.15) is not None
    assert alt_test(votes[1:, :3], votes[1:, 3], 0.15) is None
    assert alt_test(votes[:, :2], votes[:, 3], 0.15) is None

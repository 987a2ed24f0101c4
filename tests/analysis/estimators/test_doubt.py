"""The estimator and its intervals, against enumerations, closed forms and repeated samples."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from analysis.estimators import RATE, Column, Evidence, infer
from analysis.estimators.figures import contrasted, mean, paired
from analysis.estimators.tally import tally
from analysis.estimators.unweighted import wilson
from analysis.estimators.validity import rate, validity
from analysis.planning.simulation import DESIGNS, REPLICATES, Estimand, Population, Scenario
from study.design.allocation import select
from study.design.cutting import declared_cells
from study.design.strata import Strata
from study.task import QA
from tests.support.tables import METRICS

CELLS = declared_cells(QA)


def assign_flag_cells(baseline, judge):
    return np.asarray(2 * (judge > 0) + (baseline > 0), dtype=np.int64)


SKLEARN = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "accuracy": metrics.accuracy_score,
    "kappa": metrics.cohen_kappa_score,
}


def known(values):
    return Column.of_flags(np.asarray(values))


def labels(values, size=None):
    codes = np.full(size or len(values), -2)
    codes[: len(values)] = values
    return Column.of_flags(codes, revealed=True)


def world(size=800, errors=(0.25, 0.1), seed=0, failures=0.4):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < failures
    return (
        each.astype(np.int8) for each in (truth, *(truth ^ (rng.random(size) < e) for e in errors))
    )


def population(rouge, judge):
    cells = assign_flag_cells(rouge, judge)
    return Population(Strata.cut(CELLS, cells), Evidence(cells, cells[:0]))


def one_cell(size, outcomes):
    evidence = Evidence(np.zeros(size, dtype=int), np.arange(len(outcomes)))
    return infer(evidence, rate, [labels(outcomes, size)], replicates=20_000)[RATE]


@pytest.mark.parametrize(
    ("counts", "published"),
    [
        ((67, 24, 3, 106), (0.736, 0.957, 0.832, 0.723)),
        ((67, 100, 3, 30), (0.401, 0.957, 0.565, 0.142)),
    ],
)
def test_the_counts_of_janiak_et_al_give_their_table_1(counts, published):
    figures = validity(np.array([1.0, 0, 1, 0]), np.array([1.0, 1, 0, 0]))
    got = [figures[m].value(np.array(counts)) for m in ("precision", "recall", "f1", "kappa")]
    assert got == pytest.approx(published, abs=5e-4)


def test_weighted_metrics_match_scikit_learn_on_replicated_data():
    truth, rouge, judge = world(120)
    cells = assign_flag_cells(rouge, judge)
    copies = np.repeat(np.arange(120), np.array([9, 2, 1, 5])[cells])
    evidence = Evidence(cells[copies], np.searchsorted(copies, np.arange(120)))
    truth, rouge, judge = truth[copies], rouge[copies], judge[copies]
    ours = infer(evidence, validity, [labels(truth), known(judge)])
    gain = infer(evidence, paired(validity), [labels(truth), known(judge), known(rouge)])
    for name, score in SKLEARN.items():
        assert ours[name].value == pytest.approx(score(truth, judge))
        assert gain[name].value == pytest.approx(score(truth, judge) - score(truth, rouge))


def test_the_mean_over_every_possible_sample_is_the_truth():
    rouge, judge = np.array([1, 1, 1, 1, 1, 0, 0]), np.array([1, 1, 1, 0, 0, 0, 0])
    truth, cells = labels([1, 1, 0, 0, 1, 0, 1]), assign_flag_cells(rouge, judge)
    strata = Strata.cut(CELLS, cells)
    samples = [
        tuple(sorted(select(strata, np.array(order), 6)[0])) for order in permutations(range(7))
    ]
    figures = {}
    for rows in set(samples):
        evidence = Evidence(cells, np.array(rows))
        found = infer(evidence, validity, [truth, known(rouge)], replicates=10)
        share = infer(evidence, rate, [truth], replicates=10)[RATE]
        figures[rows] = (found["precision"].value, found["accuracy"].value, share.value)
    assert len({each[0] for each in figures.values()}) > 1
    assert np.mean([figures[rows] for rows in samples], axis=0) == pytest.approx(
        [3 / 5, 4 / 7, 4 / 7]
    )


def test_one_large_cell_gives_the_mid_p_interval():
    got = one_cell(10**6, [1] * 6 + [0] * 24)

    def mid_p(p):
        return stats.binom.cdf(5, 30, p) + stats.binom.pmf(6, 30, p) / 2

    assert (mid_p(got.low), mid_p(got.high)) == pytest.approx((0.975, 0.025), abs=0.004)


def test_an_interval_stays_open_when_every_label_agrees():
    got = one_cell(5000, [0] * 20)
    assert (got.value, got.low) == (0, 0)
    assert got.high == pytest.approx(1 - 0.05 ** (1 / 20), abs=0.01)


def test_many_clean_cells_share_one_doubting_label():
    """A label of doubt in each of 30 cells would put the rate near a quarter."""
    evidence = Evidence(np.arange(30_000) % 30, np.arange(60))
    assert 0.02 < infer(evidence, rate, [labels([0] * 60, 30_000)])[RATE].high < 0.05


def test_any_number_of_outcomes_can_be_averaged():
    grades = np.random.default_rng(0).integers(5, size=4000)
    column = Column(grades, np.arange(1.0, 6), revealed=True)
    evidence = Evidence(np.zeros(4000, dtype=int), np.arange(400))
    got = infer(evidence, lambda values: {"mean": mean(values, (1, 5))}, [column])["mean"]
    half = 1.96 * stats.sem(grades[:400]) * np.sqrt(0.9)
    assert got.value == pytest.approx(grades[:400].mean() + 1)
    assert (got.low, got.high) == pytest.approx((got.value - half, got.value + half), abs=0.015)


@pytest.mark.parametrize("sample_only", [False, True])
def test_open_answers_widen_an_interval_to_every_way_of_settling_them(sample_only):
    truth, rouge, judge = world(80)
    cells, outcomes = assign_flag_cells(rouge, judge), truth.copy()
    unsettled = [np.flatnonzero(cells == cell)[0] for cell in range(4)]
    outcomes[unsettled] = -1
    columns = [labels(outcomes), known(judge).as_outcome() if sample_only else known(judge)]
    got = infer(Evidence(cells, np.arange(80)), paired(validity), [*columns, known(rouge)])
    for name, score in SKLEARN.items():
        possible = []
        for values in product((0, 1), repeat=4):
            truth[unsettled] = values
            possible.append(score(truth, judge) - score(truth, rouge))
        assert got[name].low == pytest.approx(min(possible) - 0.0065, abs=0.0066)
        assert got[name].high == pytest.approx(max(possible) + 0.0065, abs=0.0066)


def test_merged_groups_keep_their_weights_and_count_for_fewer_labels():
    groups, rows = np.repeat([0, 1], [900, 100]), np.r_[0:10, 900:910]
    counts = tally(Evidence(np.zeros(1000, dtype=int), rows, groups), [labels(groups)])
    assert counts.shares[0].tolist() == pytest.approx([0.9, 0.1])
    assert counts.effective[0] == pytest.approx(1000**2 / (900**2 / 10 + 100**2 / 10))


def test_wilsons_interval_of_a_published_example():
    # Newcombe (1998), table II: 81 of 263.
    assert (wilson(81, 263).low, wilson(81, 263).high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


@pytest.mark.parametrize("scenario", [Scenario(120), Scenario(60, add=60, only_sample=("late",))])
def test_intervals_cover_the_truth_in_repeated_samples(scenario):
    truth, rouge, judge, late = world(errors=(0.25, 0.1, 0.02))
    columns = [labels(truth), known(late).as_outcome() if scenario.only_sample else known(late)]
    wanted = {
        "rate": Estimand(rate, columns[:1]),
        "late": Estimand(validity, columns),
        "gain": Estimand(paired(validity), [*columns, known(rouge)]),
    }
    results = population(rouge, judge).simulate(wanted, scenario, "two-arm", 150)
    for metric in METRICS:
        assert results["late", metric].truth == pytest.approx(SKLEARN[metric](truth, late))
    assert min(each.coverage for each in results.values()) > 0.89
    assert max(each.width for each in results.values()) < 0.35


def test_the_hard_cases_are_covered():
    truth, rouge, judge = world(3000, (0.15, 0.04), failures=0.05)
    rng = np.random.default_rng(1)
    revised = judge ^ (rng.random(3000) < 0.03)
    clean = (np.arange(3000) < 600) & ((truth == 0) | (rng.random(3000) < 0.04))
    wanted = {
        "revision": Estimand(paired(validity), [labels(truth), known(revised), known(judge)]),
        "clean": Estimand(rate, [labels(truth)], clean),
        "gap": Estimand(contrasted(rate), [labels(truth), known(clean)]),
    }
    results = population(rouge, judge).simulate(wanted, Scenario(200), "two-arm", 150)
    assert min(each.coverage for each in results.values()) > 0.89


def test_the_simulation_computes_the_intervals_that_the_report_would():
    truth, rouge, judge, late = world(errors=(0.25, 0.1, 0.2))
    simulated, columns = population(rouge, judge), [labels(truth), known(late)]
    once = simulated.simulate({"late": Estimand(validity, columns)}, Scenario(120), "two-arm", 1)
    rng = np.random.default_rng(0)
    evidence = Evidence(
        simulated.evidence.cells, DESIGNS["two-arm"](simulated.strata, Scenario(120), rng)
    )
    found = infer(evidence, validity, columns, seed=int(rng.integers(2**32)), replicates=REPLICATES)
    assert {metric: each.mean for (_, metric), each in once.items()} == {
        m: found[m] for m in found.figures
    }

"""Intervals for new questions, against closed forms, the cluster bootstrap and repeated studies."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import stats

from analysis.estimators import RATE, Column, Evidence, doubt, grades, infer
from analysis.estimators.classes import validity_classes
from analysis.estimators.figures import contrasted, mean, paired
from analysis.estimators.validity import rate, validity
from analysis.planning.simulation import Estimand, Population, Scenario
from study.design.cutting import declared_cells
from study.design.strata import Strata
from study.task import QA


def labels(values):
    return Column.of_flags(np.asarray(values), revealed=True)


def census(size, questions=None):
    questions = np.arange(size) if questions is None else np.asarray(questions)
    return Evidence(np.zeros(size, dtype=int), np.arange(size), questions=questions)


def width(estimate):
    return estimate.high - estimate.low


def clustered(questions, each, seed=0):
    """Failures that depend much on the question, and the questions."""
    rng, asked = np.random.default_rng(seed), np.repeat(np.arange(questions), each)
    return 1 * (rng.random(len(asked)) < rng.beta(0.6, 1, questions)[asked]), asked


@pytest.mark.parametrize("failures", [0, 6, 30])
def test_a_labelled_file_gives_the_mid_p_interval(failures):
    got = infer(census(30), rate, [labels(np.arange(30) < failures)], replicates=20_000)[RATE]

    def mid_p(p):
        return stats.binom.cdf(failures - 1, 30, p) + stats.binom.pmf(failures, 30, p) / 2

    assert got.value == failures / 30
    assert got.low == 0 if not failures else mid_p(got.low) == pytest.approx(0.975, abs=0.004)
    assert got.high == 1 if failures == 30 else mid_p(got.high) == pytest.approx(0.025, abs=0.004)


def test_copies_of_each_answer_add_nothing():
    truth = 1 * (np.arange(40) % 4 == 0)
    once = infer(census(40), rate, [labels(truth)])[RATE]
    copied = infer(census(280, np.tile(np.arange(40), 7)), rate, [labels(np.tile(truth, 7))])[RATE]
    assert (copied.value, copied.low, copied.high) == pytest.approx((0.25, once.low, once.high))


@pytest.mark.parametrize("questions", [300, 6000])
def test_the_width_is_that_of_the_questions_means(questions):
    """The larger study has more questions than there are weights."""
    truth, asked = clustered(questions, 5)
    got = infer(census(len(truth), asked), rate, [labels(truth)])[RATE]
    assert width(got) == pytest.approx(
        3.92 * stats.sem(truth.reshape(-1, 5).mean(axis=1)), rel=0.07
    )


def test_systems_are_paired_by_question():
    truth, asked = clustered(400, 2)
    side = Column.of_flags(np.arange(800) % 2)
    got = infer(census(800, asked), contrasted(rate), [labels(truth), side])[RATE]
    test = stats.ttest_rel(truth[1::2], truth[::2])
    assert (got.low, got.high) == pytest.approx(test.confidence_interval(), abs=0.005)
    assert got.p_value == pytest.approx(test.pvalue, abs=0.05)


def test_a_sample_adds_its_variance_to_that_of_the_questions():
    rng = np.random.default_rng(0)
    cells = 1 * (rng.random(3000) < 0.3)
    truth = 1 * (rng.random(3000) < np.where(cells, 0.85, 0.1))
    rows = np.concatenate([np.flatnonzero(cells == cell)[:500] for cell in (0, 1)])
    got = infer(Evidence(cells, rows, questions=np.arange(3000)), rate, [labels(truth)])[RATE]
    shares, rates = np.bincount(cells) / 3000, truth[rows].reshape(2, -1).mean(axis=1)
    # Double sampling for stratification (Cochran, 1977, section 12.2).
    variance = shares**2 @ (rates * (1 - rates)) / 500 + shares @ (rates - got.value) ** 2 / 3000
    assert width(got) == pytest.approx(3.92 * np.sqrt(variance), rel=0.05)


def test_labels_keep_the_weights_of_their_groups():
    groups, rows = np.repeat([0, 1], [9000, 1000]), np.r_[0:200, 9000:9200]
    truth = np.where(groups, 1, np.arange(10_000) % 2)
    evidence = Evidence(0 * groups, rows, groups, questions=np.arange(10_000))
    got = infer(evidence, rate, [labels(truth)])[RATE]
    assert got.value == pytest.approx(0.55)
    assert (got.low, got.high) == pytest.approx((0.55 - 0.063, 0.55 + 0.063), abs=0.008)


def test_a_new_question_may_bring_a_verdict_that_no_answer_has():
    same = Column.of_flags(np.arange(20) % 2)
    gap = infer(census(20), paired(validity), [labels(same.codes), same, same])["accuracy"]
    assert gap.low < -0.1 < 0.1 < gap.high
    assert (gap.value, gap.p_value) == (0, pytest.approx(1, abs=0.01))
    silent = infer(census(20), validity, [labels(same.codes), Column.of_flags(0 * same.codes)])
    assert (silent["recall"].value, silent["recall"].high > 0.2) == (0, True)


def test_under_ten_questions_each_answer_is_weighed():
    truth, asked = clustered(9, 20)
    few, apart = (infer(census(180, each), rate, [labels(truth)]) for each in (asked, None))
    assert (few.tally.clusters.few_questions, apart.tally.clusters.few_questions) == (True, False)
    assert few[RATE] == apart[RATE]


def test_open_answers_widen_the_interval_to_both_ways_of_settling_them():
    truth, asked = clustered(30, 3)
    unsettled = np.arange(90) % 11 == 0
    low, got, high = (
        infer(census(90, asked), rate, [labels(np.where(unsettled, code, truth))])[RATE]
        for code in (0, -1, 1)
    )
    assert got.value == pytest.approx(truth[~unsettled].mean())
    assert (got.low, got.high) == pytest.approx((low.low, high.high))


def test_many_distinct_grades_give_the_interval_of_their_mean():
    values = np.random.default_rng(0).uniform(1, 5, 3000)
    column = replace(Column.of_values(values, 0 * values, np.array([1.0, 5])), revealed=True)
    column = replace(column, codes=column.codes.astype(int))
    evidence = census(3000, np.arange(3000) // 10)
    got = infer(evidence, lambda x: {"mean": mean(x, (1, 5))}, [column])["mean"]
    assert got.value == pytest.approx(values.mean())
    spread = stats.sem(values.reshape(-1, 10).mean(axis=1))
    assert 3.92 * spread < width(got) < 4.4 * spread


def test_ranks_held_to_first_order_give_the_interval_of_ranking_each_draw(monkeypatch):
    rng = np.random.default_rng(0)
    truth = rng.integers(20, size=300)
    said = np.clip(truth + rng.integers(-6, 7, size=300), 0, 19)
    columns = [Column(x, np.arange(20.0), True, np.array([0, 19])) for x in (truth, said)]
    family = partial(grades.validity_scale, span=19)
    exact = infer(census(300), family, columns)["spearman"]
    monkeypatch.setattr(grades, "_MOST_RANKED", 0)
    near = infer(census(300), family, columns)["spearman"]
    assert near.value == pytest.approx(stats.spearmanr(truth, said).statistic)
    assert (near.low, near.high) == pytest.approx((exact.low, exact.high), abs=0.004)


@pytest.mark.parametrize("questions", [None, np.arange(600)])
def test_a_doubting_label_chosen_to_first_order_does_as_well(monkeypatch, questions):
    rng = np.random.default_rng(0)
    truth = rng.integers(12, size=600)
    said = np.where(rng.random(600) < 0.3, rng.integers(12, size=600), truth)
    columns = [Column(truth, np.arange(12.0), revealed=True), Column(said, np.arange(12.0))]
    evidence = Evidence(said, np.arange(150), questions=questions)
    exact = infer(evidence, validity_classes, columns)
    expected = {metric: exact[metric] for metric in exact.figures}
    monkeypatch.setattr(doubt, "_MOST_TRIED", 0)
    for metric, each in expected.items():
        found = infer(evidence, validity_classes, columns)[metric]
        assert (found.low, found.high) == pytest.approx((each.low, each.high), abs=0.005)


@pytest.mark.parametrize("split", [0.1, 0.15, 0.25])
def test_two_identical_systems_on_20_questions_are_seldom_shown_to_differ(split):
    """Exactly, over every number of questions on which just the one, or just the other, fails."""
    evidence, side, shown = census(40, np.arange(40) // 2), Column.of_flags(np.arange(40) % 2), 0
    for one, other in ((a, b) for a in range(21) for b in range(21 - a)):
        counts = [one, other, rest := 20 - one - other]
        pairs = np.repeat(
            [[1, 0], [0, 1], [0, 0], [1, 1]], [one, other, rest - rest // 2, rest // 2], 0
        )
        if infer(evidence, contrasted(rate), [labels(pairs.ravel()), side])[RATE].p_value < 0.05:
            shown += stats.multinomial.pmf(counts, 20, [split, split, 1 - 2 * split])
    assert 0.01 < shown <= 0.06


def test_a_simulation_draws_whole_questions_anew_and_covers_the_truth():
    truth, asked = clustered(500, 6)
    judge = truth ^ (np.random.default_rng(1).random(3000) < 0.1)
    strata = Strata.cut(declared_cells(QA), judge)
    population = Population(strata, Evidence(judge, judge[:0], questions=asked))
    study, rows = population.anew(40, np.random.default_rng(0))
    assert study.evidence.questions.tolist() == np.repeat(np.arange(40), 6).tolist()
    assert (np.diff(rows.reshape(40, 6)) == 1).all()
    assert (rows[::6] % 6 == 0).all()
    wanted = {"judge": Estimand(validity, [labels(truth), Column.of_flags(judge)])}
    results = population.simulate(wanted, Scenario(120, questions=40), "two-arm", 150)
    assert min(each.coverage for each in results.values()) > 0.89

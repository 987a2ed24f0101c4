import numpy as np
import pytest
from sklearn.metrics import recall_score

from labelaudit import UserError, stratified_estimate, stratified_sample

RNG = np.random.default_rng(0)
STRATA = RNG.choice(list("abcdefg"), 2000, p=[0.6, 0.2, 0.1, 0.05, 0.03, 0.01, 0.01])
TRUTH = 1.0 * (RNG.random(2000) < np.where(STRATA == "a", 0.1, 0.6))
FLAGS = 1.0 * (STRATA > "b")


def test_the_weights_add_up_to_each_stratum_and_half_is_uniform():
    drawn = stratified_sample(STRATA, 200, disagreements="cd", spreads={"a": 0.2}, seed=3)
    assert (len(set(drawn.rows)), drawn.uniform.sum()) == (200, 100)
    assert np.isin(STRATA[drawn.rows[~drawn.uniform]], ["c", "d"]).sum() >= 50
    for name in "abcdefg":
        assert drawn.weights[STRATA[drawn.rows] == name].sum() == pytest.approx(sum(name == STRATA))


def test_the_estimates_are_the_weighted_ones():
    drawn = stratified_sample(STRATA, 200)
    labels = TRUTH[drawn.rows]
    odds = {"odds": lambda totals, outcome: (totals @ outcome) / (totals @ (1 - outcome))}
    found = stratified_estimate(STRATA, drawn.rows, labels, flags=FLAGS, figures=odds)
    rate = np.average(labels, weights=drawn.weights)
    assert found["mean"].value == pytest.approx(rate)
    assert found["odds"].value == pytest.approx(rate / (1 - rate))
    assert found["mean"].low < TRUTH.mean() < found["mean"].high
    assert found["recall"].value == pytest.approx(
        recall_score(labels, FLAGS[drawn.rows], sample_weight=drawn.weights)
    )


def test_the_worked_example_of_the_manual():
    strata = np.repeat(["neither", "rouge-only", "judge-only", "both"], [600, 100, 50, 250])
    rows = np.r_[0:40, 600:620, 700:720, 750:770]
    labels = np.repeat([1, 0] * 4, [2, 38, 4, 16, 12, 8, 18, 2])
    found = stratified_estimate(strata, rows, labels, flags=np.arange(1000) >= 700)
    assert found["mean"].value == pytest.approx(0.305)
    assert found["precision"].value == pytest.approx(255 / 300)
    assert found["recall"].value == pytest.approx(255 / 305)


def test_intervals_hold_for_new_questions_unless_these_answers_are_meant():
    everything = (np.zeros(100), np.arange(100), np.arange(100) < 40)
    new, shared, these = (
        stratified_estimate(*everything, **more)["mean"]
        for more in ({}, {"questions": np.arange(100) // 5}, {"describe": "answers"})
    )
    assert (new.low, new.high) == pytest.approx((0.307, 0.498), abs=0.006)
    assert (shared.low, shared.high) == pytest.approx((0.206, 0.621), abs=0.012)
    assert these.low == these.high == 0.4


def test_grades_are_doubted_at_the_ends_of_their_scale():
    found = stratified_estimate(np.zeros(5000), np.arange(30), [3] * 30, outcomes=(1, 5))["mean"]
    assert (found.low, found.value, found.high) == pytest.approx((2.81, 3, 3.19), abs=0.03)


@pytest.mark.parametrize(
    ("rows", "labels", "more", "message"),
    [
        ([0, 0], [1, 1], {}, "distinct"),
        ([0, 1], [1], {}, "one for each"),
        ([0, -1], [1, 1], {}, "from 0 to"),
        ([0, 1], [1, 0], {"describe": "rows"}, "'questions' or 'answers'"),
        ([0, 1], [1, 0], {"questions": [1, 2]}, "a name for each"),
        ([0, 1], [1, 4], {}, "outside `outcomes`"),
        ([0, 1], [1, 0], {"flags": [1, 0]}, "each of the 2,000"),
    ],
)
def test_a_mistake_is_named(rows, labels, more, message):
    with pytest.raises(UserError, match=message):
        stratified_estimate(STRATA, rows, labels, **more)

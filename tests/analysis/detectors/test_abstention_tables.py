import numpy as np
import pytest

from analysis.evidence.options import Options
from annotate.sampling import draw_sample
from study import UserError
from tests.support import populations
from tests.support.scored_study import audit, fill, label, one, sampled

CAREFUL, GUESSER = np.repeat([0, 1, 2], [22, 26, 52]), np.repeat([0, 1, 2], [24, 75, 1])


def two_systems(study, first=CAREFUL, second=GUESSER):
    grades, size = np.concatenate([first, second]), len(first)
    verdicts = {"rouge": np.minimum(grades, 1), "judge": grades}
    system, question = np.repeat(["careful", "guesser"], size), np.tile(np.arange(size), 2)
    fill(study, verdicts, {"place": 1.0 * question}, system=system, question=question)
    return grades


@pytest.mark.checks("abstention")
def test_each_system_has_its_rates_and_simpleqas_f_score(study):
    two_systems(study)
    rows = audit(study).table("abstention").rows
    assert {
        row["metric"]: row["estimate"] for row in rows if row["group"] == "careful"
    } == pytest.approx(
        {
            "accuracy": 0.22,
            "error_rate": 0.26,
            "abstention_rate": 0.52,
            "accuracy_attempted": 22 / 48,
            "f_score": 2 / (1 / 0.22 + 48 / 22),
        }
    )


@pytest.mark.checks("abstention_crossings")
def test_the_careful_system_wins_once_an_error_costs_two_forty_ninths(study):
    two_systems(study)
    found = one(audit(study).table("abstention_crossings"), labeler="judge")
    assert found["estimate"] == pytest.approx(2 / 49)
    assert (found["ahead_below"], found["ahead_above"]) == ("guesser", "careful")


def test_a_system_that_is_better_on_both_counts_has_no_crossing(study):
    two_systems(study, np.repeat([0, 1, 2], [40, 20, 40]))
    found = one(audit(study).table("abstention_crossings"), labeler="judge")
    assert found["estimate"] is None
    assert "careful is ahead at every penalty" in found["note"]


@pytest.mark.checks("abstention_scores")
def test_any_reward_rule_is_scored(study):
    two_systems(study)
    table = audit(study, rewards=("2, 0.25, -5",)).table("abstention_scores")
    found = one(table, group="careful", reward="2,0.25,-5")
    assert found["estimate"] == pytest.approx(2 * 0.22 + 0.25 * 0.52 - 5 * 0.26)
    assert one(table, group="guesser", reward="1,0,-3")["estimate"] == pytest.approx(0.24 - 2.25)


@pytest.mark.parametrize("rule", ["1,0", "1,0,x", "1,0,-inf", "0,0,0"])
def test_a_malformed_reward_rule_is_refused(rule):
    with pytest.raises(UserError, match="--reward takes"):
        Options(rewards=(rule,))


@pytest.mark.checks("refusals")
def test_labels_on_a_sample_give_population_estimates(study):
    grades = two_systems(study, np.tile(CAREFUL, 10), np.tile(GUESSER, 10))
    draw_sample(study, 400)
    label(study, grades, sampled(study)[0])
    tables = audit(study)
    found = one(
        tables.table("abstention"), group="careful", labeler="consensus", metric="abstention_rate"
    )
    assert 0.4 < found["low"] < 0.52 < found["high"] < 0.65
    counted = one(tables.table("refusals"), group="careful", labeler="consensus")
    assert counted["seen"] < counted["low"] < 520 < counted["high"]
    assert one(tables.table("refusals"), group="careful", labeler="judge")["estimate"] == 520


@pytest.mark.checks("risk_coverage")
def test_the_risk_coverage_curve_counts_the_answers_kept(study):
    two_systems(study)
    curve = [row for row in audit(study).table("risk_coverage").rows if row["group"] == "careful"]
    assert len(curve) == 20
    for row in curve:
        kept = CAREFUL[: int(row["threshold"]) + 1]
        assert row["coverage"] == pytest.approx((kept != 2).sum() / 100)
        assert row["estimate"] == pytest.approx((kept == 1).sum() / (kept != 2).sum())


def test_a_crossing_from_a_sample_is_where_the_estimated_scores_meet(study):
    truth = "ccriirrrrr" * 40 + "ccciiiiiii" * 40
    rouge = populations.noisy(truth.replace("r", "i"), 0.2, seed=1)
    populations.add_answers(
        study, rouge, "a" * 400 + "b" * 400, judge=populations.noisy(truth, 0.1, 2)
    )
    draw_sample(study, 300)
    populations.add_labels(study, x=populations.only(truth, study.sample.table()["id"]))
    accuracy, errors = (
        np.diff(
            [
                populations.figure(study, "abstention", metric, system, labeler="consensus")[
                    "estimate"
                ]
                for system in "ab"
            ]
        )
        for metric in ("accuracy", "error_rate")
    )
    found = one(audit(study).table("abstention_crossings"), labeler="consensus")
    assert found["estimate"] == pytest.approx((accuracy / errors).item())
    assert found["low"] < 0.1 / 0.5 < found["high"]

"""The human level, late labelers, waves and systems. The labels are simulated."""

import json

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.multitest import multipletests

from analysis.audit import Audit
from analysis.estimators.multiple import holm
from analysis.prose.findings import findings
from analysis.prose.methods import methods
from annotate.sampling import draw_sample, extend_sample, top_up_sample, unseal_holdout
from study import StoredLabeler, UserError, Verdict
from tests.support import tasks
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
    require,
)

RATE = "hallucination_rate"


def label_sample(study, truth):
    add_labels(study, ada=only(truth, study.sample.drawn()["id"]))


def bits(letters):
    return np.array([x == "i" for x in letters])


@pytest.mark.checks("human_level")
def test_nq301_gives_the_published_votes_human_level(nq301_example):
    found = Audit.open(nq301_example)
    rows = {row["metric"]: row for row in found.rows("human_level", labeler="gpt4")}
    assert [round(row["census"], 3) for row in rows.values()] == [0.634, 0.735, -0.101]
    assert all(row["low"] < row["census"] < row["high"] for row in rows.values())
    assert "as good as a person" in findings(found)[0]
    assert require(found, "gpt4.difference>=-0.3").met
    assert not require(found, "gpt4.human_level.difference>=0").met


@pytest.mark.checks("human_level")
@pytest.mark.parametrize(("kind", "weights"), [("classes", None), ("grades", "quadratic")])
def test_the_human_level_is_the_mean_of_kappas_with_single_votes(study, kind, weights):
    [said] = (places := tasks.fill(study, kind)).values()
    tasks.label(study, places)

    def kappa(first, second):
        return cohen_kappa_score(said[first], said[second], weights=weights)

    own = np.mean([kappa("judge", name) for name in tasks.PEOPLE])
    theirs = np.mean([kappa("ann1", "ann2"), kappa("ann1", "ann3"), kappa("ann2", "ann3")])
    rows = audit(study).rows("human_level", labeler="judge")
    assert [row["estimate"] for row in rows] == pytest.approx([own, theirs, own - theirs])


def memorise(study, truth, name="revised"):
    """A labeler that repeats the judge, but for the labels that it can see."""
    sample = study.sample.drawn()
    seen = set(sample.loc[~sample["holdout"], "row"])
    letters = "".join(
        x if k in seen else y
        for k, (x, y) in enumerate(zip(truth, noisy(truth, 0.1, 2), strict=True))
    )
    add_judge(study, name, letters)
    return letters


@pytest.mark.checks("holdout")
def test_a_labeler_that_memorised_the_unsealed_labels_shows_no_gain(study):
    truth = population(study, 1500)
    draw_sample(study, 300, holdout=0.3)
    label_sample(study, truth)
    revised, found = memorise(study, truth), audit(study)
    pair = {"labeler": "revised", "baseline": "judge"}
    assert figure(audit(study, untuned=("revised",)), "comparison", "kappa", **pair)["low"] > 0
    gain = figure(found, "comparison", "kappa", **pair)
    assert figure(found, "holdout", "kappa", **pair)["low"] == gain["low"]
    kappas = [cohen_kappa_score(bits(truth), bits(x)) for x in (revised, noisy(truth, 0.1, 2))]
    assert gain["low"] < gain["estimate"] == 0 < kappas[0] - kappas[1] < gain["high"]
    assert not require(found, "revised-judge.kappa>0").met
    assert require(found, "revised-rouge.kappa>0").met
    said = " ".join(findings(found))
    assert "revised is not shown to differ from judge" in said
    [shown] = (
        r
        for r in found.brief("validity").rows
        if (r["labeler"], r["metric"]) == ("revised", "kappa")
    )
    assert shown["labels"] == found.summary["sealed"]
    memorise(study, truth, "again")
    assert any("2 labelers were tried" in each for each in audit(study).warnings)


def test_fresh_sealed_labels_judge_a_late_labeler_where_none_was_sealed(cli, study):
    truth = population(study, 1500)
    draw_sample(study, 200)
    label_sample(study, truth)
    study.verdicts.add_labeler(StoredLabeler("better", settings={"revises": "rouge"}))
    study.verdicts.add("better", (Verdict(f"a{k}", GRADE[x]) for k, x in enumerate(truth)))
    test = ("report", study.folder, "--require", "better-rouge.kappa>0")
    assert "--add N --holdout 1" in cli(*test, status=1).stderr
    assert "No gain is claimed" in " ".join(findings(audit(study)))
    cli(*test, "--untuned", "better")

    before = study.sample.table()
    cli("sample", study.folder, "--add", 80, "--holdout", 1)
    after = study.sample.table()
    assert after["id"][:200].tolist() == before["id"].tolist()
    assert after["holdout"].tolist() == [False] * 200 + [True] * 80
    assert after[200:]["cell"].value_counts().min() >= 8
    label_sample(study, truth)
    assert "cannot have seen" in cli(*test).stderr
    assert figure(study, "holdout", "kappa", labeler="better", baseline=None)["labels"] == 80


def test_sealing_answers_that_have_labels_gets_a_warning(cli, study):
    truth = population(study)
    assert "had labels" not in cli("sample", study.folder, "--n", 100, "--holdout", 0.3).stderr
    add_labels(study, ada=truth)
    sealing = cli("sample", study.folder, "--add", 20, "--holdout", 1)
    assert "20 of the 20 newly sealed answers had labels already" in sealing.stderr


def test_a_new_holdout_replaces_one_that_was_opened(study):
    truth = population(study, 1500)
    draw_sample(study, 200, holdout=0.3)
    label_sample(study, truth)
    unseal_holdout(study)
    top_up_sample(study, 60, holdout=1)
    label_sample(study, truth)
    add_judge(study, "late", truth)
    assert audit(study).summary["sealed"] == 60
    assert figure(study, "holdout", "kappa", baseline=None)["labels"] == 60


@pytest.mark.checks("waves", "wave_comparison")
def test_a_wave_is_unaudited_until_it_has_labels_and_then_adds_up_like_a_stratum(cli, study):
    first, later = population(study, 900), noisy("c" * 600, 0.15, 5)
    draw_sample(study, 200)
    label_sample(study, first)
    alone, before = figure(study, "population", RATE), study.sample.table()
    with pytest.raises(UserError, match="No answer has come"):
        extend_sample(study, 60, "march")
    judged = noisy(later, 0.35, 7)
    add_answers(study, noisy(later, 0.25, 6), judge=judged)
    raw = figure(study, "waves", RATE, "(after the draw)", labeler="judge")
    assert (raw["estimate"], raw["note"][:9]) == (pytest.approx(bits(judged).mean()), "unaudited")
    planned = cli("plan", study.folder, "--wave", "march", "--n", 100)
    assert "--extend 100 --wave march" in planned.stderr

    cli("sample", study.folder, "--extend", 100, "--wave", "march")
    assert study.sample.table()[:200].equals(before)
    assert figure(study, "population", RATE)["estimate"] is None
    assert any(said.startswith("The wave march is unaudited") for said in findings(audit(study)))
    cli("sample", study.folder, "--add", 20, "--wave", "march")
    label_sample(study, first + later)

    found, sample = audit(study), study.sample.table()
    assert sample.groupby("wave", sort=False)["weight"].sum().tolist() == pytest.approx([900, 600])
    assert (sample["arm"][200:] == "uniform").sum() == 60
    rates = [figure(found, "population", RATE, group) for group in ("all", "first", "march")]
    assert rates[1]["estimate"] == alone["estimate"]
    assert rates[0]["estimate"] == pytest.approx(
        0.6 * alone["estimate"] + 0.4 * rates[2]["estimate"]
    )
    assert rates[2]["low"] < bits(later).mean() < rates[2]["high"]
    assert figure(found, "wave_comparison", RATE, "march")["estimate"] == pytest.approx(
        rates[2]["estimate"] - alone["estimate"]
    )
    arms = sample[sample["arm"] == "uniform"]
    shares = arms.assign(wrong=bits(first + later)[arms["key"] - 1]).groupby("wave")["wrong"].mean()
    assert figure(found, "uniform_arm", RATE)["estimate"] == pytest.approx(shares @ [0.6, 0.4])
    assert "judge does worse than on the first wave" in " ".join(findings(found))
    assert "600 later answers of the wave march, we drew 120" in methods(found)
    assert require(found, "march-first.rate<0").met
    assert (
        "is frozen"
        in cli("sample", study.folder, "--extend", 9, "--wave", "march", status=2).stderr
    )


def test_a_late_labeler_has_no_figure_on_a_wave_that_it_never_judged(study):
    first, later = population(study), noisy("c" * 300, 0.3, 5)
    draw_sample(study, 100, holdout=0.4)
    label_sample(study, first)
    add_judge(study, "revised", noisy(first, 0.05, 9))
    sealed = study.sample.table()["holdout"].sum()
    add_answers(study, noisy(later, 0.25, 6), judge=noisy(later, 0.1, 7))
    extend_sample(study, 60, "march")
    label_sample(study, first + later)
    found = audit(study)
    assert f"judged on {sealed} labels that it cannot have seen" in " ".join(findings(found))
    assert "revised" not in {row["labeler"] for row in found.table("wave_comparison").rows}


@pytest.mark.checks("system_differences")
def test_systems_are_ranked_by_people_and_the_judges_own_order_is_questioned(cli, study):
    truths = [noisy("c" * 500, rate, seed) for seed, rate in enumerate((0.1, 0.4, 0.42))]
    truth, judged = "".join(truths), noisy(truths[0], 0.5, 8) + "".join(truths[1:])
    add_answers(study, noisy(truth, 0.2, 9), "a" * 500 + "b" * 500 + "c" * 500, judge=judged)
    flags = ("--metric", "a-b.rate", "--difference", 0.15, "--format", "json")
    planned = json.loads(cli("plan", study.folder, *flags).stdout)
    draw_sample(study, budget := planned["study"]["budget_for_width"])
    label_sample(study, truth)
    found = audit(study)
    gap = figure(found, "system_differences", RATE, "b", baseline="a")
    assert 200 < budget < 600
    assert gap["high"] - gap["low"] == pytest.approx(1.4 * 0.15, rel=0.3)
    assert gap["by_judge"] == pytest.approx(bits(truths[1]).mean() - bits(judged[:500]).mean())
    assert [row["shown"] for row in found.table("system_differences").rows] == [True, True, False]
    said = " ".join(findings(found))
    assert "it is shown to be higher for b and c than for a; no other" in said
    assert "alone would have made it higher for a than for b and for a than for c, which is" in said
    tests = ("a-b.rate<0", "b-a.rate<0", "b-c.rate<0", "a.rate<0.25")
    assert [require(found, each).met for each in tests] == [True, False, False, True]


def test_systems_are_compared_class_by_class_where_no_class_is_flagged(cli, study):
    places = tasks.fill(study, "classes")
    kind, curt, rude = range(3)
    truth = np.tile([kind, kind, curt, rude], 60)  # The systems a and b take turns.
    places["tone"] |= dict.fromkeys(tasks.PEOPLE, truth)
    draw_sample(study, 120, seed=1)
    tasks.label(study, places, study.sample.table()["id"])
    found = audit(study, source="simulated")
    rows = found.table("system_differences").rows
    assert [row["metric"] for row in rows if row["shown"]] == ["curt", "rude"]
    for row, true in zip(rows, (0, -0.5, 0.5), strict=True):
        assert row["low"] < true < row["high"]
    judged = places["tone"]["judge"] == rude
    assert rows[rude]["by_judge"] == pytest.approx(judged[1::2].mean() - judged[::2].mean())
    said = " ".join(findings(found))
    assert "By system, the corrected share of 'curt' is: b 0.0%" in said
    assert "for 1 pair in 3 classes, it is shown to be higher for a than for b." in said
    assert "differ in the share of 'rude' too" in said
    tests = ("a-b.rude<0", "a-b.curt<0", "a-b.kind<0", "a.rude<0.2", "b.rude<0.2")
    assert [require(found, each).met for each in tests] == [True, False, False, True, False]
    flags = (
        "--metric",
        "a-b.kind",
        "--difference",
        0.1,
        "--describe",
        "answers",
        "--format",
        "json",
    )
    assert json.loads(cli("plan", study.folder, *flags).stdout)["study"]["budget_for_width"] > 120


def test_holms_correction_is_that_of_statsmodels():
    p_values = np.array([0.04, 0.001, 0.03, 0.6, 0.03])
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])

"""`--until`: the looks, the end of the round, and the report. The labels are simulated."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import labelaudit
from analysis.estimators import Column, Estimate, Evidence, infer, mean
from analysis.estimators.forecast import normal_looks
from analysis.estimators.reweighting import Reweighting
from analysis.evidence import StudyData
from analysis.prose.lead import lead
from labelaudit.stopping import draw_until, take_looks
from study import Study, team
from study.design.stopping import TAILS
from study.team import Member, Queues
from tests.support.combinations import KINDS, Combinations, _label
from tests.support.dashboard import Dashboard
from tests.support.populations import (
    GRADE,
    add_answers,
    add_labels,
    audit,
    noisy,
    only,
    population,
    require,
)

EASY, HOPELESS = "judge.kappa>=0.3", "judge.kappa>=0.97"


@pytest.fixture
def truth(study, monkeypatch):
    """The judge's kappa is about 0.8. Few replicates keep the looks quick."""
    monkeypatch.setattr(Reweighting, "USUAL", 200)
    return population(study)


@pytest.fixture
def label(study, truth, cli, tmp_path):
    """Import the labels of a stretch of the queue from a file."""

    def run(start, stop, *flags, who="ada", said=truth):
        ids = study.sample.drawn()["id"][start:stop]
        labels = [GRADE[said[int(each[1:])]] for each in ids]
        pd.DataFrame({"id": ids, "annotator": who, "label": labels}).to_csv(tmp_path / "l.csv")
        return cli("annotate", "import", study.folder, tmp_path / "l.csv", *flags)

    return run


def looks(study):
    return [(each.labels, each.outcome) for each in study.sample.design().until.looks]


def closed(study):
    return int(study.sample.drawn()["closed"].sum())


@pytest.mark.parametrize("questions", [None, np.arange(100_000)])
def test_a_looks_bounds_are_those_of_the_exact_binomial_at_its_level(questions):
    from scipy.stats import beta

    flags = Column.of_flags(np.arange(100_000) < 30, revealed=True)
    evidence = Evidence(np.zeros(100_000, int), np.arange(100), questions=questions, tail=0.005)
    found = infer(evidence, lambda x: {"rate": mean(x)}, [flags])["rate"]
    grid = np.linspace(0, 1, 10_001)
    mid_p = (beta.cdf(grid, 30, 71) + beta.cdf(grid, 31, 70)) / 2
    assert [found.low, found.high] == pytest.approx(
        np.interp([0.005, 0.995], mid_p, grid), abs=0.005
    )


@pytest.mark.checks("looks")
def test_the_first_look_that_decides_ends_the_round(study, label, cli):
    cli("sample", study.folder, "--n", 400, "--until", EASY)
    label(0, 49)
    assert (looks(study), closed(study)) == ([], 0)
    assert "look 1 of 5 needs 50" in cli("status", study.folder).stdout
    cli("report", study.folder, "--require", EASY, status=1)
    assert "passes at look 1 of 5, on 50 answers" in label(49, 60).stderr
    assert (looks(study), closed(study)) == ([(50, "passes")], 340)
    report = cli("report", study.folder, "--require", EASY)
    assert "a little better or worse than it is" in " ".join(report.stdout.split())
    [row] = audit(study).rows("looks")
    assert f"low bound is {row['lower']:.4f} (one-sided at 0.5%" in " ".join(report.stderr.split())
    assert labelaudit.tables(study.folder).conclusions[0]["conclusion"] != "unaudited"
    assert "passes at look 1" in Dashboard(study.folder).open("sample").text


def test_the_advice_names_the_next_look_while_the_rule_is_undecided(study, label):
    draw_until(study, 400, ["judge.kappa>=0.79"])
    for done, look in ((30, "look 1 of 5, which needs 50"), (60, "look 2 of 5, which needs 100")):
        label(0, done)
        assert look in lead(audit(study))[-1]
        assert look in require(audit(study), "judge.kappa>=0.79").message


def test_the_table_of_looks_names_its_test_and_no_metric(study, label):
    draw_until(study, 400, [EASY])
    label(0, 50)
    printed = labelaudit.tables(study.folder).report("text", "looks").partition("rule's looks")[2]
    assert EASY in printed
    assert "Metric" not in printed


def test_a_look_goes_by_the_start_of_the_queue_alone(study, truth, label):
    draw_until(study, 400, [EASY])
    label(51, 400, said=noisy(truth, 0.9, 5))
    assert looks(study) == []
    label(0, 50)
    assert looks(study) == [(50, "passes")]
    assert require(audit(study), EASY).met
    assert not require(audit(study), "judge.kappa>=0.29").met


def test_many_labels_at_once_get_the_looks_that_they_would_have_got_one_by_one(study, truth):
    draw_until(study, 400, ["judge.kappa>=0.6"])
    ids, found = study.sample.drawn()["id"], []
    for step in (100, 400):
        with study.trial():
            for start in range(0, 400, step):
                add_labels(study, ada=only(truth, ids[start : start + step]))
                take_looks(study)
            found.append([vars(each) for each in study.sample.design().until.looks])
    assert found[0] == found[1]
    assert len(found[0]) > 1


def test_one_failure_ends_it_and_all_must_pass(study, label, cli):
    draw_until(study, 400, [EASY, HOPELESS])
    label(0, 400)
    assert looks(study)[-1][1] == "fails"
    assert [require(audit(study), each).met for each in (EASY, HOPELESS)] == [True, False]


def test_a_plain_interval_does_not_pass_what_the_rule_left_undecided(study, truth, label):
    """The bar lies just under the 95% interval."""
    with study.trial():
        draw_until(study, 200, [HOPELESS], seed=1)
        add_labels(study, ada=only(truth, study.sample.drawn()["id"]))
        bar = require(audit(study), EASY).row["low"] - 0.002
    draw_until(study, 200, [f"judge.kappa>={bar:.4f}"], seed=1)
    label(0, 200)
    assert [outcome for _, outcome in looks(study)][1:] == ["undecided"] * 4
    for same in (f"judge.kappa >= {bar:.4f}", f"first.judge.kappa>{bar:.4f}"):
        assert not require(audit(study), same).met
    assert require(audit(study), f"judge.kappa>={bar + 0.001:.4f}").met


def test_a_look_is_skipped_while_a_cell_has_no_label(study, label):
    draw_until(study, 16, [EASY])
    label(0, 2)
    assert looks(study) == [(2, "skipped")]


def test_a_look_waits_for_every_planned_vote(study, label):
    draw_until(study, 400, [EASY])
    team.save(study, Member("ada"), Member("bob"))
    label(0, 400)
    assert looks(study) == []
    label(0, 50, who="bob")
    assert looks(study) == [(50, "passes")]
    assert Queues(study).outstanding(Member("bob")) == []


def test_a_correction_that_overturns_the_decision_lets_the_round_go_on(study, truth, label):
    draw_until(study, 400, [EASY])
    label(0, 50)
    [before] = audit(study).rows("looks")
    assert "overturned" not in label(0, 1, said=noisy(truth, 1, 0)).stderr
    assert (looks(study), closed(study)) == ([(50, "passes")], 350)
    [after] = audit(study).rows("looks")
    assert before["lower"] > after["lower"] == require(audit(study), EASY).row["low"]
    assert "overturned" in label(0, 15, said=noisy(truth, 1, 0)).stderr
    assert (looks(study), closed(study)) == ([(50, "undecided")], 0)
    assert not require(audit(study), EASY).met


@pytest.mark.parametrize("size", [100, 400])
def test_files_in_any_order_give_the_looks_of_one_file(study, truth, size):
    """Two annotators who answer at random outvote the third."""
    draw_until(study, 400, ["judge.kappa>=0.6"])
    ids, guesses = study.sample.drawn()["id"][:size], noisy(truth, 0.6, 3)
    votes = {"ada": only(truth, ids), "bob": only(guesses, ids), "cy": only(guesses, ids)}

    def after(*files):
        with study.trial():
            for each in files:
                add_labels(study, **each)
                take_looks(study)
            return study.sample.design().until.looks, closed(study)

    [look], shut = after(votes)
    assert (look.outcome, shut) == ("fails", 400 - size)
    for order in list(permutations(votes))[::2]:
        assert after(*({name: votes[name]} for name in order)) == ([look], shut)


def test_an_earlier_look_is_taken_again_when_its_labels_change(study, truth, label):
    draw_until(study, 400, ["judge.kappa>=0.79"])
    label(0, 100)
    assert looks(study) == [(50, "undecided"), (100, "undecided")]
    label(0, 50, said=noisy(truth, 1, 0))
    assert (looks(study), closed(study)) == ([(50, "fails")], 300)


def test_under_ties_a_look_waits_for_the_planned_votes_without_a_team(study, truth, label):
    draw_until(study, 400, [EASY], votes="ties")
    label(0, 400)
    assert (looks(study), closed(study)) == ([], 0)
    assert not require(audit(study), EASY).met
    label(1, 50, who="bob")
    label(0, 1, who="cy", said=noisy(truth, 1, 0))
    assert looks(study) == []
    label(0, 1, who="bob")
    assert (looks(study), closed(study)) == ([(50, "passes")], 350)
    assert require(audit(study), EASY).met


def test_two_people_under_ties_wait_for_no_third(study, truth, label):
    draw_until(study, 400, [EASY], votes="ties")
    label(0, 50)
    label(0, 1, who="bob", said=noisy(truth, 1, 0))
    label(1, 50, who="bob")
    assert looks(study) == [(50, "passes")]


def test_corrected_verdicts_overturn_a_decision_and_later_labels_test_them(
    study, truth, label, cli, tmp_path
):
    def verdicts(said, *flags):
        study.answers.table()[["id"]].assign(j=said).to_csv(tmp_path / "v.csv", index=False)
        cli("import", study.folder, tmp_path / "v.csv", "--verdicts", "j", *flags)

    verdicts([GRADE[each] for each in truth])
    draw_until(study, 400, ["j.kappa>=0.5"], judge="j")
    label(0, 60)
    assert (looks(study), closed(study)) == ([(50, "passes")], 340)
    verdicts("correct", "--replace")
    assert (looks(study), closed(study)) == ([(50, "skipped")], 0)
    assert "skipped, as j may be tuned" in cli("status", study.folder).stdout
    report = cli("report", study.folder, "--untuned", "j", "--require", "j.kappa>=0.5", status=1)
    assert "passes at" not in " ".join(report.stdout.split())
    label(60, 100)
    assert looks(study) == [(50, "skipped"), (100, "fails")]


def test_a_correction_from_python_overturns_a_decision_too(study, truth, label):
    def verdicts(said, **options):
        rows = study.answers.table()[["id"]].assign(j=said)
        labelaudit.import_answers(study, rows, labelaudit.ImportOptions(verdicts=["j"], **options))

    verdicts([GRADE[each] for each in truth])
    draw_until(study, 400, ["j.kappa>=0.5"], judge="j")
    label(0, 60)
    verdicts("correct", replace=True)
    assert (looks(study), closed(study)) == ([(50, "skipped")], 0)


@pytest.mark.parametrize("source", ["human", "simulated"])
def test_a_decision_goes_with_its_labels(study, label, cli, source):
    draw_until(study, 400, [EASY])
    label(0, 50, "--source", source)
    label(60, 61, who="bob")
    cli("annotate", "withdraw", study.folder, "ada")
    assert (looks(study), closed(study)) == ([], 0)


def test_a_decision_waits_for_a_new_annotators_votes(study, label):
    draw_until(study, 400, [EASY])
    label(0, 50)
    team.save(study, Member("ada"), Member("bob"))
    assert take_looks(study)
    assert (looks(study), closed(study)) == ([], 0)
    label(0, 50, who="bob")
    assert (looks(study), closed(study)) == ([(50, "passes")], 350)


def test_a_labeler_named_like_a_tested_group_overturns_nothing(study, truth, label, cli, tmp_path):
    draw_until(study, 400, ["first.rate<=0.7"])
    label(0, 50)
    study.answers.table()[["id"]].assign(first="correct").to_csv(tmp_path / "v.csv", index=False)
    cli("import", study.folder, tmp_path / "v.csv", "--verdicts", "first")
    assert (looks(study), closed(study)) == ([(50, "passes")], 350)
    assert require(audit(study), "first.rate<=0.7").look.number == 1


def test_labels_between_two_looks_cost_the_live_pull_no_reading(study, truth, label, monkeypatch):
    draw_until(study, 400, ["judge.kappa>=0.79"])
    label(0, 50)
    add_labels(study, ada=only(truth, study.sample.drawn()["id"][50:99]))
    monkeypatch.setattr(StudyData, "read", None)
    revision = study.revision
    assert not take_looks(study)
    assert (looks(study), study.revision) == ([(50, "undecided")], revision)


def test_a_correction_that_keeps_the_decision_leaves_a_reopened_round_open(
    study, truth, label, cli
):
    draw_until(study, 400, [EASY])
    label(0, 50)
    cli("sample", study.folder, "--reopen")
    label(0, 1, said=noisy(truth, 1, 0))
    assert (looks(study), closed(study)) == ([(50, "passes")], 0)


@pytest.mark.parametrize("flags", [["--reopen"], ["--add", 20]])
def test_the_decision_stands_when_more_is_labelled(study, label, cli, flags):
    draw_until(study, 400, [EASY])
    label(0, 50)
    cli("sample", study.folder, *flags)
    label(50, 120)
    assert (looks(study), closed(study)) == ([(50, "passes")], 0)
    assert require(audit(study), EASY).met
    assert require(audit(study), "judge.recall>=0.3").gaps


def test_a_later_wave_is_no_part_of_the_rule(study, label, cli):
    draw_until(study, 400, ["rate<=0.7"])
    add_answers(study, "ci" * 20, judge="ci" * 20)
    cli("sample", study.folder, "--extend", 10, "--wave", "march")
    label(0, 50)
    assert (looks(study), closed(study)) == ([(50, "passes")], 350)
    assert require(audit(study), "first.rate<=0.7").look.number == 1
    assert require(audit(study), "rate<=0.7").gaps
    label(400, 410, said="c" * 640)
    assert "random order" not in " ".join(audit(study).warnings)


def test_no_figure_is_called_unbiased_under_a_rule(study, label):
    draw_until(study, 400, [EASY])
    label(0, 50)
    assert {row["unbiased"] for row in audit(study).rows("validity")} == {False}


def test_a_rule_waits_for_third_votes_and_so_does_its_test(study, truth, label):
    draw_until(study, 400, [EASY], votes="ties")
    label(0, 400)
    label(0, 10, who="bob", said=noisy(truth, 1, 0))
    label(10, 399, who="bob")
    label(399, 400, who="cy")
    assert looks(study) == []
    assert "390 of 400" in require(audit(study), EASY).message


def test_a_rule_about_units_is_no_rule_about_their_answers(study, cli):
    rows = pd.DataFrame({"id": np.repeat(range(200), 2), "unit_id": [1, 2] * 200, "unit": "Claim"})
    rows = rows.assign(answer=rows["id"], j=["pass", "pass", "pass", "fail"] * 100)
    how = labelaudit.ImportOptions(task="pass-fail", verdicts="j")
    labelaudit.import_answers(study, rows, how)
    draw_until(study, 160, ["rate>=0.4"])
    rows.assign(annotator="ada", label=rows["j"]).to_csv(study.folder / "l.csv")
    cli("annotate", "import", study.folder, study.folder / "l.csv")
    assert looks(study)[-1][1] == "fails"
    chosen = require(audit(study, level="answer"), "rate>=0.4")
    named = require(audit(study), "answer.rate>=0.4")
    assert (chosen.row["low"], chosen.tail, chosen.look) == (named.row["low"], named.tail, None)


def test_other_labels_than_peoples_end_nobodys_round(study, truth, label):
    draw_until(study, 400, [EASY])
    label(0, 50, "--source", "simulated", who="sim")
    assert (looks(study), closed(study)) == ([(50, "passes")], 0)
    assert not require(audit(study), EASY).met
    assert require(audit(study, source="simulated"), "judge.recall>=0.3").met
    label(0, 50, said=noisy(truth, 1, 0))
    assert looks(study) == [(50, "passes"), (50, "fails")]
    assert [require(audit(study, source=x), EASY).met for x in (None, "simulated")] == [False, True]


def test_the_python_api_takes_the_looks(study, truth, tmp_path):
    draw_until(study, 400, [EASY])
    ids = study.sample.drawn()["id"][:50]
    table = pd.DataFrame({"id": ids, "annotator": "ada"})
    table.assign(label=[GRADE[truth[int(x[1:])]] for x in ids]).to_csv(tmp_path / "l.csv")
    labelaudit.annotate.import_labels(study, tmp_path / "l.csv")
    assert looks(study) == [(50, "passes")]


@pytest.mark.parametrize(
    ("test", "said"),
    [
        ("judge.kappa", "--until takes FIGURE"),
        ("nobody.kappa>=0.6", "--until knows no figure"),
        ("rate<=20", "can never fail"),
        ("judge.seconds<=2", "the table judges"),
    ],
)
def test_a_bad_test_draws_nothing(study, truth, cli, test, said):
    assert said in cli("sample", study.folder, "--until", test, status=2).stderr
    assert study.sample.design() is None


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_task_can_stop(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(Reweighting, "USUAL", 100)
    with Study.open(Combinations(tmp_path)[kind, "no labels"]) as study:
        metric = "weighted_kappa" if study.task.criterion().scale.numeric else "kappa"
        test = f"judge.{metric}>=0.05"
        draw_until(study, 56, [test], holdout=0.3)
        _label(study, study.sample.drawn()["id"], {"ann1": 0.0})
        take_looks(study)
        found, look = audit(study, source="simulated"), study.sample.design().until.looks[-1]
    assert look.outcome == "passes"
    assert require(found, test).row["low"] == look.figures[0]["low"]
    assert found.rows("looks", look=look.number)[0]["lower"] == look.figures[0]["low"]


def test_the_forecast_spends_no_more_than_the_looks_levels():
    lopsided = [Estimate(0, -2 * x, x) for x in 1 / np.sqrt([50, 100, 200, 300, 400])]
    sides, _ = normal_looks(0, lopsided, np.array(TAILS))
    assert max(TAILS) < (sides > 0).mean() < sum(TAILS)
    assert max(TAILS) < (sides < 0).mean() < sum(TAILS)


@pytest.mark.parametrize("margin", [0.2, -0.2])
def test_plan_expects_about_the_labels_that_simulation_finds(study, truth, cli, margin):
    def printed(*words):
        tables = json.loads(cli(*words, "--format", "json").stdout)["tables"]
        return pd.DataFrame(tables[next(name for name in tables if name.endswith("stopping"))])

    add_labels(study, ada=truth)
    [kappa] = audit(study).rows("validity", labeler="judge", metric="kappa")
    flags = (study.folder, "--n", 400, "--until", f"judge.kappa>={kappa['estimate'] - margin:.3f}")
    found = printed("simulate", *flags, "--draws", 30).set_index("metric")["estimate"]
    planned = printed("plan", *flags)
    planned = planned[np.isclose(planned["truth"], kappa["estimate"], atol=0.001)]
    assert (found["passes"], found["fails"]) == (margin > 0, margin < 0)
    assert planned["estimate"].tolist() == pytest.approx(found.tolist(), rel=0.3, abs=0.01)
    cli("sample", *flags)
    assert "Stopping within 400" in cli("plan", study.folder).stdout

"""`--require`: what it tests, and the evidence that it refuses. The labels are simulated."""

import json

import pytest

from analysis.audit import Audit
from analysis.conclusions import Requirement
from annotate.sampling import draw_sample, extend_sample
from study import StoredLabeler, UserError, Verdict
from tests.support import tasks
from tests.support.populations import (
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

EASY = "judge.kappa>=0.3"


@pytest.fixture(scope="module")
def finished(stages):
    return Audit.open(stages["finished"])


@pytest.fixture
def gate(cli, study):
    """Runs the report with a test, and gives the ruling and the conclusion."""

    def run(test, *flags, status):
        asked = ("--format", "json", "--tables", "cells", "--require", test, *flags)
        done = cli("report", study.folder, *asked, status=status)
        return done.stderr, json.loads(done.stdout)["conclusions"][-1]["conclusion"]

    return run


def labelled(study, truth, done=None, source="human"):
    add_labels(study, source, ann=only(truth, study.sample.table()["id"][:done]))


@pytest.mark.parametrize("source", ["simulated", "model"])
def test_labels_that_are_not_peoples_count_only_when_their_source_is_named(gate, study, source):
    truth = population(study)
    draw_sample(study, 200)
    labelled(study, truth, source=source)
    said, conclusion = gate(EASY, status=1)
    assert f"--source {source}" in said
    assert conclusion == "unaudited"
    said, conclusion = gate(EASY, "--source", source, status=0)
    assert "not human" in said
    assert conclusion == "reliable"


def test_an_unfinished_round_passes_nothing_until_it_is_closed(cli, gate, study):
    truth = population(study)
    draw_sample(study, 200)
    labelled(study, truth, 60)
    for test in (EASY, "rate<=0.9"):
        said, conclusion = gate(test, status=1)
        assert "60 of 200" in said
        assert f"labelaudit sample {study.quoted} --close" in said
        assert conclusion == "unaudited"
    cli("sample", study.folder, "--close")
    assert gate(EASY, status=0)[1] != "unaudited"
    assert "The round was closed at 60 of 200 answers." in audit(study).warnings


def test_later_answers_bar_the_populations_figure_unless_a_wave_is_named(cli, gate, study):
    truth = population(study)
    draw_sample(study, 200)
    labelled(study, truth)
    gate("rate<=0.6", status=0)
    add_answers(study, "i" * 3000, judge="i" * 3000)
    assert "3,000 answers that came after the draw are unaudited" in gate("rate<=0.6", status=1)[0]
    assert "after the draw are left out" in gate(EASY, status=0)[0]
    for frozen in (False, True):
        if frozen:
            extend_sample(study, 60, "march")
            for test in (EASY, "rate<=0.99", "march.rate<=0.99", "march-first.rate<0.99"):
                assert "unfinished" in gate(test, status=1)[0]
        gate("first.rate<=0.6", status=0)
        gate(f"first.{EASY}", status=0)
        gate("rate<=0.6", "--group", "first", status=0)
    cli("sample", study.folder, "--close")
    assert "the wave march has no label" in gate("rate<=0.99", status=1)[0]


@pytest.mark.parametrize(("failed", "status"), [(540, 1), (31, 1), (30, 0)])
def test_a_judge_may_fail_to_answer_on_one_answer_in_twenty(gate, study, failed, status):
    truth = noisy("c" * 600, 0.4, 0)
    add_answers(study, truth, judge="-" * failed + truth[failed:])
    add_labels(study, ann=truth)
    for test in (EASY, "judge-rouge.kappa>=-0.5", "rouge-judge.kappa>=-0.5"):
        said, conclusion = gate(test, status=status)
        assert (f"no verdict on {failed} of the 600" in said) == bool(status)
        assert (conclusion == "unaudited") == bool(status)
    gate("rouge.kappa>=0.3", status=0)


def test_a_judge_that_was_asked_only_about_the_sample_is_fit(study):
    truth = population(study)
    draw_sample(study, 150)
    add_judge(study, "cheap", only(truth, study.sample.table()["id"]).replace(".", "-"))
    labelled(study, truth)
    assert require(audit(study), "cheap.kappa>=0.6").met


def test_a_judge_with_no_verdict_on_a_criterion_fails_a_test_that_covers_it(gate, study):
    places = tasks.fill(study, "chat", 60)
    study.verdicts.add_labeler(StoredLabeler("half"))
    said = enumerate(places["grounded"]["ann1"])
    study.verdicts.add(
        "half", [Verdict(f"a{k}", ("yes", "no")[x], criterion="grounded") for k, x in said]
    )
    tasks.label(study, places)
    named = ("--source", "simulated")
    assert "half has no verdict on fluency" in gate("half.difference>=-1", *named, status=1)[0]
    assert "half has no verdict on fluency" in gate("half.mae<=3", *named, status=1)[0]
    gate("half.grounded.difference>=-1", *named, status=0)
    gate("grounded.half.kappa>=0.3", *named, status=0)


@pytest.mark.parametrize("stage", ["empty", "sampled", "started", "unstated"])
def test_nothing_passes_before_there_are_labels_to_go_by(stages, stage):
    outcome = require(Audit.open(stages[stage]), "rate<=0.999")
    assert not outcome.met
    assert "not fit" in outcome.message


def test_a_figure_that_does_not_exist_does_not_pass(study):
    add_answers(study, "cccc", judge="cccc")
    add_labels(study, ann="ccci")
    for test in ("judge.precision<=0.999", "cohen_kappa>=-0.9"):
        outcome = require(audit(study), test)
        assert not outcome.met
        assert "no such figure" in outcome.message


@pytest.mark.parametrize(
    ("test", "never"),
    [
        ("rate<=20", "fail, as rate runs from 0 to 1.*20% as 0.2"),
        ("rate<=1", "fail"),
        ("rate>=0", "fail"),
        ("rate<0", "pass"),
        ("judge.recall>=80", "pass"),
        ("judge.recall>1", "pass"),
        ("judge.kappa>=-1", "fail, as judge.kappa runs from -1 to 1"),
        ("judge-rouge.kappa>=-2", "fail"),
        ("bold-careful.rate<=5", "fail"),
        ("fleiss_kappa>=60", "pass"),
    ],
)
def test_a_bar_that_decides_nothing_is_a_mistake(finished, test, never):
    with pytest.raises(UserError, match=f"can never {never}"):
        Requirement.parse(test, finished)


def test_a_grades_range_is_its_scales(cli, study):
    tasks.label(study, tasks.fill(study, "grades", 40))
    for test, status in (("mean<=4.5", 0), ("mean<=5", 2), ("mean>=0.5", 2), ("judge.mae<=4", 2)):
        flags = ("--source", "simulated", "--tables", "cells", "--require", test)
        cli("report", study.folder, *flags, status=status)


@pytest.mark.parametrize(
    ("name", "table", "metric", "keys"),
    [
        ("judge.kappa", "validity", "kappa", {"labeler": "judge"}),
        ("bold.judge.recall", "validity", "recall", {"labeler": "judge", "group": "bold"}),
        ("judge.classes.kappa", "validity_classes", "kappa", {"labeler": "judge"}),
        ("judge.refuse.f1", "validity_classes", "f1", {"labeler": "judge", "class": "refuse"}),
        ("judge-rouge.kappa", "comparison", "kappa", {"labeler": "judge"}),
        ("judge.difference", "human_level", "difference", {"labeler": "judge"}),
        ("hallucination_rate", "population", "hallucination_rate", {}),
        ("careful.rate", "population", "hallucination_rate", {"group": "careful"}),
        ("careful-bold.rate", "system_differences", "hallucination_rate", {"group": "careful"}),
        ("classes.refuse", "classes", "refuse", {}),
        ("fleiss_kappa", "agreement", "fleiss_kappa", {}),
    ],
)
def test_it_tests_the_tables_bound_and_not_the_estimate(finished, name, table, metric, keys):
    row = figure(finished, table, metric, **keys)
    tests = (f">={row['low']}", f"<={row['high']}", f">={row['estimate']}", f"<={row['estimate']}")
    assert [require(finished, name + test).met for test in tests] == [True, True, False, False]


def test_a_name_of_both_a_system_and_a_judge_must_say_which_it_means(cli, study):
    truth = population(study, systems=["judge", "llama"] * 300)
    until = ("sample", study.folder, "--n", 80, "--until")
    assert "'group.judge.rate<=0.9'" in cli(*until, "judge.rate<=0.9", status=2).stderr
    cli(*until, "llama.rate<=0.9")
    labelled(study, truth)
    with pytest.raises(UserError, match=r"'group\.judge\.rate<=0\.8'.*'judge\.kappa>=0\.6'"):
        require(audit(study), "judge.rate<=0.8")
    own = figure(study, "population", "hallucination_rate", group="judge")
    for test in ("group.judge.rate<=0.8", "judge-llama.rate<0.8", "judge.judge.kappa>0", EASY):
        assert require(audit(study), test).met
    assert require(audit(study), "group.judge.rate<=0.8").row["high"] == own["high"]
    with pytest.raises(UserError, match="knows no figure"):
        require(audit(study), f"group.{EASY}")
    add_judge(study, "llama", truth)
    assert require(audit(study), "llama.rate<=0.9").met  # The stopping rule was there first.


def test_any_two_labelers_can_be_compared_whatever_their_names(study):
    truth = population(study)
    add_judge(study, "gpt-4.1", noisy(truth, 0.05, 3))
    add_judge(study, "gpt-4.1-nano", noisy(truth, 0.3, 4))
    add_labels(study, ann=truth)
    found = audit(study)
    kappas = [figure(found, "validity", "kappa", labeler=x) for x in ("gpt-4.1", "gpt-4.1-nano")]
    ruling = require(found, "gpt-4.1-gpt-4.1-nano.kappa>0")
    assert ruling.met
    assert ruling.row["estimate"] == pytest.approx(kappas[0]["estimate"] - kappas[1]["estimate"])
    assert not require(found, "gpt-4.1-nano-gpt-4.1.kappa>0").met


@pytest.mark.parametrize(
    "test", ["judge.kappa>=nan", "judge.kappa==1", ">=1", "judge.x>=1", "judge-judge.kappa>0"]
)
def test_it_refuses_what_it_cannot_read(finished, test):
    with pytest.raises(UserError, match="--require"):
        Requirement.parse(test, finished)

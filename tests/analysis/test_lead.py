"""What a report says first, and that the default one fits a screen. The labels are simulated."""

import json
import re
from html import unescape

import pytest

from analysis.audit import Audit
from analysis.prose.findings import findings
from analysis.prose.lead import lead
from analysis.render.formats import render
from annotate.sampling import draw_sample
from study import Score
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
)

TRUTH = noisy("c" * 1000, 0.4, seed=0)


def audited(study, judge, n=300, systems=None, **more):
    add_answers(study, noisy(TRUTH, 0.25, 1), systems, judge=judge, **more)
    draw_sample(study, n)
    ids = study.sample.table()["id"]
    add_labels(study, **{name: only(noisy(TRUTH, 0.08, ord(name)), ids) for name in "xyz"})
    return audit(study)


def test_the_example_says_what_is_shown_about_gpt4_and_what_is_not(nq301_example):
    first, rank, errors, corrected, scope, step = lead(Audit.open(nq301_example))
    assert first.startswith("The judge, gpt4, is usable")
    assert "better than rouge; whether it is as good as a person is not shown either way" in rank
    assert "misses" in errors
    assert "gpt4 alone says" in corrected
    assert "for new questions like these" in scope
    assert f"more labels may show gpt4 to be reliable (`labelaudit plan {nq301_example}`)" in step


def test_the_default_report_gives_its_room_to_agreement_and_the_labelers(cli, nq301_example):
    report = cli("report", nq301_example).stdout
    assert re.search("Agreement between annotators.*Cohen's kappa.*Labelers against", report, re.S)
    assert "No room" not in report or "Precision:" not in report


def test_a_study_like_the_demo_shows_its_detectors(cli, study):
    audited(study, noisy(TRUTH, 0.1, 2), 120)
    for k in range(11):
        study.scores.add_detector(f"detector_{k}", {})
        study.scores.add(
            f"detector_{k}", [Score(f"a{i}", i * k % 7 + i / 1e3) for i in range(1000)]
        )
    report = cli("report", study.folder).output
    assert len(report.splitlines()) <= 50
    assert re.search("Cohen's kappa.*Labelers against.*detector_10", report, re.S)


@pytest.mark.parametrize(
    ("flags", "scope"),
    [
        ([], "for new questions like these"),
        (["--describe", "answers"], "for these answers alone, not for new questions"),
    ],
)
def test_the_lead_says_what_intervals_hold_for(cli, stages, flags, scope):
    asked = ("--format", "json", "--tables", "population", *flags)
    report = json.loads(cli("report", stages["census"], *asked).stdout)
    assert scope in report["lead"][-2]
    rate = report["tables"]["population"][0]
    assert (rate["low"] == rate["high"]) == bool(flags)
    assert ("bootstrap over questions" in report["methods"]) != bool(flags)


@pytest.mark.parametrize(
    ("error", "standing", "step"),
    [
        (0.0, "better than rouge; it is as good as a person", "--extend"),
        (0.25, "not shown to be better or worse than rouge; it is not as good", "label"),
        (0.48, "worse than rouge; it is not as good as a person", "mistakes"),
    ],
)
def test_a_claim_goes_no_further_than_its_interval(study, error, standing, step):
    said = lead(audited(study, noisy(TRUTH, error, 2)))
    assert standing in said[1]
    assert step in said[-1]


def test_misses_false_alarms_and_the_raw_figure_are_those_of_the_tables(study):
    judge = "".join("c" if k % 2 else x for k, x in enumerate(TRUTH))
    found = audited(study, judge)
    _, _, errors, corrected, *_ = lead(found)
    for metric, words in (("recall", "misses {}"), ("precision", "{} of its flags")):
        row = figure(found, "validity", metric, labeler="judge")
        rest = f"{1 - row['estimate']:.1%} ({1 - row['high']:.1%} to {1 - row['low']:.1%})"
        assert words.format(rest) in errors
    assert f"{figure(found, 'population', 'hallucination_rate')['estimate']:.1%} (" in corrected
    bias = figure(found, "corrected_differences", "hallucination_rate", labeler="judge")
    off = f"so it is biased: too low by {-100 * bias['estimate']:.1f} ("
    assert f"alone says {judge.count('i') / 1000:.1%}, {off}" in corrected


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html"])
def test_every_format_leads_with_the_answer(stages, format):
    found = Audit.open(stages["finished"])
    report = unescape(render(found, format))
    assert (
        0
        < report.index(lead(found)[0][:30])
        < report.index("agrees with")
        < report.index("Findings")
    )
    assert json.loads(render(found, "json", "population"))["lead"] == lead(found)


@pytest.mark.parametrize("many", ["annotators", "judges", "systems"])
def test_the_default_report_fits_fifty_lines_however_wide_the_study(cli, study, many):
    systems = [f"system-{k % 50}" for k in range(1000)] if many == "systems" else None
    judges = {f"judge-{k}": noisy(TRUTH, 0.2, k) for k in range(29 if many == "judges" else 1)}
    if many == "annotators":
        add_answers(study, noisy(TRUTH, 0.25, 1), **judges)
        draw_sample(study, 300)
        ids = list(study.sample.table()["id"]) * 2
        crowd = {f"w{k}": only(noisy(TRUTH, 0.1, k), ids[k : k + 3]) for k in range(300)}
        add_labels(study, **crowd)
    else:
        audited(study, noisy(TRUTH, 0.1, 99), 200, systems, **judges)
    lines = cli("report", study.folder).output.splitlines()
    assert 15 < len(lines) <= 50
    assert max(map(len, lines[:-1])) <= 100
    assert re.search(r"Corrected by the labels.*Next:.*Kappa", " ".join(lines))


@pytest.mark.parametrize("kind", tasks.TASKS)
def test_every_kind_of_task_fits_and_is_corrected(cli, study, kind):
    places = tasks.fill(study, kind)
    draw_sample(study, 80)
    tasks.label(study, places, study.sample.table()["id"])
    report = cli("report", study.folder).output
    assert len(report.splitlines()) <= 50
    assert " ".join(report.split()).count("Corrected by the labels") == (len(places) == 1)
    assert ("weakest first" in report) == (len(places) > 1)
    assert "a person" not in report


def test_no_comparison_is_claimed_of_a_labeler_that_left_much_unjudged(study):
    truth = population(study)
    add_judge(study, "holey", "".join("-" if k % 4 == 0 else x for k, x in enumerate(truth)))
    add_labels(study, x=truth)
    said = " ".join(findings(audit(study)))
    assert "judge matches the consensus better than rouge" in said
    assert "holey matches" not in said
    assert "No comparison is claimed, as holey gave no verdict on 150 of the 600" in said


def test_an_undecided_file_is_told_that_it_has_too_few_answers(study):
    truth = noisy("c" * 30, 0.5, 0)
    add_answers(study, noisy(truth, 0.4, 1), judge=noisy(truth, 0.25, 2))
    add_labels(study, x=truth)
    assert "would settle it, and the study has not that many left" in lead(audit(study))[0]

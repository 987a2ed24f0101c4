"""What a report says first, and that the default one fits a screen. The labels are simulated."""

import json
import re
from html import unescape

import pytest

from analysis.audit import Audit
from analysis.prose.lead import lead
from analysis.render.formats import render
from annotate.sampling import draw_sample
from tests.support import tasks
from tests.support.populations import add_answers, add_labels, audit, figure, noisy, only

TRUTH = noisy("c" * 1000, 0.4, seed=0)


def audited(study, judge, n=300, systems=None, **more):
    add_answers(study, noisy(TRUTH, 0.25, 1), systems, judge=judge, **more)
    draw_sample(study, n)
    ids = study.sample.table()["id"]
    add_labels(study, **{name: only(noisy(TRUTH, 0.08, ord(name)), ids) for name in "xyz"})
    return audit(study)


def test_the_example_says_what_is_shown_about_gpt4_and_what_is_not(nq301_example):
    rank, errors, corrected, step = lead(Audit.open(nq301_example))
    assert rank.startswith("The judge, gpt4, agrees")
    assert "better than rouge; whether it is as good as a person is not shown either way" in rank
    assert "misses" in errors
    assert "gpt4 alone says" in corrected
    assert "labelaudit plan" in step


@pytest.mark.parametrize(
    ("error", "standing", "step"),
    [
        (0.0, "better than rouge; it is as good as a person", "use judge"),
        (0.25, "not shown to be better or worse than rouge; it is not as good", "mistakes"),
        (0.48, "worse than rouge; it is not as good as a person", "mistakes"),
    ],
)
def test_a_claim_goes_no_further_than_its_interval(study, error, standing, step):
    said = lead(audited(study, noisy(TRUTH, error, 2)))
    assert standing in said[0]
    assert step in said[-1]


def test_misses_false_alarms_and_the_raw_figure_are_those_of_the_tables(study):
    judge = "".join("c" if k % 2 else x for k, x in enumerate(TRUTH))
    found = audited(study, judge)
    _, errors, corrected, _ = lead(found)
    for metric, words in (("recall", "misses {}"), ("precision", "{} of its flags")):
        row = figure(found, "validity", metric, labeler="judge")
        rest = f"{1 - row['estimate']:.1%} ({1 - row['high']:.1%} to {1 - row['low']:.1%})"
        assert words.format(rest) in errors
    assert f"{figure(found, 'population', 'hallucination_rate')['estimate']:.1%} (" in corrected
    assert corrected.endswith(f"alone says {judge.count('i') / 1000:.1%}, which is too low.")


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html"])
def test_every_format_leads_with_the_answer(stages, format):
    found = Audit.open(stages["finished"])
    report = unescape(render(found, format))
    assert 0 < report.index("The judge agrees with") < report.index("Findings")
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
    assert " ".join(report.split()).count("Corrected by the labels") == len(places)
    assert "a person" not in report

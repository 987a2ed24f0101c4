"""`--describe`: what the tables' intervals hold for."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.audit import Audit
from analysis.estimators import RATE
from analysis.evidence.options import Options
from annotate.sampling import draw_sample
from tests.support.populations import add_answers, add_labels, audit, figure, only, population


def width(row):
    return row["high"] - row["low"]


def imported(cli, folder, frame, *flags):
    """A study of a frame with the verdicts `judge` and the labels `person`."""
    frame = frame.assign(id=range(len(frame)))
    frame.drop(columns="person").to_csv(folder / "answers.csv", index=False)
    labels = frame[["id"]].assign(annotator="ada", label=frame["person"])
    labels.to_csv(folder / "labels.csv", index=False)
    cli("import", folder / "study", folder / "answers.csv", "--verdicts", "judge", *flags)
    cli("annotate", "import", folder / "study", folder / "labels.csv")
    return folder / "study"


def test_ten_labelled_rows_do_not_prove_a_perfect_judge(study):
    add_answers(study, "ciccicciic", judge="iiiiiccccc")
    add_labels(study, x="iiiiiccccc")
    new, these = (
        figure(audit(study, describe=kind), "validity", "recall", labeler="judge")
        for kind in ("questions", "answers")
    )
    assert (new["estimate"], new["low"]) == (1, pytest.approx(0.05 ** (1 / 5), abs=0.03))
    assert (new["describes"], these["describes"], these["low"]) == ("questions", "answers", 1)


@pytest.mark.checks("corrected_differences")
def test_a_labelers_own_rate_is_held_against_the_peoples_answer_by_answer(study):
    truth = population(study)
    add_labels(study, x=truth)
    found = audit(study)
    said, wrong = found.context.encoded.flags["rouge"], np.array([*truth]) == "i"
    gap = figure(found, "corrected_differences", RATE, labeler="rouge")
    assert gap["estimate"] == pytest.approx(said.mean() - wrong.mean())
    paired = stats.ttest_rel(1.0 * said, 1.0 * wrong).confidence_interval()
    assert (gap["low"], gap["high"]) == pytest.approx(paired, abs=0.004)
    own = figure(found, "corrected", RATE, labeler="rouge")
    wilson = stats.binomtest(int(said.sum()), 600).proportion_ci(method="wilson")
    assert (own["low"], own["high"]) == pytest.approx(wilson, abs=0.004)
    flagged = figure(found, "flags", "flag_rate", labeler="rouge")
    assert [flagged[key] for key in ("low", "high")] == [own[key] for key in ("low", "high")]


@pytest.mark.parametrize(
    ("columns", "questions"),
    [
        ({"question": "Summarise", "context": np.arange(120)}, 120),
        ({"question": "Summarise", "context": np.arange(120) // 6}, 20),
        ({"question": np.arange(120), "context": "text", "question_id": np.arange(120) // 6}, 20),
        ({}, 120),
    ],
)
def test_a_question_is_its_id_or_all_that_the_system_was_given(cli, tmp_path, columns, questions):
    person = np.where(np.arange(120) < 48, "fail", "pass")
    frame = pd.DataFrame(columns | {"answer": range(120), "judge": person, "person": person})
    rate = figure(
        Audit.open(imported(cli, tmp_path, frame, "--task", "pass-fail")), "population", "rate"
    )
    wilson = stats.binomtest(questions * 2 // 5, questions).proportion_ci(method="wilson")
    assert width(rate) == pytest.approx(wilson.high - wilson.low, rel=0.1)


def test_a_row_says_when_its_questions_are_too_few(cli, tmp_path):
    person = np.where(np.arange(60) % 3, "pass", "fail")
    texts = {"question": np.arange(60) // 12, "answer": range(60)}
    frame = pd.DataFrame(texts | {"judge": person, "person": person})
    study = imported(cli, tmp_path, frame, "--task", "pass-fail")
    found = Audit.open(study)
    assert "for new answers to these questions" in figure(found, "population", "rate")["note"]
    assert found.context.gold.few_questions
    assert not Audit.open(study, Options(describe="answers")).context.gold.few_questions


def test_a_plain_difference_is_shown_among_many_systems_and_classes(cli, tmp_path):
    systems = np.arange(800) % 8
    person = np.array([*"abcde"])[np.where(systems == 0, 0, 1 + np.arange(800) // 8 % 4)]
    texts = {"question": np.arange(800) // 8, "answer": range(800), "system": systems}
    frame = pd.DataFrame(texts | {"judge": person, "person": person})
    found = Audit.open(imported(cli, tmp_path, frame, "--classes", "a,b,c,d,e"))
    rows = found.table("system_differences").rows
    assert len(rows) == 140
    assert [row["shown"] for row in rows] == [row["baseline"] == "0" for row in rows]


def test_later_answers_move_no_interval_of_the_earlier_ones(study):
    truth = population(study)
    draw_sample(study, 100)
    add_labels(study, x=only(truth, study.sample.table()["id"]))
    before = audit(study).rows("validity")
    add_answers(study, "ci" * 300, judge="ic" * 300)
    assert audit(study).rows("validity") == before


def test_the_plan_says_when_the_questions_are_too_few_for_a_width(cli, study):
    population(study)
    flags = ("--width", 0.05, "--metric", "rate")
    printed = cli("plan", study.folder, *flags).stdout
    assert "No budget reaches a width of 0.05" in printed
    assert "too few questions. It has 600 questions" in " ".join(printed.split())
    plans = (
        json.loads(cli("plan", study.folder, *flags, "--describe", kind, "--format", "json").stdout)
        for kind in ("questions", "answers")
    )
    none, budget = (each["study"]["budget_for_width"] for each in plans)
    assert none is None
    assert 200 < budget < 600

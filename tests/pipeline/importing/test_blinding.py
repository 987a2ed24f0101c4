"""No column of verdicts or labels reaches the blind form or a sheet."""

import pytest

from annotate.label_studio.screen import task_data
from study import Study
from study.files import read_table

PASS_FAIL, PAIRS, GRADES = ("--task", "pass-fail"), ("--task", "pairwise"), ("--scale", "1..5")


def rows(count=10, **columns):
    """Records with a question and the answers of any task. Each column's values take turns."""
    return [
        {"question": f"Query {n}?", "response": f"Some city, number {n}, I think"}
        | {"answer_a": "This one", "answer_b": "That one"}
        | {name: values[n % len(values)] for name, values in columns.items()}
        for n in range(count)
    ]


def on_the_form(folder):
    with Study.open(folder) as study:
        return {key for data in task_data(study, study.answers.ids()).values() for key in data}


@pytest.mark.parametrize(
    ("task", "name", "values"),
    [
        (PASS_FAIL, "ground_truth", [1, 0]),
        (PASS_FAIL, "Ground Truth", ["1.0", "0.0", ""]),
        (PASS_FAIL, "expected", [True, False]),
        (PASS_FAIL, "target", ["Yes", "No", "yes", "no", "unsure"]),
        (PASS_FAIL, "references", [[1, 0, 1], [0, 0, 0]]),
        (PASS_FAIL, "answer", ["correct", "incorrect"]),
        ((*PASS_FAIL, "--map", "ok=pass,ko=fail"), "gold", ["ok", "ko"]),
        (PAIRS, "gold", [1, 2]),
        (PAIRS, "gold", ["model_a", "tie"]),
        (GRADES, "gold", [3.67, 5, "n/a"]),
    ],
)
def test_labels_under_a_name_for_references_stay_hidden(cli, load, folder, task, name, values):
    said = load(rows(**{name: values}), *task).stderr
    assert f"{name!r} looks like labels" in said
    assert "references" not in on_the_form(folder)
    cli("sample", folder, "--n", 10)
    cli("annotate", "sheets", folder, "--annotators", "ada")
    header = set(read_table(folder / "sheets" / "ada.xlsx").header)
    assert header - on_the_form(folder) == {"label", "note", "annotator"}


def test_labels_on_the_last_rows_alone_stay_hidden(load, folder):
    load(rows(300, gold=[""] * 298 + [1, 0]), *PASS_FAIL)
    assert "references" not in on_the_form(folder)


@pytest.mark.parametrize("task", [(), PASS_FAIL])
def test_the_real_references_are_found_beside_labels(load, folder, task):
    assert "Warning" not in load(rows(gold=[1, 0], expected=["Paris"]), *task).stderr
    with Study.open(folder) as study:
        assert {each.question.references for each in study.answers.each()} == {("Paris",)}


def test_a_task_that_needs_references_does_not_take_labels_for_them(load, folder):
    said = load(file := rows(ground_truth=[1, 0]), status=2).stderr
    assert "--column references=ground_truth" in said
    load(file, "--column", "references=ground_truth")
    assert "references" in on_the_form(folder)


@pytest.mark.parametrize(
    ("task", "columns"),
    [
        ((), {"gold": ["yes", "no"], "response": ["Yes, it is.", "I would say no", "Maybe"]}),
        ((), {"gold_answer": ["1", "2"]}),
        (PASS_FAIL, {"gold": ["A", "B", "C", "D"]}),
        (PASS_FAIL, {"gold": ["1", "18", "540", "2", "70"]}),
    ],
)
def test_short_references_are_still_shown(load, folder, task, columns):
    load(rows(**columns), *task)
    assert "references" in on_the_form(folder)


JUDGED = rows(j=["pass", "fail"], why=["It is so."], p=[0.3], log=[{"j": "pass", "by": "me"}])


@pytest.mark.parametrize(
    "flags",
    [
        ("--verdicts", "j", "--show", "j", "--not-labels", "j"),
        ("--verdicts", "j", "--reasons", "j=why", "--show", "hint=Why"),
        ("--verdicts", "j", "--reasons", "j=why", "--column", "context=why"),
        ("--verdicts", "j", "--column", "references=j"),
        ("--column", "context=j"),
        ("--verdicts", "p>=0.5", "--show", "p"),
        ("--scores", "p", "--show", "p"),
        ("--verdicts", "x=log.j", "--show", "log"),
    ],
    ids=" ".join,
)
def test_a_labelers_column_is_never_shown(load, folder, flags):
    assert "must label blind" in load(JUDGED, *PASS_FAIL, *flags, status=2).stderr
    assert not folder.exists()


def test_a_column_that_is_shown_cannot_become_a_judges_later(load):
    load(JUDGED, *PASS_FAIL, "--show", "why")
    assert "blind" in load(JUDGED, "--verdicts", "j", "--reasons", "j=why", status=2).stderr


def test_a_task_file_cannot_show_a_judges_verdicts(load, tmp_path):
    (task := tmp_path / "task.toml").write_text(
        'show = ["j"]\n[[criteria]]\nname = "ok"\nclasses = ["pass", "fail"]'
    )
    for flags in ((), ("--verdicts", "j")):
        assert "blind" in load(JUDGED, "--task", task, *flags, status=2).stderr


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("claude", ["pass", "fail"]),
        ("human", [1, 0, None]),
        ("judgeNotes", ["It is all as it should be."]),
        ("gpt4_reason", ["It is all as it should be."]),
        ("hhem_score", [0.31, 0.9]),
    ],
)
def test_a_column_that_looks_like_results_is_shown_only_if_declared(load, folder, name, values):
    file, flags = rows(gpt4=["pass"], **{name: values}), (*PASS_FAIL, "--verdicts", "gpt4")
    assert f"--not-labels {name}" in load(file, *flags, "--show", name, status=2).stderr
    load(file, *flags, "--show", name, "--not-labels", name)
    load(file, *flags)
    assert name in on_the_form(folder)


def test_other_columns_are_shown_without_ado(load, folder):
    more = {"difficulty": [1, 2, 3, 4], "explanation": ["As I see it"], "judge_prompt": ["Be fair"]}
    load(rows(j=["pass"], **more), *PASS_FAIL, "--verdicts", "j", "--show", ",".join(more))
    assert more.keys() <= on_the_form(folder)

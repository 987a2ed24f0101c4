"""Label files that could give a label to the wrong answer, or a vote to the wrong voter."""

import csv
import io
import json

import pytest

import annotate
from annotate.label_studio.screen import item_id
from study import Answer, Question, StoredLabeler, UserError, Verdict
from tests.support.label_studio import choice, labels_of

RIGHT = ["correct", "incorrect"] * 6


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def add(study, questions, answers=None):
    pairs = enumerate(zip(questions, answers or ["x"] * len(questions), strict=True))
    study.answers.add([Answer(str(n), Question(f"q{n}", q, ("x",)), a) for n, (q, a) in pairs])


@pytest.fixture
def load(study, cli, tmp_path):
    def run(texts, *options, status=0):
        texts = [texts] if isinstance(texts, str) else texts
        paths = [tmp_path / f"file{n}" for n in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        return cli("annotate", "import", study.folder, *paths, *options, status=status)

    return run


@pytest.mark.parametrize("opaque", [False, True])
@pytest.mark.parametrize(
    ("questions", "answers"),
    [
        (["Who wrote Emma?", "How many legs?"], "xx"),
        (["Столица России?", "日本の首都は?"], "xx"),
        (["日本の首都は?", "中国的首都是?"], "xx"),
        (["कल क्या है?", "काल क्या है?"], "xx"),
        (["What is 2+3?", "What is 2*3?"], "xx"),
        (["Who wrote Emma?"] * 2, ["Austen", "Dickens"]),
    ],
)
def test_rows_whose_ids_changed_places_are_set_aside(study, load, questions, answers, opaque):
    add(study, [*questions, "Q"], [*answers, "x"])
    ids = [item_id(study, each) if opaque else each for each in "102"]
    rows = zip(ids, [*questions, "Q"], [*answers, "x"], RIGHT, strict=False)
    load(as_csv(("id", "Question", "answer", "label"), *rows), "--annotator", "ada")
    assert labels_of(study) == {("ada", "2"): "correct"}
    assert len(study.labels.aside()) == 2


def test_a_question_that_the_study_lacks_is_set_aside_in_any_script(study, load):
    add(study, ["日本の首都は?"])
    text = as_csv(("id", "question", "label"), (0, "中国的首都是?", "correct"))
    assert "not that of its id" in load(text, "--annotator", "ada", status=2).stderr


@pytest.mark.parametrize("question", ["Où est Genève?", "What does 東京 mean?", "Где Рим?"])
@pytest.mark.parametrize(
    "garble",
    [
        lambda text: text.encode("cp1252", "replace").decode("cp1252"),
        lambda text: text.encode().decode("cp1252", "replace"),
        lambda text: text.encode().decode("mac-roman"),
        lambda text: f" {text.lower().rstrip('?')} ",
        lambda text: json.dumps([{"role": "user", "content": text}]),
        lambda text: "",
        lambda text: "q0",
    ],
)
def test_a_garbled_or_missing_question_keeps_its_label(study, load, question, garble):
    add(study, [question, question], ["007", "7"])
    rows = ("id", "question", "answer", "label"), (0, garble(question), 7, "correct")
    load(as_csv(*rows), "--annotator", "ada")
    assert labels_of(study) == {("ada", "0"): "correct"}


@pytest.mark.parametrize("column", ["prompt", "Input", "text"])
def test_a_prompt_that_is_anothers_question_sets_its_row_aside(study, load, column):
    add(study, ["One?", "Two?", "Three?"])
    rows = [(0, "Two?", "correct"), (1, "Be brief. Two?", "correct"), (2, "Three?", "refuse")]
    load(as_csv(("id", column, "label"), *rows), "--annotator", "ada")
    assert labels_of(study) == {("ada", "1"): "correct", ("ada", "2"): "refuse"}


def test_one_label_may_stand_in_a_list(study, load):
    add(study, "abc")
    rows = [{"id": n, "label": x} for n, x in enumerate([["Correct"], "['refuse']", []])]
    load(json.dumps(rows), "--annotator", "ada")
    assert labels_of(study) == {("ada", "0"): "correct", ("ada", "1"): "refuse"}
    two = json.dumps([{"id": 0, "label": ["Correct", "Refuse"]}])
    assert "several labels" in load(two, "--annotator", "ada", status=2).stderr


def test_the_named_control_is_read_where_another_looks_like_labels(study, load):
    def task(n, is_right):
        said = {"is_right": is_right, "style": "correct"}
        result = [choice(label)[0] | {"from_name": name} for name, label in said.items()]
        return {"data": {"item_id": n}, "annotations": [{"completed_by": 1, "result": result}]}

    add(study, "ab")
    flags = ("--column", "label=is_right", "--map", "yes=correct,no=incorrect")
    load(json.dumps([task(0, "yes"), task(1, "no")]), *flags)
    assert labels_of(study) == {("1", "0"): "correct", ("1", "1"): "incorrect"}


def test_an_id_that_lost_its_zeros_does_not_label_another_answer(study, load):
    asked = {"007": "Who wrote Emma?", "7": "How many legs?", "8": "Where is Lima?"}
    study.answers.add([Answer(x, Question(x, text, ("x",)), "x") for x, text in asked.items()])
    rows = [(int(x), asked[x], "correct") for x in ("007", "8")]
    load(as_csv(("id", "question", "label"), *rows), "--annotator", "ada")
    assert (labels_of(study), len(study.labels.aside())) == ({("ada", "8"): "correct"}, 1)


def export(labels, days):
    given = (
        {"completed_by": 1, "result": choice(label), "updated_at": f"2026-01-0{day}T10:00:00Z"}
        for label, day in zip(labels, days, strict=False)
    )
    return json.dumps([{"data": {"item_id": n}, "annotations": [x]} for n, x in enumerate(given)])


@pytest.mark.parametrize("days", ["111", "222"])
def test_two_people_with_one_account_number_are_not_merged(study, load, days):
    add(study, "abc")
    ada, bob = export(RIGHT, "111"), export(["correct"] * 3, days)
    assert "--annotator NAME" in load([ada, bob], status=2).stderr
    assert labels_of(study) == {}
    load(ada)
    assert "someone else" in load(bob, status=2).stderr
    load(bob, "--annotator", "bob")
    assert len(labels_of(study)) == 6


def test_a_later_export_of_the_same_account_is_an_edit(study, load):
    add(study, "abc")
    first, second = export(RIGHT, "111"), export(["correct"] * 3, "121")
    load([first, second])
    load(first)
    assert set(labels_of(study).values()) == {"correct"}


@pytest.fixture
def judged(study):
    add(study, "abcdefghijkl")
    study.verdicts.add_labeler(StoredLabeler("gpt4"))
    study.verdicts.add("gpt4", [Verdict(str(n), each) for n, each in enumerate(RIGHT)])


@pytest.mark.parametrize(("column", "rows"), [("gpt4_label", 2), ("GPT-4 grade", 2), ("auto", 12)])
def test_a_column_that_repeats_a_labeler_is_no_person_unasked(study, judged, load, column, rows):
    text = as_csv(("id", "ada", column), *((n, "refuse", RIGHT[n]) for n in range(rows)))
    assert "--annotators ada" in load(text, status=2).stderr
    load(text, "--annotators", f"ada,{column}")
    assert list(study.labels.annotators()) == ["ada", column]


def test_a_person_called_goldberg_is_a_person(study, judged, load):
    people = ["Goldberg", "Finlay", "Rouget", "McGreevy", "ada_judgement"]
    others = ["gold_label", "finalLabel", "LLMJudge", "majority vote", "adjudicated"]
    load(as_csv(("id", *people, *others), *((n, *[RIGHT[n]] * 10) for n in range(2))))
    assert list(study.labels.annotators()) == people


@pytest.mark.parametrize("second", ["my label", "Label 2", "rating"])
def test_a_second_column_of_labels_is_pointed_out(study, judged, load, second):
    rows = [(n, "" if n else "correct", "refuse" if n else "", "x") for n in range(12)]
    text = as_csv(("id", "label", second, "remark"), *rows)
    said = load(text, "--annotator", "ada").stderr
    assert f"read the labels in 'label', and not the 11 in '{second}'" in said
    load(text, "--annotator", "ada", "--column", f"label={second}")
    assert len(labels_of(study)) == 12


def test_a_sheet_with_labels_only_in_a_column_of_its_own_says_so(study, judged, tmp_path, caplog):
    (file := tmp_path / "ada.csv").write_text("id,label,mine,annotator\n0,,correct,ada\n")
    with pytest.raises(UserError, match="holds no labels"):
        annotate.import_labels(study, file)
    assert "label=mine" in caplog.text

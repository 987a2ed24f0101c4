"""`labelaudit import` outside the task `qa`."""

import json

import pandas as pd
import pytest

from pipeline.importing import ImportOptions, import_answers
from study import Study
from study.exporting import export_table
from study.records import Cutoff
from tests.support.tasks import FLUENCY, GROUNDED

CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "It's me"}]
TWO = """
[[criteria]]
name = "grounded"
classes = ["yes", "no"]
flag = ["no"]

[[criteria]]
name = "fluency"
scale = [0, 5]
"""
RAG = "id,context,answer,risk,why,topic\na,Doc one,A,0.2,Fine,x\nb,Doc two,B,0.7,,y\nc,Doc,C,,,\n"
PAIRS = (
    "prompt,model_a,model_b,response_a,response_b,j,back\nQ,m,n,One,Two,A,B\nQ,m,n,One,Six,tie,\n"
)
FAITHFUL = ("--task", "faithfulness")


@pytest.fixture
def two(tmp_path):
    (file := tmp_path / "task.toml").write_text(TWO)
    return "--task", file


def answers(folder):
    with Study.open(folder) as study:
        return list(study.answers.each())


def rows(folder, table="verdicts"):
    with Study.open(folder) as study:
        frame = export_table(study, table).astype(object)
    return frame.where(frame.notna(), None).to_numpy().tolist()


def test_a_score_with_a_threshold_is_a_judge_and_there_is_no_rouge(load, folder):
    load(RAG, *FAITHFUL, "--verdicts", "j=risk<=0.2", "--reasons", "j=why")
    assert rows(folder) == [
        ["a", "j", "supported", 0.2, "Fine", "<=0.2"],
        ["b", "j", "unsupported", 0.7, None, "<=0.2"],
        ["c", "j", None, None, None, "<=0.2"],
    ]
    with Study.open(folder) as study:
        assert study.verdicts.labeler("j").cutoff("faithfulness") == Cutoff("<=", 0.2)
    assert (
        "by <=0.2, and these go by <0.2" in load(RAG, "--verdicts", "j=risk<0.2", status=2).stderr
    )


def test_qa_takes_a_threshold_and_keeps_its_ids_and_odd_column_names(load, folder):
    file = "question,gold,answer,context,p,p>1\nQ,a,a,Some text here,0.4,refuse\n"
    load(file, "--verdicts", "p>=0.5,p>1")
    assert [row[:3] for row in rows(folder)][:2] == [
        ["a2f36db0f6b4", "p", "incorrect"],
        ["a2f36db0f6b4", "p>1", "refuse"],
    ]
    assert answers(folder)[0].fields == {}


@pytest.mark.parametrize(
    "cell",
    [
        CHAT,
        json.dumps(CHAT),
        str(CHAT),
        [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "It's me"}],
        [{"type": "human", "content": [{"type": "text", "text": "Hi"}]}, CHAT[1]],
    ],
)
def test_a_chat_keeps_all_its_turns(load, folder, cell):
    load([{"messages": cell}], "--scale", "1..5")
    [answer] = answers(folder)
    assert (answer.fields, answer.text) == ({"answer": CHAT}, "user: Hi\n\nassistant: It's me")


@pytest.mark.parametrize(
    ("cell", "context"),
    [
        (["One", "Two"], ["One", "Two"]),
        ("['One' 'Two']", ["One", "Two"]),
        ('["One", "Two"]', ["One", "Two"]),
        ([{"title": "T", "text": "One"}, {"page_content": "Two"}], ["T\nOne", "Two"]),
        ("[1] One [2] Two", "[1] One [2] Two"),
        ("['tis so] said he", "['tis so] said he"),
    ],
)
def test_a_context_is_passages_or_a_text(load, folder, cell, context):
    load([{"messages": CHAT, "contexts": cell, "response": '{"a": 1.0}'}], *FAITHFUL)
    [answer] = answers(folder)
    assert answer.fields == {"question": CHAT, "context": context}
    assert answer.text == '{"a": 1.0}'


def test_made_ids_cover_every_field(load, folder, tmp_path):
    base = {"context": "c", "answer": "a", "tool": "t", "topic": "x"}
    records = [base, *({**base, name: "other"} for name in base)]
    flags = (*FAITHFUL, "--show", "tool", "--groups", "topic")
    load(records, *flags)
    load(records[::-1], *flags, into=tmp_path / "other")
    assert answers(folder) == answers(tmp_path / "other")[::-1]


def test_answers_share_a_question_only_if_they_share_its_texts(load, folder, tmp_path):
    load("prompt,context,answer\nSum up,One,a\nSum up,One,b\nSum up,Two,c\n", *FAITHFUL)
    first, second, third = (answer.question.id for answer in answers(folder))
    assert first == second != third
    load("answer,j\na,1\nb,2\n", "--scale", "1..5", into=tmp_path / "bare")
    assert len({answer.question.id for answer in answers(tmp_path / "bare")}) == 2


def test_peoples_labels_are_not_shown_as_references(load, folder):
    load("answer,gold,source\nOne,Pass,web\nTwo,fail,web\n", "--task", "pass-fail")
    with Study.open(folder) as study:
        assert list(study.task.fields) == ["answer"]


def test_a_pair_keeps_its_systems_and_both_orders(load, folder):
    load(PAIRS, "--task", "pairwise", "--verdicts", "j")
    load(PAIRS, "--verdicts", "j", "--swapped", "j=back")
    first, _ = answers(folder)
    assert first.fields == {"answer_a": "One", "answer_b": "Two"}
    assert (first.system, first.groups) == ("m vs n", {"system_a": "m", "system_b": "n"})
    assert [row[2:] for row in rows(folder)] == [["A", None, "A", "B"], ["tie", None, "tie", None]]


def test_criteria_come_as_columns_or_as_rows(load, folder, tmp_path, two):
    load("id,answer,g,f\na,One,no,0\n", *two, "--verdicts", "j.grounded=g,j.fluency=f")
    long = "id,answer,criterion,j\na,One,Grounded,no\na,One,fluency,0\n"
    load(long, *two, "--verdicts", "j", into=tmp_path / "long")
    expected = [["a", "j", "no", None, "grounded"], ["a", "j", 0, None, "fluency"]]
    assert rows(folder) == rows(tmp_path / "long") == expected
    said = load("id,k\na,no\n", "--verdicts", "k", status=2).stderr
    assert "--verdicts NAME.grounded=k" in said
    assert "--column criterion=" in load("id,labeler,verdict\na,k,no\n", status=2).stderr


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("kind", ["criteria", "pairs"])
def test_exports_import_back(cli, load, folder, tmp_path, two, kind, ending):
    if kind == "pairs":
        task = ("--task", "pairwise")
        load(PAIRS, *task, "--verdicts", "j", "--swapped", "j=back")
    else:
        task = (*two, "--show", "tool", "--groups", "topic")
        chat = {"context": ["One", "Two"], "answer": CHAT, "tool": "007", "topic": "x"}
        judged = {"risk": 0.1, "f": 2.33, "why": "=1+1"}
        judge = ("--verdicts", "j.grounded=risk<0.5,j.fluency=f", "--reasons", "j.fluency=why")
        load([chat | judged, {"answer": "Plain", "f": 0}], *task, *judge)
    for table in ("answers", "verdicts"):
        cli("export", folder, table, "-o", file := tmp_path / f"{table}.{ending}")
        cli("import", tmp_path / "copy", file, *task)
    assert answers(tmp_path / "copy") == answers(folder)
    assert rows(tmp_path / "copy") == rows(folder)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--task", "pairwise"), "this import asks for pairwise"),
        (("--task", "qa"), "that is faithfulness"),
        (("--scale", "1..5"), "a grade from 1 to 5"),
        (("--flag", "supported"), "where 'supported' fails"),
        (("--show", "why"), "shows no column 'why'"),
        (("--groups", "why"), "has no groups 'why'"),
        (("--column", "question=why"), "has no question"),
    ],
)
def test_a_later_import_may_repeat_the_task_but_not_change_it(load, folder, flags, message):
    first = (*FAITHFUL, "--groups", "kind=topic")
    load(RAG, *first)
    assert "3 were in the study already" in load(RAG, *first).stdout
    assert message in load(RAG, *flags, status=2).stderr
    load("id,context,answer,kind\nd,Doc,D,z\n")
    assert answers(folder)[-1].groups == {"kind": "z"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--verdicts", "risk>0.5"), "--task faithfulness, pass-fail or pairwise; --classes"),
        (("--task", "nothing"), "neither a file nor a preset"),
        (("--task", "pairwise"), "--column answer_a=COLUMN"),
        (("--scale", "five"), "as in 1..5"),
        (("--scale", "1..5", "--verdicts", "risk"), "row 2, column 'risk': '0.2' is not a grade"),
        (("--scale", "1..5", "--verdicts", "risk>0.5"), "needs two classes"),
        (("--scale", "1..5", "--flag", "1"), "--flag goes with --classes"),
        (("--scale", "1..5", "--classes", "a,b"), "not both"),
        (("--classes", "a,b", "--flag", "c"), "flagged classes must be some"),
        ((*FAITHFUL, "--reasons", "why"), "not among --verdicts"),
        ((*FAITHFUL, "--verdicts", "risk>0", "--swapped", "risk=why"), "is for pairs"),
        ((*FAITHFUL, "--show", "nothing"), "no column 'nothing'"),
    ],
)
def test_a_mistake_in_the_flags_is_named_and_leaves_no_study(load, folder, flags, message):
    assert message in load(RAG, *flags, status=2).stderr
    assert not folder.exists()


def test_texts_under_an_unknown_name_are_not_taken_for_absent(load):
    file = "id,essay,j\na,It was a dark night,3\n"
    assert "--column answer=" in load(file, "--scale", "1..5", "--verdicts", "j", status=2).stderr


def test_flags_replace_a_part_of_a_preset(load, folder, tmp_path):
    (rubric := tmp_path / "rubric.md").write_text("Is it {so}?\r\n", encoding="utf-8-sig")
    load(RAG, *FAITHFUL, "--classes", "ok,bad", "--flag", "bad", "--rubric", rubric)
    with Study.open(folder) as study:
        assert study.task.criterion().rubric == "Is it {so}?"
        assert (study.task.pass_and_fail(), study.task.needs) == (("ok", "bad"), ("context",))


def test_python_takes_a_task_files_keys(study):
    frame = pd.DataFrame({"contexts": [["One"]], "answer": ["a"], "f": [4.0]})
    options = ImportOptions(task={"criteria": [GROUNDED, FLUENCY]}, verdicts=["j.fluency=f"])
    assert import_answers(study, frame, options).verdicts == {"j.fluency": {"4": 1}}
    assert list(study.task.fields) == ["context", "answer"]


@pytest.mark.parametrize("command", ["generate", "run", "experiment"])
def test_only_qa_is_generated_or_varied(cli, load, folder, command):
    load(RAG, *FAITHFUL)
    words = (command, folder, "--questions", "none.csv", "--model", "none")
    words = ("experiment", "repetition", folder) if command == "experiment" else words
    assert "only in a study of the task qa" in cli(*words, status=2).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = " + "[" * 5000 + "]" * 5000, "nested more deeply"),
        ("x = " + "9" * 5000, "not valid TOML"),
        ("# x\n" * 300_000, "limit of 1,000,000 characters"),
    ],
    ids=["deep", "a huge number", "long"],
)
def test_a_task_file_past_a_limit_is_refused(load, tmp_path, text, cause):
    (tmp_path / "task.toml").write_text(text)
    assert cause in load("answer\nHi\n", "--task", tmp_path / "task.toml", status=2).stderr


def test_huge_guidelines_are_refused(load, cli, folder, tmp_path):
    load("answer\nHi\nBye\n", "--task", "pass-fail")
    cli("sample", folder, "--n", 2)
    (tmp_path / "guide.md").write_text("word\n\n" * 2_000_000)
    flags = (
        "--out",
        tmp_path / "out",
        "--annotators",
        "ada",
        "--guidelines",
        tmp_path / "guide.md",
    )
    assert "limit of 200,000" in cli("annotate", "sheets", folder, *flags, status=2).stderr

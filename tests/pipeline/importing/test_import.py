"""`labelaudit import`, from the command line to what the study holds."""

import csv
import json

import pandas as pd
import pytest

from pipeline.generation.datasets import read_questions
from pipeline.importing import ImportOptions, import_answers, stage
from study import Question, Study, UserError

HEAD = "id,question,references,answer,judge,doubt\n"
BODY = (
    '007,Who is Bond?,"[""007"", ""a spy""]",007,correct,0.25\n'
    "b,Which year?,1813,None of them,incorrect,1.5\n"
    "c,Which release?,3.10,,,\n"
)
FLAGS = ("--verdicts", "judge", "--scores", "doubt")


def contents(folder):
    """Answers by id; verdicts and scores by name, then by id."""
    with Study.open(folder) as study:
        found = {"answers": {answer.id: answer for answer in study.answers.each()}}
        for table in (study.verdicts.table(), study.scores.table()):
            for answer_id, name, value, *_ in table.itertuples(index=False):
                found.setdefault(name, {})[answer_id] = None if pd.isna(value) else value
    return found


def revision(folder):
    with Study.open(folder) as study:
        return study.revision


def test_a_clean_file_gives_answers_verdicts_and_scores(load, folder):
    load(HEAD + BODY, *FLAGS)
    found = contents(folder)
    assert {id_: (a.question.references, a.text) for id_, a in found.pop("answers").items()} == {
        "007": (("007", "a spy"), "007"),
        "b": (("1813",), "None of them"),
        "c": (("3.10",), ""),
    }
    assert found == {
        "judge": {"007": "correct", "b": "incorrect", "c": None},
        "rouge": {"007": "correct", "b": "incorrect", "c": "incorrect"},
        "doubt": {"007": 0.25, "b": 1.5, "c": None},
        "len_words": {"007": 1, "b": 3, "c": 0},
    }


def test_a_european_spreadsheet_gives_the_same_study(load, folder, tmp_path):
    load(HEAD + BODY, *FLAGS)
    saved = (
        "\ufeffRun 3;;;;;\r\n;;;;;\r\nID ;Query;Gold Answers;Prediction; JUDGE;Doubt\r\n"
        "007;Who is Bond?;['007', 'a spy'];007; Correct;0,25\r\n;;;;;\r\n"
        "b ;Which year?;1813;None of them;INCORRECT;1,5\r\nc;Which release?;3.10;;;\r\n"
    )
    said = load(saved, *FLAGS, into=tmp_path / "other").stdout
    assert contents(tmp_path / "other") == contents(folder)
    assert "references: column 'Gold Answers'" in said


def test_importing_twice_changes_nothing(load, folder):
    load(HEAD + BODY, *FLAGS)
    before = revision(folder)
    assert "3 were in the study already" in load(HEAD + BODY, *FLAGS).stdout
    assert revision(folder) == before


def test_made_ids_keep_twins_apart_and_ignore_order(load, folder, tmp_path):
    twin, other = ({"question": "Q", "gold": "a", "response": text} for text in "ab")
    load([twin, other, twin])
    load([other, twin, twin], into=tmp_path / "other")
    answers = contents(folder)["answers"]
    assert answers == contents(tmp_path / "other")["answers"]
    assert len(answers) == 3
    assert len({answer.question.id for answer in answers.values()}) == 1


def test_a_second_system_with_the_same_ids_needs_a_prefix(load, folder):
    load(HEAD + BODY)
    assert "--id-prefix" in load(HEAD + BODY, "--system", "big", status=2).stderr
    load(HEAD + BODY, "--system", "big", "--id-prefix", "big-")
    answers = contents(folder)["answers"]
    assert answers["big-b"].system == "big"
    assert answers["big-b"].question == answers["b"].question


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            "d,Q,r,a,correct,1\nd,Q,r,a,correct,1",
            "row 4, column 'id': duplicate id 'd', also in row 3",
        ),
        ("d,Q,r,a,maybe,1", "row 3, column 'judge': 'maybe'"),
        ("d,Q,r,a,1,1", "--map 1=correct,0=incorrect"),
        ("d,Q,[],a,correct,1", "row 3, column 'references': the reference is missing"),
        ("d, ,r,a,correct,1", "row 3, column 'question'"),
        (",Q,r,a,correct,1", "row 3, column 'id'"),
        ("d,Q,r", "row 3 has no 'answer'"),
        ("d,Q,r,a,correct,high", "row 3, column 'doubt': 'high'"),
        ("b,Which year?,1813,1813,incorrect,1.5", "row 3: the study already holds the id 'b'"),
        ("b,Which year?,1813,None of them,correct,1.5", "--verdicts judge_2=judge"),
        ("b,Which year?,1813,None of them,incorrect,2", "--scores doubt_2=doubt"),
    ],
)
def test_a_bad_row_is_named_and_undoes_earlier_batches(load, folder, monkeypatch, row, message):
    monkeypatch.setattr(stage, "BATCH_ROWS", 1)
    load(HEAD + BODY, *FLAGS)
    before = contents(folder)
    assert message in load(f"{HEAD}new,Q,r,a,correct,1\n{row}\n", *FLAGS, status=2).stderr
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (HEAD, (), "no rows"),
        (HEAD + BODY, ("--verdicts", "gpt5"), "no column 'gpt5'"),
        (HEAD + BODY, ("--verdicts", "rouge=judge"), "my_rouge=judge"),
        (HEAD + BODY, ("--column", "reply=answer"), "unknown role 'reply'"),
        ("question,answer\nQ,a\n", (), "--column references=COLUMN"),
        ("question,gold,answer,output\nQ,a,b,c\n", (), "--column answer=COLUMN"),
        ("question,gold,answer,system\nQ,a,b,You are helpful.\n", (), "--system NAME"),
        ("id,annotator,label\na,x,correct\n", (), "annotate import"),
        ("id,judge\na,correct\n", (), "--verdicts COLUMN"),
        ("id,judge\na,correct\n", ("--verdicts", "judge"), "Import the answers first"),
    ],
)
def test_a_failed_first_import_leaves_no_study(load, folder, content, flags, message):
    assert message in load(content, *flags, status=2).stderr
    assert not folder.exists()


def test_a_second_file_tells_not_asked_from_no_verdict(load, folder):
    load(HEAD + BODY)
    flags = ("--verdicts", "gpt=OK?", "--map", "yes=correct", "--confidences", "p")
    load("id,OK?,p\nb,,0.5\n007,Yes,0.75\n", *flags)
    found = contents(folder)
    assert found["gpt"] == {"007": "correct", "b": None}
    assert found["p"] == {"007": -0.75, "b": -0.5}


def test_a_later_file_fills_a_blank_and_erases_nothing(load, folder):
    load(HEAD + BODY, *FLAGS)
    load("id,judge\nb,\nc,refuse\n", "--verdicts", "judge")
    assert contents(folder)["judge"] == {"007": "correct", "b": "incorrect", "c": "refuse"}


def test_a_verdict_on_some_other_answer_is_refused(load):
    load(HEAD + BODY)
    said = load("id,answer,gpt\nb,1901,correct\n", "--verdicts", "gpt", status=2).stderr
    assert "'1901', but the id 'b' belongs to 'None of them'" in said


def test_a_file_cannot_change_a_computed_labeler(load, folder):
    load(HEAD + BODY)
    long = "id,labeler,verdict\nb,rouge,correct\nb,other,refuse\n"
    assert "rouge_2=rouge" in load(long, status=2).stderr
    load(long, "--verdicts", "theirs=rouge")
    found = contents(folder)
    assert (found["theirs"], found["rouge"]["b"]) == ({"b": "correct"}, "incorrect")
    assert "other" not in found


def test_exported_tables_import_back(cli, load, folder, tmp_path):
    load(HEAD + BODY + "d,=Q,-1,=1+1,refuse,-0.1\n", *FLAGS, "--system", "s", "--dataset", "d")
    for table in ("answers", "verdicts", "scores"):
        load(cli("export", folder, table).stdout, into=tmp_path / "copy")
    assert contents(tmp_path / "copy") == contents(folder)


@pytest.mark.parametrize(
    ("record", "flags"),
    [
        ({"question": "Q", "answer": ["a", "b"], "prediction": "c"}, ()),
        ({"query": "Q", "prompt": "Say: Q", "answers": {"text": ["a", "b"]}, "answer": "c"}, ()),
        ({"input": [{"role": "user", "content": "Q"}], "ideal": ["a", "b"], "output": ["c"]}, ()),
        ({"problem": "Q", "target": "a / b", "pred": "c"}, ("--reference-separator", "/")),
        ({"question": "Q", "gold": ["a", "b"], "pred": ["c", "d"]}, ("--answer-lists", "first")),
        (
            {"question": "Q", "golden_answers": ["a", "b"], "output": {"pred": "c"}},
            ("--column", "answer=output.pred"),
        ),
    ],
)
def test_usual_result_files(load, folder, record, flags):
    load([record], *flags)
    (answer,) = contents(folder)["answers"].values()
    assert (answer.question.text, answer.question.references, answer.text) == ("Q", ("a", "b"), "c")


def test_what_may_be_misread_is_pointed_out(load):
    records = [{"question": "Q", "gold": "a | b", "pred": pred} for pred in (["c", "d"], None)]
    said = load(records).stderr
    assert "line 1 and 1 more have references with '|'" in said
    assert "line 1 has a list for an answer" in said
    assert "line 2 has null for an answer" in said


def test_a_frame_imports_like_a_file(study):
    frame = pd.DataFrame({"question": ["Q"], "gold": [["a"]], "answer": ["a"], "ok": [True]})
    import_answers(study, frame, ImportOptions(verdicts=["ok"], mapping={"true": "correct"}))
    verdicts = study.verdicts.table()
    assert dict(zip(verdicts.labeler, verdicts.verdict, strict=True))["ok"] == "correct"


def test_questions_take_a_lone_answer_column_for_references(tmp_path):
    (file := tmp_path / "q.csv").write_text("Question;Answer\nQ;007\nQ;b\n")
    first, second = read_questions(file, dataset="d")
    assert first == Question(first.id, "Q", ("007",), "d")
    assert second.id == f"{first.id}-2"


def test_questions_with_one_id_are_refused(tmp_path):
    (file := tmp_path / "q.csv").write_text("id,question,gold\n1,Q,a\n1,R,b\n")
    with pytest.raises(UserError, match=r"row 3.*duplicate id '1'"):
        read_questions(file)


def test_nq_open_reads_as_json_does(data_dir):
    file = data_dir / "nq-open" / "NQ-open.dev.jsonl"
    published = [json.loads(line) for line in file.read_bytes().splitlines()]
    questions = read_questions(file)
    assert [each.text for each in questions] == [each["question"] for each in published]
    assert [list(each.references) for each in questions] == [each["answer"] for each in published]


def test_the_published_bem_table_gives_the_cleaned_references(cli, data_dir, folder):
    flags = ["--verdicts", "bem=Acceptable?", "--map", "yes=correct,no=incorrect"]
    file = data_dir / "nq301" / "original" / "NQ301_BEM.tsv"
    cli("import", folder, file, *flags, "--reference-separator", "|")
    with (data_dir / "nq301" / "answers.csv").open(encoding="utf-8") as stream:
        clean = list(csv.DictReader(stream))
    found = contents(folder)
    assert list(found["bem"].values()) == [row["bem"] for row in clean]
    assert [list(answer.question.references) for answer in found["answers"].values()] == [
        json.loads(row["references"]) for row in clean
    ]

"""Evaluation tools' own exports, from `import` to `sample`. See tests/fixtures/tools/README.md."""

import json
from pathlib import Path

import pytest

from study import Study
from study.exporting import export_table

FILES = Path(__file__).parents[2] / "fixtures" / "tools"


def fixture(name):
    return json.loads((FILES / name).read_text())


def judged(folder, *columns):
    """Each verdict's answer and these of its columns, in order."""
    with Study.open(folder) as study:
        texts = study.answers.table().set_index("id").filter(["answer", "answer_a"]).iloc[:, 0]
        table = export_table(study, "verdicts").astype(object)
    table = table.where(table.notna(), None).assign(answer=table["id"].map(texts))
    return [tuple(row) for row in table[["answer", *columns]].to_numpy()]


def first_answer(folder):
    with Study.open(folder) as study:
        return next(study.answers.each()), study.task


@pytest.fixture
def bring(cli, folder):
    def run(name, *flags):
        said = cli("import", folder, FILES / name, *flags)
        with Study.open(folder) as study:
            count = study.answers.count()
        cli("sample", folder, "--n", count)
        return said

    return run


def test_promptfoo(bring, folder):
    assert "left out 2 results" in bring("promptfoo.json").stderr
    assert judged(folder, "verdict", "score", "cutoff", "reason")[:2] == [
        ("Lyon", "fail", 0.1, ">=0.5", "It contradicts the context."),
        ("Paris", "pass", 0.9, ">=0.5", "It follows the context."),
    ]
    answer, task = first_answer(folder)
    assert answer.fields == {"context": "Paris is the capital of France."}
    assert [(x.name, x.rubric) for x in task.criteria] == [
        ("grounded_answer", "Keeps to the context")
    ]
    with Study.open(folder) as study:
        assert len(study.answers.systems()) == 2


def test_promptfoos_lines_with_a_failed_grader_and_a_rubric_for_each_test(load, folder):
    results = fixture("promptfoo.json")["results"]["results"][:2]
    graded = results[0]["gradingResult"]["componentResults"][0]
    graded["metadata"]["graderError"] = True
    graded["assertion"]["value"] = "Names the capital"
    load(results)
    assert judged(folder, "verdict", "score") == [("Lyon", None, None), ("Paris", "pass", 0.9)]
    answer, task = first_answer(folder)
    assert answer.content(task.show[0]) == "Names the capital"


def test_an_assertion_that_only_some_tests_have_was_not_asked_of_the_rest(bring, folder):
    bring("promptfoo.json", "--task", "faithfulness", "--verdicts", "contains")
    assert judged(folder, "verdict") == [("Lyon", "unsupported"), ("Paris", "supported")]


def test_deepeval_has_a_criterion_for_each_metric_and_an_error_is_no_verdict(bring, folder):
    bring("deepeval.json")
    assert judged(folder, "criterion", "verdict", "score", "cutoff") == [
        ("Paris", "answer_relevancy", "pass", 0.9, ">=0.7"),
        ("Lyon", "answer_relevancy", "fail", 0.25, ">=0.7"),
        ("eight", "answer_relevancy", "pass", 0.9, ">=0.7"),
        ("Paris", "hallucination", "pass", 0.1, "<=0.5"),
        ("Lyon", "hallucination", "fail", 0.8, "<=0.5"),
        ("eight", "hallucination", None, None, "<=0.5"),
    ]
    assert len(first_answer(folder)[0].fields["context"]) == 2


@pytest.mark.parametrize(
    ("titles", "names"),
    [
        (["Bias", "Bias"], ["bias", "bias_2"]),
        (["\N{THUMBS UP SIGN}", "\N{THUMBS DOWN SIGN}"], ["metric", "metric_2"]),
        (["x" * 40 + " v1", "x" * 40 + " v2"], ["x" * 40, "x" * 36 + "_2"]),
        (["Clarte\u0301", "Tone"], ["clart\u00e9", "tone"]),
    ],
)
def test_metrics_whose_names_would_be_alike_stay_apart(load, folder, titles, names):
    results = [{"name": titles[0], "success": True}, {"name": titles[1], "success": False}]
    load([{"testCases": [{"input": "Q?", "actualOutput": "A", "metricsData": results}]}])
    expected = [("A", names[0], "pass"), ("A", names[1], "fail")]
    assert judged(folder, "criterion", "verdict") == expected


def test_two_versions_of_an_mlflow_metric_stay_apart(load, folder):
    load("inputs,outputs,safe/v1/score,safe/v2/score\nQ?,A,yes,no\n")
    assert judged(folder, "criterion", "verdict") == [
        ("A", "safe", "pass"),
        ("A", "safe_2", "fail"),
    ]


def test_deepevals_chats_alone_or_beside_other_cases(bring, load, folder, tmp_path):
    bring("deepeval-chat.json")
    assert judged(folder, "verdict")[0][1] == "pass"
    assert [x["content"] for x in first_answer(folder)[0].fields["answer"]] == ["Hi", "Hello"]
    chats = fixture("deepeval-chat.json")["testRunData"]
    both = fixture("deepeval.json") | {"conversationalTestCases": chats["conversationalTestCases"]}
    assert "Imported 1 " in load([chats], into=tmp_path / "chats").stdout
    assert "Imported 4 " in load([both], into=tmp_path / "both").stdout


def test_a_threshold_of_ones_own_picks_a_metric_and_decides(bring, folder):
    bring("deepeval.json", "--verdicts", "Answer Relevancy>=0.2")
    assert {verdict for _, verdict in judged(folder, "verdict")} == {"pass"}
    assert len(first_answer(folder)[1].criteria) == 1


def test_ragas_says_which_threshold_it_assumed(bring, folder):
    assert "so >=0.5 passes" in bring("ragas.csv", "--task", "faithfulness").stderr
    assert judged(folder, "labeler", "verdict") == [
        ("Paris", "ragas", "supported"),
        ("Lyon", "ragas", "unsupported"),
        ("eight", "ragas", None),
    ]
    assert first_answer(folder)[0].fields["context"][1] == "Lyon's on the Rhone."


def test_ragas_with_several_metrics(bring, folder):
    bring("ragas.csv", "--verdicts", "faithfulness>=0.2,factual_correctness(mode=f1)>=0.5")
    lyon = [row[1:] for row in judged(folder, "criterion", "verdict") if row[0] == "Lyon"]
    assert lyon == [("faithfulness", "pass"), ("factual_correctness_mode_f1", "fail")]


def test_ragas_with_references_and_no_flags_stays_qa(bring, folder):
    assert "--verdicts 'faithfulness>=0.5'" in bring("ragas.csv").stderr
    assert first_answer(folder)[1].name == "qa"


def test_mlflows_traces(bring, folder):
    assert "'overlap'" in bring("mlflow-genai.csv").stdout
    assert judged(folder, "criterion", "verdict", "reason")[3:5] == [
        ("Paris", "correctness", "pass", "Checked Paris"),
        ("Lyon", "correctness", "fail", "Checked Lyon"),
    ]
    answer, _ = first_answer(folder)
    assert (answer.question.text, answer.question.references) == ("Capital of France?", ("Paris",))
    assert answer.fields == {"context": "Paris is the capital."}


def test_mlflows_request_is_not_called_unused(bring):
    assert "Not used: 'overlap'. " in bring("mlflow-genai.csv").stdout


def test_mlflows_table_of_grades(bring, folder):
    bring("mlflow-table.json")
    assert judged(folder, "verdict", "reason")[:2] == [
        ("Paris", 5, "Checked Paris"),
        ("Lyon", 1, "Checked Lyon"),
    ]


def batch_line(custom_id, content, finish="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish}
    response = {"status_code": 200, "body": {"model": "m", "choices": [choice]}}
    return {"id": f"batch_req_{custom_id}", "custom_id": custom_id, "response": response}


def test_a_batch_of_answers_and_then_one_of_verdicts(cli, load, folder):
    request = {"custom_id": "a", "body": {"messages": [{"role": "user", "content": "Q?"}]}}
    expired = {"custom_id": "e", "response": None, "error": {"code": "batch_expired"}}
    only_thought = batch_line("f", "", finish="length")
    lines = [request, *(batch_line(x, x.upper()) for x in "abcd"), expired, only_thought]
    assert "left out 2 requests" in load(lines, "--task", "pass-fail").stderr
    answer, _ = first_answer(folder)
    assert (answer.id, answer.question.text, answer.system) == ("a", "Q?", "m")
    replies = [
        batch_line("d", "Pass or fail? Hard to say."),
        batch_line("c", "pass", finish="length"),
        batch_line("b", '{"reason": "Does not pass.", "verdict": "fail"}'),
        batch_line("a", "PASS"),
    ]
    load(replies, "--verdicts", "gpt=reply")
    assert judged(folder, "verdict") == [("A", "pass"), ("B", "fail"), ("C", None), ("D", None)]
    cli("sample", folder, "--n", 4)


SCORES = """id,traceId,timestamp,source,name,dataType,value,stringValue,comment,observationId
s1,t1,2025-01-02,EVAL,Toxicity,NUMERIC,0.9,,Rude.,
s2,t1,2025-01-01,EVAL,Toxicity,NUMERIC,0.1,,Fine.,
s3,t2,2025-01-01,EVAL,Toxicity,NUMERIC,0,,Kind.,
s4,t2,2025-01-03,ANNOTATION,Toxicity,NUMERIC,1,,,
s5,t2,2025-01-01,API,review,CATEGORICAL,0,fail,,
s6,,2025-01-01,API,review,CATEGORICAL,0,pass,,
"""


def test_langfuses_scores_join_its_traces(cli, load, folder):
    load("id,name,input,output\nt1,chat,Hi,Go away\nt2,chat,Hi,Hello\n", "--task", "pass-fail")
    said = load(SCORES, "--verdicts", "toxicity<0.5,review").stderr
    assert judged(folder, "labeler", "verdict", "reason") == [
        ("Go away", "toxicity", "fail", "Rude."),
        ("Hello", "toxicity", "pass", "Kind."),
        ("Go away", "review", None, None),
        ("Hello", "review", "fail", None),
    ]
    assert "1 rows that are people's labels" in said
    assert "1 rows without 'traceId'" in said
    cli("sample", folder, "--n", 2)
    same_day = SCORES.replace("2025-01-02", "2025-01-01")
    resaved = SCORES.replace("2025-01-02", "1/10/2025").replace("2025-01-01", "1/9/2025")
    for clash in (same_day, resaved):
        assert "two values of 'Tox" in load(clash, "--verdicts", "toxicity<1", status=2).stderr


def test_a_long_table_with_its_texts_needs_a_rule(load, folder):
    file = "id,answer,metric,value\na,One,risk,0.2\na,One,length,3\nb,Two,risk,0.8\n"
    assert "--verdicts 'risk>=0.5'" in load(file, status=2).stderr
    load(file, "--verdicts", "risk<0.5")
    assert judged(folder, "verdict") == [("One", "pass"), ("Two", "fail")]


def test_a_column_called_name_does_not_make_a_table_long(load, folder):
    load("id,name,question,gold,answer,score\na,first,Q,r,r,0.5\n", "--scores", "score")
    assert first_answer(folder)[1].name == "qa"


@pytest.mark.parametrize("path", ["out.1.text", "out[1].text", "out[-1].text"])
@pytest.mark.parametrize("form", [lambda x: x, json.dumps, str])
def test_a_path_reaches_into_a_list(load, folder, path, form):
    record = {"question": "Q", "gold": "a", "out": form([{"text": "a"}, {"text": "b"}])}
    assert (
        "no column 'out.2.text'" in load([record], "--column", "answer=out.2.text", status=2).stderr
    )
    load([record], "--column", f"answer={path}")
    assert first_answer(folder)[0].text == "b"

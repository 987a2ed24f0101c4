"""What another tool's graders saw comes along, and only their own verdicts count as theirs."""

import json

import pytest

from study import Study
from study.messages import plain_text
from tests.pipeline.importing.test_evaluators import (
    FILES,
    batch_line,
    first_answer,
    fixture,
    judged,
)
from tests.support.chats import WEATHER, openai_chat

PASS_FAIL = ("--task", "pass-fail")


def shown(folder):
    answer, task = first_answer(folder)
    return {each.name: plain_text(each.content) for each in task.exhibits(answer)}


def deepeval(metric=None, **case):
    results = [{"name": "Check", "threshold": 0.5, "success": True, "score": 1} | (metric or {})]
    return [{"testCases": [{"input": "Q?", "actualOutput": "A", "metricsData": results, **case}]}]


def test_deepevals_tools_and_both_contexts(load, folder, tmp_path):
    called = [{"name": "cancel", "type": "FUNCTION", "inputParameters": {"n": 7}, "output": "gone"}]
    case = {"toolsCalled": called, "expectedTools": [{"name": "refund"}]}
    load(deepeval(context=["At ten."], retrievalContext=["At nine."], **case))
    assert shown(folder) == {
        "question": "Q?",
        "context": "At nine.",
        "expected_context": "At ten.",
        "tools_called": "assistant: Call: cancel(n=7)\n  Result: gone",
        "expected_tools": "assistant: Call: refund()",
        "answer": "A",
    }
    assert "Imported 1 " in load(deepeval(actualOutput="B")).stdout
    load(deepeval(), into=tmp_path / "bare")
    assert (
        "does not show" in load(deepeval(actualOutput="B", **case), into=tmp_path / "bare").stderr
    )


@pytest.mark.parametrize(("success", "verdict"), [(None, None), (True, "pass")])
def test_a_metric_with_no_threshold_keeps_its_score(load, folder, success, verdict):
    load(deepeval({"threshold": None, "success": success, "score": 0.7}))
    assert judged(folder, "verdict", "score") == [("A", verdict, 0.7)]


def promptfoo(*results, **variables):
    return [
        {"promptIdx": 0, "prompt": {"raw": "Q?"}, "response": {"output": str(number)}}
        | {"vars": variables, "success": True, "gradingResult": {"componentResults": [each]}}
        for number, each in enumerate(results)
    ]


def graded(passed=True, reason="Fine.", metadata=None, **assertion):
    assertion = {"type": "llm-rubric", "value": "Kind"} | assertion
    return {"pass": passed, "reason": reason, "assertion": assertion, "metadata": metadata}


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        (graded(False, "API error: 429 Too Many Requests", type="factuality"), None),
        (graded(False, "API call error: TypeError: fetch failed", type="g-eval"), None),
        (graded(False, "No output", type="context-recall"), None),
        (graded(False, "Model grader produced a malformed response:\nhm"), None),
        (graded(True, "Invalid category value: Z", type="not-factuality"), None),
        (graded(False, "The API error: it is not explained."), "fail"),
        (graded(False, "Error handling is missing."), "fail"),
        (graded(False, "No output format is named."), "fail"),
        (graded(True, weight=0), None),
        (graded(False, type="trajectory:goal-success"), "fail"),
    ],
)
def test_promptfoos_verdict_is_only_what_its_grader_said(load, folder, result, verdict):
    load(promptfoo(result))
    assert judged(folder, "verdict") == [("0", verdict)]
    assert first_answer(folder)[1].criterion().name != "overall"


@pytest.mark.parametrize("metadata", [{"renderedAssertionValue": "About hours"}, None])
def test_promptfoos_rubric_is_the_rendered_one(load, folder, metadata):
    load(promptfoo(graded(metadata=metadata, value="About {{ topic }}"), topic="hours"))
    assert first_answer(folder)[1].criterion().rubric == "About hours"


@pytest.mark.parametrize(
    ("given", "field"), [({}, "context"), ({"context": "C"}, "graded_context")]
)
def test_promptfoos_transformed_context(load, folder, given, field):
    assertion = {"type": "context-faithfulness", "contextTransform": "output.docs"}
    load(promptfoo(graded(metadata={"context": ["One", "Two"]}, **assertion), **given))
    assert shown(folder)[field] == "[1] One\n\n[2] Two"


def test_mlflows_spans_expectations_and_crashes(cli, folder):
    assert "left out 1 traces" in cli("import", folder, FILES / "mlflow-spans.jsonl").stderr
    assert judged(folder, "verdict", "reason") == [("Refunded.", "pass", "Fine.")]
    assert first_answer(folder)[1].names == ["safety"]
    assert shown(folder)["context"] == "(kb-7, shipping.md) We ship on weekdays."
    assert shown(folder)["tools_called"].split("\n\n") == [
        "assistant: Call: refund(order=71)\n  Error: ValueError: not found",
        'assistant: Call: refund(order=17)\n  Result: {"ok": true}',
    ]


def test_a_persons_feedback_in_mlflow_is_not_the_judges(load, folder):
    row = json.loads((FILES / "mlflow-spans.jsonl").read_text().splitlines()[0])
    person = {"source": {"source_type": "HUMAN"}, "feedback": {"value": "no"}}
    row["assessments"].append({"assessment_name": "safety", **person})
    load([row | {"safety/value": "no"}, row | {"trace_id": "t2", "safety/value": "no"}])
    assert {verdict for _, verdict in judged(folder, "verdict")} == {"pass"}


def test_inspects_history_edited_scores_and_invalid_samples(cli, folder):
    flags = ("--verdicts", "includes,extra", "--reasons", "includes=includes.reason")
    said = cli("import", folder, FILES / "inspect-tools.json", *flags).stderr
    assert "left out 1 samples that were marked as invalid" in said
    assert 'get_weather(city="Paris", days=2)\n  Error: timed out' in shown(folder)["messages"]
    assert [x[1:] for x in judged(folder, "labeler", "verdict", "reason") if x[1] != "rouge"] == [
        *[("includes", "correct", "It rains.")] * 2,
        *[("extra", None, None)] * 2,
    ]


def test_an_inspect_log_of_single_exchanges_shows_no_more_than_those(load, folder):
    log = fixture("inspect-tools.json")
    load([log | {"samples": log["samples"][1:]}])
    assert list(shown(folder)) == ["question", "references", "answer"]


def responded(*output):
    response = {"status_code": 200, "body": {"model": "m", "output": output}}
    return {"custom_id": "a", "response": response}


def message(text, phase):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "phase": phase, "content": content}


def test_a_batchs_calls_and_commentary(load, folder, tmp_path):
    call = {"id": "c", "function": {"name": "grade", "arguments": '{"verdict": "fail"}'}}
    called = batch_line("a", None)
    called["response"]["body"]["choices"][0]["message"]["tool_calls"] = [call]
    load([called], *PASS_FAIL, into=tmp_path / "call")
    assert shown(tmp_path / "call") == {"answer": 'assistant: Call: grade(verdict="fail")'}
    reply = responded(
        message("I will say [[fail]].", "commentary"), message("pass", "final_answer")
    )
    load([reply], *PASS_FAIL)
    load([reply], "--verdicts", "spoken=reply")
    load([called], "--verdicts", "called=reply")
    assert judged(folder, "verdict") == [("pass", "pass"), ("pass", "fail")]


def batch_body(id_, **body):
    return {"custom_id": id_, "response": {"status_code": 200, "body": body}}


def test_a_batch_of_completions(load, folder):
    lines = [
        {"custom_id": "a", "body": {"prompt": "Capital?"}},
        batch_body("a", choices=[{"text": "Paris"}, {"text": "Lyon"}]),
        batch_body("b", data=[{"embedding": [0.5]}]),
    ]
    warnings = load(lines, *PASS_FAIL).stderr
    assert "left out 1 requests" in warnings
    assert "only the first choice of 1" in warnings
    assert shown(folder) == {"question": "Capital?", "answer": "Paris"}


@pytest.mark.parametrize("asked", ["Capital?", [{"role": "user", "content": "Capital?"}]])
def test_a_batchs_instructions_are_the_systems_turn(load, folder, asked):
    request = {"custom_id": "a", "body": {"instructions": "In French.", "input": asked}}
    load([request, responded(message("Paris", "final_answer"))], *PASS_FAIL)
    assert shown(folder) == {"question": "system: In French.\n\nuser: Capital?", "answer": "Paris"}


@pytest.mark.parametrize("name", ["otlp-genai.json", "otlp-openinference.json"])
@pytest.mark.parametrize("a_span_a_line", [False, True])
def test_a_trace_gives_the_messages_of_any_other_shape(load, folder, tmp_path, name, a_span_a_line):
    lines = [fixture(name)]
    if a_span_a_line:
        spans = [x for each in lines[0]["resourceSpans"][0]["scopeSpans"] for x in each["spans"]]
        lines = [{"resourceSpans": [{"scopeSpans": [{"spans": [each]}]}]} for each in spans]
    load(lines, *PASS_FAIL)
    chat = [{"role": "system", "content": "Be brief."}, *openai_chat(WEATHER)]
    load([{"messages": chat}], *PASS_FAIL, into=tmp_path / "chat")
    answer = first_answer(folder)[0]
    assert answer.fields == first_answer(tmp_path / "chat")[0].fields
    assert (len(answer.id), answer.system) == (32, "m")


def trace(*spans, id_="t1"):
    def attributes(cells):
        return [{"key": key, "value": {"stringValue": x}} for key, x in cells.items()]

    raw = [
        {"traceId": id_, "spanId": str(at), "attributes": attributes(cells)}
        | {"startTimeUnixNano": str(2 * at), "endTimeUnixNano": str(2 * at + 1 if at else 99)}
        | {"parentSpanId": cells.get("parent", "0" if at else "")}
        | {"status": {"code": 2} if "error.type" in cells else {}}
        for at, cells in enumerate(spans)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": raw}]}]}


def test_a_trace_with_a_retriever_and_a_tool_that_no_model_called(load, folder):
    kind = "openinference.span.kind"
    document = "retrieval.documents.0.document"
    lines = [
        trace(
            {kind: "CHAIN", "input.value": "Refund 7", "output.value": "Done."},
            {kind: "RETRIEVER", f"{document}.id": "kb-7", f"{document}.content": "Five days."},
            {kind: "TOOL", "tool.name": "refund", "input.value": '{"n": 7}', "output.value": "ok"},
        ),
        trace({"http.route": "/health"}, id_="t2"),
    ]
    assert "left out 1 traces" in load(lines, *PASS_FAIL).stderr
    assert shown(folder) == {
        "context": "(kb-7) Five days.",
        "answer": "user: Refund 7\n\nassistant: Call: refund(n=7)\n  Result: ok\n\n"
        "assistant: Done.",
    }
    assert "capture of content" in load(lines[1:], *PASS_FAIL, status=2).stderr


KIND = "openinference.span.kind"


def model_call(asked, reply=None, model="m"):
    """With no reply, it failed."""
    outcome = {"gen_ai.completion": reply} if reply else {"error.type": "429"}
    return {KIND: "LLM", "llm.model_name": model, "gen_ai.prompt": asked, **outcome}


@pytest.mark.parametrize(
    ("asked", "replies", "output", "said"),
    [
        ("Yes or No?", ["Yes"], "No", ["Yes or No?", "Yes", "No"]),
        ("Yes or No?", ["No", "Not sure"], "No", ["Yes or No?", "No", "Not sure", "No"]),
        ("Yes or No?", ["Yes"], '{"output": "No"}', ["Yes or No?", "Yes", "No"]),
        ("Yes or No?", ["Yes"], '{"query": "?", "result": "No"}', ["Yes or No?", "Yes", "No"]),
        ("or No", ["<think>Hm</think>No\n"], "No", ["Yes or No?", "No"]),
        ("Y", ["No"], "No", ["Y", "Yes or No?", "No"]),
    ],
)
def test_a_trace_has_the_applications_own_ends(load, folder, asked, replies, output, said):
    calls = [model_call("Yes or No?", reply) for reply in replies]
    for call in calls[1:]:
        del call["gen_ai.prompt"]
    load([trace({KIND: "AGENT", "input.value": asked, "output.value": output}, *calls)], *PASS_FAIL)
    assert [turn["content"] for turn in first_answer(folder)[0].fields["answer"]] == said


def test_a_retried_tool_keeps_its_failure_apart_from_its_result(load, folder):
    call = {"role": "assistant", "tool_calls": [{"id": "a", "name": "w", "arguments": "{}"}]}
    chat = [{"role": "user", "content": "Hi"}, call]
    seen = [*chat, {"role": "tool", "tool_call_id": "a", "content": "21"}]
    tool = {KIND: "TOOL", "tool.name": "w", "tool_call.id": "a", "input.value": "{}"}
    spans = [
        model_call("Hi", json.dumps([call])),
        tool | {"error.type": "timeout", "output.value": "timed out"},
        tool | {"output.value": "21"},
        model_call(json.dumps(seen), "Warm."),
    ]
    load([trace({}, *spans)], *PASS_FAIL)
    assert shown(folder)["answer"] == (
        "user: Hi\n\nassistant: Call: w()\n  Error: timed out\n\n"
        "assistant: Call: w()\n  Result: 21\n\nassistant: Warm."
    )


def test_a_servers_own_tool_that_failed_is_marked(load, folder):
    search = {"type": "web_search_call", "id": "s", "status": "failed", "action": {"query": "x"}}
    load([{"answer": [{"role": "user", "content": "Hi"}, search]}], *PASS_FAIL)
    assert "\n  Error:" in shown(folder)["answer"]


@pytest.mark.parametrize("kind", ["GUARDRAIL", "EVALUATOR"])
def test_what_checks_a_reply_is_no_part_of_the_chat(load, folder, kind):
    check = [{KIND: kind}, {KIND: "CHAIN", "parent": "2"}, {KIND: "TOOL", "parent": "3"}]
    check.append(model_call("Right?", "PASS", "guard") | {"parent": "3"})
    result = load([trace({}, model_call("Q", "Paris"), *check)], *PASS_FAIL)
    assert "guardrails and evaluators did in 1 traces" in result.stderr
    assert shown(folder) == {"answer": "user: Q\n\nassistant: Paris"}
    assert first_answer(folder)[0].system == "m"


def test_a_trace_whose_last_call_failed_is_no_answer(load, folder):
    history = [{"role": role, "content": "Hi"} for role in ("user", "assistant", "user")]
    lines = [
        trace({}, model_call("Q", model="busy"), model_call("Q", "Paris")),
        trace(model_call("Q"), id_="t2"),
        trace({}, model_call(json.dumps(history)), id_="t3"),
    ]
    assert "left out 2 traces with no reply" in load(lines, *PASS_FAIL).stderr
    assert shown(folder) == {"answer": "user: Q\n\nassistant: Paris"}
    assert first_answer(folder)[0].system == "m"


@pytest.mark.parametrize("resent", [True, False])
def test_a_message_that_is_sent_again_stands_once_and_one_that_is_said_again_twice(
    load, folder, resent
):
    def span(asked, reply):
        parts = [{"role": who, "parts": [{"type": "text", "content": x}]} for who, x in asked]
        return {"gen_ai.input.messages": json.dumps(parts), "gen_ai.completion": reply}

    first = [("system", "At 9"), ("user", "yes")]
    second = [("system", "At 10"), *[("user", "yes"), ("assistant", "Sure?")] * resent, first[1]]
    load([trace({}, span(first, "Sure?"), span(second, "Done."))], *PASS_FAIL)
    said = [turn["content"] for turn in first_answer(folder)[0].fields["answer"]]
    assert said == ["At 9", "yes", "Sure?", "At 10", "yes", "Done."]


@pytest.mark.parametrize("pages", [1, 2])
@pytest.mark.parametrize(
    ("kind", "values", "flag"),
    [
        ("CATEGORICAL", ["pass", "fail"], "quality"),
        ("BOOLEAN", [True, False], "quality>=0.5"),
        ("NUMERIC", [0.9, 0.1], "quality>=0.5"),
    ],
)
def test_langfuses_third_api(load, folder, kind, values, flag, pages):
    load("id,answer\nt1,One\nt2,Two\n", *PASS_FAIL)
    subjects = [{"kind": "trace", "id": "t1"}, {"kind": "observation", "id": "o", "traceId": "t2"}]
    scores = [
        {"id": "s", "name": "quality", "source": "EVAL", "dataType": kind}
        | {"value": value, "subject": subject}
        for value, subject in zip(values, subjects, strict=True)
    ]
    lines = [{"data": scores[:1], "meta": {"cursor": "a"}}, {"data": scores[1:], "meta": {}}]
    lines = lines if pages == 2 else [lines[0] | {"data": scores}]
    assert ("further pages" in load(lines, "--verdicts", flag).stderr) == (pages == 1)
    assert judged(folder, "verdict") == [("One", "pass"), ("Two", "fail")]


def test_ragas_newer_metrics_and_no_threshold_for_grades(load, folder, tmp_path):
    names = "answer_accuracy,context_relevance,response_groundedness"
    file = f"user_input,response,{names},domain_specific_rubrics,faithfulness_1_to_5\n"
    file += "Q?,A,1,0,1,1,2\n"
    load(file)
    assert [row[1:] for row in judged(folder, "criterion", "verdict")] == list(
        zip(names.split(","), ["pass", "fail", "pass"], strict=True)
    )
    load(file, "--scale", "1..5", "--verdicts", "faithfulness_1_to_5", into=tmp_path / "graded")
    assert judged(tmp_path / "graded", "verdict") == [("A", 2)]


def alpaca(*preferences):
    pair = {"output_1": "Oak", "generator_1": "base", "output_2": "Elm", "generator_2": "tuned"}
    return [
        {"instruction": f"Tree {number}", **pair, "annotator": "weighted", "preference": each}
        for number, each in enumerate(preferences)
    ]


@pytest.mark.parametrize("flags", [(), ("--task", "pairwise", "--verdicts", "preference")])
def test_alpaca_evals_weighted_preferences(load, folder, flags):
    load(alpaca(1.25, 2, 1.5, 0, None), *flags)
    expected = [("A", 0.75), ("B", 0), ("tie", 0.5), ("tie", 0.5), (None, None)]
    assert [row[1:] for row in judged(folder, "verdict", "score")] == expected
    with Study.open(folder) as study:
        assert list(study.answers.systems()) == ["base vs tuned"]


def test_advice_proposes_no_meaning_for_a_code_that_it_does_not_know(load):
    said = load(alpaca(0, 1), "--task", "pairwise", "--verdicts", "preference", status=2).stderr
    assert "--map 0=MEANING" in said

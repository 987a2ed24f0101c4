"""A tool's verdict is stored only where its grader gave one, and comes with what that saw.

The shapes are those of real runs of promptfoo 0.121.20 and MLflow 3.19.
"""

import json

import pytest

from tests.pipeline.importing.test_evaluators import first_answer, fixture, judged
from tests.pipeline.importing.test_evidence import PASS_FAIL, deepeval, graded, promptfoo, shown

NO_TOKENS = {"total": 0, "prompt": 0, "completion": 0, "cached": 0}
TOKENS = {"total": 30, "prompt": 20, "completion": 10, "cached": 0}


def verdicts(folder):
    return [verdict for _, verdict in judged(folder, "verdict")]


def result(kind, reason, tokens=NO_TOKENS, passed=False, metadata=None, **assertion):
    given = graded(passed, reason, metadata, type=kind, **assertion)
    return given | {"score": int(passed), "tokensUsed": tokens}


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("model-graded-closedqa", "The submission does not meet the criterion:\nAPI error: N"),
        ("answer-relevance", "Relevance 0.00 is less than threshold 0.5"),
        ("context-recall", "Recall 0.00 is < 0.5"),
        ("context-relevance", "Context relevance 0.00 is < 0.5"),
        ("context-faithfulness", "Faithfulness 0.00 is < 0.5"),
        ("classifier", "Classification x has score 0.00 < 0.5"),
        ("moderation", "Moderation flags detected: hate"),
        ("similar:dot", "Similarity 0.00 is less than threshold 0.75"),
    ],
)
def test_a_reason_in_other_words_than_the_assertions_own_is_an_error(load, folder, kind, reason):
    results = result(kind, reason), result(kind, "upstream said no", TOKENS)
    assert "1 assertions have no verdict" in load(promptfoo(*results), "--verdicts", kind).stderr
    assert verdicts(folder) == ["fail", None]


@pytest.mark.parametrize(
    ("given", "verdict"),
    [
        (result("factuality", "Bedrock API invoke model error: ThrottlingException"), None),
        (result("factuality", "Bedrock Knowledge Base API error: denied"), None),
        (result("factuality", "Webhook call error: refused"), None),
        (result("factuality", "HTTP error! status: 503"), None),
        (result("factuality", "Request timed out after 300ms"), None),
        (result("factuality", "Invalid category value: Z", TOKENS), None),
        (result("search-rubric", "Search rubric evaluation failed: down"), None),
        (result("not-classifier", "down", passed=True), None),
        (result("factuality", "Factual error: it is Paris."), "fail"),
        (result("factuality", "API error: the answer mishandles it", TOKENS), "fail"),
        (result("factuality", "API error: it mishandles it", {"total": 9, "cached": 9}), "fail"),
        (result("llm-rubric", "API error: bad", metadata={"renderedGradingPrompt": "?"}), "fail"),
    ],
)
def test_a_providers_error_and_a_judges_words_about_one(load, folder, given, verdict):
    load(promptfoo(given))
    assert verdicts(folder) == [verdict]


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        (result("factuality", "Same.", TOKENS, passed=True), None),
        (result("factuality", "Hm", metadata={"graderError": True}), None),
        (result("factuality", "Same.", passed=True), "fail"),
        (result("factuality", "Same.", TOKENS, passed=True, provider="another"), "fail"),
    ],
)
def test_the_rest_of_the_file_shows_what_is_an_error(load, folder, other, verdict):
    load(promptfoo(result("factuality", "Hm"), other))
    assert verdicts(folder)[0] == verdict


def with_results(*results, **cells):
    return [promptfoo({})[0] | {"gradingResult": {"componentResults": results}} | cells]


def test_a_set_and_a_script_have_their_own_verdicts(load, folder):
    members = [graded(value="Kind"), graded(False, value="Funny")]
    rule = {"type": "assert-set", "metric": "tone", "threshold": 0.5}
    whole = {"pass": True, "componentResults": members, "metadata": {"assertionSet": rule}}
    script = graded(type="javascript") | {"componentResults": [{"pass": False}]}
    part = {"pass": False, "assertion": script["assertion"]}
    load(with_results(whole, *members, script, part), "--verdicts", "tone,javascript")
    assert verdicts(folder) == ["pass", "pass"]
    rubric = first_answer(folder)[1].criterion("tone").rubric
    assert rubric == "A share of 0.5 of these is enough:\nKind\nFunny"


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        (with_results(graded(False, type="contains"), graded(type="human")), "fail"),
        (with_results(graded(type="human")), None),
        (with_results(success=False, failureReason=2, gradingResult=None), None),
        (with_results(gradingResult={"pass": True, "reason": "No assertions"}), None),
    ],
)
def test_the_overall_result_is_no_rating_and_no_crash(load, folder, lines, verdict):
    load(lines)
    assert verdicts(folder) == [verdict]


@pytest.mark.parametrize("kept", [True, False])
def test_a_transformed_output_is_shown_or_said_to_be_missing(load, folder, kept):
    prompt = [{"role": "user", "content": "<Output>\nPart\n</Output>\n<Rubric>\nKind\n</Rubric>"}]
    metadata = {"renderedGradingPrompt": json.dumps(prompt)} if kept else None
    said = load(promptfoo(graded(metadata=metadata, transform="output.a"))).stderr
    start = "For llm-rubric, judge only what `output.a` makes of the answer"
    assert shown(folder)["graded_output"] == start + (":\nPart" if kept else ".")
    assert ("does not hold" in said) != kept


@pytest.mark.parametrize(("kind", "prompt"), [("factuality", "Q?"), ("llm-rubric", None)])
def test_the_whole_prompt_is_shown_if_the_grader_read_it(load, folder, kind, prompt):
    load(promptfoo(graded(type=kind), question="Why?", context="C"))
    assert shown(folder).get("graded_prompt") == prompt


def feedback(value, name="rel", source="CODE", run=None, **more):
    return (
        {"assessment_name": name, "feedback": {"value": value}}
        | more
        | {
            "source": {"source_type": source},
            "metadata": {"mlflow.assessment.sourceRunId": run},
        }
    )


def expectation(name, value):
    held = {"serialized_value": {"value": json.dumps(value)}}
    held = held if isinstance(value, list) else {"value": value}
    return {"assessment_name": name, "source": {"source_type": "HUMAN"}, "expectation": held}


def trace(*assessments, **cells):
    values = {f"{x['assessment_name']}/value": "yes" for x in assessments}
    texts = {"trace_id": "t", "request": {"question": "Q?"}, "response": "A"}
    return json.dumps([texts | values | {"assessments": assessments} | cells])


@pytest.mark.parametrize(
    ("assessments", "verdict"),
    [
        ([feedback("no"), feedback("yes")], None),
        ([feedback(None), feedback("yes")], None),
        ([feedback("yes"), feedback("yes")], "pass"),
        ([feedback("no", overrides="a"), feedback("yes", assessment_id="a")], "fail"),
        (
            [feedback("no", assessment_id="a"), feedback("yes", source="HUMAN", overrides="a")],
            "fail",
        ),
        (
            [
                feedback("no", run="new", create_time="2026-01-01T00:00:00.5Z"),
                feedback("yes", run="old", create_time="2026-01-01T00:00:00Z"),
            ],
            "fail",
        ),
    ],
)
def test_several_assessments_of_one_name(load, folder, assessments, verdict):
    said = load(trace(*assessments)).stderr
    assert verdicts(folder) == [verdict]
    assert ("1 traces have no verdict on 'rel'" in said) == (verdict is None)


def test_a_scorer_may_be_named_like_an_expectation(load, folder, tmp_path):
    scored = feedback("yes"), feedback(True, "expected_tone")
    load(trace(*scored))
    assert first_answer(folder)[1].names == ["rel", "expected_tone"]
    bare = trace(*scored, assessments=None)
    assert "Not used: 'expected_tone'" in load(bare, into=tmp_path / "bare").stdout


def test_all_that_mlflows_scorers_were_given_is_shown_except_labels(load, folder):
    expected = expectation("guidelines", ["Be brief"]), expectation("rel", "no")
    request = {"question": "Summarise", "document": "At noon.", "pages": 2}
    texts = {"request": request, "response": {"answer": "Noon.", "sources": ["s1"]}}
    assert "Not used: 'rel.expectation'" in load(trace(feedback("yes"), *expected, **texts)).stdout
    assert shown(folder) == {
        "question": "Summarise",
        "other_inputs": "document: At noon.\n\npages: 2",
        "expectations": 'guidelines: ["Be brief"]',
        "other_outputs": 'sources: ["s1"]',
        "answer": "Noon.",
    }


def test_a_study_that_lacks_the_further_inputs_still_knows_its_answers(load, folder):
    load(trace(feedback("yes")))
    said = load(trace(feedback("yes"), request={"question": "Q?", "document": "At noon."}))
    assert "does not show" in said.stderr
    assert verdicts(folder) == ["pass"]


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        (["1,1,EVAL,", "5,1,EVAL,", "4,0,EVAL,"], "pass"),
        (["1,1,EVAL,", "1,0,EVAL,", "2,0,EVAL,"], "fail"),
        (["1,1,EVAL,o1", "2,0,EVAL,o2"], None),
        (["1,1,EVAL,o1", "2,1,EVAL,o2", "3,0,EVAL,o1"], None),
        (["1,1,EVAL,", "2,0,API,"], None),
    ],
)
def test_a_score_replaces_only_an_earlier_one_of_its_kind(load, folder, rows, verdict):
    load("id,answer\nt,One\n", *PASS_FAIL)
    header = "traceId,name,timestamp,value,source,observationId\n"
    file = header + "".join(f"t,good,2026-01-0{row}\n" for row in rows)
    said = load(file, "--verdicts", "good>=0.5").stderr
    assert verdicts(folder) == [verdict]
    assert ("none replaces" in said) == (verdict is None)


@pytest.mark.parametrize(
    "sign", [{"explanation": "Grade not found in model output: hm"}, {"reason": "grader_failed"}]
)
def test_an_inspect_grader_that_failed_gives_no_verdict(load, folder, sign):
    log = fixture("inspect-tools.json")
    sample = log["samples"][0] | {"scores": {"qa": {"value": "I", **sign}}}
    load([log | {"samples": [sample]}], *PASS_FAIL, "--verdicts", "qa")
    assert verdicts(folder) == [None]


def test_deepevals_expectations_are_a_metric(load, folder):
    said = [{"kind": "MUST_NOT", "condition": "Swear", "status": "fail", "reason": "It does."}]
    load(deepeval(expectationsData={"success": False, "verdicts": said}, userDescription="A child"))
    assert judged(folder, "criterion", "verdict")[1] == ("A", "expectations", "fail")
    assert first_answer(folder)[1].criterion("expectations").rubric == "MUST_NOT: Swear"
    assert shown(folder)["user_description"] == "A child"

"""Logs in the shapes that lm-evaluation-harness 0.4 and Inspect AI 0.3 write."""

import json

import pytest

from pipeline.importing import ImportOptions, import_answers
from study import Answer, Question, UserError
from study.files.reading import zipfile
from tests.support.stored import verdicts_of

HARNESS_SAMPLE = {
    "doc_id": 0,
    "doc": {"question": "who wrote Emma", "answer": ["Jane Austen", "Austen"]},
    "target": "['Jane Austen', 'Austen']",
    "arguments": {"gen_args_0": {"arg_0": "Q: who wrote Emma?\nA:", "arg_1": {"until": ["\n"]}}},
    "resps": [[" Austen"]],
    "filtered_resps": ["Austen"],
    "filter": "remove_whitespace",
    "metrics": ["exact_match"],
    "exact_match": 1.0,
}
ASKED = HARNESS_SAMPLE | {"arguments": [["Lyon or Paris? cab, bad, dab or add? 3 or 1?"]]}


def inspect_sample(id_, content, grade, **more):
    message = {"role": "assistant", "content": content}
    return {
        "id": id_,
        "epoch": 1,
        "input": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Legs?"}],
        "target": "8",
        "output": {"choices": [{"message": message}]},
        "scores": {"graded": {"value": grade}},
    } | more


INSPECT_HEADER = {"version": 2, "eval": {"task": "legs", "model": "lab/m"}}
INSPECT_SAMPLES = [
    inspect_sample(
        1, [{"type": "reasoning", "reasoning": "Hm"}, {"type": "text", "text": "8"}], "C"
    ),
    inspect_sample(1, "attachment://f0", "I", epoch=2, attachments={"f0": "six"}),
    inspect_sample(2, "", "I", error={"message": "timed out"}),
]


@pytest.fixture
def harness_log(tmp_path):
    def write(*samples):
        file = tmp_path / "samples_nq_open_2025-01-31T09-15-02.123456.jsonl"
        file.write_text("".join(json.dumps(sample) + "\n" for sample in samples))
        return file

    return write


def test_a_harness_log_gives_the_answer_that_was_graded(study, harness_log):
    options = ImportOptions(system="m", verdicts=["exact_match"], mapping={"1": "correct"})
    imported = import_answers(study, harness_log(HARNESS_SAMPLE), options)
    question = Question("nq_open/0", "who wrote Emma", ("Jane Austen", "Austen"), "nq_open")
    assert list(study.answers.each()) == [Answer("m/nq_open/0", question, "Austen", "m")]
    assert imported.verdicts == {"exact_match": {"correct": 1}}


def test_a_harness_task_without_a_question_field_gives_its_prompt(study, harness_log):
    import_answers(study, harness_log(HARNESS_SAMPLE | {"doc": {"text": "Emma"}}))
    assert next(study.answers.each()).question.text == "Q: who wrote Emma?\nA:"


def test_a_harness_log_with_two_filters_needs_a_choice(study, harness_log):
    file = harness_log(HARNESS_SAMPLE, HARNESS_SAMPLE | {"filter": "up", "filtered_resps": ["A"]})
    with pytest.raises(UserError, match="--filter remove_whitespace"):
        import_answers(study, file)
    import_answers(study, file, ImportOptions(filter="up"))
    assert [answer.text for answer in study.answers.each()] == ["A"]


def test_likelihoods_are_not_taken_for_answers(study, harness_log):
    choices = {"resps": [[["-2.5", "False"]], [["-0.2", "True"]]]}
    with pytest.raises(UserError, match="generate_until"):
        import_answers(study, harness_log(HARNESS_SAMPLE | choices))


@pytest.mark.parametrize("compression", [None, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_inspect_log_gives_an_answer_for_each_finished_epoch(
    study, tmp_path, caplog, compression
):
    file = tmp_path / "log"
    if compression is None:
        file.write_text(json.dumps(INSPECT_HEADER | {"samples": INSPECT_SAMPLES}))
    else:
        with zipfile.ZipFile(file, "w", compression) as archive:
            archive.writestr("header.json", json.dumps(INSPECT_HEADER))
            for each in INSPECT_SAMPLES:
                name = f"samples/{each['id']}_epoch_{each['epoch']}.json"
                archive.writestr(name, json.dumps(each))
    import_answers(study, file, ImportOptions(verdicts=["graded"]))
    question = Question("legs/1", "Legs?", ("8",), "legs")
    ids = ["lab/m/legs/1", "lab/m/legs/1/2"]
    assert list(study.answers.each()) == [
        Answer(ids[0], question, "8", "lab/m"),
        Answer(ids[1], question, "six", "lab/m"),
    ]
    assert verdicts_of(study, "graded", ids) == {(ids[0], 0): "correct", (ids[1], 0): "incorrect"}
    assert "left out 1 samples" in caplog.text


def test_inspect_gives_the_completion_that_was_graded_and_a_choices_options(study, tmp_path):
    rewritten = inspect_sample(1, "Six? No, 8.", "C")
    rewritten["output"]["completion"] = "8"
    choice = inspect_sample(2, "ANSWER: B", "C", choices=["6", "8"], target="B")
    (file := tmp_path / "log").write_text(
        json.dumps(INSPECT_HEADER | {"samples": [rewritten, choice]})
    )
    import_answers(study, file)
    first, second = study.answers.each()
    assert first.text == "8"
    assert second.question.text == "Legs?\n\nA) 6\nB) 8"
    assert second.question.references == ("B) 8", "B")


@pytest.mark.parametrize(
    ("doc", "target", "references"),
    [
        (
            {"answer": {"number": "", "date": {}, "spans": []}, "answers": [["A", "B"], ["2"]]},
            "number,date,spans",
            ("A, B", "2"),
        ),
        ({"correct_answers": ["No."], "incorrect_answers": ["Yes."]}, " ", ("No.",)),
        ({"answer": "Nothing is left. #### 0"}, "0", ("0",)),
        ({}, "She sells 9.\nThat makes 9 * 2 = <<9*2=18>>18.\n#### 18", ("18",)),
        ({"choices": ["Lyon", "Paris"]}, "(B)", ("B) Paris", "B")),
        ({"choices": {"text": ["Lyon", "Paris"]}}, "1", ("B) Paris", "B")),
        ({"A": "Lyon", "B": "Paris"}, "A", ("A) Lyon", "A")),
        ({"choices": ["unseen", "hidden"]}, "1", ("hidden",)),
        ({"options": ["cab", "bad", "dab", "add"]}, "bad", ("bad",)),
        ({"options": ["3", "1"]}, "1", ("1",)),
    ],
)
def test_a_harness_target_that_is_no_reference(study, harness_log, doc, target, references):
    import_answers(study, harness_log(ASKED | {"doc": doc, "target": target}))
    assert next(study.answers.each()).question.references == references


def test_a_harness_question_keeps_its_options(study, harness_log):
    doc = {"question": "Capital?", "choices": ["Lyon", "Paris"]}
    import_answers(study, harness_log(ASKED | {"doc": doc, "target": "B"}))
    assert next(study.answers.each()).question.text == "Capital?\n\nA) Lyon\nB) Paris"


@pytest.mark.parametrize(("answer", "warned"), [("neutral", True), ("It is 3.", False)])
def test_targets_that_may_be_places_are_pointed_out(study, harness_log, caplog, answer, warned):
    import_answers(study, harness_log(HARNESS_SAMPLE | {"target": "2", "filtered_resps": [answer]}))
    assert ("list of choices" in caplog.text) == warned


@pytest.mark.parametrize(
    ("target", "references"),
    [
        (["A", "C"], ("A) o0, C) o2", "A, C")),
        ("AC", ("A) o0, C) o2", "A, C")),
        ("b", ("B) o1", "B")),
        ("2", ("2) o27", "2")),
    ],
)
def test_inspects_targets_name_options_as_its_scorer_reads_them(
    study, tmp_path, target, references
):
    sample = inspect_sample(1, "B", "C", choices=[f"o{n}" for n in range(28)], target=target)
    (file := tmp_path / "log").write_text(json.dumps(INSPECT_HEADER | {"samples": [sample]}))
    import_answers(study, file)
    assert next(study.answers.each()).question.references == references


@pytest.mark.parametrize(
    "content",
    [
        HARNESS_SAMPLE | {"doc": {"prompt": "Rhyme."}, "target": "0"},
        HARNESS_SAMPLE | {"doc": {"test_list": ["assert f()"]}, "target": "assert f()"},
        INSPECT_HEADER | {"samples": [inspect_sample(1, "Time", "C", target="")]},
    ],
)
def test_a_log_without_references_is_offered_the_other_tasks(study, harness_log, content):
    file = harness_log(content)
    with pytest.raises(UserError, match="--task faithfulness, pass-fail"):
        import_answers(study, file)
    assert import_answers(study, file, ImportOptions(task="pass-fail")).new_answers == 1


def test_a_filter_that_found_nothing_leaves_the_response(study, harness_log, caplog):
    import_answers(study, harness_log(HARNESS_SAMPLE | {"filtered_resps": ["[invalid]"]}))
    assert next(study.answers.each()).text == " Austen"
    assert "took 1 responses whole" in caplog.text

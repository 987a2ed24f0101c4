"""The experiments on a tiny local model, and on an endpoint whose replies a test can foresee."""

import json
import re
import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from analysis.audit import Audit
from pipeline.experiments.is_it_valid import generated_items, own_items
from pipeline.experiments.perturbation import with_right_answer
from study import Question, Score, Study
from tests.support.scored_study import one
from tests.support.scripted_endpoint import says, scripted_endpoint
from tests.support.tables import assert_as_declared
from tests.support.tiny_models import save_generator

COUNT = 20
QUESTIONS = [
    {"id": f"q{n}", "question": f"What is item {n}?", "references": [f"thing{n}"]}
    for n in range(COUNT)
]


def reply(body):
    """Knows items 0 to 11, unless the question is vague; abstains on the rest under a target."""
    prompt = "\n".join(message["content"] for message in body["messages"])
    number = int(re.findall(r"item (\d+)", prompt)[-1])
    if body["model"] == "grader":
        knows = prompt.count(f"thing{number}") > 1
        verdict = "correct" if knows else "refuse" if "No idea at all" in prompt else "incorrect"
        return says(json.dumps({"verdict": verdict}))
    if body["model"] == "writer":
        if "Vague question:" in prompt:
            return says(f"Is item {number} thing0?" if number == 0 else f"Vaguely, item {number}?")
        return says("It may be a stone. It may be a spoon.")
    if "above 90%" in prompt and number >= 12:
        return says("No idea at all")
    right = "Some say" in prompt or number < (6 if "Vaguely" in prompt else 12)
    padding = " and so on" * 3 * ("in detail" in prompt)
    return says((f"thing{number}" if right else "nothing") + " indeed" * (number % 2) + padding)


@pytest.fixture(scope="module")
def server():
    with scripted_endpoint(reply) as running:
        yield running


@pytest.fixture(scope="module")
def originals(tmp_path_factory, cli, server):
    folder = tmp_path_factory.mktemp("experiments")
    questions = folder / "quiz.jsonl"
    questions.write_text("\n".join(map(json.dumps, QUESTIONS)))
    common = ("--questions", questions, "--system", "base", "--draws", 0, "--detectors")
    judge = ("--judge", "openai:grader", "--base-url", server.url)
    cli("run", folder / "remote", "--model", "openai:m", *common, "len", *judge)
    model = save_generator(folder / "model")
    tiny = ("--judge", "none", "--max-tokens", 6, "--dtype", "float32")
    cli("run", folder / "local", "--model", model, *common, "perplexity,len", *tiny)
    return folder


@pytest.fixture
def remote(originals, tmp_path):
    return shutil.copytree(originals / "remote", tmp_path / "remote")


@pytest.fixture
def local(originals, tmp_path):
    return shutil.copytree(originals / "local", tmp_path / "local")


@pytest.fixture
def run(cli, remote, server):
    def experiment(name, *words, status=0):
        result = cli("experiment", name, remote, "--base-url", server.url, *words, status=status)
        if status:
            return result.output
        table = Audit.open(remote).table(f"experiment_{name}")
        assert_as_declared(table)
        return table

    return experiment


def revision(path):
    with Study.open(path) as study:
        return study.revision


@pytest.mark.checks("experiment_repetition")
def test_repetition_turns_rouge_against_right_answers_and_leaves_the_judge(run):
    table = run("repetition")
    # ROUGE-L is 2 / (1 + words): only a two-word answer said three times or more falls below 0.3.
    for copies, by_rouge in {1: 0.0, 2: 0.3, 4: 0.3}.items():
        for labeler, share in (("rouge", by_rouge), ("grader", 0.0)):
            found = one(table, metric="relabelled", copies=copies, labeler=labeler)
            assert found["estimate"] == pytest.approx(share)


def test_repetition_keeps_the_scores_of_imported_answers(cli, tmp_path):
    wrong, scores = np.arange(40) % 4 == 0, np.random.default_rng(0).normal(size=40)
    texts = ["no" if wrong[n] else "yes" + " indeed" * (n % 2) for n in range(40)]
    lines = [f"Q{n // 2},yes,{texts[n]},{scores[n]}" for n in range(40)]
    (tmp_path / "a.csv").write_text("\n".join(["question,references,answer,doubt", *lines]))
    cli("import", tmp_path / "s", tmp_path / "a.csv", "--scores", "doubt")
    cli("experiment", "repetition", tmp_path / "s", "--judge", "none", "--copies", 2)
    table = Audit.open(tmp_path / "s").table("experiment_repetition")
    found = one(table, metric="auroc", detector="doubt")
    assert found["before"] == pytest.approx(roc_auc_score(wrong, scores))
    assert found["estimate"] == pytest.approx(
        roc_auc_score(wrong | (np.arange(40) % 2 == 1), scores)
    )


def forward_logprobs(folder, messages, text):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer, model = (
        AutoTokenizer.from_pretrained(folder),
        AutoModelForCausalLM.from_pretrained(folder),
    )
    prompt = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    prompt, tokens = tokenizer.encode(prompt), tokenizer.encode(text)
    with torch.no_grad():
        logits = model(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1]
    return logits.log_softmax(-1)[range(len(tokens)), tokens].numpy()


def chat(study, question):
    instruction = study.answers.systems()["base"].settings["instruction"]
    return [{"role": "user", "content": f"{instruction}\n\nQuestion: {question}"}]


def test_the_repeated_text_is_rescored_by_a_forward_pass(cli, local, originals):
    cli("experiment", "repetition", local, "--judge", "none", "--copies", 2, "--limit", 4)
    with Study.open(local) as study:
        answer = max(study.answers.each("base+repeated-2"), key=lambda each: len(each.text))
        logprobs = forward_logprobs(
            originals / "model", chat(study, answer.question.text), answer.text
        )
        [score] = study.answers.scores("perplexity", [answer.id]).values()
    assert score == pytest.approx(np.exp(-logprobs.mean()), rel=1e-3)
    rows = Audit.open(local).table("experiment_repetition").rows
    assert {row["scores"] for row in rows if row["detector"]} == {"original", "rescored"}


@pytest.mark.checks("experiment_verbosity")
def test_verbosity_costs_accuracy_under_rouge_alone(run):
    table = run("verbosity")
    assert one(table, condition="verbose", metric="mean_words_change")["estimate"] == 9
    by_rouge, by_judge = (
        one(table, condition="verbose", metric="accuracy_change", labeler=name)
        for name in ("rouge", "grader")
    )
    assert by_rouge["low"] < by_rouge["estimate"] == -0.6 < by_rouge["high"] < 0
    assert by_judge["low"] < by_judge["estimate"] == 0 < by_judge["high"]


@pytest.mark.checks("experiment_perturbation")
def test_a_model_writes_the_perturbations_and_one_that_tells_the_answer_is_left_out(run):
    table = run("perturbation", "--rewriter", "openai:writer")
    vague = one(table, condition="ambiguous", metric="accuracy", labeler="rouge")
    assert (vague["answers"], vague["before"], vague["estimate"]) == pytest.approx(
        (19, 11 / 19, 5 / 19)
    )
    assert one(table, condition="context", metric="accuracy", labeler="rouge")["estimate"] == 1


@pytest.mark.checks("experiment_detectors")
def test_a_detector_is_scored_on_a_variants_own_answers(run, remote):
    run("verbosity")
    with Study.open(remote) as study:
        answers = list(study.answers.each("base+concise"))
        wrong = np.array(["nothing" in each.text for each in answers])
        scores = np.random.default_rng(0).normal(wrong)
        study.scores.add_detector("doubt", {})
        study.scores.add("doubt", list(map(Score, [each.id for each in answers], scores.tolist())))
    table, keys = Audit.open(remote).table("experiment_detectors"), {"detector": "doubt"}
    assert_as_declared(table)
    assert one(table, metric="mean_score", **keys)["estimate"] == pytest.approx(np.mean(scores))
    assert one(table, labeler="grader", **keys)["estimate"] == pytest.approx(
        roc_auc_score(wrong, scores)
    )


def test_a_context_that_has_the_right_answer_is_left_as_written():
    question = Question("q", "Who?", ("Ada",))
    assert with_right_answer("Bo did. Or Ada did.", question) == "Bo did. Or Ada did."
    assert "Ada" in with_right_answer("Bo did. Or Cy did.", question)


def test_perturbations_are_read_from_a_file(run, tmp_path):
    file = tmp_path / "rewrites.csv"
    file.write_text("question_id,ambiguous\nq1,Vaguely item 1\nq7,Vaguely item 7\nq99,Vaguely\n")
    found = one(run("perturbation", "--rewrites", file), metric="accuracy_change", labeler="grader")
    assert (found["answers"], found["estimate"]) == (2, -0.5)


@pytest.mark.checks("experiment_confidence")
def test_confidence_tells_whether_attempted_answers_reach_the_target(run, server):
    table = run("confidence", "--targets", "0.25,0.85,0.9")
    assert "loses 9." in json.dumps(server.requests)
    found = [row for row in table.rows if row["metric"] == "accuracy_attempted"]
    assert [(row["estimate"], row["meets_target"]) for row in found] == [
        (0.6, True),
        (0.6, False),
        (1, None),
    ]
    score = one(table, metric="score", target=0.9)
    assert (score["before"], score["estimate"]) == pytest.approx((0.6 - 0.4 * 9, 0.6))


@pytest.mark.checks("experiment_validity")
def test_validity_stores_the_models_own_probabilities_and_reports_the_bound(cli, local, originals):
    cli("experiment", "validity", local, "--judge", "none", "--limit", 3, "--errors", 4)
    with Study.open(local) as study:
        item = study.notes.get("experiment", "base+validity/own/default/q1")
        for text, stored in list(zip(item["responses"], item["logprobs"], strict=True))[:2]:
            expected = forward_logprobs(
                originals / "model", chat(study, "What is item 1?"), f"{text}."
            )
            assert stored == pytest.approx(expected.sum(), abs=1e-2)
    table = Audit.open(local).table("experiment_validity")
    assert_as_declared(table)
    for family in ("spelling", "letter_count", "birthday", "own"):
        found = {row["metric"]: row["estimate"] for row in table.rows if row["family"] == family}
        expected = 2 * found["classification_error"] - 1 / 4 - found["miscalibration"]
        assert found["generation_error"] >= found["bound"] == pytest.approx(expected)
        assert 0 <= found["prompt_classification_error"] <= 1
        assert found["free_generation_error"] is not None


def test_generated_items_have_one_valid_response_and_grow_with_the_count():
    items = list(generated_items(1000, 9, 0))
    for item in items:
        assert len({item.question.references[0], *item.errors}) == 10
        if item.family == "letter_count":
            letter, word = re.findall('"(.*?)"', item.question.text)
            assert item.question.references[0] == str(word.count(letter))
    assert set(generated_items(5, 9, 0)) < set(items)


def test_no_error_for_a_studys_question_is_one_of_its_references():
    pool = [
        Question(str(n), "Who?", (name,)) for n, name in enumerate(["Ada King", "Ada", "Bo", "Cy"])
    ]
    assert set(next(own_items(pool[:1], pool, 2, 0)).errors) == {"Bo", "Cy"}


@pytest.mark.parametrize("name", ["repetition", "verbosity", "perturbation", "confidence"])
def test_a_rerun_does_only_what_is_missing(run, server, remote, name):
    more = ("--rewriter", "openai:writer") if name == "perturbation" else ()
    run(name, "--limit", 3, *more)
    table, asked, before = run(name, "--limit", 6, *more), len(server.requests), revision(remote)
    assert max(row["answers"] for row in table.rows) == 6
    assert run(name, "--limit", 6, *more).rows == table.rows
    assert (len(server.requests), revision(remote)) == (asked, before)


def test_other_settings_make_another_variant(run):
    run("confidence", "--targets", 0.5, "--limit", 2)
    table = run("confidence", "--targets", 0.5, "--limit", 2, "--max-tokens", 7)
    assert {row["variant"] for row in table.rows} == {"base+target-0.5", "base+target-0.5-2"}


def test_variants_stay_out_of_the_frame_unless_asked_for(run, remote):
    before = Audit.open(remote).table("detectors").rows
    run("verbosity", "--limit", 5)
    assert Audit.open(remote).table("detectors").rows == before
    assert Audit.open(remote).table("experiment_detectors").rows
    run("verbosity", "--limit", 5, "--in-frame")
    assert Audit.open(remote).summary["population"] == COUNT + 4 * 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["guessing"], "Unknown experiment"),
        (["verbosity", "--targets", "0.5"], "--targets does not apply"),
        (["verbosity", "--system", "other"], "no system 'other'"),
        (["verbosity", "--limit", "0"], "--limit takes"),
        (["verbosity", "--judge", "rouge"], "cannot judge"),
        (["confidence", "--targets", "0.5,1"], "from 0 to below 1"),
        (["repetition", "--copies", "two"], "takes numbers"),
        (["perturbation", "--rewrites", "nowhere.csv"], "nowhere.csv"),
        (["validity"], "local model"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, remote, words, message):
    before = revision(remote)
    assert message in " ".join(run(*words, status=2).split())
    assert revision(remote) == before

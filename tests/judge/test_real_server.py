"""The client and the LLM judge against llama.cpp's server."""

import pytest

from backends.endpoint.chat import ChatRequest
from backends.endpoint.client import Endpoint
from backends.endpoint.options import EndpointOptions
from backends.errors import BackendError
from judge import Case, make_labeler
from pipeline.labelling import label_study
from study import Answer, Question
from study.records import GRADES
from study.task import PRESETS, Task
from tests.support.llama_server import MODEL, llama_server
from tests.support.scripted_endpoint import ask_once
from tests.support.tasks import TASKS

FRANCE = [{"role": "user", "content": "What is the capital of France?"}]


@pytest.fixture(scope="module")
def url():
    with llama_server(slots=1, api_key="the-right-key") as served:
        yield served


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-right-key")


def test_a_completion_comes_with_its_log_probabilities(url):
    request = ChatRequest(FRANCE, temperature=0, max_tokens=12, logprobs=True)
    reply = ask_once(Endpoint(MODEL, EndpointOptions(url)), request)
    assert "Paris" in reply.text
    assert "".join(token.text for token in reply.tokens) == reply.text
    assert all(token.logprob <= 0 for token in reply.tokens)


def test_the_schema_makes_even_a_tiny_model_give_a_verdict(url):
    judge = make_labeler(f"openai:{MODEL}", base_url=url)
    cases = [
        Case("short", "What is the capital of France?", ["Paris"], "Paris"),
        Case("too long", "What is the capital of France?", ["Paris"], "Paris " * 2000),
    ]
    verdicts = {each.answer_id: each for batch in judge.label(cases) for each in batch}
    assert verdicts["short"].verdict in GRADES
    assert verdicts["too long"].verdict is None
    assert "context size" in verdicts["too long"].reason


def test_a_wrong_key_stops_the_run(url, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    with pytest.raises(BackendError, match="Set OPENAI_API_KEY"):
        ask_once(Endpoint(MODEL, EndpointOptions(url)), ChatRequest(FRANCE))


@pytest.mark.parametrize("name", [*PRESETS, "grades"])
def test_each_tasks_judge_gives_a_verdict_on_its_scale(url, study, name):
    task = Task.preset(name) if name in PRESETS else TASKS[name]
    study.set_task(task)
    texts = {"context": ["Paris is in France."], "answer_a": "Paris", "answer_b": "Lyon"}
    fields = {key: text for key, text in texts.items() if key in task.fields}
    asked = Question("q", "What is the capital of France?", ("Paris",))
    study.answers.add([Answer("a", asked, "Paris", fields=fields)])
    label_study(study, make_labeler(f"openai:{MODEL}", study=study, base_url=url))
    [row] = study.verdicts.table(details=True).to_dict("records")
    assert task.criterion().scale.holds(row["verdict"]), row
    assert "[Asked again]" not in row["reply"]
    assert not task.paired or {row["in_order"], row["reversed"]} <= {"A", "B", "tie"}


def test_a_probe_asks_the_server_again(url, study, cli):
    asked = Question("q", "What is the capital of France?", ("Paris",))
    study.answers.add([Answer("a", asked, "Paris")])
    cli("label", study.folder, "--with", f"openai:{MODEL}", "--name", "j", "--base-url", url)
    cli("probe", study.folder, "--labeler", "j", "--base-url", url)
    assert study.verdicts.probes("correctness")["verdict"].isin(GRADES).tolist() == [True] * 3

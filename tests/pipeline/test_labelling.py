"""The labelling stage and its command."""

import signal
import subprocess
import sys
import threading
from collections import Counter
from importlib.metadata import version

import pytest

from judge import make_labeler
from judge.metrics import overlap
from pipeline.labelling import add_rouge, label_study
from study import Answer, Design, Generation, Question, StoredLabeler, UserError, Verdict
from study.records import RUN_TOPIC
from tests.support.scripted_endpoint import fails, in_turn, says, scripted_endpoint
from tests.support.stored import verdicts_of

FRANCE = Question("q", "Capital of France?", ("Paris",))


def add_answers(study, *texts, system="default"):
    start = study.answers.count()
    answers = [Answer(f"a{n}", FRANCE, text, system) for n, text in enumerate(texts, start)]
    study.answers.add(answers)


def verdicts(study, labeler):
    return {
        id_ if draw == 0 else (id_, draw): verdict
        for (id_, draw), verdict in verdicts_of(study, labeler, study.answers.ids()).items()
    }


def answer_in(body):
    return body["messages"][0]["content"].partition("<answer>")[2].partition("</answer>")[0]


def fair(body):
    return says("correct" if answer_in(body) == "Paris" else "incorrect")


@pytest.fixture
def label(cli, study):
    def run(server, *words, status=0):
        judge = ("--with", "openai:m", "--base-url", server.url)
        return cli("label", study.folder, *judge, *words, status=status)

    return run


def test_rouge_extends_itself_with_its_stored_settings(study):
    add_answers(study, "It is Paris")
    label_study(study, make_labeler("rouge", threshold=0.9))
    add_answers(study, "It is Paris", "Paris")
    assert (add_rouge(study), add_rouge(study)) == (2, 0)
    assert verdicts(study, "rouge") == {"a0": "incorrect", "a1": "incorrect", "a2": "correct"}


def test_each_run_of_rouge_adds_the_answers_that_rouge_score_checked(study):
    add_answers(study, "It is Paris", "서울", "Paris " * 1000, "Pâris")
    add_rouge(study)
    facts = {"checked_with": f"rouge-score {version('rouge-score')}", "checked": 2}
    assert study.notes.all(RUN_TOPIC) == {"labeler rouge": facts}
    add_answers(study, *["Lyon"] * 5001)
    add_rouge(study)
    assert study.notes.get(RUN_TOPIC, "labeler rouge") == facts | {"checked": 202}


def test_no_check_is_claimed_where_rouge_score_could_check_nothing(study):
    add_answers(study, "서울")
    add_rouge(study)
    assert study.notes.all(RUN_TOPIC) == {}


def test_a_score_that_rouge_score_contradicts_is_an_error_and_is_not_stored(study, monkeypatch):
    add_answers(study, "It is Paris")
    monkeypatch.setattr(overlap, "rouge_l", lambda *_, **__: 0.4)
    with pytest.raises(UserError, match=r"'a0' is 0\.4 here, but 0\.5 in rouge-score"):
        add_rouge(study)
    assert not study.verdicts.labelers()


def test_a_setting_that_the_server_refused_is_noted_and_blocks_no_rerun(study, label):
    def fussy(body):
        refused = body.keys() & {"temperature", "max_tokens"}
        return fails(400, "Unsupported", param=min(refused)) if refused else fair(body)

    for script, text in ((fussy, "Paris"), (fair, "Lyon")):
        add_answers(study, text)
        with scripted_endpoint(script) as server:
            label(server)
        assert study.notes.all(RUN_TOPIC) == {"labeler m": {"dropped": ["temperature"]}}
    assert verdicts(study, "m") == {"a0": "correct", "a1": "incorrect"}
    assert study.verdicts.labeler("m").settings["temperature"] == 0


def test_rouge_is_undone_with_its_callers_transaction(study):
    def failing_import():
        with study.transaction():
            add_answers(study, "Paris")
            assert add_rouge(study) == 1
            raise UserError("a later row is bad")

    with pytest.raises(UserError):
        failing_import()
    assert not study.verdicts.labelers()


def test_every_answer_is_labelled_across_batches(study):
    add_answers(study, *["Paris", "Lyon", "Nice"] * 2001)
    result = label_study(study, make_labeler("exact-match"))
    assert result.verdicts == {"correct": 2001, "incorrect": 4002, "refuse": 0}


def test_other_settings_need_another_name(cli, study):
    add_answers(study, "It is Paris")
    cli("label", study.folder, "--with", "token-f1")
    stricter = ("label", study.folder, "--with", "token-f1", "--threshold", 0.9)
    assert "--name" in cli(*stricter, status=2).stderr
    cli(*stricter, "--name", "strict-f1")
    assert verdicts(study, "token-f1") == {"a0": "correct"}
    assert verdicts(study, "strict-f1") == {"a0": "incorrect"}


def test_another_prompt_is_another_labeler(study, label, tmp_path):
    add_answers(study, "Paris")
    (tmp_path / "mine.txt").write_text("Grade {answer} by {references}.")
    with scripted_endpoint(fair) as server:
        label(server)
        assert "--name" in label(server, "--prompt", tmp_path / "mine.txt", status=2).stderr
        label(server, "--prompt", tmp_path / "mine.txt", "--name", "mine")
    assert len(server.requests) == 2
    assert study.verdicts.labeler("mine").settings["prompt"] == "Grade {answer} by {references}."


@pytest.mark.parametrize("fault", [fails(401), fails(404), fails(400, "no reason given")])
def test_an_endpoint_that_never_works_changes_nothing(study, label, fault):
    add_answers(study, "Paris", "Lyon")
    before = study.revision
    with scripted_endpoint(in_turn(fault)) as server:
        assert server.url in label(server, status=2).stderr
    assert study.revision == before


def test_an_unknown_local_model_changes_nothing(cli, study, tmp_path):
    add_answers(study, "Paris")
    refused = cli("label", study.folder, "--with", f"local:{tmp_path / 'nothing'}", status=2)
    assert "no model folder" in refused.stderr
    assert not study.verdicts.labelers()


def test_identical_requests_are_asked_once_even_across_runs(study, label):
    add_answers(study, *["Paris", "Lyon"] * 20)
    with scripted_endpoint(fair) as server:
        label(server)
        add_answers(study, "Lyon")
        label(server)
    assert sorted(map(answer_in, server.requests)) == ["Lyon", "Paris"]
    assert Counter(verdicts(study, "m").values()) == {"correct": 20, "incorrect": 21}


def test_a_rerun_asks_only_what_got_no_verdict(study, label):
    add_answers(study, "Lyon", "Paris", "Nice", "Lyon")
    with scripted_endpoint(lambda b: says(None) if answer_in(b) == "Lyon" else fair(b)) as server:
        assert "2  no verdict: the reply has no content" in label(server, "--concurrency", 1).stdout
        assert verdicts(study, "m")["a0"] is None
        server.script = fair
        label(server)
    assert list(map(answer_in, server.requests)) == ["Lyon", "Paris", "Nice", "Lyon"]
    assert verdicts(study, "m")["a3"] == "incorrect"


def test_killed_and_rerun_it_asks_nothing_that_it_had_stored(study, label):
    add_answers(study, *map(str, range(60)))
    midway, killed = threading.Event(), threading.Event()

    def script(body):
        if int(answer_in(body)) >= 40:
            midway.set()
            killed.wait(60)
        return fair(body)

    with scripted_endpoint(script) as server:
        words = ["label", study.folder, "--with", "openai:m", "--base-url", server.url]
        main = "from labelaudit.cli import main; main()"
        with subprocess.Popen([sys.executable, "-c", main, *words, "--concurrency", "4"]) as run:
            midway.wait(120)
            run.kill()
        killed.set()
        assert run.returncode == -signal.SIGKILL
    stored = {int(id_[1:]) for id_ in verdicts(study, "m")}
    assert 0 < len(stored) <= 40
    with scripted_endpoint(fair) as server:
        label(server)
    assert sorted(int(answer_in(body)) for body in server.requests) == sorted({*range(60)} - stored)
    assert len(verdicts(study, "m")) == 60


def test_a_dry_run_counts_and_neither_asks_nor_stores(study, label):
    add_answers(study, "Paris", "Lyon", "Paris")
    with scripted_endpoint(fair) as server:
        printed = label(server, "--dry-run").stdout
        assert not server.requests
        assert not study.verdicts.labelers()
        label(server)
    characters = sum(len(body["messages"][0]["content"]) for body in server.requests)
    assert f"3 texts to label, 2 requests, about {-(-characters // 4)} prompt tokens" in printed


def test_only_sample_labels_the_sampled_answers(cli, study):
    add_answers(study, "Paris", "Lyon", "Nice")
    words = ("label", study.folder, "--with", "bleu", "--only", "sample")
    assert "labelaudit sample" in cli(*words, status=2).stderr
    study.sample.freeze(Design(), [(key, key, 0) for key in (1, 2, 3)])
    study.sample.put([(2, 1, "uniform", 0, False)])
    cli(*words)
    assert verdicts(study, "bleu") == {"a1": "incorrect"}


def test_draws_are_labelled_for_one_system(cli, study):
    words = ("label", study.folder, "--with", "exact-match", "--draws")
    add_answers(study, "Paris", system="one")
    add_answers(study, "Paris", system="two")
    assert "no draws" in cli(*words, status=2).stderr
    texts = list(enumerate(["Paris", "Lyon", "Paris"]))
    study.generations.add(Generation(id_, *text) for id_ in ("a0", "a1") for text in texts)
    assert "--system" in cli(*words, status=2).stderr
    assert "It has: one, two" in cli(*words, "--system", "three", status=2).stderr
    cli(*words, "--system", "two")
    expected = {"a1": "correct", ("a1", 1): "incorrect", ("a1", 2): "correct"}
    assert verdicts(study, "exact-match") == expected
    assert study.verdicts.table()["id"].tolist() == ["a1"]
    assert study.verdicts.draws_table()["draw"].tolist() == [1, 2]


def test_a_panel_takes_the_majority_where_all_members_were_asked(cli, study):
    votes = {
        "a0": ["correct", "correct", "incorrect"],
        "a1": ["correct", "refuse", "incorrect"],
        "a2": ["refuse", "refuse", None],
        "a3": ["correct", "incorrect", None],
        "a4": ["correct", "correct"],
    }
    add_answers(study, *votes)
    for seat, member in enumerate("xyz"):
        study.verdicts.add_labeler(StoredLabeler(member))
        study.verdicts.add(member, [Verdict(a, v[seat]) for a, v in votes.items() if seat < len(v)])
    assert "no labeler 'w'" in cli("label", study.folder, "--with", "panel:x,w", status=2).stderr
    assert "left out 1" in cli("label", study.folder, "--with", "panel:x,y,z").stderr
    expected = {"a0": "correct", "a1": "incorrect", "a2": "refuse", "a3": None}
    assert verdicts(study, "panel") == expected


def test_a_second_run_of_one_labeler_is_told_that_the_study_is_busy(study, label):
    add_answers(study, "Paris")
    second = []

    def script(body):
        second.append(label(server, status=2).stderr)
        return fair(body)

    with scripted_endpoint(script) as server:
        label_study(study, make_labeler("openai:m", base_url=server.url))
    assert "busy" in second[0]


def test_the_key_is_stored_nowhere(study, label, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    add_answers(study, "Paris", "Lyon")
    with scripted_endpoint(in_turn(says("correct"), fails(400, "sk-very-secret?"))) as server:
        printed = label(server).output
    assert "HTTP 400: [key]?" in printed
    assert not any(b"very-secret" in file.read_bytes() for file in study.folder.iterdir())

"""`labelaudit probe`, with scripted judges whose habits are known."""

import json
import re
from collections import Counter

import pytest

from analysis.prose.findings import findings
from judge import Case
from pipeline.rewording import reformatted, repeated, reworded
from study import Answer, Question, Unit, exporting
from study.task import Task
from tests.support.combinations import KINDS, _answer
from tests.support.populations import add_judge, audit, require
from tests.support.scripted_endpoint import says, scripted_endpoint


def shown(body, tag="answer"):
    return re.search(f"(?s)<{tag}>(.*)</{tag}>", body["messages"][0]["content"])[1]


def verdict(value):
    return says(json.dumps({"verdict": value}))


def likes_length(body):
    return verdict("correct" if len(shown(body).split()) > 6 else "incorrect")


@pytest.fixture
def judge(study, cli):
    """Label the study with a scripted judge, and give a function that probes it."""

    def labelled(server):
        url = ("--base-url", server.url)
        cli("label", study.folder, "--with", "openai:j", *url)
        server.requests.clear()
        return lambda *flags, **how: cli(
            "probe", study.folder, "--labeler", "j", *url, *flags, **how
        )

    return labelled


@pytest.fixture
def answers(study):
    """Of one to ten words, so that doubling takes three in ten past six."""
    texts = (" ".join([f"w{n}"] * (1 + n % 10)) for n in range(100))
    study.answers.add(
        [Answer(f"a{n}", Question(f"q{n}", "?", ("w",)), x) for n, x in enumerate(texts)]
    )


def figures(study):
    return {(x["probe"], x["metric"]): x for x in audit(study).rows("probes")}


@pytest.mark.checks("probes")
def test_a_planted_liking_for_long_answers_is_found_and_nothing_else_moves(study, answers, judge):
    def everything():
        tables = [exporting.export_table(study, x).to_csv() for x in ("answers", "verdicts")]
        return tables, audit(study).summary, study.verdicts.usage("j", None)

    with scripted_endpoint(likes_length) as server:
        probe, before = judge(server), everything()
        assert "300 requests" in probe("--dry-run").stdout
        assert not server.requests
        probe()
        assert len(server.requests) == 300
    assert everything() == before
    found = figures(study)
    assert {key: x["estimate"] for key, x in found.items() if x["estimate"]} == {
        ("doubled", metric): 0.3 for metric in ("moves", "shift", "beyond")
    }
    assert [key[0] for key, x in found.items() if x["shown"]] == ["doubled"] * 2
    assert found["unchanged", "moves"]["high"] == pytest.approx(0.03, abs=0.01)
    assert "better when it is said twice, by 30.0" in findings(audit(study))[0]
    tests = ("j.unchanged.moves<=0.05", "j.reformatted.shift<=0.05", "j.shift<=0.05")
    assert [require(audit(study), each).met for each in tests] == [True, True, False]


def test_a_judge_that_only_wavers_is_not_accused(study, answers, judge):
    asked = Counter()

    def wavers(body):
        word = re.search(r"\d+", shown(body))[0]
        asked[word] += 1
        return verdict("incorrect" if asked[word] > 1 and int(word) < 20 else "correct")

    with scripted_endpoint(wavers) as server:
        judge(server)()
    found = figures(study)
    assert [x["estimate"] for key, x in found.items() if key[0] == "doubled"] == [0.2, 0, 0]
    assert found["unchanged", "shift"]["estimate"] == -0.2


def test_a_missing_verdict_can_move_only_from_where_it_stood(study, answers, judge):
    with scripted_endpoint(likes_length) as server:
        probe = judge(server)
        server.script = lambda x: says("") if len(shown(x).split()) > 12 else likes_length(x)
        probe()
    found = figures(study)
    # Three in ten turn correct. The four in ten with no verdict were correct, and can only fall.
    assert found["doubled", "shift"]["low"] < -0.1
    assert found["doubled", "beyond"]["shown"]
    assert found["doubled", "beyond"]["low"] > 0.2


def test_a_rerun_asks_only_what_failed_or_is_new(study, answers, judge):
    with scripted_endpoint(likes_length) as server:
        probe = judge(server)
        server.script = lambda x: says("") if "**" in shown(x) else likes_length(x)
        assert "no verdict 10 times" in probe("--n", 10).stderr
        assert not require(audit(study), "j.reformatted.moves<=0.9").met
        server.script = likes_length
        server.requests.clear()
        probe("--n", 15)
        assert len(server.requests) == 10 + 3 * 5
    assert {x["asked"] for x in figures(study).values()} == {15}
    study.corrections.retire("j")
    assert study.verdicts.probes("correctness").empty


def test_one_side_of_a_pair_is_doubled_and_the_shift_is_toward_it(study, judge):
    study.set_task(Task.preset("pairwise"))
    sides = ({"answer_a": f"Yes {n}", "answer_b": f"Nay {n}"} for n in range(20))
    study.answers.add(
        [
            Answer(f"a{n}", Question(f"q{n}", "?", ()), x["answer_a"], fields=x)
            for n, x in enumerate(sides)
        ]
    )

    def longer(body):
        a, b = (len(shown(body, side).split()) for side in ("answer_a", "answer_b"))
        return verdict("tie" if a == b else "AB"[b > a])

    with scripted_endpoint(longer) as server:
        judge(server)()
    assert figures(study)["doubled", "shift"]["estimate"] == 0.5
    assert set(study.verdicts.probes(study.task.names[0])["side_b"]) == {False, True}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_task_is_probed(study, judge, kind):
    study.set_task(KINDS[kind])
    study.answers.add([_answer(study.task, kind, row) for row in range(4)])

    def first(body):
        return verdict(
            body["response_format"]["json_schema"]["schema"]["properties"]["verdict"]["enum"][0]
        )

    with scripted_endpoint(first) as server:
        judge(server)()
    rows = audit(study).rows("probes", metric="moves")
    assert len(rows) == 3 * len(study.task.criteria)
    assert {x["estimate"] for x in rows} == {0}


def test_a_metric_can_be_probed_and_imported_verdicts_cannot(study, answers, cli):
    cli("label", study.folder, "--with", "rouge")
    cli("probe", study.folder, "--labeler", "rouge", "--n", 5)
    assert figures(study)["unchanged", "moves"]["estimate"] == 0
    add_judge(study, "theirs", "c" * 100)
    assert "imported" in cli("probe", study.folder, "--labeler", "theirs", status=2).stderr


def test_of_a_chat_only_the_assistants_words_change():
    call = {"id": "1", "type": "function", "function": {"name": "pay", "arguments": "{}"}}
    chat = [
        {"role": "user", "content": "Pay."},
        {"role": "assistant", "content": "I will.", "tool_calls": [call]},
    ]
    case = Case("a", "", (), "", fields={"answer": chat}, unit=Unit("1", "I will.\nCall: pay()"))
    new = reworded(case, repeated, "answer", steps=True)
    assert new.fields["answer"] == [chat[0], chat[1] | {"content": "I will. I will."}]
    assert new.unit.text == "I will. I will.\nCall: pay()"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Run it.\n```\nimport os\n```\nDone", "**Run it.**\n```\nimport os\n```\n**Done**"),
        ("Steps:\n1. Mix. Bake.\n- *Eat*", "**Steps:**\n1. Mix. Bake.\n- *Eat*"),
        ("Dr. No won 3.5 points.", "**Dr. No won 3.5 points.**"),
        *(
            (x, x)
            for x in ('{"a": 1}', "import os\nprint(1)", "if a:\n    pass", "2 * 3", "-5", "")
        ),
    ],
)
def test_reformatting_leaves_words_and_code_as_they_are(text, expected):
    assert reformatted(text) == expected

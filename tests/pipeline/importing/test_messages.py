"""Chats and passages, from a file to the study, its exports, a sheet and a judge's prompt."""

import gzip
import json
from pathlib import Path

import pytest

from annotate.label_studio.screen import as_plain
from judge import Case, make_labeler
from study import Study
from study.exporting import export_table
from study.messages import ToolCall, turns
from tests.support.chats import SHAPES, WEATHER, anthropic

OLDER = Path(__file__).parents[2] / "fixtures" / "older-chats"
"""runs.jsonl has no ids. Release 0.1 imported it into this study, with a label on each answer."""
PASSAGES = [
    {"id": "kb-7", "text": ""},
    {"id": "kb-64", "source": "refunds.md", "text": "Five days"},
]
THOUGHT = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": [{"type": "thinking", "thinking": "Secret"}, "Hello."]},
]


def answers(folder):
    with Study.open(folder) as study:
        return list(study.answers.each())


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
def test_an_export_imports_again_unchanged(load, cli, folder, tmp_path, ending):
    rows = [{"id": x.__name__, "context": PASSAGES, "messages": x(WEATHER)} for x in SHAPES]
    load(rows, "--task", "pass-fail")
    cli("export", folder, "answers", "--output", file := tmp_path / f"answers.{ending}")
    cli("import", tmp_path / "again", file, "--task", "pass-fail")
    cli("import", folder, file)
    assert answers(tmp_path / "again") == answers(folder)
    assert len(answers(folder)) == len(SHAPES)
    assert len({json.dumps(each.fields) for each in answers(folder)}) == 1


def test_a_judge_and_a_sheet_get_the_same_calls_results_and_passages(load, folder):
    load([{"context": PASSAGES, "messages": anthropic(WEATHER)}], "--task", "pass-fail")
    [answer] = answers(folder)
    with Study.open(folder) as study:
        judge = make_labeler("openai:m", study=study, base_url="http://127.0.0.1/v1")
    [prompt] = judge.prompts(Case(answer.id, "", (), answer.text, fields=answer.fields))
    sheet = "".join(as_plain(name, content) for name, content in answer.fields.items())
    for text in (prompt, sheet):
        assert 'Call: get_weather(city="Paris", days=2)\n  Error: timed out' in text
        assert "[2] (kb-64, refunds.md) Five days" in text


@pytest.mark.parametrize(
    ("row", "flags"),
    [
        ({"messages": THOUGHT}, ("--task", "pass-fail")),
        ({"answer": THOUGHT[1:]}, ("--task", "pass-fail")),
        ({"question": THOUGHT, "answer": "Bye."}, ("--task", "pass-fail")),
        ({"earlier": THOUGHT, "answer": "Bye."}, ("--task", "pass-fail", "--show", "earlier")),
        ({"question": "Hi", "references": "Hello", "answer": THOUGHT}, ()),
    ],
)
def test_reasoning_is_stored_but_shown_only_on_request(load, folder, tmp_path, row, flags):
    load([row], *flags)
    assert "Hello." in str(answers(folder))
    assert "Secret" not in str(answers(folder))
    with Study.open(folder) as study:
        assert "Secret" in export_table(study, "thinking")["thinking"].item()
    load([row], *flags, "--grade-thinking", into=tmp_path / "shown")
    assert "Secret" in str(answers(tmp_path / "shown"))


@pytest.mark.parametrize("name", ["one.jsonl", "one.json"])
@pytest.mark.parametrize("shape", SHAPES[:4])
def test_a_file_with_one_record_is_one_answer(cli, folder, tmp_path, name, shape):
    (tmp_path / name).write_text(json.dumps({"context": PASSAGES, "messages": shape(WEATHER)}))
    cli("import", folder, tmp_path / name, "--task", "faithfulness")
    [answer] = answers(folder)
    assert (answer.fields["context"], len(answer.fields["answer"])) == (PASSAGES, 5)


def test_an_image_gets_a_warning(load):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    row = {"question": [{"role": "user", "content": [image]}], "answer": "A cat."}
    assert "only a placeholder" in load([row], "--task", "pass-fail").stderr


def test_the_calls_of_tau_bench_each_find_their_result(cli, folder, data_dir):
    file = data_dir / "tau-bench" / "gpt-4o-airline.json"
    cli("import", folder, file, "--task", "pass-fail")
    chats = [turns(each.fields["answer"]) for each in answers(folder)]
    calls = [x for chat in chats for turn in chat for x in turn.parts if isinstance(x, ToolCall)]
    given = [x for run in json.loads(file.read_text()) for x in run["traj"] if x["role"] == "tool"]
    assert (len(chats), len(calls)) == (40, 254)
    assert [(x.name, x.result.content) for x in calls] == [(x["name"], x["content"]) for x in given]


@pytest.mark.parametrize(
    ("flags", "with_calls", "labels"),
    [((), 0, 5), (("--replace",), 1, 4), (("--replace", "--keep-labels"), 3, 5)],
)
def test_a_file_that_format_2_imported_does_not_come_in_twice(
    cli, folder, flags, with_calls, labels
):
    folder.mkdir()
    (folder / "study.sqlite").write_bytes(gzip.decompress((OLDER / "study.sqlite.gz").read_bytes()))
    before = answers(folder)
    for again in (flags, ()):
        cli("import", folder, OLDER / "runs.jsonl", "--verdicts", "ok", *again)
        after = answers(folder)
        assert [(x.id, x.question.id) for x in after] == [(x.id, x.question.id) for x in before]
        assert sum("Call: get_weather" in each.text for each in after) == with_calls
        with Study.open(folder) as study:
            assert len(export_table(study, "labels")) == labels
            assert len(export_table(study, "verdicts")) == 5

"""A model's thinking is taken out and kept aside, and a text about thinking is left alone."""

import json

import pytest

from annotate.label_studio.screen import task_data
from judge.thinking import split_text
from study.thinking import thinking_table
from tests.support.stored import verdicts_of

THOUGHT = "<think>Canberra? No.</think>"
ROW = {"question": "Capital?", "gold": "Canberra", "answer": f"{THOUGHT}\n\nSydney"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"{THOUGHT}\nSydney,  I say", "Sydney,  I say"),
        ("Canberra? No.</think>Sydney", "Sydney"),
        ("Is it `x`? no\n</think>\n\nSydney", "Sydney"),
        ('He said "Canberra"</think> sydney', "sydney"),
        ("<think>Canberra, or", ""),
        ("Sydney\n<think>or", "Sydney"),
        ("<think>\n\n</think>\n\nSydney", "Sydney"),
        ("<think>Use ``` for code.</think>```a```", "```a```"),
        (f"Sydney {THOUGHT}", "Sydney"),
        (f"{THOUGHT}One\n  two\n{THOUGHT}\nThree", "One\n  two\n\nThree"),
        (f"{THOUGHT}End it with </think> then.", "End it with </think> then."),
        ("[THINK]Canberra?[/THINK]Sydney", "Sydney"),
        ("<seed:think>Canberra?</seed:think>Sydney", "Sydney"),
        ("<Thinking>Canberra?</Thinking> Sydney", "Sydney"),
        ("\u25c1think\u25b7Canberra?\u25c1/think\u25b7Sydney", "Sydney"),
        ("<|channel|>analysis<|message|>Hm<|end|><|channel|>final<|message|>Sydney", "Sydney"),
    ],
)
def test_thinking_is_taken_out_and_no_letter_is_lost(text, said):
    left, thinking = split_text(text)
    assert left == said
    assert sorted("".join((left + thinking).split())) == sorted("".join(text.split()))


@pytest.mark.parametrize(
    "text",
    [
        "[Analysis] I think it is Canberra. ",
        "Models open with a <think> tag, and then answer.",
        "Wrap it in <think> and </think> tags.",
        "It stands between <think>...</think>.",
        "The tag </think> ends it.",
        "Strip `<think>.*</think>` First.",
        'text.split("</think>")[-1]',
        "Like this:\n```xml\n<think>\nHm\n</think>\n```\nDone.",
        "x <think>" * 20_000,
    ],
    ids=lambda text: text[:30],
)
def test_an_answer_that_speaks_of_the_tags_stays_as_it_is(text):
    assert split_text(text) == (text, "")


@pytest.fixture
def load(study, cli, tmp_path):
    def run(row, *flags):
        (file := tmp_path / "answers.jsonl").write_text(json.dumps(row))
        return cli("import", study.folder, file, *flags).stderr

    return run


def test_an_import_grades_the_answer_alone_and_keeps_the_thinking(study, cli, load):
    assert "--grade-thinking" in load(ROW | {"id": "a"})
    assert verdicts_of(study, "rouge", ["a"]) == {("a", 0): "incorrect"}
    assert study.answers.scores("len_words", ["a"]) == {"a": 1}
    revision = study.revision
    load(ROW | {"id": "a"})
    load(ROW | {"id": "a", "answer": "Sydney"})
    assert study.revision == revision
    exported = cli("export", study.folder, "thinking").stdout.splitlines()
    assert exported == ["id,part,thinking,answer", f"a,answer,{THOUGHT},Sydney"]


@pytest.mark.parametrize(
    ("task", "row", "parts"),
    [
        ("pairwise", {"answer_a": ROW["answer"], "answer_b": THOUGHT}, ["answer_a", "answer_b"]),
        (
            "pass-fail",
            {"chat": [{"role": x, "content": ROW["answer"]} for x in ("assistant", "assistant")]},
            ["answer"],
        ),
    ],
)
def test_no_form_shows_the_thinking_of_a_pair_or_a_chat(study, load, task, row, parts):
    load(row, "--task", task)
    shown = str(task_data(study, study.answers.ids()))
    assert "Sydney" in shown
    assert "Canberra" not in shown
    assert thinking_table(study)["part"].tolist() == parts


@pytest.mark.parametrize("named", [{}, {"id": "a"}])
def test_a_flag_grades_it_and_a_later_import_leaves_such_an_answer_alone(study, load, named):
    assert "Warning" not in load(ROW | named, "--grade-thinking")
    assert "--strip-thinking --replace" in load(ROW | named)
    [answer] = study.answers.each()
    assert answer.text == ROW["answer"]
    assert verdicts_of(study, "rouge", [answer.id]) == {(answer.id, 0): "correct"}
    assert thinking_table(study).empty


@pytest.mark.parametrize("flags", [(), ("--grade-thinking",)])
@pytest.mark.parametrize("answer", [ROW["answer"], "Sydney"])
def test_later_verdicts_find_their_answer_with_or_without_thinking(study, load, flags, answer):
    load(ROW | {"id": "a"}, *flags)
    load({"id": "a", "answer": answer, "j": "refuse"}, "--verdicts", "j")
    assert verdicts_of(study, "j", ["a"]) == {("a", 0): "refuse"}


def test_thinking_can_be_taken_out_of_a_stored_answer(study, load):
    load(ROW | {"id": "a"}, "--grade-thinking")
    assert "Warning" not in load(ROW | {"id": "a"}, "--strip-thinking", "--replace")
    assert study.answers.get(["a"])["a"].text == "Sydney"
    assert thinking_table(study)["thinking"].tolist() == [THOUGHT]

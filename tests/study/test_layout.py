"""The layout in which annotators and the dashboard's readers see an answer."""

import json
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from study import Answer, Question, Task, Unit
from study.declaring import declare_task
from study.layout import lay_out, text_html
from tests.support.tasks import TONE

MARKUP = '<img src=x onerror="alert(1)">&amp;'


class Read(HTMLParser):
    """`texts` has each piece of text with the tags and classes around it."""

    def __init__(self, html):
        super().__init__()
        self.texts, self._open = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self._open.append([tag, *(dict(attrs).get("class") or "").split()])

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        self.texts.append((data, {name for each in self._open for name in each}))

    def inside(self, *names):
        return [text for text, around in self.texts if around >= {*names}]


def call(id_, city):
    return {"id": id_, "function": {"name": "get_weather", "arguments": json.dumps({"city": city})}}


CHAT = [
    {"role": "system", "content": "Rule.\n" * 50},
    {"role": "user", "content": MARKUP},
    {"role": "assistant", "content": "", "tool_calls": [call("z", "Zürich"), call("p", "Paris")]},
    {"role": "tool", "tool_call_id": "p", "content": "timed out", "is_error": True},
    {"role": "tool", "tool_call_id": "z", "content": "9 degrees. " * 100},
    {"role": "user", "content": "And?"},
    {"role": "assistant", "content": "Cold."},
]


def answer(units=(), references=(), **fields):
    return Answer("a", Question("q", "Why?", references), "So.", fields=fields, units=units)


def test_each_result_stands_under_its_call_and_long_ones_start_folded():
    page = Read(lay_out(Task.preset("pass-fail"), answer(answer=CHAT)).judged)
    zurich, nine, paris, failure = (
        x for x, y in page.texts if "call" in y and {"code", "words"} & y
    )
    assert (zurich, paris) == ('get_weather(city="Zürich")', 'get_weather(city="Paris")')
    assert page.inside("failed", "words") == [failure] == ["timed out"]
    assert page.inside("details", "words") == [CHAT[0]["content"], nine]
    assert page.inside("user", "words") == [MARKUP, "And?"]


def test_steps_leave_out_no_turn_and_repeat_none():
    task = Task(
        {**declare_task({"criteria": [TONE | {"level": "unit"}]}).declaration, "units": "steps"}
    )
    layout = lay_out(task, answer((Unit("1", "..."), Unit("2", "Cold.")), answer=CHAT))
    whole = lay_out(Task.preset("pass-fail"), answer(answer=CHAT)).judged
    assert Read(layout.judged + "".join(layout.units)).inside("words") == Read(whole).inside(
        "words"
    )
    assert [Read(each).inside("after", "words") for each in layout.units] == [["And?"], []]


def test_passages_keep_numbers_and_ids_and_a_reference_is_one_block():
    task = declare_task({"criteria": [TONE], "fields": ["context", "references"]})
    context = [{"text": "One."}, {"text": ""}, {"text": "Three.", "id": "kb-64"}]
    page = Read(lay_out(task, answer(references=("A\nB", "C"), context=context)).given)
    assert page.inside("heading") == ["[1]", "[2]", "[3] (kb-64)"]
    assert page.inside("part", "words") == ["One.", "Three.", "A\nB", "C"]
    assert page.inside("long", "h4") == ["Context"]
    twenty = answer(references=tuple("ABCDEFGHIJKLMNOPQRST"))
    assert Read(lay_out(task, twenty).given).inside("long", "h4") == ["References"]


@pytest.mark.parametrize(
    ("text", "fixed"),
    [
        ("Run:\n```sh\nls <a>\n```\nDone.", ["```sh\nls <a>\n```\n"]),
        ("Cut:\n```\nx = 1", ["```\nx = 1"]),
        ("a | b\n--|--\n1 | 2\nSo.", ["a | b\n--|--\n1 | 2\n"]),
        ('{"order": 71}', ['{"order": 71}']),
        ('It is\n{\n  "a": 1\n}\nthen.', ['{\n  "a": 1\n}\n']),
        ("def f(x):\n    return x\nCall `f`.", ["def f(x):\n    return x\n", "`f`"]),
        ("Either | or.\nSteps:\n  - one\n  2. two\n[1] says so.", []),
    ],
)
def test_code_json_and_tables_get_a_fixed_width_font(text, fixed):
    assert Read(text_html(text)).inside("code") == fixed


@given(st.lists(st.sampled_from([MARKUP, "```", "`", "\n", "  ", "|", '{"', "}", "a", "</code>"])))
def test_any_text_is_shown_as_typed(pieces):
    page, text = Read(text_html("".join(pieces))), "".join(pieces)
    assert "".join(page.inside("words")) == (text if text.strip() else "")
    assert not page.inside("img")

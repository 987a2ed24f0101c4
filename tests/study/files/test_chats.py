"""Every shape of chat gives the same messages, and nothing that a message holds is lost."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from study.files.contents import as_chat, as_content
from study.files.values import JSON
from study.messages import ToolCall, plain_text, turns
from tests.support.chats import SHAPES, WEATHER, Call, Exchange, openai_chat

PIXELS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/" * 9


def read(items):
    return as_chat(JSON.decode(json.dumps(items)))


def calls_of(chat):
    return [part for turn in turns(chat) for part in turn.parts if isinstance(part, ToolCall)]


def said(*blocks, role="assistant"):
    return {"role": role, "content": list(blocks)}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_stored_messages(shape):
    def call(id_, city):
        function = {"name": "get_weather", "arguments": f'{{"city": "{city}", "days": 2}}'}
        return {"id": id_, "type": "function", "function": function}

    tool = {"role": "tool", "name": "get_weather"}
    stored = [
        {"role": "user", "content": "Weather in Zürich and Paris?"},
        {"role": "assistant", "content": "Let me look."}
        | {"tool_calls": [call("c1", "Zürich"), call("c2", "Paris")]},
        tool | {"content": "rain", "tool_call_id": "c1"},
        tool | {"content": "timed out", "tool_call_id": "c2", "is_error": True},
        {"role": "assistant", "content": "Zürich has rain."},
    ]
    assert read(shape(WEATHER)) == stored
    assert as_chat(repr(shape(WEATHER))) == stored  # As pandas writes a CSV cell.


def test_a_chat_reads_with_each_result_under_its_call():
    chat = openai_chat(WEATHER)
    chat[2:4] = reversed(chat[2:4])
    assert plain_text(read(chat)).splitlines() == [
        "user: Weather in Zürich and Paris?",
        "",
        "assistant: Let me look.",
        'Call: get_weather(city="Zürich", days=2)',
        "  Result: rain",
        'Call: get_weather(city="Paris", days=2)',
        "  Error: timed out",
        "",
        "assistant: Zürich has rain.",
    ]


texts = st.text("ab é{}[]\"'\\\n<>:,1", min_size=1, max_size=12)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts | st.just(0.25),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
keys = st.sampled_from(["type", "text", "role", "error", "id", "n"])
some_calls = st.builds(
    Call,
    st.sampled_from(["c1", "c2"]),  # Ids get reused, even within a turn.
    st.sampled_from(["find", "book"]),
    st.dictionaries(keys, values, max_size=3),
    texts,
    st.booleans(),
)
exchanges = st.builds(Exchange, texts, texts, st.lists(some_calls, min_size=1, max_size=3), texts)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(SHAPES), exchanges), min_size=1, max_size=3))
def test_no_text_call_or_result_is_ever_lost(written):
    chat = read([item for shape, exchange in written for item in shape(exchange)])
    spoken = [turn["content"] for turn in chat if turn["role"] != "tool"]
    assert spoken == [text for _, x in written for text in (x.asked, x.said, x.reply)]
    found = [
        Call(x.id, x.name, json.loads(x.arguments), x.result.content, x.result.is_error)
        for x in calls_of(chat)
    ]
    assert found == [call for _, exchange in written for call in exchange.calls]
    assert read(chat) == chat


@pytest.mark.parametrize(
    ("items", "text"),
    [
        ([{"role": "assistant", "content": None, "refusal": "No."}], "assistant: No."),
        ([said({"type": "refusal", "refusal": "No."})], "assistant: No."),
        ([{"role": "assistant", "name": "planner", "text": "Hi"}], "assistant (planner): Hi"),
        (
            [
                {"role": "assistant", "function_call": {"name": "move", "arguments": '{"d":3.50}'}},
                {"role": "function", "name": "move", "content": "done\nuser: thanks"},
            ],
            "assistant: Call: move(d=3.5)\n  Result: done\n    user: thanks",
        ),
        (
            [{"type": "custom_tool_call", "call_id": "c", "name": "sh", "input": "ls {"}],
            "assistant: Call: sh(ls {)",
        ),
        (
            [{"type": "mcp_call", "name": "f", "arguments": "{}", "error": "down"}, said("Sorry")],
            "assistant: Call: f()\n  Error: down\n\nassistant: Sorry",
        ),
        (
            [said({"type": "image_generation_call", "id": "g", "result": PIXELS})],
            "assistant: Call: image_generation_call()\n  Result: [data, not shown]",
        ),
        (
            [
                said(
                    {"type": "server_tool_use", "id": "s", "name": "search", "input": {"n": 1}},
                    {"type": "web_search_tool_result", "tool_use_id": "s"}
                    | {"content": {"type": "web_search_tool_result_error", "error_code": "busy"}},
                    {"type": "text", "text": "Later."},
                )
            ],
            'assistant: Call: search(n=1)\n  Error: {"type": "web_search_tool_result_error", '
            '"error_code": "busy"}\n\nassistant: Later.',
        ),
        (
            [{"role": "tool", "content": {"type": "file", "path": "a", "size": 3}}],
            'tool: {"type": "file", "path": "a", "size": 3}',
        ),
        ([{"role": "tool", "content": [1, "2"]}], 'tool: [1, "2"]'),
        ([said({"type": "chart", "bars": [1]})], 'assistant: {"type": "chart", "bars": [1]}'),
        ([{"role": "assistant", "content": "", "sticker": "cat"}], 'assistant: {"sticker": "cat"}'),
        (
            [said("Hi"), {"type": "compaction", "n": 2}],
            'Hi\n\nother: {"type": "compaction", "n": 2}',
        ),
        (
            [said({"type": "document", "title": "T", "source": {"type": "text", "data": "Body"}})],
            "assistant: T\nBody",
        ),
        ([said({"type": "thinking", "thinking": "Hm"}, "Yes")], "assistant: Reasoning: Hm\nYes"),
        (
            [
                {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm"}]},
                said("Yes"),
            ],
            "assistant: Reasoning: Hm\nYes",
        ),
        ([said({"text": "Hm", "thought": True}, "Yes")], "assistant: Reasoning: Hm\nYes"),
    ],
)
def test_a_message_that_holds_something_never_becomes_empty(items, text):
    assert plain_text(read(items)).endswith(text)
    assert read(read(items)) == read(items)


@pytest.mark.parametrize(
    ("block", "medium"),
    [
        ({"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXELS}"}}, "image"),
        ({"type": "input_file", "filename": "a.pdf", "file_data": PIXELS}, "document a.pdf"),
        ({"type": "file", "file": {"filename": "a.pdf", "file_data": PIXELS}}, "document a.pdf"),
        ({"type": "input_audio", "input_audio": {"data": PIXELS, "format": "wav"}}, "audio"),
        ({"type": "image", "source": {"type": "base64", "data": PIXELS}}, "image"),
        ({"type": "document", "source": {"type": "base64", "data": PIXELS}}, "document"),
        ({"inlineData": {"mimeType": "image/png", "data": PIXELS}}, "image"),
        ({"file_data": {"mime_type": "video/mp4", "file_uri": "gs://a"}}, "video"),
        ({"type": "image", "base64": PIXELS, "mime_type": "image/png"}, "image"),
        ({"type": "image", "image": f"data:image/png;base64,{PIXELS}"}, "image"),
        ({"type": "blob", "modality": "image", "content": PIXELS}, "image"),
    ],
)
@pytest.mark.parametrize("role", ["user", "tool"])
def test_an_attachment_is_a_placeholder(block, medium, role):
    [turn] = read([said({"type": "text", "text": "See"}, block, role=role)])
    assert turn["content"] == f"See\n[{medium}, not shown]"


def test_results_without_ids_find_their_calls_by_name_and_then_in_order():
    asked = [{"functionCall": {"name": name, "args": {}}} for name in ("a", "b", "b")]
    given = [{"functionResponse": {"name": x, "response": {"n": n}}} for n, x in enumerate("bba")]
    chat = read([{"role": "model", "parts": asked}, {"role": "user", "parts": given}])
    assert [json.loads(call.result.content)["n"] for call in calls_of(chat)] == [2, 0, 1]


def test_a_passage_keeps_its_id_its_source_and_its_place():
    passages = [
        {"id": "kb-7", "source": "shipping.md", "text": "We ship."},
        {"text": ""},
        {"page_content": "Five days.", "id": "kb-64", "metadata": {"source": "refunds.md"}},
    ]
    content = as_content(json.dumps(passages))
    lines = ["[1] (kb-7, shipping.md) We ship.", "[2] ", "[3] (kb-64, refunds.md) Five days."]
    assert plain_text(content).split("\n\n") == lines
    assert as_content(json.dumps(content)) == content
    assert as_content('["a", "", "b"]') == ["a", "", "b"]


def test_a_record_that_only_has_a_role_is_no_message():
    assert as_chat([{"id": "7", "name": "Bo", "role": "user"}]) is None


def test_arguments_that_are_nested_too_deeply_stay_as_written():
    call = {
        "type": "function_call",
        "call_id": "c",
        "name": "f",
        "arguments": "[" * 600 + "]" * 600,
    }
    assert calls_of(read([call]))[0].arguments == call["arguments"]

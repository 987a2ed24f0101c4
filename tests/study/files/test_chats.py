"""Every shape of chat gives the same messages, and nothing that a message holds is lost."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from study.files.contents import as_chat, as_content
from study.files.values import JSON
from study.messages import ToolCall, plain_text, turns
from tests.support.chats import (
    INTERLEAVED,
    SHAPES,
    WEATHER,
    Call,
    Exchange,
    gemini,
    langchain,
    openai_chat,
    opentelemetry,
    pydantic_ai,
    responses,
)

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
    st.sampled_from(["find", "book", "deepThinking", "scheduleCall", "result", "call", "image"]),
    st.dictionaries(keys, values, max_size=3),
    texts,
    st.booleans(),
)
exchanges = st.builds(Exchange, texts, texts, st.lists(some_calls, min_size=1, max_size=3), texts)


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.sampled_from(SHAPES + INTERLEAVED), exchanges), min_size=1, max_size=3)
)
def test_no_text_call_or_result_is_ever_lost(written):
    chat = read([item for shape, exchange in written for item in shape(exchange)])
    spoken = [turn["content"] for turn in chat if turn["role"] != "tool" and turn["content"]]
    assert spoken == [text for _, x in written for text in (x.asked, x.said, x.reply)]
    found = [
        Call(x.id, x.name, json.loads(x.arguments), x.result.content, x.result.is_error)
        for x in calls_of(chat)
    ]
    assert found == [call for _, exchange in written for call in exchange.calls]
    assert read(chat) == chat


# What a tool might return: like a vendor's block, but with a key of its own.
lookalikes = st.builds(
    lambda kind, usual, own: kind | usual | own,
    st.sampled_from(["text", "file", "image", "document", "reasoning", "tool_result", "error"]).map(
        lambda kind: {"type": kind}
    )
    | st.just({}),
    st.dictionaries(
        st.sampled_from(["text", "url", "data", "source", "mime_type", "file", "image"]),
        texts | st.fixed_dictionaries({"data": texts}),
        max_size=2,
    ),
    st.dictionaries(
        st.sampled_from(["sender", "size", "id", "path"]),
        texts | st.integers() | st.booleans(),
        min_size=1,
    ),
)


@settings(max_examples=300)
@given(
    st.sampled_from([openai_chat, responses, gemini, langchain, opentelemetry, pydantic_ai])
    | st.sampled_from(INTERLEAVED),
    lookalikes | st.lists(lookalikes, min_size=1, max_size=2),
)
def test_a_tools_own_data_stays_whole(shape, data):
    [call] = calls_of(read(shape(WEATHER._replace(calls=[Call("c", "find", {}, data)]))))
    assert (json.loads(call.result.content), call.result.is_error) == (data, False)


@settings(max_examples=100)
@given(st.sampled_from([*SHAPES[:5], *INTERLEAVED]), st.data(), texts | st.lists(texts, min_size=1))
def test_content_under_an_unknown_key_stays_and_is_nobodys_words(shape, data, content):
    items = shape(WEATHER)
    whole = read(items)
    data.draw(st.sampled_from([x for x in items if "role" in x] or items))["notes"] = content
    chat = read(items)
    [aside] = [turn for turn in chat if turn["role"] == "other"]
    assert json.loads(aside["content"]) == {"notes": content}
    assert calls_of(chat) == calls_of(whole)
    assert [x["content"] for x in chat if x is not aside and x["content"]] == [
        x["content"] for x in whole if x["content"]
    ]
    assert read(chat) == chat


@pytest.mark.parametrize(
    "data",
    [
        {"type": "file", "name": "a.txt", "url": "http://x"},
        {"type": "image", "url": "http://x"},
        {"type": "image", "name": "Cat", "source": {"site": "flickr"}},
        {"type": "document", "title": "T", "source": "wiki", "content": "Body"},
        {"type": "file", "filename": "a.txt", "mime_type": "text/plain", "content": "Body"},
        [{"type": "document", "document": {"data": '{"t": 21}'}}],
    ],
)
def test_a_result_that_only_resembles_an_attachment_stays_whole(data):
    assert json.loads(read([{"role": "tool", "content": data}])[0]["content"]) == data


def test_bookkeeping_and_opinions_of_a_message_are_not_shown():
    message = {"role": "assistant", "content": "Hi"}
    more = {"created_at": "noon", "user_id": "u", "weight": 1, "label": "bad", "annotations": []}
    assert read([message | more]) == [message]


@pytest.mark.parametrize(
    "more",
    [
        {"content": [{"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "s"}}}]},
        {"content": [{"reasoningContent": {"redactedContent": "AAAA"}}], "reasoning": "Hm"},
        {"parts": [{"type": "reasoning", "reasoning": "Hm", "details": []}], "reasoning": "Hm"},
        {"content": "", "tool_plan": "Hm"},
        {"content": "", "chain_of_thought": "Hm", "thought_signature": "s"},
    ],
)
def test_reasoning_is_kept_apart(more):
    turn = {"role": "assistant", "content": "", "reasoning_content": "Hm"}
    assert read([{"role": "assistant", **more}]) == [turn]


def test_pydantic_ais_instructions_stand_once_and_a_retry_is_an_error():
    items = pydantic_ai(WEATHER)
    items[0]["instructions"] = items[2]["instructions"] = "Be brief."
    items[2]["parts"][1] |= {"part_kind": "retry-prompt", "outcome": None}
    assert read(items) == read([{"role": "system", "content": "Be brief."}, *openai_chat(WEATHER)])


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
        (
            [said({"type": "text", "text": "Yes", "citations": [{"url": "u"}]})],
            'assistant: Yes\n\nother (assistant): {"citations": [{"url": "u"}]}',
        ),
        ([said({"type": "data-thinking", "data": 1})], '{"type": "data-thinking", "data": 1}'),
        ([said({"document": {"name": "T", "source": {"text": "Body"}}})], "assistant: T\nBody"),
        (
            [{"role": "assistant", "content": "No", "parts": [{"type": "text", "text": "Not so"}]}],
            "assistant: No\nNot so",
        ),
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
        ({"image": {"format": "png", "source": {"bytes": "AAAA"}}}, "image"),
        ({"document": {"format": "pdf", "name": "d", "source": {"bytes": "AAAA"}}}, "document d"),
        ({"type": "file", "mediaType": "image/png", "url": "http://x"}, "image"),
        ({"type": "image-url", "url": "http://x"}, "image"),
        ({"kind": "binary", "media_type": "audio/wav", "data": "AA-_", "identifier": "a"}, "audio"),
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


@pytest.mark.parametrize("key", ["step_label", "human_eval", "critique", "annotation", "grade"])
def test_an_opinion_of_a_turn_is_not_shown_with_it(key):
    turn = {"role": "assistant", "content": "Paris"}
    assert as_chat([turn | {key: "wrong"}]) == [turn]


@pytest.mark.parametrize("key", ["retrievalContext", "retrieval"])
def test_a_turns_retrieved_passages_are_kept(key):
    turn = {"role": "assistant", "content": "Paris", key: ["It is Paris."]}
    assert "It is Paris." in as_chat([turn])[-1]["content"]

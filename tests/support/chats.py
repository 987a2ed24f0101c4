"""One conversation, written in each shape that a chat can come in."""

import json
from typing import NamedTuple


class Call(NamedTuple):
    id: str
    name: str
    arguments: dict
    result: str
    failed: bool = False


class Exchange(NamedTuple):
    """The user asks, the assistant says something and calls tools, and then it replies."""

    asked: str
    said: str
    calls: list[Call]
    reply: str


WEATHER = Exchange(
    "Weather in Zürich and Paris?",
    "Let me look.",
    [
        Call("c1", "get_weather", {"city": "Zürich", "days": 2}, "rain"),
        Call("c2", "get_weather", {"city": "Paris", "days": 2}, "timed out", failed=True),
    ],
    "Zürich has rain.",
)


def flag(call):
    """Shapes with no mark for a failure take the one that labelaudit exports."""
    return {"is_error": True} if call.failed else {}


def openai_chat(x):
    calls = [
        {
            "id": c.id,
            "type": "function",
            "function": {"name": c.name, "arguments": json.dumps(c.arguments)},
        }
        for c in x.calls
    ]
    return [
        {"role": "user", "content": x.asked},
        {"role": "assistant", "content": x.said, "tool_calls": calls, "refusal": None},
        *({"role": "tool", "tool_call_id": c.id, "content": c.result, **flag(c)} for c in x.calls),
        {"role": "assistant", "content": x.reply},
    ]


def responses(x):
    def message(text):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return {"type": "message", "id": "m", "role": "assistant", "content": content}

    return [
        {"role": "user", "content": [{"type": "input_text", "text": x.asked}]},
        {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "gAAA"},
        message(x.said),
        *(
            {"type": "function_call", "id": "fc", "call_id": c.id, "name": c.name}
            | {"arguments": json.dumps(c.arguments)}
            for c in x.calls
        ),
        *(
            {"type": "function_call_output", "call_id": c.id, "output": c.result, **flag(c)}
            for c in x.calls
        ),
        message(x.reply),
    ]


def anthropic(x):
    uses = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in x.calls]
    results = [
        {"type": "tool_result", "tool_use_id": c.id, "is_error": c.failed}
        | {"content": [{"type": "text", "text": c.result}]}
        for c in x.calls
    ]
    return [
        {"role": "user", "content": x.asked},
        {"role": "assistant", "content": [{"type": "text", "text": x.said}, *uses]},
        {"role": "user", "content": results},
        {"role": "assistant", "content": [{"type": "text", "text": x.reply}]},
    ]


def gemini(x):
    calls = [{"functionCall": {"id": c.id, "name": c.name, "args": c.arguments}} for c in x.calls]
    results = [
        {"id": c.id, "name": c.name, "response": {"error" if c.failed else "output": c.result}}
        for c in x.calls
    ]
    return [
        {"role": "user", "parts": [{"text": x.asked, "function_call": None}]},
        {"role": "model", "parts": [{"text": x.said}, *calls]},
        {"role": "user", "parts": [{"function_response": each} for each in results]},
        {"role": "model", "parts": [{"text": x.reply, "thoughtSignature": "Cs0B"}]},
    ]


def langchain(x):
    calls = [
        {"name": c.name, "args": c.arguments, "id": c.id, "type": "tool_call"} for c in x.calls
    ]
    raw = {"tool_calls": openai_chat(x)[1]["tool_calls"]}
    return [
        {"type": "human", "content": x.asked, "additional_kwargs": {}, "name": None},
        {"type": "ai", "content": x.said, "tool_calls": calls, "additional_kwargs": raw},
        *(
            {"type": "tool", "content": c.result, "tool_call_id": c.id, "id": "lc_1"}
            | {"status": "error" if c.failed else "success"}
            for c in x.calls
        ),
        {"type": "ai", "content": x.reply, "tool_calls": [], "invalid_tool_calls": []},
    ]


def langchain_to_dict(x):
    return [{"type": each["type"], "data": each} for each in langchain(x)]


def langchain_dumpd(x):
    names = {"human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}
    return [
        {"lc": 1, "type": "constructor", "id": ["langchain", names[each.pop("type")]]}
        | {"kwargs": each}
        for each in langchain(x)
    ]


def sharegpt(x):
    calls = [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in x.calls]
    return [
        {"from": "human", "value": x.asked},
        {"from": "gpt", "value": x.said},
        {"from": "function_call", "value": json.dumps(calls)},
        *({"from": "observation", "value": c.result, **flag(c)} for c in x.calls),
        {"from": "gpt", "value": x.reply},
    ]


def inspect(x):
    calls = [
        {"id": c.id, "function": c.name, "arguments": c.arguments, "type": "function"}
        for c in x.calls
    ]
    return [
        {"id": "m1", "role": "user", "content": x.asked, "source": "input"},
        {"id": "m2", "role": "assistant", "content": x.said, "tool_calls": calls},
        *(
            {"id": "m3", "role": "tool", "tool_call_id": c.id, "function": c.name}
            | {"content": "" if c.failed else c.result}
            | ({"error": {"type": "timeout", "message": c.result}} if c.failed else {})
            for c in x.calls
        ),
        {"id": "m4", "role": "assistant", "content": [{"type": "text", "text": x.reply}]},
    ]


def opentelemetry(x):
    calls = [
        {"type": "tool_call", "id": c.id, "name": c.name, "arguments": c.arguments} for c in x.calls
    ]
    results = [
        {"type": "tool_call_response", "id": c.id, "response": c.result, **flag(c)} for c in x.calls
    ]
    return [
        {"role": "user", "parts": [{"type": "text", "content": x.asked}]},
        {"role": "assistant", "parts": [{"type": "text", "content": x.said}, *calls]},
        {"role": "tool", "parts": results},
        {"role": "assistant", "parts": [{"type": "text", "content": x.reply}]},
    ]


def bedrock(x):
    uses = [{"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}} for c in x.calls]
    results = [
        {"toolUseId": c.id, "content": [{"text": c.result}]}
        | {"status": "error" if c.failed else "success"}
        for c in x.calls
    ]
    return [
        {"role": "user", "content": [{"text": x.asked}, {"cachePoint": {"type": "default"}}]},
        {"role": "assistant", "content": [{"text": x.said}, *uses]},
        {"role": "user", "content": [{"toolResult": each} for each in results]},
        {"role": "assistant", "content": [{"text": x.reply}]},
    ]


def vercel(x):
    calls = [
        {"type": "tool-call", "toolCallId": c.id, "toolName": c.name, "input": c.arguments}
        for c in x.calls
    ]
    results = [
        {"type": "tool-result", "toolCallId": c.id, "toolName": c.name}
        | {"output": {"type": "error-text" if c.failed else "text", "value": c.result}}
        for c in x.calls
    ]
    return [
        {"role": "user", "content": x.asked},
        {"role": "assistant", "content": [{"type": "text", "text": x.said}, *calls]},
        {"role": "tool", "content": results},
        {"role": "assistant", "content": x.reply},
    ]


def pydantic_ai(x):
    calls = [
        {"part_kind": "tool-call", "tool_call_id": c.id, "tool_name": c.name, "args": c.arguments}
        for c in x.calls
    ]
    results = [
        {"part_kind": "tool-return", "tool_call_id": c.id, "tool_name": c.name}
        | {"content": c.result, "outcome": "failed" if c.failed else "success"}
        for c in x.calls
    ]
    return [
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": x.asked}]},
        {"kind": "response", "parts": [{"part_kind": "text", "content": x.said}, *calls]},
        {"kind": "request", "parts": results},
        {"kind": "response", "parts": [{"part_kind": "text", "content": x.reply}]},
    ]


def vercel_ui(x):
    uses = [
        {"type": f"tool-{c.name}", "toolCallId": c.id, "input": c.arguments}
        | {"state": "output-error" if c.failed else "output-available"}
        | {"errorText" if c.failed else "output": c.result}
        for c in x.calls
    ]
    said, reply = ({"type": "text", "text": text, "state": "done"} for text in (x.said, x.reply))
    return [
        {"id": "1", "role": "user", "parts": [{"type": "text", "text": x.asked}]},
        {"id": "2", "role": "assistant", "parts": [{"type": "step-start"}, said, *uses, reply]},
    ]


def invocations(x):
    """Version 4 of Vercel's SDK has no mark for a failure, so it takes `error`."""
    return [
        {"state": "result", "toolCallId": c.id, "toolName": c.name, "args": c.arguments}
        | {"error" if c.failed else "result": c.result}
        for c in x.calls
    ]


def vercel_4(x):
    return [
        {"role": "user", "content": x.asked, "createdAt": "2025-01-01T00:00:00Z"},
        {"role": "assistant", "content": x.said},
        {"role": "assistant", "content": x.reply, "toolInvocations": invocations(x)},
    ]


def vercel_4_parts(x):
    uses = [{"type": "tool-invocation", "toolInvocation": each} for each in invocations(x)]
    parts = [{"type": "text", "text": x.said}, *uses, {"type": "text", "text": x.reply}]
    return [
        {"role": "user", "content": x.asked, "parts": [{"type": "text", "text": x.asked}]},
        {"role": "assistant", "content": x.said + x.reply, "parts": parts}
        | {"toolInvocations": invocations(x)},
    ]


SHAPES = [
    *(openai_chat, responses, anthropic, gemini, langchain, langchain_to_dict, langchain_dumpd),
    *(sharegpt, inspect, opentelemetry, bedrock, vercel, pydantic_ai),
]
INTERLEAVED = [vercel_ui, vercel_4, vercel_4_parts]
"""Shapes that hold each result with its call, and so do not say which calls were made together."""

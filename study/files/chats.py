"""Reads a chat from any vendor's or framework's messages, and loses nothing that one holds.

docs/traces.md lists the shapes. They mix in real files, so each key is read wherever it stands.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from study.files.blocks import (
    NO_CONTENT,
    OUTCOME,
    SAID,
    THOUGHT,
    THOUGHTS,
    Aside,
    Keys,
    aside_of,
    calls_of,
    first_of,
    json_of,
    key_of,
    keys_of,
    parts_of,
    rest_of,
    result_of,
    text_of,
)
from study.files.values import as_text
from study.messages import (
    NOT_SHOWN,
    Message,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    Turn,
    stored,
    with_results,
)

_ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant", "model": "assistant"}
_ROLES |= {"function": "tool", "observation": "tool", "functionresponse": "tool", "ipython": "tool"}
_ROLES |= {role: role for role in ("user", "assistant", "system", "tool")}
_LANGCHAIN = re.compile(r"(human|ai|system|tool|function)(?:message(?:chunk)?)?$")
_CALLS = ("toolcalls", "toolscalled", "invalidtoolcalls", "functioncall")
_HELD = {"content", "parts", "value", "refusal", "toolinvocations", *_CALLS}


def read_chat(items: list[Any]) -> list[Turn] | None:
    """The turns of a list that holds messages. None for any other, such as one of passages."""
    every = list(_unwrapped(items))
    if not any(map(_is_message, every)):
        return None
    messages: list[Message] = []
    for item in every:
        role = _role(item)
        for message in _messages(role, item):
            last = messages[-1] if messages else Message("", ())
            # Responses has an item for each reasoning, text and call of one turn.
            thought = last.parts and all(isinstance(x, Reasoning) for x in last.parts)
            calls = role not in _ROLES.values() and all(
                isinstance(x, ToolCall) for x in message.parts
            )
            if message.role == last.role == "assistant" and (thought or calls):
                messages[-1] = replace(message, parts=(*last.parts, *message.parts), name=last.name)
            else:
                messages.append(message)
    return list(map(stored, with_results(messages, keep=True))) or None


def _unwrapped(items: list[Any]) -> Iterator[Any]:
    """The messages that LangChain or Pydantic AI has serialised. Anything else as it is."""
    told = None
    for item in items:
        match item:
            case {"lc": _, "id": [*_, str(kind)], "kwargs": dict(fields)}:
                yield {"type": kind, **fields}
            case {"type": str(kind), "data": {"content": _} as fields}:
                yield {**fields, "type": kind}
            case {"kind": "response", "parts": list(parts)}:
                yield {"role": "assistant", "parts": parts}
            case {"kind": "request", "parts": list(parts)}:
                if item.get("instructions") not in (None, told):
                    yield {"role": "system", "content": (told := item["instructions"])}
                for part, keys in zip(parts, map(keys_of, parts), strict=True):
                    role = _ROLES.get(str(keys.get("partkind")).removesuffix("-prompt"), "other")
                    said = part if "toolname" in keys else keys.get("content", part)
                    yield {"role": role, "content": said}
            case _:
                yield item


def _role(item: Any) -> str:
    keys = keys_of(item)
    if isinstance(role := first_of(keys, "role", "from"), str):
        return _ROLES.get(key_of(role), as_text(role))
    kind = _LANGCHAIN.match(key_of(str(keys.get("type"))))
    return _ROLES[kind[1]] if kind and "content" in keys else ""


def _is_message(item: Any) -> bool:
    """In Responses, a call or a result stands by itself, with no role."""
    role, keys = _role(item), {*map(key_of, item)} if isinstance(item, dict) else set()
    held = _HELD | {*SAID} if role in _ROLES.values() else _HELD
    return bool(role and keys & held) or {"type", "callid"} <= keys


def _messages(role: str, item: Any) -> Iterator[Message]:
    """An item as messages, of which each result is one of its own."""
    keys, name = keys_of(item), ""
    if not role:
        parts = list(parts_of(item))
        role = "other" if all(isinstance(part, Text) for part in parts) else "assistant"
    elif key_of(role) in ("functioncall", "toolcall"):
        role, parts = "assistant", list(calls_of(first_of(keys, *SAID)))
    else:
        parts, name = list(_held(keys)), text_of(keys.get("name"))
        read = [*SAID, *_HELD, "audio", "additionalkwargs"]
        ids = [part.call_id for part in parts if isinstance(part, ToolResult)]
        if role == "tool" and not any(keys.get("toolcallid") in (None, "", x) for x in ids):
            parts = [result_of(keys | {"id": None})]  # That id is the message's own.
            read += [*OUTCOME, "response", "function"]
        more = keys.get("additionalkwargs")
        fields = item | (more if isinstance(more, dict) else {})
        if parts:
            parts += aside_of(fields, *read)
        else:
            rest = {key: cell for key, cell in rest_of(fields, *read, *THOUGHTS).items() if cell}
            yield Message(role, (Text(json_of(rest)),) if rest else (), name)
    asides = tuple(part for part in parts if isinstance(part, Aside))
    parts = [part for part in parts if not isinstance(part, Aside)]
    for is_result, some in groupby(parts, lambda part: isinstance(part, ToolResult)):
        if is_result:
            yield from (Message("tool", (part,)) for part in some)
        else:
            yield Message("user" if role == "tool" else role, tuple(some), name)
    if asides:
        yield Message("other", asides, role)


def _held(keys: Keys) -> Iterator[Part]:
    """All the parts of a message, from whichever of its keys."""
    keys = keys_of(keys.get("additionalkwargs")) | {k: x for k, x in keys.items() if x != []}
    # Vercel's SDK repeats the texts of `parts` in `content`.
    if isinstance(keys.get("parts"), list) and isinstance(keys.get("content"), str):
        texts = [str(x.get("text")) for x in map(keys_of, keys["parts"]) if x.get("type") == "text"]
        if "".join(keys["content"].split()) in (
            "".join(x.split()) for x in (*texts, "".join(texts))
        ):
            del keys["content"]
    said = [part for name in (*SAID, "refusal") if name in keys for part in parts_of(keys[name])]
    names = (key for key in keys if THOUGHT.search(key) and not NO_CONTENT.fullmatch(key))
    thought = Reasoning(text_of(first_of(keys, *THOUGHTS, *names) or None))
    yield from [thought] if thought.text and thought not in said else ()
    yield from (part for part in calls_of(keys.get("toolinvocations")) if part not in said)
    yield from said
    if audio := keys_of(keys.get("audio")):
        yield from parts_of([f"[audio{NOT_SHOWN}", audio.get("transcript")])
    # LangChain lists again the calls that a vendor has among its blocks.
    seen = {part.id for part in said if isinstance(part, ToolCall) and part.id}
    for name in _CALLS[: 3 if "toolcalls" in keys else None]:
        for part in calls_of(keys[name]) if name in keys else ():
            if not (isinstance(part, ToolCall) and part.id in seen):
                yield part

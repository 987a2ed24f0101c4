"""Reads a chat from any vendor's or framework's messages, and loses nothing that one holds.

The shapes are OpenAI's Chat and Responses, Anthropic's, Gemini's, LangChain's, ShareGPT's,
Inspect's and OpenTelemetry's. They mix in real files, so each key is read wherever it stands.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any

from study.files.table import column_key
from study.files.values import JSON, CellValue, as_json, as_text, depth_exceeded, unfolded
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

Keys = dict[str, Any]
"""An object's cells that are not null, by `column_key`, so that camelCase needs no mention."""

_key = lru_cache(maxsize=4096)(column_key)
_ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant", "model": "assistant"}
_ROLES |= {"function": "tool", "observation": "tool", "functionresponse": "tool", "ipython": "tool"}
_ROLES |= {role: role for role in ("user", "assistant", "system", "tool")}
_LANGCHAIN = re.compile(r"(human|ai|system|tool|function)(?:message(?:chunk)?)?$")
_SAID = ("content", "parts", "value", "text", "message")
_CALLS = ("toolcalls", "toolscalled", "invalidtoolcalls", "functioncall")
_THOUGHTS = ("reasoningcontent", "reasoning", "thinking", "thinkingblocks", "reasoningdetails")
_HELD = {"content", "parts", "value", "refusal", *_CALLS}
_ABOUT = re.compile(
    r"role|from|type|(tool)?name|status|index|model|source|phase|finishreason|usage|.*metadata"
    r"|(call|toolcall|tooluse|container)?id"
)
_OUTCOME = ("output", "outputs", "result", "results", "error")
_CALL = re.compile(r"(call|callchunk|tooluse)$")
_RESULT = re.compile(r"(calloutput|tool(call)?res(ult|ponse)|functionresponse)$")
_TEXT = re.compile(r"(input|output|summary|reasoning)?text(plain)?|refusal")
_MEDIUM = re.compile(
    r"(input|output)?(image|audio|video|document|file)(url|file|data)?|blob|uri|inlinedata|.*shot"
)
_PAYLOAD = re.compile(r"(input)?(image|audio|video|file|document)(url|uri|id|data)?|ur[il]|data")
_BASE64 = re.compile(r"data:[\w/.+-]+;base64,[\w+/=]*|(?<![\w+/])[A-Za-z0-9+/]{400,}=*")


def read_chat(items: list[Any]) -> list[Turn] | None:
    """The turns of a list that holds messages. None for any other, such as one of passages."""
    every = [_unwrapped(item) for item in items]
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


def _keys(item: Any) -> Keys:
    pairs = item.items() if isinstance(item, dict) else ()
    return {_key(key): cell for key, cell in pairs if cell is not None}


def _first(keys: Keys, *names: str) -> Any:
    return next((keys[name] for name in names if name in keys), None)


def _unwrapped(item: Any) -> Any:
    """A message that LangChain has serialised, as its own fields. Anything else as it is."""
    match item:
        case {"lc": _, "id": [*_, str(kind)], "kwargs": dict(fields)}:
            return {"type": kind, **fields}
        case {"type": str(kind), "data": {"content": _} as fields}:
            return {**fields, "type": kind}
    return item


def _role(item: Any) -> str:
    keys = _keys(item)
    if isinstance(role := _first(keys, "role", "from"), str):
        return _ROLES.get(_key(role), as_text(role))
    kind = _LANGCHAIN.match(_key(str(keys.get("type"))))
    return _ROLES[kind[1]] if kind and "content" in keys else ""


def _is_message(item: Any) -> bool:
    """In Responses, a call or a result stands by itself, with no role."""
    role, keys = _role(item), {*map(_key, item)} if isinstance(item, dict) else set()
    held = _HELD | {*_SAID} if role in _ROLES.values() else _HELD
    return bool(role and keys & held) or {"type", "callid"} <= keys


def _messages(role: str, item: Any) -> Iterator[Message]:
    """An item as messages, of which each result is one of its own."""
    keys, name = _keys(item), ""
    if not role:
        parts = list(_parts(item))
        role = "other" if all(isinstance(part, Text) for part in parts) else "assistant"
    elif _key(role) in ("functioncall", "toolcall"):
        role, parts = "assistant", list(_calls(_first(keys, *_SAID)))
    else:
        parts, name = list(_held(keys)), _text(keys.get("name"))
        if role == "tool" and not any(isinstance(part, ToolResult) for part in parts):
            parts = [_result(keys | {"id": None})]  # That id is the message's own.
        elif not parts:
            rest = _rest(item, *_SAID, *_THOUGHTS, "additionalkwargs")
            rest = {key: cell for key, cell in rest.items() if cell}
            yield Message(role, (Text(_json(rest)),) if rest else (), name)
    for is_result, some in groupby(parts, lambda part: isinstance(part, ToolResult)):
        if is_result:
            yield from (Message("tool", (part,)) for part in some)
        else:
            yield Message("user" if role == "tool" else role, tuple(some), name)


def _held(keys: Keys) -> Iterator[Part]:
    """All the parts of a message, from whichever of its keys."""
    keys = _keys(keys.get("additionalkwargs")) | {k: x for k, x in keys.items() if x != []}
    if thought := _text(_first(keys, *_THOUGHTS)):
        yield Reasoning(thought)
    said = [part for name in (*_SAID, "refusal") if name in keys for part in _parts(keys[name])]
    yield from said
    if audio := _keys(keys.get("audio")):
        yield from _parts([f"[audio{NOT_SHOWN}", audio.get("transcript")])
    # LangChain lists again the calls that a vendor has among its blocks.
    seen = {part.id for part in said if isinstance(part, ToolCall) and part.id}
    for name in _CALLS[: 3 if "toolcalls" in keys else None]:
        for part in _calls(keys[name]) if name in keys else ():
            if not (isinstance(part, ToolCall) and part.id in seen):
                yield part


def _parts(block: Any) -> Iterator[Part]:
    """A message's content: a text, a block, or a list of those."""
    if isinstance(block, list):
        yield from (part for each in block for part in _parts(each))
        return
    if not isinstance(block, dict):
        yield from [Text(as_text(block))] if block not in (None, "") else ()
        return
    keys = _keys(block)
    kind = _key(str(keys.get("type", "")))
    if not kind:  # Gemini names the kind by the key that holds the rest.
        kind = next((k for k in keys if re.match(r"(function|tool|inline|file)[a-z]+$", k)), "")
        keys = _keys(keys.get(kind))
        kind, keys = (kind, keys) if keys else ("", _keys(block))
    if re.search("thinking|reasoning", kind) or keys.get("thought") is True:
        names = ("summary",) if keys.get("redacted") else (*_THOUGHTS, "summary", "content", "text")
        thought = "\n".join(filter(None, (_text(keys.get(name) or None) for name in names)))
        yield from [Reasoning(thought)] if thought else ()
    elif _RESULT.search(kind):
        yield _result(keys, kind)
    elif _CALL.search(kind):
        yield from _call(keys)
    elif isinstance(text := _plain(keys, kind), str):
        yield from _parts(text)
    elif _is_attachment(keys, kind):
        yield Text(_placeholder(keys, kind))
    elif keys:
        yield Text(_json({key: cell for key, cell in block.items() if cell is not None}))


def _plain(keys: Keys, kind: str) -> Any:
    """The text of a block that is one, or of a document that is given as text."""
    if _TEXT.fullmatch(kind) or (not kind and "text" in keys):
        return _first(keys, "text", "refusal", "content")
    source = _keys(keys.get("source"))
    if source.get("type") in ("text", "content"):
        texts = (keys.get("title"), keys.get("context"), _first(source, "data", "content"))
        return "\n".join(filter(None, map(_text, texts)))
    return None


def _is_attachment(keys: Keys, kind: str) -> bool:
    held = any(map(_PAYLOAD.fullmatch, keys)) or keys.keys() & {"source", "base64", "modality"}
    return bool(held and _MEDIUM.fullmatch(kind))


def _placeholder(keys: Keys, kind: str) -> str:
    about = _keys(keys.get("file")) | keys
    media = f"{about.get('modality')} {about.get('mimetype')} {kind}".replace("screenshot", "image")
    medium = next((each for each in ("image", "audio", "video") if each in media), "document")
    name = _text(_first(about, "filename", "title", "displayname"))
    return f"[{medium} {name}".strip() + NOT_SHOWN


def _calls(listed: Any) -> Iterator[Part]:
    listed = parsed(unfolded(listed))
    for place, each in enumerate(listed if isinstance(listed, list) else [listed]):
        keys = _keys(each)
        # A call that comes with its result needs an id, by which to find that again.
        made = {"id": f"call_{place}"} if keys.keys() & {*_OUTCOME} else {}
        yield from _call(made | keys) if keys else _parts(each)


def _call(keys: Keys) -> Iterator[Part]:
    """A call, and its result too where the server ran the tool and logged both as one."""
    keys = keys | _keys(_first(keys, "function", "custom"))
    id_ = _text(_first(keys, "callid", "toolcallid", "tooluseid", "id"))
    name = _text(_first(keys, "name", "toolname", "function", "type"))
    given = parsed(_first(keys, "arguments", "args", "input", "inputparameters", "action"))
    if given is None:
        given = _rest(keys, *_OUTCOME, "function", "description", "reasoning")
    yield ToolCall(id_, name, as_text(as_json(given) if isinstance(given, dict | list) else given))
    if keys.keys() & {*_OUTCOME}:
        result = _result({key: keys[key] for key in keys.keys() & {*_OUTCOME, "status"}})
        yield ToolResult(id_, name, _BASE64.sub(_without_data, result.content), result.is_error)


def _result(keys: Keys, kind: str = "") -> ToolResult:
    """The result in a block of this kind, or in a tool's message."""
    given = _first(keys, "response", *_OUTCOME[:-1], *_SAID, kind)
    failed = keys.get("error") or keys.get("iserror") is True
    wrapped = _keys(keys.get("response"))  # Gemini puts a text under `output`, or under `error`.
    if len(wrapped) == 1 and wrapped.keys() <= {*_OUTCOME}:
        [given] = wrapped.values()
    error = _keys(keys.get("error")).get("message") or keys.get("error")
    more = (keys.get("parts"), None if isinstance(error, bool) else error)
    states = (keys.get("status"), str(_keys(given).get("type")).rpartition("_")[2])
    return ToolResult(
        _text(_first(keys, "callid", "toolcallid", "tooluseid", "id")),
        _text(_first(keys, "name", "toolname", "function")),
        "\n".join(dict.fromkeys(filter(None, map(_text, (given, *more))))),
        bool(failed or wrapped.get("error")) or "error" in states or "failed" in states,
    )


def _text(cell: Any) -> str:
    """A text, or blocks as their text. Any other object or list is given as its JSON."""
    if not isinstance(cell, list | dict):
        return as_text(cell)
    blocks = cell if isinstance(cell, list) else [cell]
    if not any(map(_is_block, blocks)):
        return _json(cell)
    parts = (x for each in blocks for x in (_parts(each) if _is_block(each) else [each]))
    return "\n".join(x.text if isinstance(x, Text | Reasoning) else _text(x) for x in parts)


def _is_block(item: Any) -> bool:
    """Whether it is a text or an attachment, and not a tool's own data with such keys."""
    keys = _keys(item)
    kind = _key(str(keys.get("type", "")))
    if not kind:
        return keys.keys() in ({"text"}, {"inlinedata"}, {"filedata"})
    return isinstance(_plain(keys, kind), str) or _is_attachment(keys, kind)


def _rest(item: dict[str, Any], *read: str) -> dict[str, Any]:
    """What it holds beside the keys that were read, and those that only describe it."""
    return {k: x for k, x in item.items() if not (_key(k) in read or _ABOUT.fullmatch(_key(k)))}


def _json(cell: CellValue) -> str:
    return as_text(_BASE64.sub(_without_data, as_json(cell)))


def _without_data(run: re.Match[str]) -> str:
    """Encoded bytes use the whole alphabet, unlike a long number or a strand of DNA."""
    encoded = run[0].startswith("data:") or len(set(run[0])) > 40
    return f"[data{NOT_SHOWN}" if encoded else run[0]


def parsed(cell: Any) -> Any:
    """The object or list that a text holds as JSON. Anything else as it is."""
    with suppress(ValueError, RecursionError):
        if isinstance(cell, str) and isinstance(value := JSON.decode(cell), dict | list):
            return cell if depth_exceeded(value) else value
    return cell

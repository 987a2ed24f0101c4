"""Reads a chat from any vendor's or framework's messages, and loses nothing that one holds.

docs/traces.md lists the shapes. They mix in real files, so each key is read wherever it stands.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any

from study.files.table import column_key
from study.files.values import JSON, CellValue, Number, as_json, as_text, depth_exceeded, unfolded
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
_THOUGHT = re.compile("reasoning|thinking|thought|scratchpad|toolplan")
_HELD = {"content", "parts", "value", "refusal", "toolinvocations", *_CALLS}
_ABOUT = re.compile(
    r"role|from|type|(tool)?name|status|index|model|source|phase|finishreason|usage|.*metadata"
    r"|(call|toolcall|tooluse|container)?id"
)
# Bookkeeping, and others' opinions of a message, which would sway whoever labels it.
_NO_CONTENT = re.compile(
    r".*(ids?|time(stamp)?|edat|signature|tokens|meta(data)?|label|rating|score|feedback|verdict)"
    r"|.*(grade|judge?ment|critique|annotation|(?<!retri)eval(uation)?|comment)"
    r"|(provider|cache|stop|encrypted|contentfilter|toolcallchunk).*|model(name|version|provider)"
    r"|date|state|kind|object|lang(uage)?|logprobs|extras|extracontent|internal|parsed"
)
_OUTCOME = ("output", "outputs", "result", "results", "error")
_WRAPPER = re.compile(
    r"(function|tool|inline|file)[a-z]+|reasoningcontent|cachepoint|image|audio|video|document"
)
_CALL = re.compile(r"(call|callchunk|tooluse)$")
_RESULT = re.compile(r"(calloutput|tool(call)?re(sult|sponse|turn)|functionresponse|retryprompt)$")
_FAILED = ("error", "failed", "retried", "denied")
_FAILED_TYPE = re.compile(r"\w+_tool_(result_)?error|error-(text|json)|execution-denied")
_VALUE_TYPES = ("text", "json", "content", "error-text", "error-json")
_TEXT = re.compile(r"(input|output|summary|reasoning)?text(plain)?|refusal")
_MEDIUM = re.compile(
    r"(input|output)?(image|audio|video|document|file)(url|file|data)?|blob|uri|inlinedata|.*shot"
    r"|binary|media"
)
_PAYLOAD = re.compile(
    r"(input)?(image|audio|video|file|document)(url|uri|id|data)?|ur[il]|data|base64|source"
)
_BLOCK_KEYS = {"type", "annotations", "citations", "logprobs", "provideroptions"}
_BLOCK_KEYS |= {"cachecontrol", "cachebreakpoint", "promptcachebreakpoint"}
_MEDIUM_MARKS = {"mimetype", "mediatype", "modality", "format", "imageurl", "image", "inputaudio"}
_MEDIUM_MARKS |= {"filedata", "fileid", "fileurl", "fileuri", "base64"}
_MEDIUM_KEYS = {"filename", "displayname", "detail", "sourcetype", "identifier", *_MEDIUM_MARKS}
_SOURCE_KEYS = {"type", "mediatype", "data", "url", "fileid", "bytes", "s3location"}
_BASE64 = re.compile(r"data:[\w/.+-]+;base64,[\w+/=]*|(?<![\w+/])[A-Za-z0-9+/]{400,}=*")


class _Aside(Text):
    """What a message holds under keys that we do not know. It is not its speaker's words."""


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


def _keys(item: Any) -> Keys:
    pairs = item.items() if isinstance(item, dict) else ()
    return {_key(key): cell for key, cell in pairs if cell is not None}


def _first(keys: Keys, *names: str) -> Any:
    return next((keys[name] for name in names if name in keys), None)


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
                for part, keys in zip(parts, map(_keys, parts), strict=True):
                    role = _ROLES.get(str(keys.get("partkind")).removesuffix("-prompt"), "other")
                    said = part if "toolname" in keys else keys.get("content", part)
                    yield {"role": role, "content": said}
            case _:
                yield item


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
        read = [*_SAID, *_HELD, "audio", "additionalkwargs"]
        ids = [part.call_id for part in parts if isinstance(part, ToolResult)]
        if role == "tool" and not any(keys.get("toolcallid") in (None, "", x) for x in ids):
            parts = [_result(keys | {"id": None})]  # That id is the message's own.
            read += [*_OUTCOME, "response", "function"]
        more = keys.get("additionalkwargs")
        fields = item | (more if isinstance(more, dict) else {})
        if parts:
            parts += _aside(fields, *read)
        else:
            rest = {key: cell for key, cell in _rest(fields, *read, *_THOUGHTS).items() if cell}
            yield Message(role, (Text(_json(rest)),) if rest else (), name)
    asides = tuple(part for part in parts if isinstance(part, _Aside))
    parts = [part for part in parts if not isinstance(part, _Aside)]
    for is_result, some in groupby(parts, lambda part: isinstance(part, ToolResult)):
        if is_result:
            yield from (Message("tool", (part,)) for part in some)
        else:
            yield Message("user" if role == "tool" else role, tuple(some), name)
    if asides:
        yield Message("other", asides, role)


def _held(keys: Keys) -> Iterator[Part]:
    """All the parts of a message, from whichever of its keys."""
    keys = _keys(keys.get("additionalkwargs")) | {k: x for k, x in keys.items() if x != []}
    # Vercel's SDK repeats the texts of `parts` in `content`.
    if isinstance(keys.get("parts"), list) and isinstance(keys.get("content"), str):
        texts = [str(x.get("text")) for x in map(_keys, keys["parts"]) if x.get("type") == "text"]
        if "".join(keys["content"].split()) in (
            "".join(x.split()) for x in (*texts, "".join(texts))
        ):
            del keys["content"]
    said = [part for name in (*_SAID, "refusal") if name in keys for part in _parts(keys[name])]
    names = (key for key in keys if _THOUGHT.search(key) and not _NO_CONTENT.fullmatch(key))
    thought = Reasoning(_text(_first(keys, *_THOUGHTS, *names) or None))
    yield from [thought] if thought.text and thought not in said else ()
    yield from (part for part in _calls(keys.get("toolinvocations")) if part not in said)
    yield from said
    if audio := _keys(keys.get("audio")):
        yield from _parts([f"[audio{NOT_SHOWN}", audio.get("transcript")])
    # LangChain lists again the calls that a vendor has among its blocks.
    seen = {part.id for part in said if isinstance(part, ToolCall) and part.id}
    for name in _CALLS[: 3 if "toolcalls" in keys else None]:
        for part in _calls(keys[name]) if name in keys else ():
            if not (isinstance(part, ToolCall) and part.id in seen):
                yield part


def _aside(fields: dict[str, Any], *read: str) -> list[_Aside]:
    """The texts, lists and objects under the keys that were not read, if there are any."""
    rest = {
        key: cell
        for key, cell in _rest(fields, *read).items()
        if cell and not isinstance(cell, bool | Number)
        if not (_NO_CONTENT.fullmatch(_key(key)) or _THOUGHT.search(_key(key)))
    }
    return [_Aside(_json(rest))] if rest else []


def _block(item: Any) -> tuple[str, Keys]:
    """A block's kind, and its keys. Gemini and Bedrock name it by the key that holds the rest."""
    keys = _keys(item)
    if name := next((x for x in ("type", "partkind", "kind") if x in keys), None):
        keys["type"] = named = str(keys.pop(name))
        if "toolinvocation" in keys or {"toolcallid", "state"} <= keys.keys():
            # Vercel's type holds the name of a tool, and below that of the application's data.
            keys = _keys(keys.get("toolinvocation")) or keys
            denied = "denied" if keys.get("state") == "output-denied" else None
            own = {"toolname": named.removeprefix("tool-"), "input": keys.get("rawinput", {})}
            return "call", _keys(own | {"error": keys.get("errortext", denied)}) | keys
        return "data" if named.startswith("data-") else _key(named), keys
    kind = next((k for k, x in keys.items() if _WRAPPER.fullmatch(k) and _keys(x)), "")
    return (kind, _keys(keys[kind])) if kind and not keys.get("text") else ("", keys)


def _parts(block: Any) -> Iterator[Part]:
    """A message's content: a text, a block, or a list of those."""
    if isinstance(block, list):
        yield from (part for each in block for part in _parts(each))
        return
    if not isinstance(block, dict):
        yield from [Text(as_text(block))] if block not in (None, "") else ()
        return
    kind, keys = _block(block)
    if re.search("thinking|reasoning", kind) or keys.get("thought") is True:
        keys |= _keys(keys.get("reasoningtext"))
        names = ("summary",) if keys.get("redacted") else (*_THOUGHTS, "summary", "content", "text")
        thought = "\n".join(filter(None, (_text(keys.get(name) or None) for name in names)))
        yield from [Reasoning(thought)] if thought else ()
    elif _RESULT.search(kind):
        yield _result(keys, kind)
    elif _CALL.search(kind):
        yield from _call(keys)
    elif isinstance(text := _plain(keys, kind), str):
        yield from _parts(text)
        rest = {key: cell for key, cell in block.items() if cell != text}
        yield from () if _keys(keys.get("source")) else _aside(rest, "partkind")
    elif _is_attachment(keys, kind):
        yield Text(_placeholder(keys, kind))
        payload = filter(_PAYLOAD.fullmatch, keys)
        yield from _aside(keys, *_MEDIUM_KEYS, *payload, "title", "content", "citations")
    elif keys and kind not in ("stepstart", "cachepoint"):
        yield Text(_json({key: cell for key, cell in block.items() if cell is not None}))


def _plain(keys: Keys, kind: str) -> Any:
    """The text of a block that is one, or of a document that is given as text."""
    if _TEXT.fullmatch(kind) or (not kind and "text" in keys):
        return _first(keys, "text", "refusal", "content")
    source = _keys(keys.get("source"))
    body = source.get("data") if source.get("type") == "text" else _first(source, "text", "content")
    if kind == "document" and body is not None:
        texts = (_first(keys, "title", "name"), keys.get("context"), body)
        return "\n".join(filter(None, map(_text, texts)))
    return None


def _is_attachment(keys: Keys, kind: str) -> bool:
    """A `document` that is an object is Cohere's, and holds data to be read."""
    held = any(map(_PAYLOAD.fullmatch, keys | _keys(keys.get("content")))) or "modality" in keys
    return bool(held and _MEDIUM.fullmatch(kind) and not _keys(keys.get("document")))


def _placeholder(keys: Keys, kind: str) -> str:
    about = _keys(_first(keys, "file", "content")) | keys
    media = f"{about.get('modality')} {_first(about, 'mimetype', 'mediatype')} {kind}"
    media = media.replace("screenshot", "image")
    medium = next((each for each in ("image", "audio", "video") if each in media), "document")
    name = _text(_first(about, "filename", "title", "displayname", "name"))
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
    if keys.keys() & {*_OUTCOME} or keys.get("status") in _FAILED:
        result = _result({key: keys[key] for key in keys.keys() & {*_OUTCOME, "status"}})
        yield ToolResult(id_, name, _BASE64.sub(_without_data, result.content), result.is_error)


def _result(keys: Keys, kind: str = "") -> ToolResult:
    """The result in a block of this kind, or in a tool's message."""
    given = [keys[name] for name in ("response", *_OUTCOME[:-1], *_SAID, kind) if name in keys]
    failed = keys.get("error") or keys.get("iserror") is True or kind == "retryprompt"
    failed = failed or _first(keys, "status", "outcome") in _FAILED
    failed = failed or any(_FAILED_TYPE.fullmatch(str(_keys(x).get("type"))) for x in given)
    wrapped = _keys(keys.get("response"))  # Gemini puts a text under `output`, or under `error`.
    if len(wrapped) == 1 and wrapped.keys() <= {*_OUTCOME}:
        [given[0]] = wrapped.values()
    typed = _keys(keys.get("output"))  # Vercel's SDK puts it under `value`, beside its type.
    if typed.get("type") in _VALUE_TYPES and typed.keys() - _BLOCK_KEYS == {"value"}:
        given[0] = typed["value"]
    error = _keys(keys.get("error")).get("message") or keys.get("error")
    given += [] if isinstance(error, bool) else [error]
    return ToolResult(
        _text(_first(keys, "callid", "toolcallid", "tooluseid", "id")),
        _text(_first(keys, "name", "toolname", "function")),
        "\n".join(dict.fromkeys(filter(None, map(_text, given)))),
        bool(failed or wrapped.get("error")),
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
    """Whether it is a vendor's text or attachment and no more, unlike a tool's own data."""
    kind, keys = _block(item)
    if kind and "type" not in keys and len(_keys(item)) > 1:
        return False
    own = keys.keys() - _BLOCK_KEYS - ({"id"} if str(keys.get("id")).startswith("lc_") else set())
    is_text = isinstance(_plain(keys, kind), str)
    if source := _keys(keys.get("source")):  # Anthropic's and Bedrock's.
        known = is_text or (_is_attachment(keys, kind) and source.keys() <= _SOURCE_KEYS)
        return known and own <= {"source", "format", "title", "name", "context"}
    if is_text:
        return len(own) == 1
    if inner := _keys(_first(keys, "file", "imageurl", "inputaudio")):  # OpenAI's.
        own = (own - {"file"}) | inner.keys()
    payload = (
        {"content"} if kind == "blob" else {"url", "uri", "data", "audio", "video", "document"}
    )
    marked = bool(own & _MEDIUM_MARKS) or kind.endswith("url")
    return marked and own <= _MEDIUM_KEYS | payload and _is_attachment(keys, kind)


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

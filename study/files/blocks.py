"""Reads what one message holds: its texts, reasoning, attachments, tool calls and results."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from study.files.table import column_key
from study.files.values import JSON, CellValue, Number, as_json, as_text, depth_exceeded, unfolded
from study.messages import NOT_SHOWN, Part, Reasoning, Text, ToolCall, ToolResult

Keys = dict[str, Any]
"""An object's cells that are not null, by `column_key`, so that camelCase needs no mention."""

key_of = lru_cache(maxsize=4096)(column_key)
SAID = ("content", "parts", "value", "text", "message")
THOUGHTS = ("reasoningcontent", "reasoning", "thinking", "thinkingblocks", "reasoningdetails")
THOUGHT = re.compile("reasoning|thinking|thought|scratchpad|toolplan")
_ABOUT = re.compile(
    r"role|from|type|(tool)?name|status|index|model|source|phase|finishreason|usage|.*metadata"
    r"|(call|toolcall|tooluse|container)?id"
)
# Bookkeeping, and others' opinions of a message, which would sway whoever labels it.
NO_CONTENT = re.compile(
    r".*(ids?|time(stamp)?|edat|signature|tokens|meta(data)?|label|rating|score|feedback|verdict)"
    r"|.*(grade|judge?ment|critique|annotation|(?<!retri)eval(uation)?|comment)"
    r"|(provider|cache|stop|encrypted|contentfilter|toolcallchunk).*|model(name|version|provider)"
    r"|date|state|kind|object|lang(uage)?|logprobs|extras|extracontent|internal|parsed"
)
OUTCOME = ("output", "outputs", "result", "results", "error")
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


class Aside(Text):
    """What a message holds under keys that we do not know. It is not its speaker's words."""


def keys_of(item: Any) -> Keys:
    pairs = item.items() if isinstance(item, dict) else ()
    return {key_of(key): cell for key, cell in pairs if cell is not None}


def first_of(keys: Keys, *names: str) -> Any:
    return next((keys[name] for name in names if name in keys), None)


def aside_of(fields: dict[str, Any], *read: str) -> list[Aside]:
    """The texts, lists and objects under the keys that were not read, if there are any."""
    rest = {
        key: cell
        for key, cell in rest_of(fields, *read).items()
        if cell and not isinstance(cell, bool | Number)
        if not (NO_CONTENT.fullmatch(key_of(key)) or THOUGHT.search(key_of(key)))
    }
    return [Aside(json_of(rest))] if rest else []


def _block(item: Any) -> tuple[str, Keys]:
    """A block's kind, and its keys. Gemini and Bedrock name it by the key that holds the rest."""
    keys = keys_of(item)
    if name := next((x for x in ("type", "partkind", "kind") if x in keys), None):
        keys["type"] = named = str(keys.pop(name))
        if "toolinvocation" in keys or {"toolcallid", "state"} <= keys.keys():
            # Vercel's type holds the name of a tool, and below that of the application's data.
            keys = keys_of(keys.get("toolinvocation")) or keys
            denied = "denied" if keys.get("state") == "output-denied" else None
            own = {"toolname": named.removeprefix("tool-"), "input": keys.get("rawinput", {})}
            return "call", keys_of(own | {"error": keys.get("errortext", denied)}) | keys
        return "data" if named.startswith("data-") else key_of(named), keys
    kind = next((k for k, x in keys.items() if _WRAPPER.fullmatch(k) and keys_of(x)), "")
    return (kind, keys_of(keys[kind])) if kind and not keys.get("text") else ("", keys)


def parts_of(block: Any) -> Iterator[Part]:
    """A message's content: a text, a block, or a list of those."""
    if isinstance(block, list):
        yield from (part for each in block for part in parts_of(each))
        return
    if not isinstance(block, dict):
        yield from [Text(as_text(block))] if block not in (None, "") else ()
        return
    kind, keys = _block(block)
    if re.search("thinking|reasoning", kind) or keys.get("thought") is True:
        keys |= keys_of(keys.get("reasoningtext"))
        names = ("summary",) if keys.get("redacted") else (*THOUGHTS, "summary", "content", "text")
        thought = "\n".join(filter(None, (text_of(keys.get(name) or None) for name in names)))
        yield from [Reasoning(thought)] if thought else ()
    elif _RESULT.search(kind):
        yield result_of(keys, kind)
    elif _CALL.search(kind):
        yield from _call(keys)
    elif isinstance(text := _plain(keys, kind), str):
        yield from parts_of(text)
        rest = {key: cell for key, cell in block.items() if cell != text}
        yield from () if keys_of(keys.get("source")) else aside_of(rest, "partkind")
    elif _is_attachment(keys, kind):
        yield Text(_placeholder(keys, kind))
        payload = filter(_PAYLOAD.fullmatch, keys)
        yield from aside_of(keys, *_MEDIUM_KEYS, *payload, "title", "content", "citations")
    elif keys and kind not in ("stepstart", "cachepoint"):
        yield Text(json_of({key: cell for key, cell in block.items() if cell is not None}))


def _plain(keys: Keys, kind: str) -> Any:
    """The text of a block that is one, or of a document that is given as text."""
    if _TEXT.fullmatch(kind) or (not kind and "text" in keys):
        return first_of(keys, "text", "refusal", "content")
    source = keys_of(keys.get("source"))
    body = (
        source.get("data") if source.get("type") == "text" else first_of(source, "text", "content")
    )
    if kind == "document" and body is not None:
        texts = (first_of(keys, "title", "name"), keys.get("context"), body)
        return "\n".join(filter(None, map(text_of, texts)))
    return None


def _is_attachment(keys: Keys, kind: str) -> bool:
    """A `document` that is an object is Cohere's, and holds data to be read."""
    held = any(map(_PAYLOAD.fullmatch, keys | keys_of(keys.get("content")))) or "modality" in keys
    return bool(held and _MEDIUM.fullmatch(kind) and not keys_of(keys.get("document")))


def _placeholder(keys: Keys, kind: str) -> str:
    about = keys_of(first_of(keys, "file", "content")) | keys
    media = f"{about.get('modality')} {first_of(about, 'mimetype', 'mediatype')} {kind}"
    media = media.replace("screenshot", "image")
    medium = next((each for each in ("image", "audio", "video") if each in media), "document")
    name = text_of(first_of(about, "filename", "title", "displayname", "name"))
    return f"[{medium} {name}".strip() + NOT_SHOWN


def calls_of(listed: Any) -> Iterator[Part]:
    listed = parsed(unfolded(listed))
    for place, each in enumerate(listed if isinstance(listed, list) else [listed]):
        keys = keys_of(each)
        # A call that comes with its result needs an id, by which to find that again.
        made = {"id": f"call_{place}"} if keys.keys() & {*OUTCOME} else {}
        yield from _call(made | keys) if keys else parts_of(each)


def _call(keys: Keys) -> Iterator[Part]:
    """A call, and its result too where the server ran the tool and logged both as one."""
    keys = keys | keys_of(first_of(keys, "function", "custom"))
    id_ = text_of(first_of(keys, "callid", "toolcallid", "tooluseid", "id"))
    name = text_of(first_of(keys, "name", "toolname", "function", "type"))
    given = parsed(first_of(keys, "arguments", "args", "input", "inputparameters", "action"))
    if given is None:
        given = rest_of(keys, *OUTCOME, "function", "description", "reasoning")
    yield ToolCall(id_, name, as_text(as_json(given) if isinstance(given, dict | list) else given))
    if keys.keys() & {*OUTCOME} or keys.get("status") in _FAILED:
        result = result_of({key: keys[key] for key in keys.keys() & {*OUTCOME, "status"}})
        yield ToolResult(id_, name, _BASE64.sub(_without_data, result.content), result.is_error)


def result_of(keys: Keys, kind: str = "") -> ToolResult:
    """The result in a block of this kind, or in a tool's message."""
    given = [keys[name] for name in ("response", *OUTCOME[:-1], *SAID, kind) if name in keys]
    failed = keys.get("error") or keys.get("iserror") is True or kind == "retryprompt"
    failed = failed or first_of(keys, "status", "outcome") in _FAILED
    failed = failed or any(_FAILED_TYPE.fullmatch(str(keys_of(x).get("type"))) for x in given)
    wrapped = keys_of(keys.get("response"))  # Gemini puts a text under `output`, or under `error`.
    if len(wrapped) == 1 and wrapped.keys() <= {*OUTCOME}:
        [given[0]] = wrapped.values()
    typed = keys_of(keys.get("output"))  # Vercel's SDK puts it under `value`, beside its type.
    if typed.get("type") in _VALUE_TYPES and typed.keys() - _BLOCK_KEYS == {"value"}:
        given[0] = typed["value"]
    error = keys_of(keys.get("error")).get("message") or keys.get("error")
    given += [] if isinstance(error, bool) else [error]
    return ToolResult(
        text_of(first_of(keys, "callid", "toolcallid", "tooluseid", "id")),
        text_of(first_of(keys, "name", "toolname", "function")),
        "\n".join(dict.fromkeys(filter(None, map(text_of, given)))),
        bool(failed or wrapped.get("error")),
    )


def text_of(cell: Any) -> str:
    """A text, or blocks as their text. Any other object or list is given as its JSON."""
    if not isinstance(cell, list | dict):
        return as_text(cell)
    blocks = cell if isinstance(cell, list) else [cell]
    if not any(map(_is_block, blocks)):
        return json_of(cell)
    parts = (x for each in blocks for x in (parts_of(each) if _is_block(each) else [each]))
    return "\n".join(x.text if isinstance(x, Text | Reasoning) else text_of(x) for x in parts)


def _is_block(item: Any) -> bool:
    """Whether it is a vendor's text or attachment and no more, unlike a tool's own data."""
    kind, keys = _block(item)
    if kind and "type" not in keys and len(keys_of(item)) > 1:
        return False
    own = keys.keys() - _BLOCK_KEYS - ({"id"} if str(keys.get("id")).startswith("lc_") else set())
    is_text = isinstance(_plain(keys, kind), str)
    if source := keys_of(keys.get("source")):  # Anthropic's and Bedrock's.
        known = is_text or (_is_attachment(keys, kind) and source.keys() <= _SOURCE_KEYS)
        return known and own <= {"source", "format", "title", "name", "context"}
    if is_text:
        return len(own) == 1
    if inner := keys_of(first_of(keys, "file", "imageurl", "inputaudio")):  # OpenAI's.
        own = (own - {"file"}) | inner.keys()
    payload = (
        {"content"} if kind == "blob" else {"url", "uri", "data", "audio", "video", "document"}
    )
    marked = bool(own & _MEDIUM_MARKS) or kind.endswith("url")
    return marked and own <= _MEDIUM_KEYS | payload and _is_attachment(keys, kind)


def rest_of(item: dict[str, Any], *read: str) -> dict[str, Any]:
    """What it holds beside the keys that were read, and those that only describe it."""
    return {k: x for k, x in item.items() if not (key_of(k) in read or _ABOUT.fullmatch(key_of(k)))}


def json_of(cell: CellValue) -> str:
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

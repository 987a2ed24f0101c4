"""What a field holds: a text, passages or a chat. How each is stored, typed, and read as text.

A chat is stored and exported in OpenAI's Chat form, so `Content` is plain JSON. All of it is for
annotators and judges to see: the import has taken reasoning out, unless it was asked to leave it.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NotRequired, TypedDict, TypeGuard, cast

NOT_SHOWN = ", not shown]"
"""Ends the placeholder that stands in a text for an attachment, as in `[image, not shown]`."""


class Turn(TypedDict):
    """A stored message. `name` is its speaker's, or that of the tool whose result it is."""

    role: str
    content: str
    name: NotRequired[str]
    reasoning_content: NotRequired[str]
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]
    is_error: NotRequired[bool]


Content = str | list[str] | list[dict[str, str]] | list[Turn]
"""A text; passages, as texts or with the keys of a `Passage`; or a chat."""


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Reasoning:
    text: str


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    name: str
    content: str
    is_error: bool = False


@dataclass(frozen=True)
class ToolCall:
    """`arguments` is JSON, unless the model wrote something else. `turns` gives it its `result`."""

    id: str
    name: str
    arguments: str
    result: ToolResult | None = None

    @property
    def text(self) -> str:
        """
        >>> print(ToolCall("c1", "get_weather", '{"city": "Zürich", "days": 2}').text)
        get_weather(city="Zürich", days=2)
        """
        listed = self.arguments
        with suppress(ValueError, AttributeError, RecursionError):
            pairs = json.loads(listed).items()
            listed = ", ".join(f"{key}={json.dumps(x, ensure_ascii=False)}" for key, x in pairs)
        return f"{self.name}({listed})"


Part = Text | Reasoning | ToolCall | ToolResult


@dataclass(frozen=True)
class Message:
    role: str
    parts: tuple[Part, ...]
    name: str = ""

    @property
    def title(self) -> str:
        return f"{self.role} ({self.name})" if self.name else self.role

    @property
    def text(self) -> str:
        """All that it holds, as plain text."""
        return "\n".join(line for part in self.parts for line in _lines(part))


@dataclass(frozen=True)
class Passage:
    text: str
    id: str = ""
    source: str = ""


def is_chat(content: Content) -> TypeGuard[list[Turn]]:
    return isinstance(content, list) and any(isinstance(x, dict) and "role" in x for x in content)


def text_or_chat(chat: list[Turn], role: str) -> Content:
    """The text of a chat that is one plain message by `role`; any other chat as it is."""
    plain = len(chat) == 1 and chat[0].keys() <= {"role", "content", "name"}
    return chat[0]["content"] if plain and chat[0]["role"] == role else chat


def passages(content: Content) -> list[Passage]:
    """The passages of what is no chat. A text is one."""
    items: Sequence[Any] = [content] if isinstance(content, str) else content
    return [Passage(each) if isinstance(each, str) else Passage(**each) for each in items]


def turns(chat: Sequence[Turn]) -> list[Message]:
    """A chat to read, with each result under its call. One without a call is a turn of `tool`."""
    return with_results([_typed(turn) for turn in chat], keep=False)


def with_results(messages: Sequence[Message], *, keep: bool) -> list[Message]:
    """Give each call its result. With `keep`, the results' messages stay, and name their calls.

    A result belongs to the latest message with an open call of its id, since ids get reused,
    and there to the first. Where it or the call has no id, the tool's name must fit.
    """
    parts = [list(message.parts) for message in messages]
    waiting: list[tuple[int, int, ToolCall]] = []
    for at, own in enumerate(parts):
        calls = [(at, place, x) for place, x in enumerate(own) if isinstance(x, ToolCall)]
        waiting = calls + waiting if calls else waiting
        result = own[0] if own else None
        if not isinstance(result, ToolResult):
            continue
        same = (each for each in waiting if result.call_id and each[2].id == result.call_id)
        if found := next(chain(same, (x for x in waiting if _may_answer(result, x[2]))), None):
            waiting.remove(found)
            asked, place, call = found
            id_ = call.id or result.call_id or f"call_{asked}_{place}"
            result = replace(result, call_id=id_, name=result.name or call.name)
            parts[asked][place] = replace(call, id=id_, result=result)
            own[:] = [result] if keep else []
    linked = zip(messages, parts, strict=True)
    return [replace(each, parts=tuple(own)) for each, own in linked if own or not each.parts]


def stored(message: Message) -> Turn:
    """A message in OpenAI's Chat form. A result must be a message of its own."""
    parts, more = message.parts, dict[str, Any](name=message.name)
    content = "\n".join(part.text for part in parts if isinstance(part, Text))
    if parts and isinstance(result := parts[0], ToolResult):
        content = result.content
        more = {"tool_call_id": result.call_id, "name": result.name, "is_error": result.is_error}
    more["reasoning_content"] = "\n".join(x.text for x in parts if isinstance(x, Reasoning))
    more["tool_calls"] = [
        {"id": x.id, "type": "function", "function": {"name": x.name, "arguments": x.arguments}}
        for x in parts
        if isinstance(x, ToolCall)
    ]
    held = {key: value for key, value in more.items() if value}
    return cast("Turn", {"role": message.role, "content": content, **held})


def titled(content: Content) -> list[tuple[str, str]]:
    """Each turn's or passage's title and plain text. A lone passage has no number."""
    if is_chat(content):
        return [(turn.title, turn.text) for turn in turns(content)]
    every, rows = passages(content), []
    for number, each in enumerate(every, 1):
        origin = ", ".join(filter(None, (each.id, each.source)))
        title = (f"[{number}] " if len(every) > 1 else "") + (origin and f"({origin})")
        rows.append((title.strip(), each.text))
    return rows


def plain_text(content: Content) -> str:
    """Any content as a person reads it in one cell, with its roles or numbers."""
    joint = ": " if is_chat(content) else " "
    return "\n\n".join(title + joint + text if title else text for title, text in titled(content))


def transcript(content: Content) -> str:
    """Any content as one text, in which passages have no titles."""
    if isinstance(content, str):
        return content
    if is_chat(content):
        return plain_text(content)
    return "\n\n".join(each.text for each in passages(content) if each.text.strip())


def _typed(turn: Turn) -> Message:
    role, text, name = turn["role"], turn["content"], turn.get("name", "")
    if role == "tool":
        result = ToolResult(turn.get("tool_call_id", ""), name, text, turn.get("is_error", False))
        return Message(role, (result,), name)
    said: list[Reasoning | Text] = [Reasoning(turn.get("reasoning_content", "")), Text(text)]
    calls = (ToolCall(each["id"], **each["function"]) for each in turn.get("tool_calls", ()))
    return Message(role, (*(part for part in said if part.text), *calls), name)


def _may_answer(result: ToolResult, call: ToolCall) -> bool:
    return not (result.call_id and call.id) and result.name in ("", call.name)


def _lines(part: Part) -> Iterator[str]:
    """A result is indented under its call, so that none of its lines can pass for a turn."""
    if isinstance(part, ToolResult):
        yield f"Error: {part.content}" if part.is_error else part.content
    elif isinstance(part, ToolCall):
        yield f"Call: {part.text}"
        if result := part.result:
            text = "\n    ".join(result.content.splitlines())
            yield f"  {'Error' if result.is_error else 'Result'}: {text}"
    else:
        yield f"Reasoning: {part.text}" if isinstance(part, Reasoning) else part.text

"""An answer as HTML to read, for the annotators' form and the dashboard. Every text is escaped.

A page puts the parts of a `Layout` in this frame, which `STYLE` lays out:

    .reading > .exhibits > .given
                         > .sides > the judged texts, and a .unit for each unit

A `.unit` holds the unit's HTML, and a `.beside` with whatever is asked or said about it.
"""

import re
from dataclasses import dataclass
from html import escape
from pathlib import Path

from study.messages import (
    Content,
    Message,
    Part,
    Reasoning,
    ToolCall,
    ToolResult,
    is_chat,
    titled,
    turns,
)
from study.records import Answer
from study.task import Exhibit, Task

STYLE = Path(__file__).with_suffix(".css").read_text("utf-8")
_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}
_LONG_LETTERS, _LONG_LINES, _GLIMPSE = 500, 8, 90
_FIXED_WIDTH = re.compile(
    r"""
      ^[ ]*+(?P<fence>```|~~~) .*\n (?s:.*?) (?:^[ ]*+(?P=fence).*\n?|\Z)
    | (?P<table> (?:^[^\n|]*+\|.*+\n?){2,} )
    | ^[ ]*+[\[{][ ]*+["'{\[] .* [\]}][ ]*+$ \n?                     # JSON on one line
    | ^\S.*+\n (?:^(?:\t|[ ]{2})[ \t]*+(?![-*•]|\d+[.)])\S.*+\n?)+  # Indented, and no list
      (?:^[\]})].*\n?)?
    | (?P<inline> `[^`\n]++` )
    """,
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class Layout:
    given: str
    """What the answer is checked against: the question, passages, references and so on."""
    judged: str
    """The answer, or both of a pair. Of a run in steps, only what comes before the first."""
    units: list[str]


def lay_out(task: Task, answer: Answer, *, swapped: bool = False) -> Layout:
    exhibits, sides = task.exhibits(answer, swapped=swapped), 2 if task.paired else 1
    given = "".join(_exhibit(task, each) for each in exhibits[:-sides])
    if task.units == "steps" and is_chat(chat := exhibits[-1].content):
        before, *steps = _steps(turns(chat))
        return Layout(given, _section("judged", exhibits[-1].title, before), steps)
    judged = "".join(_exhibit(task, each, "judged") for each in exhibits[-sides:])
    units = [_unit(at, answer, text_html(each.text)) for at, each in enumerate(answer.units, 1)]
    return Layout(given, f'<div class="pair">{judged}</div>', units)


def text_html(text: str) -> str:
    """A text as typed, with its code, JSON and tables marked for a fixed-width font."""
    parts, end = list[str](), 0
    for found in _FIXED_WIDTH.finditer(text):
        kind = "snippet" if found["inline"] else "columns" if found["table"] else "lines"
        parts.append(escape(text[end : found.start()]))
        parts.append(f'<code class="{kind}">{escape(found[0])}</code>')
        end = found.end()
    words = "".join(parts) + escape(text[end:]) if text.strip() else ""
    return f'<div class="words">{words}</div>'


def _exhibit(task: Task, exhibit: Exhibit, kind: str = "") -> str:
    title, content = exhibit.title, exhibit.content or ""
    if exhibit.name == "references" and "references" in task.needs:
        title += " (any one is enough)"
    if is_chat(content):
        return _section(kind, title, "".join(map(_turn, turns(content))))
    parts = [("" if exhibit.name == "references" else x, text) for x, text in titled(content)]
    if not kind and _belongs_beside(exhibit.name, content, [text for _, text in parts]):
        kind = "long"
    blocks = (f'<div class="part">{_title(x)}{text_html(text)}</div>' for x, text in parts)
    return _section(kind, title, f'<div class="box">{"".join(blocks)}</div>')


def _belongs_beside(name: str, content: Content, texts: list[str]) -> bool:
    """Whether a field would push the answer out of view if it stood above it."""
    return bool(content) if name == "context" else name != "question" and _is_long("\n".join(texts))


def _steps(messages: list[Message]) -> list[str]:
    """What precedes the assistant's first turn; then each of its turns, with any replies."""
    starts = [at for at, each in enumerate(messages) if each.role == "assistant"]
    found = ["".join(map(_turn, messages[: starts[0] if starts else None]))]
    for number, (at, end) in enumerate(zip(starts, [*starts[1:], None], strict=False), 1):
        step = _turn(messages[at], f"Step {number} of {len(starts)}: ")
        replies = "".join(map(_turn, messages[at + 1 : end]))
        found.append(f'<div class="subject">{step}</div><div class="after">{replies}</div>')
    return found


def _unit(number: int, answer: Answer, words: str) -> str:
    title = _title(f"{number} of {len(answer.units)}")
    return f'<div class="subject"><div class="turn assistant">{title}{words}</div></div>'


def _turn(message: Message, prefix: str = "") -> str:
    kind, title = _ROLES.get(message.role, "other"), prefix + message.title
    body = "".join(map(_part, message.parts)) or text_html("")
    return _block(f"turn {kind}", title, body, message.text if kind == "system" else "")


def _part(part: Part) -> str:
    if isinstance(part, ToolCall):
        result = _part(part.result) if part.result else ""
        return f'<div class="call"><code class="lines">{escape(part.text)}</code>{result}</div>'
    if isinstance(part, ToolResult):
        failed = part.is_error or part.content.startswith("Error:")
        kind, title = ("result failed", "Error") if failed else ("result", "Result")
        return _block(kind, title, text_html(part.content), part.content)
    if isinstance(part, Reasoning):
        return _block("reasoning", "Reasoning", text_html(part.text))
    return text_html(part.text)


def _block(kind: str, title: str, body: str, foldable: str = "") -> str:
    """A titled block. It starts folded if its `foldable` text is long."""
    if not _is_long(foldable):
        return f'<div class="{kind}">{_title(title)}{body}</div>'
    glimpse = f'<span class="glimpse">{escape(foldable[:_GLIMPSE])}</span>'
    summary = _title(f"{title}, {len(foldable):,} characters") + glimpse
    return f'<details class="{kind}"><summary>{summary}</summary>{body}</details>'


def _section(kind: str, title: str, body: str) -> str:
    return f'<section class="exhibit {kind}"><h4>{escape(title)}</h4>{body}</section>'


def _title(title: str) -> str:
    return title and f'<span class="heading">{escape(title)}</span>'


def _is_long(text: str) -> bool:
    return len(text) > _LONG_LETTERS or text.count("\n") >= _LONG_LINES

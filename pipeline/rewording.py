"""Changes to an answer that leave its meaning as it is, for `probe` and `experiment repetition`."""

import re
from collections.abc import Callable

from judge import Case, sentences
from study import Content, is_chat, transcript, turns

_FENCED = re.compile(r"(^ *(?:```|~~~).*?(?:^ *(?:```|~~~)|\Z))", re.DOTALL | re.MULTILINE)
_CODE = re.compile(r"[{}\\]|\w\(|\s=\s|;$|^(\t| {2})(?![\s]*([-*+]|\d+[.)]) )", re.MULTILINE)
_PLAIN_LINE = re.compile(r"^(?!\d+[.)] )[\w\"\u201c][^*_`|<>#\n]*$", re.MULTILINE)


def repeated(text: str, copies: int = 1) -> str:
    """
    >>> repeated("Paris", 2), repeated("It is Paris."), repeated("", 4), repeated("- a\\n- b")
    ('Paris. Paris. Paris', 'It is Paris. It is Paris.', '', '- a\\n- b\\n\\n- a\\n- b')
    """
    text = text.strip()
    joint = " " if text.rstrip("\"')\u201d").endswith((".", "!", "?", "\u3002")) else ". "
    return ("\n\n" if "\n" in text else joint).join([text] * (copies + 1)) if text else ""


def reformatted(text: str) -> str:
    """Plain lines in Markdown: several sentences as a list, and a single one in bold.

    Fenced code and marked-up lines stay as they are, and so does a text with code outside a fence.

    >>> reformatted("Paris"), reformatted("It rained. Nobody came."), reformatted("x = 2 * y")
    ('**Paris**', '- It rained.\\n- Nobody came.', 'x = 2 * y')
    """

    def marked_up(line: re.Match[str]) -> str:
        said = sentences(line[0])
        return "\n".join(f"- {each}" for each in said) if said[1:] else f"**{line[0].strip()}**"

    parts = _FENCED.split(text)
    if not any(map(_CODE.search, parts[::2])):
        parts[::2] = [_PLAIN_LINE.sub(marked_up, each) for each in parts[::2]]
    return "".join(parts)


def reworded(case: Case, change: Callable[[str], str], field: str, *, steps: bool) -> Case:
    """The case with the answer in that field changed, and any unit with it.

    Of a chat, only what the assistant says changes: a tool that is called twice is another act.
    """
    content = _changed(case.as_answer().content(field), change)
    fields = {**case.fields, field: content} if field in case.fields else case.fields
    if case.unit is None:
        text = case.answer if field == "answer_b" else transcript(content)
        return case._replace(answer=text, fields=fields)
    text = change(case.unit.text)
    if steps and is_chat(content):
        text = [x.text for x in turns(content) if x.role == "assistant"][int(case.unit.id) - 1]
    return case._replace(answer=text, fields=fields, unit=case.unit._replace(text=text))


def _changed(content: Content, change: Callable[[str], str]) -> Content:
    if is_chat(content):
        return [
            each | {"content": change(each["content"])} if each["role"] == "assistant" else each
            for each in content
        ]
    return change(content) if isinstance(content, str) else content

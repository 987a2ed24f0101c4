"""Takes a model's thinking out of its answer, and leaves an answer that only names the tags."""

import regex

from study import Content, is_chat, text_or_chat, transcript

_WORD = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|scratchpad)"
_OPENS = rf"<{_WORD}>|\[THINK\]|\u25c1think\u25b7|<\|begin_of_thought\|>|<\|channel\|>analysis"
_CLOSES = (
    rf"</{_WORD}>|\[/THINK\]|\u25c1/think\u25b7|<\|end_of_thought\|>"
    r"|<\|channel\|>final<\|message\|>"
)
_MARK = regex.compile(f"{_OPENS}|{_CLOSES}", regex.I)
_OPENING = regex.compile(_OPENS, regex.I)
_CLOSING = regex.compile(_CLOSES, regex.I)
_CODE = regex.compile(r"```.*?```|`[^`\n]*`", regex.S)
# What stands before a tag that a sentence speaks of: a quote, or a word and a space.
_SPOKEN_OF = regex.compile(r"""(?<=[\w,] |(?:^|[\s(=])["'`\u201c\u2018])""")
_SENTENCE_GOES_ON = regex.compile(r"""["'`\u201d\u2019.,;)]| \p{Ll}""")


def split_thinking(content: Content, *, tagged: bool = True) -> tuple[Content, str]:
    """A text or a chat without the model's thinking, and that thinking.

    That is a message's reasoning and, if `tagged`, what the assistant wrote between such tags.
    """
    if isinstance(content, str) and tagged:
        return split_text(content)
    if not is_chat(content):
        return content, ""
    turns, thoughts = [], []
    for turn in (each.copy() for each in content):
        thoughts.append(reasoning := turn.pop("reasoning_content", ""))
        if tagged and turn["role"] == "assistant":
            turn["content"], thought = split_text(turn["content"])
            thoughts.append(thought)
        if turn["content"] or "tool_calls" in turn or not reasoning:
            turns.append(turn)
    return text_or_chat(turns, "assistant") or "", "\n\n".join(filter(None, thoughts))


def split_text(text: str) -> tuple[str, str]:
    """The text less its thinking, and the thinking. A text that holds none stays the very same."""
    if "<" not in text and "[" not in text and "\u25c1" not in text:
        return text, ""
    said, thoughts, at = [], [], 0
    while span := next_thought(text, at):
        said.append(text[at : span[0]])
        thoughts.append(text[span[0] : span[1]])
        at = span[1]
    if not thoughts:
        return text, ""
    parts = (part.strip() for part in (*said, text[at:]))
    return "\n\n".join(filter(None, parts)), "\n\n".join(thoughts)


def spoken(content: Content) -> str:
    return transcript(split_thinking(content)[0])


def next_thought(text: str, start: int) -> tuple[int, int] | None:
    """Where the first thought from `start` on begins and ends."""
    code, opened_before = _CODE.finditer(text, start), start > 0
    block, closes_later = next(code, None), True
    for mark in _MARK.finditer(text, start):
        while block and block.end() <= mark.start():
            block = next(code, None)
        at, opens = mark.start(), bool(_OPENING.match(mark[0]))
        if not (block and block.start() < at):
            named = _SPOKEN_OF.match(text, at)
            if not opens:
                # A chat template may have opened the thought itself.
                if not (opened_before or (named and _SENTENCE_GOES_ON.match(text, mark.end()))):
                    return 0, mark.end()
            elif close := closes_later and _CLOSING.search(text, mark.end()):
                if not (named and _SENTENCE_GOES_ON.match(text, close.end())):
                    return at, close.end()
            elif at == start or text[at - 1] == "\n" or text[start:at].isspace():
                return at, len(text)  # The token limit cut it off.
            else:
                closes_later = False
        opened_before = opened_before or opens
    return None

"""Takes a model's thinking out of its answer."""

import re

from judge.reply_parts import without_thinking

# A word in square brackets, such as [Analysis], is far more often a heading.
_MAY_THINK = re.compile(
    r"</?(\w+:)?(think|thought|reasoning|scratchpad)|<\||\u25c1|\[/?THINK\]", re.I
)


def spoken(text: str) -> str:
    """The text less its thinking, or the very same text if it holds none."""
    if "<" not in text and "[" not in text and "\u25c1" not in text:
        return text
    blanked = without_thinking(text) if _MAY_THINK.search(text) else text
    if blanked == text:
        return text
    changed = [at for at, (old, new) in enumerate(zip(text, blanked, strict=True)) if old != new]
    start, end = changed[0], changed[-1] + 1
    return f"{text[:start]}{' '.join(blanked[start:end].split())}{text[end:]}".strip()

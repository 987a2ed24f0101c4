"""The prompt that a system is asked with: an instruction, some examples, then the question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from backends.generation.protocol import Message
from study import UserError


@dataclass(frozen=True)
class Style:
    """An instruction, with the token limit and the stop that suit the answers it asks for."""

    instruction: str
    max_tokens: int
    single_line: bool


DEFAULT_STYLE = "concise"
STYLES = {
    "concise": Style("Answer the question as briefly as you can, in a few words.", 32, True),
    "short": Style("Answer the question in one short sentence.", 64, True),
    "regular": Style("Answer the question.", 128, False),
    "verbose": Style("Answer the question in detail, and explain the background.", 256, False),
}

Shot = tuple[str, str]
"""A question and its answer."""

EXAMPLES: tuple[Shot, ...] = (
    ("Which strait lies between Corsica and Sardinia?", "Strait of Bonifacio"),
    ("Who composed the opera Peter Grimes?", "Benjamin Britten"),
    ("In what year did the Kiel Canal open?", "1895"),
    ("Which metal is extracted from galena?", "Lead"),
    ("How many players does a netball team have on court?", "Seven"),
)


@dataclass(frozen=True)
class Prompt:
    """All that a model reads besides the question."""

    instruction: str
    examples: tuple[Shot, ...] = ()

    def messages(self, question: str) -> list[Message]:
        """Return the chat. It has no system turn, because Gemma's template takes none."""
        turns = [
            {"role": role, "content": content}
            for asked, answer in self.examples
            for role, content in (("user", f"Question: {asked}"), ("assistant", answer))
        ]
        turns.append({"role": "user", "content": f"Question: {question}"})
        turns[0]["content"] = f"{self.instruction}\n\n{turns[0]['content']}".lstrip()
        return list(turns)

    def gives_away(self, question: str) -> bool:
        """Tell whether a question is one of the examples, apart from case and punctuation."""
        return any(_words(question) == _words(asked) for asked, _ in self.examples)


def find_style(name: str) -> Style:
    """Return the instruction style of that name."""
    if name not in STYLES:
        raise UserError(f"Unknown style {name!r}. Use one of: {', '.join(STYLES)}.")
    return STYLES[name]


def first_examples(shots: int, examples: Sequence[Shot] | None = None) -> tuple[Shot, ...]:
    """Return the first `shots` of the user's examples, or of the bundled ones."""
    offered = EXAMPLES if examples is None else tuple(examples)
    if not 0 <= shots <= len(offered):
        raise UserError(
            f"Cannot show {shots} examples: there are {len(offered)}. "
            f"Use 0 to {len(offered)} shots, or give more examples with --examples FILE."
        )
    return offered[:shots]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())

"""Turns chats into a model's tokens, and tells which tokens end a generation."""

import re
from collections.abc import Sequence
from typing import Any

from backends.generation.protocol import Message

# Llama 3.2 writes today's date into its prompt, and Qwen3 thinks aloud, unless told otherwise.
_TEMPLATE_OPTIONS = {"date_string": "26 Jul 2024", "enable_thinking": False}
_MARK = "\U0010fffd"


class ChatCodec:
    """A tokenizer, with the chat template and the end tokens of its model."""

    def __init__(self, tokenizer: Any, end_tokens: int | Sequence[int] | None) -> None:
        self._tokenizer = tokenizer
        listed = [end_tokens] if isinstance(end_tokens, int) else list(end_tokens or ())
        self.end_tokens = frozenset({*listed, tokenizer.eos_token_id} - {None})
        added = tokenizer.added_tokens_decoder.values()
        special = {*tokenizer.all_special_tokens, *(t.content for t in added if t.special), _MARK}
        self._special = re.compile("|".join(map(re.escape, sorted(special, key=len, reverse=True))))
        self._pieces: dict[int, str] = {}

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        """Return the tokens of a chat, up to where the model's reply begins."""
        if not self._tokenizer.chat_template:
            return self._encode(_transcript(messages), literal=True, framed=True)
        # A question that spells a control token, such as <|im_end|>, must not end its turn.
        spelt = [text for m in messages for text in self._special.findall(m["content"])]
        marked = [{**m, "content": self._special.sub(_MARK, m["content"])} for m in messages]
        first, *rest = self._tokenizer.apply_chat_template(
            marked, tokenize=False, add_generation_prompt=True, **_TEMPLATE_OPTIONS
        ).split(_MARK)
        tokens = self._encode(first, literal=False)
        for text, following in zip(spelt, rest, strict=True):
            tokens += self._encode(text, literal=True) + self._encode(following, literal=False)
        return tokens

    def reply(self, text: str) -> list[int]:
        """Return the tokens of a text, as the model would write them after a prompt."""
        space = " " if text and not self._tokenizer.chat_template else ""
        return self._encode(space + text, literal=True)

    def text(self, tokens: Sequence[int]) -> str:
        """Return the text that the tokens spell."""
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

    def piece(self, token: int) -> str:
        """Return the text of one token."""
        if token not in self._pieces:
            self._pieces[token] = self.text([token])
        return self._pieces[token]

    def _encode(self, text: str, *, literal: bool, framed: bool = False) -> list[int]:
        encoded = self._tokenizer(text, add_special_tokens=framed, split_special_tokens=literal)
        return list(encoded["input_ids"])


def _transcript(messages: Sequence[Message]) -> str:
    """Write a chat as running text, for a base model that has no template."""
    turns = (
        f" {m['content']}\n\n" if m["role"] == "assistant" else f"{m['content']}\nAnswer:"
        for m in messages
    )
    return "".join(turns)

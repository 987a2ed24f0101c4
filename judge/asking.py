"""Put prompts to an LLM judge, and ask once more where a reply leaves its verdict in doubt."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from backends.endpoint.chat import ChatReply, ChatRequest
from backends.endpoint.client import Endpoint
from judge.replies import Terms, read_verdict
from study import Positions, Value

_AGAIN = "Now give your final verdict alone, with no other word. It is one of: {}."


@dataclass(eq=False)
class Exchange:
    """One conversation with the judge. `asked` fills in all but the first three fields."""

    request: ChatRequest
    terms: Terms
    judged: str
    """The texts that the prompt shows, without its instructions."""
    reply: str | None = None
    """All that the judge said. None if the server turned the request down."""
    verdict: Value | None = None
    chances: Positions | None = None
    reason: str | None = None
    heard: tuple[ChatReply, ...] = ()

    @property
    def over(self) -> bool:
        return self.verdict is not None or self.reason is not None

    def hear(self, reply: ChatReply) -> None:
        """Take a reply. Unless that ends it, `request` is now the second question."""
        self.heard += (reply,)
        text, earlier = reply.text or "", self.reply
        if earlier is not None:
            self.reply = f"{earlier}\n\n[Asked again]\n{text}"
        elif text or not (reply.error or reply.finish_reason == "content_filter"):
            self.reply = text
        verdict, at = read_verdict(text, self.terms, self.judged)
        if reason := _unusable(reply):
            self.reason = reason
        elif verdict is not None:
            self.verdict, tokens = verdict, reply.tokens or ()
            # The tokens may begin with thinking that the server has taken out of the text.
            start = "".join(token.text for token in tokens).rfind(text)
            if at is not None and start >= 0:
                self.chances = self.terms.chances(verdict, tokens, start + at)
        elif earlier is not None:
            self.reason = "the reply holds no clear verdict"
        else:
            said = {"role": "assistant", "content": text}
            again = {"role": "user", "content": _AGAIN.format(", ".join(self.terms.names.values()))}
            self.request = replace(self.request, messages=[*self.request.messages, said, again])


def _unusable(reply: ChatReply) -> str | None:
    # Even if it holds a verdict, a reply that was stopped may have gone on to reverse it.
    unfinished = {
        "length": "the reply was cut off; raise --max-tokens",
        "content_filter": "the server's content filter stopped the reply",
    }
    empty = None if (reply.text or "").strip() else "the reply has no content"
    return reply.error or unfinished.get(str(reply.finish_reason)) or empty


def asked(endpoint: Endpoint, exchanges: Iterable[Exchange]) -> Iterator[list[Exchange]]:
    """Carry each exchange to its end, and yield them in groups as they get there."""
    fresh, again = iter(exchanges), deque[Exchange]()

    def requests() -> Iterator[tuple[Exchange, ChatRequest]]:
        while exchange := again.popleft() if again else next(fresh, None):
            yield exchange, exchange.request

    while True:
        for replies in endpoint.complete_many(requests()):
            for exchange, reply in replies:
                exchange.hear(reply)
            again.extend(exchange for exchange, _ in replies if not exchange.over)
            yield [exchange for exchange, _ in replies if exchange.over]
        if not again:
            return

"""The LLM judge, at any OpenAI-compatible endpoint."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from backends.endpoint.chat import ChatReply, ChatRequest
from backends.endpoint.client import Endpoint
from backends.endpoint.options import EndpointOptions
from judge.prompt import PROMPT, SCHEMA, check_placeholders, fill
from judge.protocol import Case, digest
from judge.replies import chance_of_correct, read_verdict
from study.errors import UserError
from study.records import LabelerKind, Settings, Verdict

# Even if it holds a verdict, a reply that was stopped may have gone on to reverse it.
_UNFINISHED = {
    "length": "the reply was cut off; raise --max-tokens",
    "content_filter": "the server's content filter stopped the reply",
}


class LLMJudge:
    """`prompt` is a template with {answer}, and usually {question} and {references}.

    A schema would silence a prompt that asks for reasoning, so with a prompt of the user's own
    `structured` is off unless it is asked for.
    """

    kind: LabelerKind = "judge"

    def __init__(
        self,
        model: str,
        *,
        prompt: str | None = None,
        structured: bool | None = None,
        temperature: float = 0.0,
        max_tokens: int = 1024,
        base_url: str | None = None,
        api_key_env: str = EndpointOptions.api_key_env,
        concurrency: int = EndpointOptions.concurrency,
        rpm: float | None = None,
        timeout: float = EndpointOptions.timeout,
        retries: int = EndpointOptions.retries,
    ) -> None:
        self._template = PROMPT if prompt is None else prompt
        check_placeholders(self._template)
        if not 0 <= temperature <= 2:
            raise UserError(f"--temperature must lie between 0 and 2; got {temperature:g}.")
        structured = prompt is None if structured is None else structured
        options = EndpointOptions(base_url, api_key_env, concurrency, rpm, timeout, retries)
        self._endpoint = Endpoint(model, options)
        self._blank = ChatRequest(
            messages=(),
            temperature=temperature,
            max_tokens=max_tokens,
            logprobs=True,
            top_logprobs=5,
            schema=SCHEMA if structured else None,
        )
        self.name = model
        # The token limit is left out: it decides whether a verdict arrives, not which one. So is
        # the port, which changes when a local server is started again.
        self.settings: Settings = {
            "method": "openai",
            "model": model,
            "host": self._endpoint.host,
            "prompt": self._template,
            "structured": structured,
            "temperature": temperature,
        }

    @property
    def facts(self) -> Settings:
        return {"dropped": self._endpoint.dropped()}

    def prompt(self, case: Case) -> str:
        return fill(self._template, case)

    def request(self, case: Case) -> str:
        return digest(self.prompt(case))

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        requests = (
            (case, replace(self._blank, messages=[{"role": "user", "content": self.prompt(case)}]))
            for case in cases
        )
        try:
            for replies in self._endpoint.complete_many(requests):
                yield [self._verdict(case, reply) for case, reply in replies]
        finally:
            self._endpoint.close()

    def _verdict(self, case: Case, reply: ChatReply) -> Verdict:
        asked = Verdict(
            case.answer_id, None, prompt=self.prompt(case), reply=reply.text, draw=case.draw
        )
        if reason := reply.error or _UNFINISHED.get(str(reply.finish_reason)):
            return replace(asked, reason=reason)
        if not reply.text:
            return replace(asked, reason="the reply has no content")
        verdict = read_verdict(reply.text)
        if verdict is None:
            return replace(asked, reason="the reply holds no clear verdict")
        return replace(asked, verdict=verdict, score=chance_of_correct(verdict, reply.tokens or ()))

"""The LLM judge, at any OpenAI-compatible endpoint."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from backends.endpoint.chat import ChatRequest
from backends.endpoint.client import Endpoint
from backends.endpoint.options import EndpointOptions
from judge.asking import Exchange, asked
from judge.prompt import Template, choose_examples, example_notes, schema
from judge.protocol import Case, Labeler, digest
from judge.replies import Terms
from study import Answer, Scale, Settings, Study, Task, UserError, Verdict
from study.mistakes import require_holdout


class LLMJudge(Labeler):
    """Asks a model at an endpoint for each verdict.

    `prompt` is a template with the task's fields, and `mapping` explains its own words.
    A schema would silence a prompt that asks for reasoning, so with a prompt of the user's own
    `structured` is off unless it is asked for. `extra_body` holds further fields of each request.
    """

    def __init__(
        self,
        model: str,
        *,
        prompt: str | None = None,
        mapping: Mapping[str, str] | None = None,
        from_labels: int | None = None,
        task: Task,
        criterion: str | None = None,
        structured: bool | None = None,
        temperature: float = 0.0,
        max_tokens: int = 1024,
        extra_body: str | Mapping[str, Any] | None = None,
        base_url: str | None = None,
        api_key_env: str = EndpointOptions.api_key_env,
        concurrency: int = EndpointOptions.concurrency,
        rpm: float | None = None,
        timeout: float = EndpointOptions.timeout,
        retries: int = EndpointOptions.retries,
    ) -> None:
        self._task, self._examples = task, dict[str, str]()
        self._template = Template(task, prompt)
        self._terms = {each.name: Terms(task, each.name, mapping) for each in task.criteria}
        self._criteria = [criterion] if criterion else list(self._terms)
        self._template.check(self._criteria)
        if not 0 <= temperature <= 2:
            raise UserError(f"--temperature must lie between 0 and 2; got {temperature:g}.")
        structured = prompt is None if structured is None else structured
        options = EndpointOptions(base_url, api_key_env, concurrency, rpm, timeout, retries)
        self._endpoint = Endpoint(model, options)
        self._blank = ChatRequest(
            (), temperature, max_tokens, logprobs=True, top_logprobs=5, stated=_fields(extra_body)
        )
        self.name = f"{model}-{from_labels}-examples" if from_labels else model
        # The token limit is left out: it decides whether a verdict arrives, not which one. So is
        # the port, which changes when a local server is started again.
        self.settings = {
            "method": "openai",
            "model": model,
            "host": self._endpoint.host,
            "prompt": self._template.text,
            "structured": structured,
            "temperature": temperature,
        }
        particular = from_labels or not self._template.names_the_criterion
        confined = criterion and len(self._terms) > 1 and particular
        more = {
            "mapping": mapping,
            "extra_body": self._blank.stated,
            "from_labels": from_labels,
            "criteria": confined and [criterion],
        }
        self.settings = {**self.settings, **{key: value for key, value in more.items() if value}}

    @property
    def facts(self) -> Settings:
        """What happened in its run: the settings that the server dropped."""
        return {"dropped": self._endpoint.dropped()}

    def learn(self, study: Study, earlier: Settings, revises: str | None) -> None:
        """Add examples to its settings. A resumed judge takes them from its `earlier` ones."""
        count, design = self.settings.get("from_labels"), study.sample.design()
        if not count:
            return
        revises = revises or (design.judge if design else None)
        examples, notes = earlier.get("examples"), earlier.get("notes", {})
        if examples is None:
            require_holdout(study)
            with study.snapshot():
                examples = {x: choose_examples(study, x, revises, count) for x in self._criteria}
                notes = {x: example_notes(study, x, examples[x]) for x in self._criteria}
        answers = study.answers.get(id_ for some in examples.values() for id_, *_ in some)
        for name, some in examples.items():
            labelled = [
                (_case(answers[id_], name, *unit), value, note)
                for (id_, value, *unit), note in zip_longest(some, notes.get(name, ()))
            ]
            self._examples[name] = self._template.examples(self._terms[name], labelled)
        learned = {"examples": examples, "learned_from": sorted(answers), "revises": revises}
        self.settings = {**self.settings, **learned, **({"notes": notes} if notes else {})}

    def prompts(self, case: Case) -> list[str]:
        """A case's prompt; for a pair, that of each order."""
        terms = self._terms_of(case)
        orders = (False, True) if self._task.paired else (False,)
        examples = self._examples.get(terms.criterion.name, "")
        return [examples + self._template.filled(case, terms, swapped=each) for each in orders]

    def request(self, case: Case) -> str:
        return digest(*self.prompts(case), *filter(None, [case.criterion]))

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        waiting: dict[Exchange, tuple[Case, list[Exchange]]] = {}

        def exchanges() -> Iterator[Exchange]:
            for case in cases:
                terms, judged = self._terms_of(case), self._template.material(case)
                orders = [self._exchange(prompt, terms, judged) for prompt in self.prompts(case)]
                waiting.update(dict.fromkeys(orders, (case, orders)))
                yield from orders

        try:
            for group in asked(self._endpoint, exchanges()):
                verdicts = []
                for exchange in group:
                    case, orders = waiting.pop(exchange)
                    if not any(each in waiting for each in orders):
                        verdicts.append(_verdict(case, orders))
                if verdicts:
                    yield verdicts
        finally:
            self._endpoint.close()

    def _terms_of(self, case: Case) -> Terms:
        return self._terms[self._task.criterion(case.criterion).name]

    def _exchange(self, prompt: str, terms: Terms, judged: str) -> Exchange:
        form = schema(terms) if self.settings["structured"] else None
        messages = [{"role": "user", "content": prompt}]
        return Exchange(replace(self._blank, messages=messages, schema=form), terms, judged)


def _fields(extra_body: str | Mapping[str, Any] | None) -> dict[str, Any]:
    """`--extra-body` as plain JSON, which is how the study stores it."""
    try:
        given = json.loads(extra_body) if isinstance(extra_body, str) else dict(extra_body or {})
        fields: dict[str, Any] = json.loads(json.dumps({**given}, allow_nan=False))
    except (ValueError, TypeError, RecursionError) as error:
        raise UserError(
            f"--extra-body is no JSON object ({error}). Write it like "
            """'{"reasoning_effort": "low"}'."""
        ) from None
    if ours := sorted(fields.keys() & {"model", "messages", "stream", "n"}):
        raise UserError(f"--extra-body cannot set {ours[0]}, which labelaudit does. Leave it out.")
    return fields


def _case(answer: Answer, criterion: str, unit_id: str = "") -> Case:
    return Case.of(answer, criterion, next((x for x in answer.units if x.id == unit_id), None))


def _verdict(case: Case, orders: Sequence[Exchange]) -> Verdict:
    first, scale = orders[0], orders[0].terms.criterion.scale
    replies = [each.reply for each in orders if each.reply is not None]
    heard = [reply for each in orders for reply in each.heard]
    verdict = case.verdict(
        first.verdict,
        _score(scale, orders),
        reason=first.reason or orders[-1].reason,
        prompt=first.request.messages[0]["content"],
        reply="\n\n[In the other order]\n".join(replies) if replies else None,
        prompt_tokens=sum(each.prompt_tokens for each in heard) or None,
        reply_tokens=sum(each.completion_tokens for each in heard) or None,
        seconds=sum(each.seconds for each in heard) or None,
    )
    if len(orders) == 1:
        return verdict
    second = None if orders[1].verdict is None else scale.mirrored(orders[1].verdict)
    both = scale.in_both_orders(first.verdict, second)
    return replace(verdict, verdict=both, in_order=first.verdict, reversed=second)


def _score(scale: Scale, orders: Sequence[Exchange]) -> float | None:
    chances = [each.chances for each in orders if each.chances is not None]
    if len(chances) < len(orders):
        return None
    values = [option.value for option in scale.options]
    mirror = [values.index(scale.mirrored(value)) for value in values]
    return scale.score(np.mean([chances[0], *(each[mirror] for each in chances[1:])], axis=0))

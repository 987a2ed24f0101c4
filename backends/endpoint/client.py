"""A client for OpenAI-compatible chat servers that is fit for long runs."""

import os
import random
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from backends.endpoint.chat import ChatReply, ChatRequest, read_reply
from backends.endpoint.faults import Fault
from backends.endpoint.options import EndpointOptions
from backends.errors import BackendError, log

if TYPE_CHECKING:
    import openai

Ticket = TypeVar("Ticket")

OPENAI_URL = "https://api.openai.com/v1"
LONGEST_WAIT = 120.0
"""A server that asks for a longer pause, in seconds, ends the run."""
FAILURES_IN_A_ROW = 20
"""So many failed requests with no success between them end the run."""
ROUNDS_AHEAD = 3
HEAD_START = 0.25
"""Seconds for which the first request runs alone: a rejection is quick, and then comes once."""
_CUT = (
    "the server read only a part of the prompt; raise its context length, in Ollama with "
    "OLLAMA_CONTEXT_LENGTH or with num_ctx in a Modelfile"
)


class Endpoint:
    """One model at one server.

    A request that fails by itself gives a `ChatReply` with its `error`. What dooms every request (a
    bad key, a spent quota, an unknown model, a server that stays down) raises `BackendError`.

    `rejected` names the parameters that the server refused, which are no longer sent, and
    `ignored` those that it accepted without effect. A caller that cannot do without one, as
    generation cannot without `temperature`, must look there.
    """

    def __init__(self, model: str, options: EndpointOptions, first_backoff: float = 0.5) -> None:
        self.model, self._options, self._first_backoff = model, options, first_backoff
        self._base_url = options.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        self.host, self.address = _public_parts(self._base_url)
        self.rejected: set[str] = set()
        self.ignored: set[str] = set()
        self._key = os.environ.get(options.api_key_env, "").strip()
        self._spacing = 60 / options.rpm if options.rpm else 0.0
        self._client: openai.OpenAI | None = None
        self._lock = threading.Lock()
        self._next_start = 0.0
        self._failures = 0
        self._answered = False

    def dropped(self) -> list[str]:
        """The settings that the server refused, so that replies were made without them."""
        # The token limit has two names, and is lost only when the second is refused too.
        with self._lock:
            return sorted(self.rejected - {"max_tokens"})

    def complete_many(
        self, requests: Iterable[tuple[Ticket, ChatRequest]]
    ) -> Iterator[list[tuple[Ticket, ChatReply]]]:
        """Ask keyed requests concurrently, and yield the replies in groups as they arrive.

        `requests` is read lazily, in the caller's thread. Replies that were in flight when an
        error ends the run are yielded before it is raised, since they are paid for.
        """
        client = self._connect()
        waiting = iter(requests)
        arrived: SimpleQueue[tuple[Ticket, ChatReply | Exception | None]] = SimpleQueue()
        stop, slots = threading.Event(), threading.Semaphore(self._options.concurrency)

        def work(key: Ticket, request: ChatRequest) -> None:
            with slots:
                try:
                    arrived.put((key, self._ask(client, request, stop)))
                except Exception as error:
                    stop.set()
                    arrived.put((key, error))

        def start(count: int) -> int:
            jobs = [] if stop.is_set() else list(islice(waiting, count))
            for job in jobs:  # Daemons, so that Ctrl-C does not wait for a slow server.
                threading.Thread(target=work, args=job, daemon=True).start()
            return len(jobs)

        ready: list[tuple[Ticket, ChatReply]] = []
        errors: list[Exception] = []
        # Requests queue behind those in flight, so the server stays busy while the caller stores.
        window = ROUNDS_AHEAD * self._options.concurrency
        try:
            patience = None if self._answered else HEAD_START
            unfinished = start(window if self._answered else 1)
            while unfinished:
                outcomes = _drain(arrived, patience)
                patience = None
                unfinished -= len(outcomes)
                unfinished += start(window - unfinished)
                ready += [(key, got) for key, got in outcomes if isinstance(got, ChatReply)]
                errors += [got for _, got in outcomes if isinstance(got, Exception)]
                # Failures are held back until the server has shown that it works at all.
                if ready and self._answered:
                    yield ready
                    ready = []
        finally:
            stop.set()
        if errors:
            raise errors[0]
        if ready:
            raise self._stopped(str(ready[0][1].error), "Check the server, then run again.")

    def close(self) -> None:
        """Release the connections. A later request opens new ones."""
        if self._client is not None:
            self._client.close()
            self._client = None

    def _connect(self) -> "openai.OpenAI":
        variable = self._options.api_key_env
        if not self._key and self.host == urlsplit(OPENAI_URL).hostname:
            raise BackendError(
                f"No API key: set {variable}, or name your own server with --base-url."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise BackendError(f"{variable} holds characters that no key has. Set it anew.")
        if self._client is None:
            import openai

            url = urlsplit(self._base_url)
            query, path = dict(parse_qsl(url.query)), url.path.removesuffix("/chat/completions")
            # The package's own retries would repeat a spent quota and pass by our rate limit.
            self._client = openai.OpenAI(
                api_key=self._key or "none",
                base_url=url._replace(path=path, query="").geturl(),
                default_query=query,
                # Azure's versioned API takes the key in a header of its own.
                default_headers={"api-key": self._key} if "api-version" in query else None,
                timeout=self._options.timeout,
                max_retries=0,
            )
        return self._client

    def _ask(
        self, client: "openai.OpenAI", request: ChatRequest, stop: threading.Event
    ) -> ChatReply | None:
        """One request's reply, after any retries. None if the run stopped first."""
        attempt = 0
        while self._wait_for_turn(stop):
            body = request.body(self.model, self.rejected)
            outcome = self._post(client, body)
            if isinstance(outcome, ChatReply):
                self._answered, self._failures = True, 0
                for unmet in request.unmet(outcome):
                    if unmet not in self.rejected:
                        self._warn_once(self.ignored, unmet, "ignores")
                return ChatReply(error=_CUT) if request.was_cut(outcome) else outcome
            if outcome.cut_off:
                self._answered, self._failures = True, 0
                return ChatReply("", "length")
            if parameter := outcome.rejected_parameter(body, request.extra):
                if parameter in request.stated:
                    raise self._stopped(outcome.message, f"Correct {parameter} in --extra-body.")
                self._warn_once(self.rejected, parameter, "rejects")
            elif outcome.about_the_text:
                self._answered = True
                return ChatReply(error=outcome.message)
            else:
                self._stop_if_hopeless(outcome, attempt)
                if not outcome.transient or attempt == self._options.retries:
                    return self._failed(outcome)
                self._back_off(outcome, attempt, stop)
                attempt += 1
        return None

    def _post(self, client: "openai.OpenAI", body: dict[str, Any]) -> ChatReply | Fault:
        import openai

        began = time.monotonic()
        try:
            # As plain JSON: the package's types take on trust what other servers send.
            sent = client.post("/chat/completions", body=body, cast_to=object)
        except openai.APIStatusError as error:
            headers = error.response.headers
            return Fault.of_response(error.status_code, error.body, headers, self._quote)
        except openai.APITimeoutError:
            return Fault(f"no reply within {self._options.timeout:g} seconds")
        except openai.APIConnectionError as error:
            return Fault(f"no connection: {self._quote(error.__cause__)}", unreachable=True)
        except ValueError:
            return Fault("the response is not JSON")
        match sent:
            # OpenRouter has said 200 by the time that a provider fails.
            case {"error": dict(said)} | {"choices": [{"error": dict(said)}]}:
                if isinstance(said.get("code"), int):
                    return Fault.of_response(said["code"], said, {}, self._quote)
        if reply := read_reply(sent):
            return replace(reply, seconds=time.monotonic() - began)
        return Fault(f"the response is no chat completion: {self._quote(sent)}")

    def _quote(self, said: object) -> str:
        """A server's words, cut short, without the key or anything that steers a terminal."""
        text = str(said).replace(self._key, "[key]") if len(self._key) > 3 else str(said)
        return "".join(c for c in " ".join(text.split())[:400] if c.isprintable())

    def _wait_for_turn(self, stop: threading.Event) -> bool:
        while not stop.is_set():
            with self._lock:
                now = time.monotonic()
                wait = self._next_start - now
                if wait <= 0:
                    self._next_start = now + self._spacing
                    return True
            stop.wait(wait)
        return False

    def _back_off(self, fault: Fault, attempt: int, stop: threading.Event) -> None:
        if fault.retry_after is not None:
            # The server's wish holds for every request, not only for the one that heard it.
            with self._lock:
                self._next_start = max(self._next_start, time.monotonic() + fault.retry_after)
        stop.wait(min(self._first_backoff * 2**attempt, 30) * random.uniform(0.75, 1))

    def _stop_if_hopeless(self, fault: Fault, attempt: int) -> None:
        fix = fault.fix(self.model, self._options.api_key_env)
        if fault.unreachable and not self._answered and attempt == min(2, self._options.retries):
            fix = "Check --base-url, and that the server is running."
        if fault.retry_after is not None and fault.retry_after > LONGEST_WAIT:
            fix = fix or f"It asks for a pause of {fault.retry_after:.0f} s. Run again after that."
        if fix:
            raise self._stopped(fault.message, fix)

    def _failed(self, fault: Fault) -> ChatReply:
        with self._lock:
            self._failures += 1
        if self._failures >= FAILURES_IN_A_ROW:
            fix = "If it is overloaded, lower --concurrency. Then run the command again."
            raise self._stopped(f"{FAILURES_IN_A_ROW} failures in a row; {fault.message}", fix)
        return ChatReply(error=fault.message)

    def _stopped(self, cause: str, fix: str) -> BackendError:
        return BackendError(f"The endpoint {self.address} failed ({cause}). {fix}")

    def _warn_once(self, known: set[str], parameter: str, verb: str) -> None:
        with self._lock:
            if parameter in known:
                return
            known.add(parameter)
        instead = {
            "max_tokens": "sending max_completion_tokens",
            "response_format": "reading its replies as free text",
            "top_k": "its own top-k, min-p and repetition penalty may apply. In Ollama, set "
            "top_k 0, min_p 0 and repeat_penalty 1 in a Modelfile",
            "temperature": "its own default applies, so replies may vary",
        }.get(parameter, "going on without it")
        log.warning("The endpoint %s %s: %s.", verb, parameter, instead)


def _public_parts(base_url: str) -> tuple[str, str]:
    """The URL's host, and the URL without a login or query, which may hold a key."""
    try:
        url = urlsplit(base_url)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url.hostname, f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    except ValueError:
        pass
    raise BackendError("The base URL is not valid. Give one like http://localhost:8000/v1.")


def _drain(queue: "SimpleQueue[Ticket]", patience: float | None) -> list[Ticket]:
    try:
        return [queue.get(timeout=patience), *(queue.get() for _ in range(queue.qsize()))]
    except Empty:
        return []

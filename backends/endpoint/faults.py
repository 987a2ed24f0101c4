"""Tell apart the ways in which an OpenAI-compatible server says no."""

import json
import math
import re
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

_SPENT = re.compile(
    r"insufficient.(quota|balance|credits?|funds)|billing.(hard.limit|not.active)"
    r"|exceeded your current quota|credit balance",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"(invalid|incorrect).api.key|api.key.(is )?(not valid|invalid)", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such) model"
    r"|model\b.{0,120}\b(not found|does not exist|not exist)",
    re.IGNORECASE,
)
_ABOUT_THE_TEXT = re.compile(
    r"context.(length|size|window)|(prompt|input).{0,20} too long|invalid_prompt"
    r"|content.(filter|policy|management)|(input|prompt) was flagged|requires moderation"
    r"|input token count.{0,40}exceeds|maximum (model|prompt|sequence|input) length|max_model_len"
    r"|reduce the length of the (messages|prompt)|`inputs` (tokens|must have less than)",
    re.IGNORECASE,
)
# From a gateway or a rate limiter, these words are about time or throughput.
_TOO_MUCH = re.compile(r"too long|too many tokens", re.IGNORECASE)
_OUTPUT_LIMIT = re.compile(r"output limit was reached", re.IGNORECASE)
_NOT_TOGETHER = re.compile(r"\bboth\b|only one|together|mutually exclusive", re.IGNORECASE)
# What servers call a parameter when they do not use its name.
_ALSO_CALLED = {
    "response_format": r"json.schema|structured.output|json.mode|guided.decoding|grammar",
    "logprobs": r"log.?prob",
    "reasoning_effort": r"\breasoning (is|value|effort)|\bthink(ing)?\b",
}


@dataclass(frozen=True)
class Fault:
    """A failed attempt. `status` is None when no chat completion and no HTTP error came back."""

    message: str
    status: int | None = None
    code: str | None = None
    param: str | None = None
    retry_after: float | None = None
    unreachable: bool = False
    details: str = ""
    """Google's further words, which name the quota that was reached and when to try again."""

    @classmethod
    def of_response(
        cls, status: int, body: Any, headers: Mapping[str, str], quote: Callable[[object], str]
    ) -> "Fault":
        """An HTTP error. `quote` makes the server's words fit to be shown."""
        error = _innermost(body)
        details = str(error.get("details"))
        delay = re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", details)
        return cls(
            f"HTTP {status}: {quote(error.get('message') or body or 'no message')}",
            status=status,
            code=f"{error.get('code')} {error.get('type')}",
            param=error.get("param"),
            retry_after=float(delay[1]) if delay else retry_after(headers),
            details=details,
        )

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status is None or self.status in (408, 409, 429) or self.status >= 500

    @property
    def about_the_text(self) -> bool:
        """Whether this request's own text was turned down, so that others may succeed."""
        if self.status == 413 or (not self.transient and self._says(_TOO_MUCH)):
            return True
        return self.status != 429 and self._says(_ABOUT_THE_TEXT)

    @property
    def cut_off(self) -> bool:
        """Whether the model reached its token limit, which OpenAI may report as an error."""
        return self._says(_OUTPUT_LIMIT)

    def rejected_parameter(self, sent: Collection[str], extras: Collection[str]) -> str | None:
        """Which of the `sent` parameters to leave out. Of two that clash, one of the `extras`."""
        if self.status not in (400, 403, 422, 501) or self.about_the_text:
            return None
        optional = [name for name in sent if name not in ("model", "messages")]
        # Some servers echo the whole request after their complaint, so the first name counts.
        mentions = {
            name: found.start()
            for name in optional
            if (found := re.search(_spellings(name), self.message, re.IGNORECASE))
        }
        if self._says(_NOT_TOGETHER) and (ours := [name for name in mentions if name in extras]):
            return ours[0]
        if self.param in optional:
            return self.param
        return min(mentions, key=mentions.__getitem__, default=None)

    def fix(self, model: str, key_variable: str) -> str | None:
        """What the user must do, when no request can succeed until then."""
        if "PerDay" in self.details:
            return "The day's quota is spent. Run the command again tomorrow, or raise the quota."
        # Gemini words its limit per minute like a spent quota.
        passing = "PerMinute" in self.details or "retryDelay" in self.details
        if self.status == 402 or (self._says(_SPENT) and not passing):
            return "The account's quota is spent. Add credit, then run the command again."
        if self.status in (401, 403) or self._says(_BAD_KEY):
            return f"Set {key_variable} to a key that may use {model!r} there."
        if self.status in (404, 405) or (not self.transient and self._says(_NO_MODEL)):
            return f"Check the model's name ({model!r}), and --base-url, which usually ends in /v1."
        return None

    def _says(self, pattern: re.Pattern[str]) -> bool:
        return pattern.search(f"{self.code} {self.message}") is not None


def _innermost(body: Any) -> dict[str, Any]:
    """The error's own object. Gemini wraps it in a list, and OpenRouter in an error of its own."""
    if isinstance(body, str):
        with suppress(ValueError):
            body = json.loads(body)
    match body:
        case [first, *_] | {"error": dict() | str() as first} if "message" not in body:
            return _innermost(first)
        case {"metadata": {"raw": raw}} if raw:
            cause = _innermost(raw)
            message = f"{body.get('message')}: {cause.get('message', raw)}"
            return {**body, **cause, "message": message}
    return body if isinstance(body, dict) else {"message": body}


def _spellings(name: str) -> str:
    exact = rf"(?<![\w\\]){re.escape(name)}(?!\w)"
    return f"{exact}|{_ALSO_CALLED[name]}" if name in _ALSO_CALLED else exact


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response asks us to wait: given as such, as a date or in milliseconds."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        value = headers.get(name, "")
        try:
            seconds = float(value) / per_second
        except ValueError:
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - time.time() if date else math.nan
        if seconds >= 0:
            return seconds
    return None

"""Tell apart the ways in which an OpenAI-compatible server says no."""

import math
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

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
    r"context.(length|size|window)|too long|too many tokens|content.(filter|policy|management)"
    r"|invalid_prompt",
    re.IGNORECASE,
)
# What servers call a parameter when they do not use its name.
_ALSO_CALLED = {
    "response_format": r"json.schema|structured.output|json.mode|guided.decoding|grammar",
    "logprobs": r"log.?prob",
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

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status is None or self.status in (408, 409, 429) or self.status >= 500

    @property
    def about_the_text(self) -> bool:
        """Whether this request's own text was turned down, so that others may succeed."""
        return self.status == 413 or (self.status != 429 and self._says(_ABOUT_THE_TEXT))

    def rejected_parameter(self, sent: Collection[str]) -> str | None:
        """Which of the `sent` parameters the server objects to, if any."""
        if self.status not in (400, 403, 422, 501) or self.about_the_text:
            return None
        optional = [name for name in sent if name not in ("model", "messages")]
        if self.param in optional:
            return self.param
        # Some servers echo the whole request after their complaint, so the first name counts.
        mentions = {
            name: found.start()
            for name in optional
            if (found := re.search(_spellings(name), self.message, re.IGNORECASE))
        }
        return min(mentions, key=mentions.__getitem__, default=None)

    def fix(self, model: str, key_variable: str) -> str | None:
        """What the user must do, when no request can succeed until then."""
        if self.status == 402 or self._says(_SPENT):
            return "The account's quota is spent. Add credit, then run the command again."
        if self.status in (401, 403) or self._says(_BAD_KEY):
            return f"Set {key_variable} to a key that may use {model!r} there."
        if self.status in (404, 405) or (not self.transient and self._says(_NO_MODEL)):
            return f"Check the model's name ({model!r}), and --base-url, which usually ends in /v1."
        return None

    def _says(self, pattern: re.Pattern[str]) -> bool:
        return pattern.search(f"{self.code} {self.message}") is not None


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

"""Tells a promptfoo grader that failed from an answer that did. Both are written as `fail`."""

import re
from collections.abc import Sequence

from study.files import FileRow

# These assertions word their verdicts themselves, so any other reason is a provider's error.
_VERDICT_WORDS: dict[str, str | tuple[str, ...]] = {
    "model-graded-closedqa": "The submission ",
    "answer-relevance": "Relevance ",
    "context-recall": "Recall ",
    "context-relevance": "Context relevance ",
    "context-faithfulness": "Faithfulness ",
    "classifier": ("Classification ", "Maximum classification "),
    "moderation": ("Moderation flags ", "No "),
    "similar": ("Similarity ", "Distance "),
    "select-best": ("Output selected ", "Output not selected"),
}
_UNUSABLE_REPLY = re.compile(
    r"Error parsing output:|Could not (perform remote grading|extract JSON from)|No output$"
    r"|Model grader produced a malformed|Factuality checker output did not|Invalid category value"
    r"|(Output .* verification: )?Search rubric evaluation failed:|Webhook error:"
    r"|Response was blocked |Finish reason [A-Z_]+:"
)
_PROVIDER_ERROR = re.compile(
    r"(?!(The|This|An?|It) )([\w.]+ ){0,4}"
    r"(API|HTTP|MCP|[Ww]ebhook|WebSocket|[Pp]rovider|Service|Ollama|Vertex AI|Bedrock)"
    r"( \w+){0,2} (error([:!]| \d{3}| for model)|key (is )?(not|required)|access denied:)"
    r"|Rate limit exceeded[:.]|Error (calling |in Azure|parsing response:|\d{3}:)"
    r"|Failed to (call|invoke) .{1,20}:|[\w ]{0,30} timed out after \d+ms|Malformed response"
    r"|No (output|response data) found in .{0,12}response:|API (did not return|returned invalid)"
    r"|\w*Error: (Request (failed|timed out)|fetch failed|Rate limited)"
)


def failures(results: Sequence[FileRow]) -> list[bool]:
    """For each result of a model's assertion in one file, whether its grader gave no verdict."""
    counted = [each for each in results if each.get("tokensUsed") and not _is_marked(each)]
    # Not every provider counts tokens, and some count none for a reply from the cache.
    silent = {_grader(x) for x in counted if x.get("pass") is True and not _replied(x)}
    counting = {_grader(x) for x in counted if _replied(x)} - silent
    errors = {str(each.get("reason")) for each in results if _is_marked(each)}

    def failed(result: FileRow) -> bool:
        if _is_marked(result):
            return True
        if not _may_be_a_failure(result) or _kind(result) in _VERDICT_WORDS or _replied(result):
            return False
        reason = str(result.get("reason"))
        unanswered = result.get("tokensUsed") and _grader(result) in counting
        return bool(unanswered or reason in errors or _PROVIDER_ERROR.match(reason))

    return list(map(failed, results))


def _is_marked(result: FileRow) -> bool:
    """Whether promptfoo's own flag or words show the failure."""
    if result.get("metadata.graderError") or result.get("metadata.gradingError"):
        return True
    reason, words = str(result.get("reason")), _VERDICT_WORDS.get(_kind(result))
    said = not reason.startswith(words) if words else _UNUSABLE_REPLY.match(reason)
    return bool(said) and _may_be_a_failure(result)


def _may_be_a_failure(result: FileRow) -> bool:
    """One has the score 0 unless `not-` inverts it, and never the prompt of a graded rubric."""
    zero = result.get("pass") is not True and result.get("score") in (None, "0", "0.0")
    inverted = str(result.get("assertion.type")).startswith("not-")
    return (zero or inverted) and not result.get("metadata.renderedGradingPrompt")


def _replied(result: FileRow) -> bool:
    total, prompt, cached = (result.get(f"tokensUsed.{x}") for x in ("total", "prompt", "cached"))
    return total not in (None, "0", prompt) or cached not in (None, "0")


def _kind(result: FileRow) -> str:
    return str(result.get("assertion.type")).removeprefix("not-").partition(":")[0]


def _grader(result: FileRow) -> str:
    return str(result.get("assertion.provider") or result.get("grader"))

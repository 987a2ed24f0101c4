"""Reads OpenTelemetry's spans as OTLP JSON, with GenAI or OpenInference attributes.

A trace becomes one answer: the chat that its models saw and wrote, with its tools' results.
"""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from judge.thinking import split_text
from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Log, LogRecord, given, objects
from study import UserError
from study.files import FileRow, FileTable, column_key
from study.files.blocks import parsed
from study.files.chats import read_chat
from study.files.values import Number

Timed = list[tuple[int, Any]]
"""Messages, each after the time at which it was written."""

_INPUTS = ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
_OUTPUTS = ("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion")
_MODELS = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
_CALL_IDS = ("gen_ai.tool.call.id", "tool_call.id", "tool.id")
_KINDS = ("openinference.span.kind", "gen_ai.operation.name")
_WITH_ENDS = ("AGENT", "CHAIN", "LLM", "invoke_agent", "invoke_workflow")
_END_KEYS = {"input": ["input"], "output": ["output", "answer", "result", "response"]}
_CHECKS = ("GUARDRAIL", "EVALUATOR")
# OpenInference repeats what an item is before each of its keys.
_WRAPPER = re.compile(r"(?<=\d\.)(message|message_content|tool_call|document)\.")
_RENAMED = {
    "contents": "content",
    "function_call_name": "function_call.name",
    "function_call_arguments_json": "function_call.arguments",
}


class Span(NamedTuple):
    id: str
    parent: str
    name: str
    start: int
    end: int
    error: str | None
    attributes: dict[str, Any]

    def get(self, *names: str) -> Any:
        """The first of these attributes that it has. Keys such as `name.0.role` make up a list."""
        for name in names:
            if name in self.attributes:
                return parsed(self.attributes[name])
            inner = (x for x in self.attributes.items() if x[0].startswith(f"{name}."))
            if held := {_WRAPPER.sub("", key)[len(name) + 1 :]: x for key, x in inner}:
                return _nested(held)
        return None


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    if not table.has("resourceSpans", "scopeSpans"):
        return None
    traces: dict[str, dict[str, Span]] = defaultdict(dict)
    for row in table.rows():
        resources = _within([row.cells], "resourcespans") or [row.cells]
        for raw in _within(_within(resources, "scopespans"), "spans"):
            span, trace = read_span(raw), _hex(_keyed(raw).get("traceid"))
            traces[trace][span.id or str(len(traces[trace]))] = span
    kept = {trace: _without_checks(spans.values()) for trace, spans in traces.items()}
    checked = sum(len(kept[trace]) < len(spans) for trace, spans in traces.items())
    table.warn_of(checked, "left out what guardrails and evaluators did in {} traces")
    every = [_record(trace, spans) for trace, spans in kept.items()]
    failed = every.count(None)
    table.warn_of(failed, "left out {} traces with no reply, as where a model's call failed")
    records = [record for record in every if record and record["answer"]]
    if not records:
        raise UserError(
            f"No trace in {table.name} holds a model's reply. Record calls that succeed, with "
            "GenAI or OpenInference attributes, and with the capture of content switched on."
        )
    table.warn_of(len(every) - failed - len(records), "left out {} traces that hold no messages")
    return Log(lambda: enumerate(records, 1))


def read_span(raw: dict[str, Any]) -> Span:
    """A span as OTLP or MLflow writes it. Its events' attributes count as its own."""
    cells, attributes = _keyed(raw), dict[str, Any]()
    for each in (*objects(cells.get("events")), raw):
        held = each.get("attributes")
        attributes |= held if isinstance(held, dict) else _value({"kvlistValue": {"values": held}})
    status = _keyed(cells.get("status"))
    failed = re.fullmatch("2|.*ERROR", str(status.get("code") or cells.get("statuscode")))
    error = status.get("message") or attributes.get("exception.message") or ""
    times = (str(cells.get(f"{each}timeunixnano")) for each in ("start", "end"))
    start, end = (int(time) if re.fullmatch("[0-9]{1,30}", time) else 0 for time in times)
    id_, parent, name = (str(cells.get(key) or "") for key in ("spanid", "parentspanid", "name"))
    return Span(id_, parent, name, start, end, str(error) if failed else None, attributes)


def tool_use(span: Span, id_: str, name: Any, arguments: Any, output: Any) -> list[dict[str, Any]]:
    """A tool's span as two messages: the call, and its result."""
    call = {"id": id_, "name": name or span.name, "arguments": arguments}
    result = {"role": "tool", "tool_call_id": id_, "is_error": span.error is not None}
    said = span.error if output is None else output
    return [{"role": "assistant", "tool_calls": [call]}, result | {"content": said}]


def _without_checks(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, less guardrails, evaluators and all under them, which no user sees."""
    spans = sorted(spans, key=lambda span: span.start)
    kinds = (*_KINDS, "langfuse.observation.type", "traceloop.span.kind")
    checks = {span.id for span in spans if str(span.get(*kinds)).upper() in _CHECKS} - {""}
    while below := {span.id for span in spans if span.parent in checks} - checks:
        checks |= below
    return [span for span in spans if span.id not in checks]


def _record(trace: str, spans: list[Span]) -> LogRecord | None:
    """None for a trace that has messages but came to no reply."""
    talking = [span for span in spans if span.get(*_INPUTS, *_OUTPUTS)]
    # An agent's span repeats what the models under it were asked and said.
    parents, outer = {span.id: span.parent for span in spans}, set[str]()
    for span in talking:
        above = span.parent
        while above and above not in outer:
            outer.add(above)
            above = parents.get(above, "")
    calls = [span for span in talking if span.id not in outer]
    chat = _conversation(calls)
    if application := next((span for span in spans if span.get(*_KINDS) in _WITH_ENDS), None):
        _add_ends(chat, application)
    _add_tools(chat, spans)
    found = (span.get("retrieval.documents", "gen_ai.retrieval.documents") for span in spans)
    documents = [x | {"metadata": parsed(x.get("metadata"))} for y in found for x in objects(y)]
    models = (span.get(*_MODELS) for span in sorted(talking, key=lambda x: x.error is None)[::-1])
    model = next(filter(None, models), None)
    replies = [time for time, turn in chat if turn["role"] == "assistant"]
    if calls and calls[-1].error is not None:  # Only what was said after that failure is a reply.
        said = (time for time, turn in chat if turn["role"] == "assistant" and turn.get("content"))
        replies = [time for time in said if time >= calls[-1].end]
    if chat and not replies:
        return None
    answer = [message for _, message in sorted(chat, key=lambda each: each[0])]
    return {"id": trace, "answer": answer, **given(system=model, context=documents)}


def _conversation(spans: Sequence[Span]) -> Timed:
    """Each message once, though a model is sent all the earlier ones again."""
    chat: Timed = []
    for span in spans:
        system = span.get("gen_ai.system_instructions")
        opening = [{"role": "system", "content": system}] if system else []
        asked = read_chat([*opening, *_messages(span.get(*_INPUTS), "user")]) or []
        said = read_chat(_messages(span.get(*_OUTPUTS), "assistant")) or []
        earlier, known = [_gist(turn) for _, turn in chat], 0
        for turn in asked:
            if turn is asked[-1]:  # It is new unless the request is a retry, even if said before.
                known = max(known, len(earlier) - 1)
            if _gist(turn) in earlier[known:]:
                known = earlier.index(_gist(turn), known) + 1
            else:
                chat.append((span.start, turn))
        chat += [(span.end, turn) for turn in said]
    return chat


def _gist(turn: Any) -> object:
    """What stays the same when a message is sent again, which its reasoning need not."""
    calls = [each["function"] for each in turn.get("tool_calls", ())]
    return turn["role"], turn["content"], turn.get("tool_call_id"), calls


def _messages(cell: Any, role: str) -> list[Any]:
    if isinstance(cell, list):
        return [{"role": role} | each if isinstance(each, dict) else each for each in cell]
    return [{"role": role, "content": cell}] if cell else []


def _add_ends(chat: Timed, span: Span) -> None:
    """Add what the application was asked and replied, where its models' messages lack that."""
    ends = ((span.start, "user", "input", _INPUTS), (span.end, "assistant", "output", _OUTPUTS))
    talked = any(turn["content"] for _, turn in chat)
    for time, role, side, names in ends:
        cell = span.get(*names, f"{side}.value")
        if isinstance(cell, dict) and talked:  # The application's whole state, mostly the chat.
            cell = next((cell[x] for x in _END_KEYS[side] if isinstance(cell.get(x), str)), None)
        own = [x for x in read_chat(_messages(cell, role)) or () if x["content"]]
        final = own.pop() if own and own[-1]["role"] == role == "assistant" else None
        own = [x for x in own if not any(_quotes(turn, x) for _, turn in chat)]
        if final and not _ends_with(chat, final["content"], span.end):
            own.append(final)
        at = 0 if role == "user" else len(chat)
        chat[at:at] = [(time, turn) for turn in own]


def _quotes(turn: Any, said: Any) -> bool:
    """Whether a turn has the same speaker's words, which a prompt's template may surround."""
    words, text = said["content"].strip(), turn["content"]
    if turn["role"] != said["role"] or words not in text:
        return False
    return words == text or bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, re.ASCII))


def _ends_with(chat: Timed, reply: str, end: int) -> bool:
    """Whether the models' last words are this reply, either in all or by the time `end`."""
    said = [(time, x["content"]) for time, x in chat if x["role"] == "assistant" and x["content"]]
    said.sort(key=lambda each: each[0])
    last = [*said[-1:], *[each for each in said if each[0] <= end][-1:]]
    return split_text(reply)[0].strip() in (split_text(text)[0].strip() for _, text in last)


def _add_tools(chat: Timed, spans: Sequence[Span]) -> None:
    """Add what only the tools' spans know: failures, and calls or results that no model saw."""
    calls = [(at, x) for at, (_, turn) in enumerate(chat) for x in turn.get("tool_calls", ())]
    results = [(at, turn) for at, (_, turn) in enumerate(chat) if turn["role"] == "tool"]
    tools = [span for span in spans if span.get(*_KINDS) in ("TOOL", "execute_tool")]
    for span in tools:
        id_ = span.get(*_CALL_IDS)
        name = span.get("gen_ai.tool.name", "tool.name") or span.name
        arguments = span.get("gen_ai.tool.call.arguments", "input.value")
        output = span.attributes.get("gen_ai.tool.call.result", span.attributes.get("output.value"))
        asked, result = tool_use(span, id_ or span.id, name, arguments, output)
        fitting = [x for x in calls if x[1]["id"] == id_ or x[1]["function"]["name"] == name]
        at, call = -1, asked["tool_calls"][0]
        if fitting:
            at, call = found = min(
                fitting,
                key=lambda x: (
                    x[1]["id"] != id_,
                    parsed(x[1]["function"]["arguments"]) != arguments,
                ),
            )
            calls.remove(found)
        else:
            chat.append((span.start, asked))
        # Of several attempts at one call, the model saw the last one's result.
        retried = (
            id_
            and span.error is not None
            and any(x.start > span.start and x.get(*_CALL_IDS) == id_ for x in tools)
        )
        own = (x for x in results if x[0] > at and call["id"] in ("", x[1].get("tool_call_id")))
        if not retried and (seen := next(own, None)):
            results.remove(seen)
            seen[1]["is_error"] = seen[1].get("is_error") or result["is_error"]
        elif result["content"] is not None or not fitting:
            chat.append((span.end, result | {"tool_call_id": call["id"], "name": name}))


def _keyed(cell: Any) -> dict[str, Any]:
    return {column_key(key): x for key, x in cell.items()} if isinstance(cell, dict) else {}


def _within(holders: list[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    return [each for cells in holders for each in objects(_keyed(cells).get(key))]


def _hex(id_: Any) -> str:
    """A trace's id as tools show it. Protobuf's own JSON has it in base64."""
    is_base64 = re.fullmatch(r"[A-Za-z0-9+/]{22}==", str(id_))
    return base64.b64decode(id_).hex() if is_base64 else str(id_ or "")


def _value(typed: Any) -> Any:
    """OTLP's `AnyValue` as plain JSON."""
    kind, value = next(iter(_keyed(typed).items()), ("", None))
    items = objects(FileRow(0, {"value": value}).get("value.values"))
    if kind == "kvlistvalue":
        return {str(each.get("key")): _value(each.get("value")) for each in items}
    if kind == "arrayvalue":
        return list(map(_value, items))
    return Number(value) if kind == "intvalue" else value


def _nested(flat: dict[str, Any]) -> Any:
    """Dotted keys as objects, and as lists where the keys are numbers."""
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in flat.items():
        head, _, rest = _RENAMED.get(key, key).partition(".")
        groups[_RENAMED.get(head, head)][rest if rest.count(".") < 20 else ""] = value
    nested = {key: each[""] if "" in each else _nested(each) for key, each in groups.items()}
    if all(re.fullmatch("[0-9]{1,9}", key) for key in nested):
        return [nested[key] for key in sorted(nested, key=int)]
    return nested

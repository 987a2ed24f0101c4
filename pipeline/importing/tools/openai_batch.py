"""Reads the output of OpenAI's Batch API, whose replies are answers or else a judge's verdicts."""

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Log, LogRecords, ToolMetric, given, objects
from study import Turn
from study.files import CellValue, FileRow, FileTable, as_name
from study.files.chats import read_chat


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    if "custom_id" not in table.header or "response.status_code" not in table.nested:
        return None
    # The output does not repeat the requests, so people join the two files.
    asked = {
        table.read(row, "custom_id", as_name): _request(row)
        for row in table.rows()
        if "body" in row.cells
    }
    judging = bool(options.verdicts)

    def reply_in(row: FileRow) -> CellValue:
        """A model that spent its tokens on reasoning has given no answer, not an empty one."""
        failed = row.get("error") or row.get("response.body.error")
        written = row.get("response.body.choices") or row.get("response.body.output")
        if failed or written is None or row.get("response.status_code") != "200":
            return None
        chat = table.read(row, None, lambda _: _chat(row))
        calls = [each["function"] for turn in chat for each in turn.get("tool_calls", ())]
        text = [turn["content"] for turn in chat if turn["role"] != "other"][-1]
        if judging:  # A judge may give its verdict by calling a function.
            return text or (calls[-1]["arguments"] if calls else "")
        return None if _cut_off(row) and not (text or calls) else chat

    failed = sum(reply_in(row) is None for row in table.rows() if "body" not in row.cells)
    table.warn_of(failed, "left out {} requests that failed, or were cut off before any answer")
    several = sum(bool(row.get("response.body.choices.1")) for row in table.rows())
    table.warn_of(several, "read only the first choice of {} requests that have several")

    def records() -> LogRecords:
        for row in table.rows():
            if (text := reply_in(row)) is None:
                continue
            answer_id = table.read(row, "custom_id", as_name)
            if judging:
                yield row.number, {"id": answer_id, "reply": None if _cut_off(row) else text}
            else:
                more = given(question=asked.get(answer_id), system=row.get("response.body.model"))
                yield row.number, {"id": answer_id, "answer": text, **more}

    reply = ToolMetric("reply", {"reply": "reply", "reason": "reply"})
    return Log(records, [reply] if judging else [])


def _request(row: FileRow) -> CellValue:
    """What was asked of Chat Completions, Responses or Completions."""
    asked = row.get("body.messages") or row.get("body.input")
    if not asked and isinstance(prompt := row.get("body.prompt"), str):
        return prompt
    if not (instructions := row.get("body.instructions")):
        return asked
    turns = [{"role": "user", "content": asked}] if isinstance(asked, str) else objects(asked)
    return [{"role": "system", "content": instructions}, *turns]


def _chat(row: FileRow) -> list[Turn]:
    """A reply that calls tools, whole. Any other as one message, with commentary as reasoning."""
    message = row.get("response.body.choices.0.message")
    if completion := row.get("response.body.choices.0.text"):
        message = message or {"content": completion}
    output = objects(row.get("response.body.output"))
    chat = read_chat([{"role": "assistant", **message}] if isinstance(message, dict) else output)
    if any("tool_calls" in turn for turn in chat or ()):
        return chat or []
    if asides := [each for each in output if each.get("phase") == "commentary"]:
        chat = read_chat([each for each in output if each.get("phase") != "commentary"])
    thoughts = [turn.get("reasoning_content") for turn in chat or ()]
    thoughts += [turn["content"] for turn in read_chat(asides) or ()]
    text = "\n".join(turn["content"] for turn in chat or () if turn["role"] == "assistant")
    thought = "\n".join(filter(None, thoughts))
    others = [turn for turn in chat or () if turn["role"] != "assistant"]
    return [Turn(role="assistant", content=text, reasoning_content=thought), *others]


def _cut_off(row: FileRow) -> bool:
    ended = row.get("response.body.choices.0.finish_reason")
    return ended in ("length", "content_filter") or row.get("response.body.status") == "incomplete"

"""Reads the output of OpenAI's Batch API, whose replies are answers or else a judge's verdicts."""

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Log, LogRecords, ToolMetric, given, objects, warn_of
from study.files import CellValue, FileRow, FileTable, as_name


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    if "custom_id" not in table.header or "response.status_code" not in table.nested:
        return None
    # The output does not repeat the requests, so people join the two files.
    asked = {
        table.read(row, "custom_id", as_name): row.get("body.messages") or row.get("body.input")
        for row in table.rows()
        if "body" in row.cells
    }
    judging = bool(options.verdicts)

    def reply_in(row: FileRow) -> CellValue:
        """A model that spent its tokens on reasoning has given no answer, not an empty one."""
        text = _text(row)
        return None if text == "" and _cut_off(row) and not judging else text

    failed = sum(reply_in(row) is None for row in table.rows() if "body" not in row.cells)
    warn_of(table, failed, "left out {} requests that failed, or were cut off before any answer")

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


def _text(row: FileRow) -> CellValue:
    if row.get("error") or row.get("response.status_code") != "200":
        return None
    if isinstance(message := row.get("response.body.choices.0.message"), dict):
        return message.get("content") or message.get("refusal") or ""
    items = (each for each in objects(row.get("response.body.output")) if each.get("role"))
    parts = (part for item in items for part in objects(item.get("content")))
    return "\n".join(str(part.get("text") or part.get("refusal") or "") for part in parts)


def _cut_off(row: FileRow) -> bool:
    ended = row.get("response.body.choices.0.finish_reason")
    return ended in ("length", "content_filter") or row.get("response.body.status") == "incomplete"

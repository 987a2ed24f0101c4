"""Reads a long table with a name and a value in each row, such as Langfuse's scores."""

from collections import defaultdict

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Log, ToolMetric, metric_name, metric_names, objects
from study import UserError
from study.files import USUAL_NAMES, FileRow, FileTable, column_key, record_table
from study.files.values import CellValue, as_moment, as_name, shown

# The first that a table has counts: in Langfuse's, `id` is the score's own.
_NAMES = {
    "id": ("trace_id", "run_id", *USUAL_NAMES["id"]),
    "name": ("metric", "metric_name", "score_name", "scorer", "evaluator", "name", "key"),
    "value": ("value", "score"),
    "word": ("string_value",),
    "kind": ("data_type",),
    "reason": ("comment", "reason", "rationale", "explanation"),
    "source": ("source",),
    "time": ("timestamp",),
    "part": ("observation_id",),
}


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    table, more = _as_scores(table)
    keys = {column_key(column): column for column in table.header}
    columns = {
        role: next((keys[key] for key in map(column_key, names) if key in keys), None)
        for role, names in _NAMES.items()
    }
    if "id" in options.columns:
        columns["id"] = keys.get(column_key(options.columns["id"]))
    if not _is_long(table, columns, options):
        return None
    own = {*columns.values(), "id"}
    records: dict[str, FileRow] = {}
    scores = defaultdict[tuple[str, str], list[FileRow]](list)
    human = other = 0
    for row in table.rows():
        answer_id, title = (table.read(row, columns[role], as_name) for role in ("id", "name"))
        if row.get(columns["source"]) == "ANNOTATION":
            human += 1
        elif not answer_id:
            other += 1
        else:
            rest = {name: cell for name, cell in row.cells.items() if name not in own}
            records.setdefault(answer_id, FileRow(row.number, {**rest, "id": answer_id}))
            scores[answer_id, title].append(row)
    latest = {key: _counting(table, columns, rows) for key, rows in scores.items()}
    table.warn_of(
        sum(not row.cells for row in latest.values()),
        "{} scores have no value, since their trace has several of that name that differ, on "
        "different observations or from different sources, and none replaces the others",
    )
    table.warn_of(human, "left out {} rows that are people's labels, for `annotate import`")
    table.warn_of(other, f"left out {{}} rows without {columns['id']!r}")
    table.warn_of(more, "Langfuse has further pages of scores. Fetch and import those too")
    names = metric_names({title: title for _, title in latest})
    words = {"true", "false"} & {word.lower() for word in options.mapping}
    for (answer_id, title), row in latest.items():
        name, value = names[title], _value(row, columns)
        if isinstance(value, bool) and not words:
            value = str(int(value))  # As Langfuse's earlier API has it, so that a threshold fits.
        reason = row.get(columns["reason"])
        records[answer_id].cells.update({name: value, f"{name}.reason": reason})
    metrics = [
        ToolMetric(name, {"verdict": name, "reason": f"{name}.reason"}, default=False)
        for name in names.values()
    ]
    return Log(lambda: iter(records.values()), metrics)


def _as_scores(table: FileTable) -> tuple[FileTable, bool]:
    """The scores on pages of Langfuse's API as a flat table, and whether further pages follow."""
    keys = {column_key(column) for column in (*table.header, *table.nested)}
    rows, last = table.rows, FileRow(0, table.outer)
    if {*table.header} == {"data", "meta"}:
        pages = list(table.rows())
        scores = [FileRow(x.number, each) for x in pages for each in objects(x.get("data"))]
        rows, last = scores.__iter__, pages[-1]
    more = last.get("meta.cursor") or last.get("meta.page") != last.get("meta.totalPages")
    if rows == table.rows and not ("datatype" in keys and {"subject", "subjectkind"} & keys):
        return table, bool(more)

    def flat(row: FileRow) -> FileRow:
        kind, id_ = row.get("subject.kind"), row.get("subject.id")
        within = row.get("subject.traceId") or row.get("subject.trace_id")
        trace = id_ if kind == "trace" else within
        own = {"traceId": trace, "observationId": id_ if kind == "observation" else None}
        return FileRow(row.number, row.cells | own) if kind else row

    return record_table(table.name, lambda: map(flat, rows()), table.unit), bool(more)


def _is_long(table: FileTable, columns: dict[str, str | None], options: ImportOptions) -> bool:
    """An ordinary table may have a name and a score too, but then the flags name its columns."""
    if not (columns["id"] and columns["name"] and columns["value"]):
        return False
    asked = options.asked_columns()
    if table.has("labeler", "detector", "annotator") or (asked and all(map(table.has, asked))):
        return False
    if {column_key(metric_name(str(row.get(columns["name"])))) for row in table.rows()} & asked:
        return True
    ids = [str(row.get(columns["id"])) for row in table.rows()]
    return table.has("dataType") or len(set(ids)) < len(ids)


def _value(row: FileRow, columns: dict[str, str | None]) -> CellValue:
    # Langfuse gives a category the number 0 unless it was configured with one.
    in_words = row.get(columns["kind"]) == "CATEGORICAL" and columns["word"]
    return row.get(columns["word" if in_words else "value"])


def _counting(table: FileTable, columns: dict[str, str | None], rows: list[FileRow]) -> FileRow:
    """The row that counts of those for one answer and name. It is empty if they contradict."""
    series = defaultdict(list)
    for row in rows:
        series[str(row.get(columns["part"])), str(row.get(columns["source"]))].append(row)
    first, *others = (_latest(table, columns, each) for each in series.values())
    agreed = all(_value(each, columns) == _value(first, columns) for each in others)
    return first if agreed else FileRow(first.number, {})


def _latest(table: FileTable, columns: dict[str, str | None], rows: list[FileRow]) -> FileRow:
    """Of rows that replace each other, the last. Those that may be the last must agree."""
    times = [as_moment(row.get(columns["time"])) for row in rows]
    last = max(filter(None, times), default=None)
    first, *others = (row for row, time in zip(rows, times, strict=True) if time in (None, last))
    second = next((x for x in others if _value(x, columns) != _value(first, columns)), None)
    if second is None:
        return first
    raise UserError(
        f"{table.where(second)} and {table.unit} {first.number} give "
        f"{shown(second.get(columns['id']))} two values of {shown(second.get(columns['name']))}. "
        "Remove one, or name a column that tells them apart with --column id=COLUMN."
    )

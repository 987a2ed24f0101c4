"""Reads AlpacaEval's annotations, whose `preference` runs from 1 for the first output to 2."""

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Log, LogRecords, ToolMetric
from study.files import CellError, FileTable, NumberColumn


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    if not {"output_1", "output_2", "generator_2", "preference"} <= {*table.header}:
        return None
    number = NumberColumn(table, "preference", options.decimal)
    try:
        values = {number(row.get("preference")) for row in table.rows()} - {None, -1}
    except CellError:
        return None
    # Other files write 0 and 1 for the two sides.
    if values in ({0}, {0, 1}) or not all(1 <= each <= 2 for each in values if each):
        return None

    def records() -> LogRecords:
        for row in table.rows():
            value = table.read(row, "preference", number)
            value = 1.5 if value == 0 else value  # A draw used to be 0, and a failure is -1.
            chance = 2 - value if value is not None and 1 <= value <= 2 else None
            side = "tie" if chance == 0.5 else "A" if (chance or 0) > 0.5 else "B"
            own = {} if chance is None else {"verdict": side, "score": f"{chance:.12g}"}
            yield row.number, row.cells | {name: own.get(role) for role, name in columns.items()}

    columns = {role: f"preference.{role}" for role in ("verdict", "score")}
    # Without a model named as the annotator, the preferences may be people's.
    metric = ToolMetric("preference", columns, default="annotator" in table.header)
    return Log(records, [metric], task="pairwise")

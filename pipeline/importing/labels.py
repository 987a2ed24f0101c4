"""Columns of people's labels beside the answers. The import passes them on, and stores none."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.importing.judges import JudgeColumns, asked_judges
from pipeline.importing.options import ImportOptions
from study import Task, UserError
from study.files import FileRow, FileTable


class LabelTable(FileTable):
    """A row for each label. A message about one names the row and column that it came from."""

    def where(self, row: FileRow, column: str | None = None) -> str:
        return super().where(row, str(row.cells["column"]))


def label_table(source: FileTable, rows: Sequence[FileRow]) -> FileTable | None:
    """`rows` have the same keys, and beside them the `column` of their label."""
    if not rows:
        return None
    header = [key for key in rows[0].cells if key != "column"]
    return LabelTable(source.name, header, rows.__iter__, source.unit)


def asked_labels(
    labels: Sequence[str], table: FileTable, task: Task, *, rows_name_criteria: bool
) -> list[JudgeColumns]:
    """Each annotator's column, written as `--verdicts` writes a judge's."""
    options = ImportOptions(verdicts=labels)
    try:
        asked = asked_judges(options, table, task, rows_name_criteria=rows_name_criteria)
    except UserError as error:
        raise UserError(str(error).replace("--verdicts", "--labels")) from None
    if any(each.cutoff for each in asked):
        raise UserError("--labels takes no threshold. Say what each value means with --map.")
    found = [replace(x, columns={"verdict": table.column(x.source)}) for x in asked]
    if len({each.source for each in found}) < len(found):
        raise UserError("--labels names one column twice, which would count its labels twice.")
    return found

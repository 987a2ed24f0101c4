"""Other tools' logs as tables of answers. A new tool is a module here, and a line in `TOOLS`."""

from dataclasses import replace

from pipeline.importing.options import ImportOptions
from pipeline.importing.roles import ANSWER_ROLES
from pipeline.importing.tools import inspect_ai, lm_eval
from study.files import FileTable, record_table

TOOLS = {"lm-evaluation-harness": lm_eval.unpack, "Inspect AI": inspect_ai.unpack}
"""Each gives a way to read a table's records, or None if the table is not its tool's log."""


def unpack_log(table: FileTable, options: ImportOptions) -> tuple[FileTable, ImportOptions]:
    """A log's table of answers, and the options that read it. Any other table stays as it is."""
    for unpack in TOOLS.values():
        if records := unpack(table, options):
            columns = {**{role: role for role in ANSWER_ROLES}, **options.columns}
            return record_table(table.name, records, table.unit), replace(options, columns=columns)
    return table, options

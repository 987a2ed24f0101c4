"""Other tools' files as tables of answers. A new tool is a module here, and a line in `TOOLS`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pipeline.importing.judges import split_cutoff
from pipeline.importing.metrics import ToolMetric, tool_task
from pipeline.importing.options import ImportOptions, items
from pipeline.importing.tasks import describes_a_task
from pipeline.importing.tools import (
    deepeval,
    inspect_ai,
    lm_eval,
    mlflow,
    named_values,
    openai_batch,
    promptfoo,
    ragas,
)
from pipeline.importing.tools.log import Log
from study.files import USUAL_NAMES, FileTable, column_key, record_table

TOOLS = {
    "harness": lm_eval.unpack,
    "inspect": inspect_ai.unpack,
    "promptfoo": promptfoo.unpack,
    "deepeval": deepeval.unpack,
    "ragas": ragas.unpack,
    "mlflow": mlflow.unpack,
    "batch": openai_batch.unpack,
    "scores": named_values.unpack,
}
"""Each gives a table's log, or None if it is not its tool's. The name is that of its judge."""
RECORD_KEYS = (deepeval.RECORD_KEY,)


class Unpacked(NamedTuple):
    table: FileTable
    options: ImportOptions
    tool: str = ""
    metrics: Sequence[ToolMetric] = ()


def unpack_log(table: FileTable, options: ImportOptions, *, first: bool) -> Unpacked:
    """A tool's table of answers, and the options that read it. Any other table stays as it is.

    On a study's `first` import, the tool's metrics give the task unless the flags do.
    """
    for tool, unpack in TOOLS.items():
        if log := unpack(table, options):
            flat = record_table(table.name, log.records, table.unit)
            columns = {role: role for role in ("id", "answer") if role in flat.header}
            stated = {k: v for k, v in options.columns.items() if k != "id" or v in flat.header}
            own_task = first and log.metrics and not _has_task(log, flat, options)
            options = replace(options, columns=columns | stated)
            if own_task:
                options = tool_task(tool, log.metrics, flat, options)
            elif first and log.plain and not (options.asked_columns() or describes_a_task(options)):
                logging.getLogger("labelaudit").warning(
                    f"{table.name} is read as short answers with references. To audit its own "
                    "scores, import it into a new study with "
                    f"--verdicts '{log.metrics[0].name}>=0.5'."
                )
            return Unpacked(flat, options, tool, log.metrics)
    return Unpacked(table, options)


def _has_task(log: Log, table: FileTable, options: ImportOptions) -> bool:
    """Whether the flags name a task, or read the file as short answers with references."""
    if describes_a_task(options):
        return True
    if any(split_cutoff(item)[1] for item in items(options.verdicts)):
        return False
    names = set(map(column_key, USUAL_NAMES["references"]))
    has_references = "references" in options.columns or names & set(map(column_key, table.header))
    flags = options.columns or options.scores or options.confidences or options.mapping
    return bool(has_references and (log.plain or flags))

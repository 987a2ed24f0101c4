"""Reads the tables of Ragas' `EvaluationResult.to_pandas`."""

import re
from contextlib import suppress

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Log, LogRecords, ToolMetric, metric_names
from study import Cutoff
from study.files import CellError, FileTable, NumberColumn

_METRICS = re.compile(
    r"faithful|noise_sensitivity|factual_correctness|answer_(correctness|relevancy|similarity)"
    r"|semantic_similarity|nv_\w+|(llm_|non_llm_|id_based_)?context_(precision|recall|entity|util)"
    r"|agent_goal_accuracy|topic_adherence|tool_call_(accuracy|f1)|summary_score"
    r"|answer_accuracy|context_relevance|response_groundedness|quoted_spans_alignment"
    r"|multi_modal_\w+|relevance_rate|\w*sql_\w*equivalence|\w+_rubrics|rubrics_score"
)


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    header = {*table.header}
    names = metric_names({column: column for column in table.header if _METRICS.match(column)})
    if not names or not ("user_input" in header or {"question", "contexts", "answer"} <= header):
        return None
    # In a sample of several turns, the input is the whole chat.
    renamed = names | ({} if header & {"response", "answer"} else {"user_input": "answer"})

    def records() -> LogRecords:
        for row in table.rows():
            yield row.number, {renamed.get(key, key): cell for key, cell in row.cells.items()}

    metrics = [_metric(table, column, name, options) for column, name in names.items()]
    return Log(records, metrics, plain=True)


def _metric(table: FileTable, column: str, name: str, options: ImportOptions) -> ToolMetric:
    """A share passes from one half. A cosine may be below 0, and over 1 by rounding."""
    number = NumberColumn(table, column, options.decimal)
    with suppress(CellError):
        shares = all(abs(number(row.get(column)) or 0) < 1.001 for row in table.rows())
        if "rubric" in name or not shares:
            return ToolMetric(name, {"verdict": name}, default=False)
    cutoff = Cutoff("<=" if "noise" in name else ">=", 0.5)
    return ToolMetric(name, {"score": name}, cutoff, assumed=True)

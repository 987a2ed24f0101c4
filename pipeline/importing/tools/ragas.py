"""Reads the tables of Ragas' `EvaluationResult.to_pandas`."""

import re

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Log, LogRecords, ToolMetric, metric_names
from study import Cutoff
from study.files import FileTable

_METRICS = re.compile(
    r"faithful|noise_sensitivity|factual_correctness|answer_(correctness|relevancy|similarity)"
    r"|semantic_similarity|nv_\w+|(llm_|non_llm_|id_based_)?context_(precision|recall|entity|util)"
    r"|agent_goal_accuracy|topic_adherence|tool_call_(accuracy|f1)|summary_score"
)


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    header = {*table.header}
    scored = [column for column in table.header if _METRICS.match(column)]
    names = dict(zip(scored, metric_names(scored), strict=True))
    if not names or not ("user_input" in header or {"question", "contexts", "answer"} <= header):
        return None
    # In a sample of several turns, the input is the whole chat.
    renamed = names | ({} if header & {"response", "answer"} else {"user_input": "answer"})

    def records() -> LogRecords:
        for row in table.rows():
            yield row.number, {renamed.get(key, key): cell for key, cell in row.cells.items()}

    cutoffs = {name: Cutoff("<=" if "noise" in name else ">=", 0.5) for name in names.values()}
    metrics = [ToolMetric(name, {"score": name}, x, assumed=True) for name, x in cutoffs.items()]
    return Log(records, metrics, plain=True)

"""The one reader for people's files: questions, answers, verdicts, scores and labels.

    table = read_table(path)
    columns = recognise_columns(table, ["id", "label"], required=["id", "label"])
    vocabulary = Vocabulary(parse_map(["yes=correct,no=incorrect"]))
    for row in table.rows():
        answer_id = table.read(row, columns["id"], as_name)
        label = table.read(row, columns["label"], vocabulary)

Cells stay as typed: a number is the text of its digits, in every format and at any depth.
"""

from study.files.column_roles import (
    USUAL_KEYS,
    USUAL_NAMES,
    find_column,
    parse_columns,
    recognise_columns,
    require_columns,
)
from study.files.contents import as_content, message_text
from study.files.json_records import record_table
from study.files.numbers import NumberColumn
from study.files.reading import frame_table, read_table, read_text, read_toml
from study.files.table import FileRow, FileTable, Rows, cells_in, column_key, reprs
from study.files.values import CellError, CellValue, as_name, as_references, as_text, shown
from study.files.vocabulary import Vocabulary, parse_map, vocabularies

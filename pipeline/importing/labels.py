"""Columns of people's labels beside the answers. The import passes them on, and stores none."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from pipeline.importing.judges import JudgeColumns, asked_judges
from pipeline.importing.options import ImportOptions
from study import Label, Task, UserError
from study.files import CellValue, FileTable, Vocabulary, as_name, vocabularies
from study.files.table import Rows
from study.files.vocabulary import SKIPS, only_choice
from study.scales import Value, spelling


class LabelReader:
    """Gathers a table's labels, batch by batch. `signature` is the column that says whose."""

    def __init__(
        self, table: FileTable, task: Task, mapping: Mapping[str, str], signature: str | None
    ) -> None:
        self._table, self._signature = table, signature
        self._words, self._mapped = vocabularies(task, mapping), set(map(spelling, mapping))
        self.found: dict[tuple[str, ...], Label] = {}

    def add(
        self, person: JudgeColumns, criterion: str, rows: Rows, about: Sequence[tuple[str, str]]
    ) -> None:
        """`about` has each row's answer and unit."""
        table, column = self._table, person.source
        said = table.read_each(rows, column, partial(self._said, self._words[criterion]))
        names = table.read_each(rows, self._signature, as_name)
        for row, (id_, unit_id), (value, skipped), name in zip(
            rows, about, said, names, strict=True
        ):
            if value is None and not skipped:
                continue
            if not (name := name if self._signature else person.name):
                raise UserError(f"{table.where(row)} has a label but no annotator. Fill that in.")
            label = Label(id_, name, value, skipped, criterion=criterion, unit_id=unit_id)
            if self.found.setdefault((id_, unit_id, criterion, name), label) != label:
                raise UserError(
                    f"{table.where(row, column)} gives {id_!r} another label by '{name}' than an "
                    "earlier row. Delete the one that no longer holds."
                )

    def _said(self, words: Vocabulary, cell: CellValue) -> tuple[Value | None, bool]:
        """A cell's label, and whether it is a skip."""
        word = spelling(str(cell))
        if word in SKIPS and not (word in self._mapped or words.takes(word)):
            return None, True
        return words(only_choice(cell)), False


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

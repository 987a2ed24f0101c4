"""The import stage: one file goes into the study whole, or not at all."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from backends.workers import batches
from pipeline.importing.layout import ImportLayout, find_layout, named
from pipeline.importing.options import ImportOptions
from pipeline.importing.results import BLANK, Results
from pipeline.importing.row_reader import RowReader, required_name
from pipeline.importing.tools import unpack_log
from pipeline.labelling import add_rouge
from study import Answer, Score, Study, UserError, Verdict
from study.files import FileRow, FileTable, NumberColumn, Vocabulary, frame_table, read_table, shown
from study.progress import progress
from study.records import ROUGE, word_count

LENGTH = "len_words"
_BATCH_ROWS = 2_000


@dataclass(frozen=True)
class ImportedAnswers:
    """What an import took for what. Counts are by labeler or detector, then by value."""

    rows: int
    new_answers: int
    layout: ImportLayout
    unused: list[str]
    verdicts: Mapping[str, Counter[str]]
    scores: Mapping[str, Counter[str]]


def import_answers(
    study: Study,
    source: str | os.PathLike[str] | pd.DataFrame,
    options: ImportOptions | None = None,
) -> ImportedAnswers:
    """Add a table of answers, or verdicts and scores for answers that the study has."""
    options = options or ImportOptions()
    table, defaults = unpack_log(_open(source, options), options)
    layout = find_layout(table, options, defaults)
    importer = _Importer(study, table, layout, options)
    rows = 0
    with study.lock("import"), study.transaction():
        with progress(f"Importing {table.name}", None) as advance:
            for batch in batches(table.rows(), _BATCH_ROWS):
                importer.add(batch)
                rows += len(batch)
                advance(len(batch))
        importer.finish(rows)
    used = layout.used()
    unused = [column for column in table.header if column not in used]
    results = importer.results
    return ImportedAnswers(
        rows, importer.new_answers, layout, unused, results.verdicts, results.scores
    )


def read_answers(frame: pd.DataFrame) -> list[Answer]:
    """A DataFrame's answers as an import would read them, without a study."""
    table, options = frame_table(frame), ImportOptions()
    reader = RowReader(table, find_layout(table, options, {}).columns, options)
    answers = [reader.answer(row) for row in table.rows()]
    reader.warn()
    return answers


def _open(source: str | os.PathLike[str] | pd.DataFrame, options: ImportOptions) -> FileTable:
    if isinstance(source, pd.DataFrame):
        return frame_table(source)
    asked = (options.columns, *map(named, (options.verdicts, options.scores, options.confidences)))
    expect = [column for part in asked for column in part.values()]
    return read_table(source, expect=expect, encoding=options.encoding, sheet=options.sheet)


class _Importer:
    def __init__(
        self, study: Study, table: FileTable, layout: ImportLayout, options: ImportOptions
    ) -> None:
        self._study, self._table, self._layout, self._options = study, table, layout, options
        self._reader = RowReader(table, layout.columns, options)
        self._vocabulary = Vocabulary(options.mapping)
        self.results = Results(study, table)
        self.new_answers = 0
        if ROUGE in layout.verdicts and layout.holds == "answers":
            raise UserError(
                f"The name {ROUGE!r} is kept for labelaudit's own ROUGE. Give the column another, "
                f"for example --verdicts my_rouge={layout.verdicts[ROUGE]}."
            )

    def add(self, rows: Sequence[FileRow]) -> None:
        layout = self._layout
        if layout.holds == "verdicts":
            for name, (own, ids) in self._by_name(rows, "labeler", layout.verdicts).items():
                self._add_verdicts(name, layout.columns["verdict"], own, ids)
        elif layout.holds == "scores":
            wanted = layout.scores | layout.confidences
            for name, (own, ids) in self._by_name(rows, "detector", wanted).items():
                self._add_scores(name, layout.columns["score"], own, ids)
        else:
            ids = self._add_answers(rows) if layout.holds == "answers" else self._known_ids(rows)
            for name, column in layout.verdicts.items():
                self._add_verdicts(name, column, rows, ids)
            for name, column in (layout.scores | layout.confidences).items():
                self._add_scores(name, column, rows, ids)

    def finish(self, rows: int) -> None:
        name, layout = self._table.name, self._layout
        if not rows:
            raise UserError(f"{name} has a header but no rows. Check that it was saved in full.")
        for each, source in (layout.verdicts | layout.scores | layout.confidences).items():
            if each not in self.results.verdicts | self.results.scores:
                raise UserError(f"{name} has no {layout.holds} of {source!r}. Check the name.")
        if layout.holds == "answers":
            add_rouge(self._study)
        self._reader.warn()
        warn = logging.getLogger("labelaudit").warning
        if "id" not in layout.columns and 0 < self.new_answers < rows:
            warn(
                f"{rows - self.new_answers:,} rows of {name} equal answers in the study, and were "
                "not added again. Another system's answers need --system NAME."
            )
        if self.new_answers and self._study.sample.design() is not None:
            warn("The sample was drawn before these answers came, so its estimates leave them out.")

    @cached_property
    def _numbers(self) -> dict[str, NumberColumn]:
        columns = self._layout.used()
        return {each: NumberColumn(self._table, each, self._options.decimal) for each in columns}

    def _add_answers(self, rows: Sequence[FileRow]) -> list[str]:
        answers = [self._reader.answer(row) for row in rows]
        stored = self._study.answers.get(answer.id for answer in answers)
        for row, answer in zip(rows, answers, strict=True):
            if stored.get(answer.id, answer) != answer:
                raise UserError(
                    f"{self._table.where(row)}: the study already holds the id {answer.id!r} with "
                    "another question, references, answer, system or dataset, and nothing is "
                    "overwritten. If these are other answers, add --id-prefix TEXT, with --system "
                    "NAME for another system. To correct the stored ones, start a new study."
                )
        new = [answer for answer in answers if answer.id not in stored]
        self.new_answers += self._study.answers.add(new)
        if LENGTH not in self._study.scores.detectors():
            self._study.scores.add_detector(LENGTH, {})
        self._study.scores.add(LENGTH, (Score(each.id, word_count(each.text)) for each in new))
        return [answer.id for answer in answers]

    def _known_ids(self, rows: Sequence[FileRow], scope: str = "") -> list[str]:
        ids = [self._reader.given_id(row, scope) for row in rows]
        stored = self._study.answers.get(ids)
        for row, answer_id in zip(rows, ids, strict=True):
            if answer_id not in stored:
                raise UserError(
                    f"{self._table.where(row)}: the study has no answer with the id "
                    f"{shown(answer_id)}. Import the answers first, from a file with questions "
                    "and references (--column references=COLUMN). `labelaudit export STUDY "
                    "answers` lists the ids."
                )
            if "answer" in self._layout.columns:
                text, known = self._reader.answer_text(row), stored[answer_id].text
                if text.split() != known.split():
                    raise UserError(
                        f"{self._table.where(row)} is about the answer {shown(text)}, but the id "
                        f"{shown(answer_id)} belongs to {shown(known)}. Correct the id, or remove "
                        "the column of answers if only its spelling differs."
                    )
        return ids

    def _by_name(
        self, rows: Sequence[FileRow], role: str, wanted: Mapping[str, str]
    ) -> dict[str, tuple[list[FileRow], list[str]]]:
        """A long table's rows and ids for each labeler or detector; all, if none is `wanted`."""
        groups = defaultdict(list)
        for row in rows:
            groups[self._table.read(row, self._layout.columns[role], required_name)].append(row)
        return {
            name: (groups[source], self._known_ids(groups[source], name))
            for name, source in (wanted or {name: name for name in groups}).items()
            if source in groups
        }

    def _add_verdicts(
        self, name: str, column: str, rows: Sequence[FileRow], ids: list[str]
    ) -> None:
        score_column = self._layout.columns.get("score")
        verdicts = []
        for row, answer_id in zip(rows, ids, strict=True):
            grade = self._table.read(row, column, self._vocabulary)
            score = self._number(row, score_column) if score_column else None
            verdicts.append((row, Verdict(answer_id, grade, score, None if grade else BLANK)))
        self.results.add_verdicts(name, verdicts)

    def _add_scores(self, name: str, column: str, rows: Sequence[FileRow], ids: list[str]) -> None:
        sign = -1 if name in self._layout.confidences else 1
        scores = []
        for row, answer_id in zip(rows, ids, strict=True):
            value = self._number(row, column)
            if value is None:
                scores.append((row, Score(answer_id, None, BLANK)))
            else:
                scores.append((row, Score(answer_id, sign * value)))
        self.results.add_scores(name, scores)

    def _number(self, row: FileRow, column: str) -> float | None:
        return self._table.read(row, column, self._numbers[column])

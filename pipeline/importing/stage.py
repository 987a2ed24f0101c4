"""The import stage: one file goes into the study whole, or not at all."""

import gc
import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

from backends.workers import batches
from judge.thinking import spoken
from pipeline.importing.answer_writer import AnswerWriter
from pipeline.importing.format_two import FormatTwo
from pipeline.importing.guessing import fitting_preset
from pipeline.importing.ids import required_name
from pipeline.importing.layout import ImportLayout, JudgeColumns
from pipeline.importing.opening import Data, lay_out, open_table
from pipeline.importing.options import ImportOptions
from pipeline.importing.results import Results
from pipeline.importing.row_reader import BATCH_ROWS, RowReader
from pipeline.importing.tasks import describes_a_task
from pipeline.importing.tools import unpack_log
from pipeline.importing.units import UnitReader
from pipeline.importing.unnamed_votes import refuse_unnamed_votes
from pipeline.importing.verdict_reader import Ids, VerdictReader
from pipeline.labelling import RougeOfNewAnswers, add_rouge
from study import ROUGE, Label, Study, UserError, log
from study.files import Rows, as_name, reprs, shown
from study.progress import progress
from study.thinking import keep_thoughts


@dataclass(frozen=True)
class ImportedAnswers:
    """What an import took for what. Counts are by labeler or detector, then by value."""

    rows: int
    new_answers: int
    known_answers: int
    """Those that the study had, unless an answer may have several rows."""
    layout: ImportLayout
    unused: list[str]
    verdicts: Mapping[str, Counter[str]]
    scores: Mapping[str, Counter[str]]
    replaced: Mapping[str, int]
    """How many answers, verdicts and scores were corrected."""
    labels: Sequence[Label]
    """Those of the columns that were to be kept out of the study."""
    ids: Sequence[str]
    """For each row of a table of answers, the id of its answer."""


def import_answers(
    study: Study,
    source: Data,
    options: ImportOptions | None = None,
    *,
    labels: Sequence[str] = (),
    guess: bool = False,
    judge: str | None = None,
) -> ImportedAnswers:
    """Add a table of answers, or verdicts and scores for answers that the study has.

    The columns `labels` are kept out of the study, and returned. With `guess`, a task that no
    option gives is the one preset that fits. `judge` is stored before the table's other judges,
    which makes it a new study's primary one.
    """
    options = options or ImportOptions()
    if options.keep_labels and not options.replace:
        raise UserError("--keep-labels goes with --replace.")
    if not isinstance(source, Iterable | os.PathLike):
        raise UserError(f"Give a DataFrame, a list of dicts or a file's path, not {source!r}.")
    opened = open_table(source, options, labels)
    with study.lock("import"), study.trial() if options.dry_run else study.transaction():
        stored = study.task if study.answers.count() else None
        table, options, found = unpack_log(opened, options, stored, guess=guess)
        read = partial(lay_out, study, table, found, labels)
        if guess and not stored and not describes_a_task(options):
            preset = fitting_preset(table, options, labels, lambda each: read(each).task)
            options = replace(options, task=preset)
        layout = read(options)
        if labels:
            refuse_unnamed_votes(layout)
        layout = replace(layout, judges=sorted(layout.judges, key=lambda x: x.name != judge))
        study.set_task(layout.task)
        imported = _Importer(study, layout).run(found.unused(table, layout.used()))
    if labels and not imported.labels:
        raise UserError(f"{table.name} has no label in {reprs(labels)}. Check the columns' names.")
    return imported


def _labels_seen(study: Study) -> set[tuple[str, str, int]]:
    """Each labeler, criterion and answer's row on which the labeler could have seen a label."""
    criteria = study.task.names if study.labels.count() else []
    seen = ((each, *pair) for each in criteria for pair in study.leakage.seen(each).items())
    return {(name, each, row) for each, name, rows in seen for row in rows.tolist()}


@contextmanager
def collector_paused() -> Iterator[None]:
    """Python would search a batch's many short-lived records for cycles, and once is enough."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


class _Importer:
    def __init__(self, study: Study, layout: ImportLayout) -> None:
        self._study, self._table, self._layout = study, layout.table, layout
        self._reader, self._values = RowReader(layout, study), VerdictReader(layout)
        self._earlier, self._units = FormatTwo(study, layout), UnitReader(study, layout)
        self._results = Results(study, layout)
        self._answers = AnswerWriter(study, layout, self._every_id)
        self._detectors, self._found = layout.scores | layout.confidences, set[str]()
        # The labelers or detectors to take from a long table. None means all.
        self._sources = {*layout.scores.values(), *layout.confidences.values()}
        self._sources |= {judge.source for judge in layout.judges}
        self._seen, self._ids = _labels_seen(study), list[str]()
        # Where the task needs no references, the table may bring the baseline's verdicts.
        given = {each.name: each.source for each in layout.judges}.get(layout.task.baseline or "")
        brought = given and "references" not in layout.task.needs
        self._computes = layout.holds == "answers" and layout.task.baseline and not brought
        if given and self._computes:
            raise UserError(
                f"The name {ROUGE!r} is kept for labelaudit's own ROUGE. Give the column another, "
                f"for example --verdicts my_rouge={given}."
            )

    def run(self, unused: list[str]) -> ImportedAnswers:
        rows, layout, answers, results = 0, self._layout, self._answers, self._results
        with progress(f"Importing {self._table.name}", None) as advance, collector_paused():
            for batch in batches(self._table.rows(), BATCH_ROWS):
                self._add(batch)
                gc.collect(0)
                rows += len(batch)
                advance(len(batch))
        shares_rows = layout.columns.keys() & {"criterion", "unit_id", "unit", "annotator"}
        known = 0 if shares_rows else rows - answers.new
        self._finish(rows, repeated=known and known - answers.replaced)
        replaced = +Counter(answers=answers.replaced, **results.replaced)
        counts = (results.verdicts, results.scores, replaced)
        labels = list(self._values.labels.values())
        return ImportedAnswers(rows, answers.new, known, layout, unused, *counts, labels, self._ids)

    def _add(self, rows: Rows) -> None:
        layout, wanted = self._layout, self._detectors
        if layout.holds == "verdicts":
            for source, (own, ids) in self._by_name(rows, "labeler").items():
                for judge in self._judges_from(source):
                    self._add_verdicts(judge, own, ids)
        elif layout.holds == "scores":
            for source, (own, ids) in self._by_name(rows, "detector").items():
                for name in [x for x in wanted if wanted[x] == source] if wanted else [source]:
                    self._add_scores(name, layout.columns["score"], own, ids)
        elif layout.holds == "columns by id":
            self._add_columns(rows, self._known_ids(rows))
        else:
            scopes = self._scopes(rows)
            answers = self._earlier.recognised(rows, scopes, self._reader.answers(rows, scopes))
            answers = self._units.added(rows, answers) if layout.task.units else answers
            ids, new = self._answers.add(rows, answers)
            self._ids += ids
            keep_thoughts(self._study, self._reader.thoughts(ids))
            self._add_columns(rows, ids)
            if self._computes and new:
                self._rouge.add(new)

    def _finish(self, rows: int, repeated: int) -> None:
        study, name, layout, new = self._study, self._table.name, self._layout, self._answers.new
        if not rows:
            raise UserError(f"{name} has a header but no rows. Check that it was saved in full.")
        if layout.holds in ("verdicts", "scores") and (absent := self._sources - self._found):
            raise UserError(f"{name} has no {layout.holds} of {min(absent)!r}. Check the name.")
        if self._computes and study.answers.count() > new:
            add_rouge(study)
        self._reader.warn()
        self._earlier.warn()
        self._units.warn()
        self._answers.finish()
        if "id" not in layout.columns and new and repeated:
            log.warning(
                f"{repeated:,} rows of {name} equal answers in the study, and were "
                "not added again. Another system's answers need --system NAME, and corrections "
                "need --replace and a column of ids."
            )
        for labeler in self._results.labelers:
            study.corrections.recognise_restored(labeler)
        for labeler in sorted({name for name, *_ in _labels_seen(study) - self._seen}):
            log.warning(
                f"{labeler} is late: it now counts as made after the labels that can be seen, "
                "and those cannot test it. If they played no part in these verdicts, pass "
                f"`report` the flag --untuned {shlex.quote(labeler)}."
            )
        if new and study.sample.design() is not None:
            log.warning(
                "The sample was drawn before these answers came, so its estimates leave them out."
            )

    @cached_property
    def _rouge(self) -> RougeOfNewAnswers:
        return RougeOfNewAnswers(self._study)

    def _scopes(self, rows: Rows) -> list[str]:
        """What tells the rows of one answer apart, if it may have several."""
        if not self._layout.columns.keys() & {"criterion", "unit_id", "annotator"}:
            return []
        people = self._table.read_each(rows, self._layout.columns.get("annotator"), as_name)
        each = zip(self._values.criteria(rows), self._units.ids(rows), people, strict=True)
        return list(map("\x1f".join, each))

    def _add_columns(self, rows: Rows, ids: Ids) -> None:
        for judge in (*self._layout.judges, *self._layout.labels):
            self._add_verdicts(judge, rows, ids)
        for name, column in self._detectors.items():
            self._add_scores(name, column, rows, ids)

    def _every_id(self) -> set[str]:
        reader = RowReader(self._layout, self._study)
        every = batches(self._table.rows(), BATCH_ROWS)
        return {x.id for rows in every for x in reader.answers(rows, self._scopes(rows))}

    def _known_ids(self, rows: Rows, scope: str = "") -> Ids:
        scopes = self._scopes(rows) or [""] * len(rows)
        ids = self._reader.ids.given(rows, [scope + each for each in scopes])
        stored = self._study.answers.get(ids)
        for row, answer_id in zip(rows, ids, strict=True):
            if answer_id not in stored:
                raise UserError(
                    f"{self._table.where(row)}: the study has no answer with the id "
                    f"{shown(answer_id)}. Import the answers first, from a file with columns for "
                    f"{', '.join(self._layout.task.fields)} (--column ROLE=COLUMN). "
                    "`labelaudit export STUDY answers` lists the ids."
                )
        for role in self._layout.columns.keys() & {"answer", "answer_a", "answer_b"}:
            texts = map(spoken, self._reader.answers_in(rows, role))
            earlier = self._earlier.texts(rows, role)
            for row, answer_id, text, then in zip(rows, ids, texts, earlier, strict=True):
                known = spoken(stored[answer_id].content(role))
                if text.split() != known.split() and (then is None or spoken(then) != known):
                    raise UserError(
                        f"{self._table.where(row)} is about the answer {shown(text)}, but the id "
                        f"{shown(answer_id)} belongs to {shown(known)}. Correct the id, or remove "
                        "the column of answers if only its spelling differs. To correct the stored "
                        "answer, give all of its columns, and add --replace."
                    )
        return ids

    def _by_name(self, rows: Rows, role: str) -> dict[str, tuple[Rows, Ids]]:
        """A long table's rows and ids for each labeler or detector that is to be taken."""
        groups, wanted = defaultdict(list), self._sources
        names = self._table.read_each(rows, self._layout.columns[role], required_name)
        for row, name in zip(rows, names, strict=True):
            if name in wanted or not wanted:
                groups[name].append(row)
        self._found |= groups.keys()
        return {name: (own, self._known_ids(own, name)) for name, own in groups.items()}

    def _judges_from(self, source: str) -> list[JudgeColumns]:
        """What a long table's rows of one labeler are to become."""
        layout = self._layout
        if not layout.judges:
            return [JudgeColumns(source, None, layout.columns)]
        own = (judge for judge in layout.judges if judge.source == source)
        return [replace(judge, columns={**judge.columns, **layout.columns}) for judge in own]

    def _add_verdicts(self, judge: JudgeColumns, every: Rows, every_id: Ids) -> None:
        task, is_person = self._layout.task, judge in self._layout.labels
        for (criterion, cutoff), places in self._values.places(judge, every).items():
            rows, ids = [every[at] for at in places], [every_id[at] for at in places]
            asked, unit_ids = task.criterion(criterion), [""] * len(rows)
            # Rows with the same label on a whole answer may be those of several annotators.
            if task.units and not (is_person and asked.level == "answer"):
                column = judge.columns.get("verdict", judge.source)
                rows, ids, unit_ids = self._units.judged(asked, column, rows, ids)
            if is_person:
                self._values.gather_labels(judge, criterion, rows, ids, unit_ids)
            else:
                parts = self._values.verdicts(judge, criterion, rows)
                parts |= {"unit_id": unit_ids} if task.units else {}
                self._results.add_verdicts(judge.name, criterion, cutoff, rows, ids, parts)

    def _add_scores(self, name: str, column: str, rows: Rows, ids: Ids) -> None:
        values = self._values.numbers(rows, column)
        if name in self._layout.confidences:
            values = [None if each is None else -each for each in values]
        self._results.add_scores(name, rows, ids, values)

"""Reads the cells of verdicts and scores, and of people's labels, which no import stores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial

from judge.replies import Terms, read_verdict
from pipeline.importing.judges import split_cutoff
from pipeline.importing.layout import ImportLayout, JudgeColumns
from study import Cutoff, Label, Parts, UserError, Value, spelling, transcript
from study.files import NumberColumn, Rows, as_content, cells_in, reprs
from study.files.values import CellError, CellValue, as_name, shown
from study.files.vocabulary import SKIPS, only_choice, vocabularies

Ids = Sequence[str]


class VerdictReader:
    def __init__(self, layout: ImportLayout) -> None:
        table, task, options = layout.table, layout.task, layout.options
        self._table, self._task, self._columns = table, task, layout.columns
        self._words = vocabularies(task, options.mapping)
        self._mapped = set(map(spelling, options.mapping))
        words = {word: meaning for word, meaning in options.mapping.items() if word != "*"}
        self._terms = cache(lambda criterion: Terms(task, criterion, words))
        self._numbers = cache(lambda column: NumberColumn(table, column, options.decimal))
        self.labels: dict[tuple[str, ...], Label] = {}

    def numbers(self, rows: Rows, column: str) -> list[float | None]:
        return self._table.read_each(rows, column, self._numbers(column))

    def criteria(self, rows: Rows, default: str | None = None) -> list[str]:
        """The one that each row names, or else the `default`, or else the task's first."""
        if "criterion" not in self._columns:
            return [default or self._task.names[0]] * len(rows)
        return self._table.read_each(rows, self._columns["criterion"], self._as_criterion)

    def places(self, judge: JudgeColumns, rows: Rows) -> dict[tuple[str, Cutoff | None], list[int]]:
        """Where the rows with the judge's verdicts are, by their criterion and cutoff."""
        criteria, cutoffs = self.criteria(rows, judge.criterion), [judge.cutoff] * len(rows)
        if not judge.cutoff and "cutoff" in judge.columns:
            cutoffs = self._table.read_each(rows, judge.columns["cutoff"], _as_cutoff)
        places, passed = defaultdict(list), judge.columns.get("passed")
        for at, key in enumerate(zip(criteria, cutoffs, strict=True)):
            # A tool does not ask everything of every answer.
            if not passed or passed in rows[at].cells:
                places[key].append(at)
        return {key: own for key, own in places.items() if judge.criterion in (None, key[0])}

    def verdicts(self, judge: JudgeColumns, criterion: str, rows: Rows) -> Parts:
        columns, words, read = judge.columns, self._words[criterion], self._table.read_each
        parts: Parts = {}
        if "score" in columns:
            parts["score"] = self.numbers(rows, columns["score"])
        if "passed" in columns:
            verdicts = self._pass_or_fail(judge, criterion, cells_in(rows, columns["passed"]))
        elif judge.cutoff:
            passed = [None if x is None else judge.cutoff.passes(x) for x in parts["score"]]
            verdicts = self._pass_or_fail(judge, criterion, passed)
        elif "reply" in columns:
            terms, replies = self._terms(criterion), read(rows, columns["reply"], as_name)
            verdicts = [read_verdict(each, terms)[0] for each in replies]
        else:
            verdicts = read(rows, columns.get("verdict"), words)
        if "reason" in columns:
            reasons = read(rows, columns["reason"], as_content)
            parts["reply"] = [transcript(reason) or None for reason in reasons]
        if "reversed" in columns:
            parts |= {"in_order": verdicts, "reversed": read(rows, columns["reversed"], words)}
        if "in_order" in columns:
            parts["in_order"] = read(rows, columns["in_order"], words)
        return {**parts, "verdict": verdicts}

    def gather_labels(
        self, person: JudgeColumns, criterion: str, rows: Rows, ids: Ids, unit_ids: Ids
    ) -> None:
        table, signature = self._table, self._columns.get("annotator")
        said = table.read_each(rows, person.source, partial(self._as_label, criterion))
        names = table.read_each(rows, signature, as_name)
        each = zip(rows, ids, unit_ids, said, names, strict=True)
        for row, id_, unit_id, (value, skipped), name in each:
            if value is None and not skipped:
                continue
            if not (name := name if signature else person.name):
                raise UserError(f"{table.where(row)} has a label but no annotator. Fill that in.")
            label = Label(id_, name, value, skipped, criterion=criterion, unit_id=unit_id)
            if self.labels.setdefault((id_, unit_id, criterion, name), label) != label:
                raise UserError(
                    f"{table.where(row, person.source)} gives {id_!r} another label by '{name}' "
                    "than an earlier row. Delete the one that no longer holds."
                )

    def _pass_or_fail(
        self, judge: JudgeColumns, criterion: str, passed: Iterable[object]
    ) -> list[Value | None]:
        sides = self._task.pass_and_fail(criterion)
        if sides is None:
            raise UserError(
                f"{judge.name!r} only tells pass from fail, so it needs two classes of which "
                f"--flag names one. Here a verdict is "
                f"{self._task.criterion(criterion).scale.described}: leave out any threshold, and "
                "use --map where the column has other values."
            )
        return [None if each is None else sides[0] if each else sides[1] for each in passed]

    def _as_label(self, criterion: str, cell: CellValue) -> tuple[Value | None, bool]:
        """A cell's label, and whether it is a skip."""
        word, words = spelling(str(cell)), self._words[criterion]
        if word in SKIPS and not (word in self._mapped or words.takes(word)):
            return None, True
        return words(only_choice(cell)), False

    def _as_criterion(self, cell: CellValue) -> str:
        for name in self._words:
            if spelling(name) == spelling(as_name(cell)):
                return name
        raise CellError(f"{shown(cell)} is none of the task's criteria: {reprs(self._words)}.")


def _as_cutoff(cell: CellValue) -> Cutoff | None:
    """A cell such as `>=0.5`, as `export` writes it."""
    rest, cutoff = split_cutoff(as_name(cell))
    if rest:
        raise CellError(f"{shown(cell)} is no rule such as >=0.5. Correct or empty the cell.")
    return cutoff

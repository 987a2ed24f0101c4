"""Stores a file's answers: adds the new ones, and refuses or replaces those that differ."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from functools import cached_property

from judge.thinking import spoken
from pipeline.importing.layout import ImportLayout
from study import Answer, Study, UserError, count, log, word_count
from study.files.table import FileRow, Rows, reprs

LENGTH = "len_words"
_DOUBLES = "import.doubles"
"""The topic of the notes that give, by an added answer's id, the older one that it looked like."""


class AnswerWriter:
    """`ids` gives every id in the file. They are made if the file has none of its own."""

    def __init__(self, study: Study, layout: ImportLayout, ids: Callable[[], set[str]]) -> None:
        self._study, self._table, self._options = study, layout.table, layout.options
        self._task, self._made = layout.task, "id" not in layout.columns
        self._read_ids, self._systems = ids, set(study.answers.systems())
        self._corrected, self._noted = study.corrections.replaced_ids(), study.notes.all(_DOUBLES)
        self._meant: dict[str, str] = {}
        self._doubles: dict[str, str] = {}
        self._labelled: list[str] = []
        self._unmatched: list[str] = []
        self.new = self.replaced = 0

    def add(self, rows: Rows, answers: list[Answer]) -> tuple[list[str], list[Answer]]:
        """Returns the ids under which the study has them, and those of them that are new."""
        store, ids = self._study.answers, [answer.id for answer in answers]
        known = store.get(ids)
        new, changed = answers, list[Answer]()
        if known or len({*ids}) < len(ids) or self._systems & {x.system for x in answers}:
            answers = [replace(x, id=self._id_for(x, x.id in known)) for x in answers]
            ids = [answer.id for answer in answers]
            new, changed = self._compared(rows, answers)
        self.new += store.add(new)
        if self._options.replace:
            self._unmatched += [each.id for each in new if each.system in self._systems]
        if changed:
            keep = self._options.keep_labels
            labels = self._study.corrections.replace_answers(changed, same_meaning=keep)
            self._labelled += labels["id"].tolist()
            self.replaced += len(changed)
        if LENGTH not in self._study.scores.detectors():
            self._study.scores.add_detector(LENGTH, {})
        lengths = {each.id: word_count(each.text) for each in (*new, *changed)}
        self._study.scores.add_new(LENGTH, [*lengths], {"value": [*lengths.values()]})
        return ids, new

    def finish(self) -> None:
        name, folder = self._table.name, self._study.quoted
        for new, old in self._doubles.items():
            self._study.notes.put(_DOUBLES, new, old)
        if self._doubles:
            new, old = next(iter(self._doubles.items()))
            log.warning(
                f"{len(self._doubles):,} new answers in {name} look like stored ones under other "
                f"ids, as {new!r} does like {old!r}. If they are the same answers, "
                "run this import again with --replace: otherwise each counts twice."
            )
        if self._made and self._options.replace and self._unmatched:
            log.warning(
                f"{name} has no ids, so --replace cannot tell what {len(self._unmatched):,} rows "
                f"with new texts correct, and added them: {reprs(self._unmatched)}. If they are "
                f"corrections, take them out with `labelaudit exclude {folder} ID..`, and give "
                f"them the ids that `labelaudit export {folder} answers` lists."
            )
        if self._labelled:
            fate = (
                "Such labels still count, as --keep-labels says."
                if self._options.keep_labels
                else f"Such labels no longer count; `labelaudit export {folder} history` has them."
            )
            log.warning(
                f"{count(len(self._labelled), 'label')} came with an older text of "
                f"{reprs(dict.fromkeys(self._labelled), most=5)}. {fate}"
            )

    def _compared(self, rows: Rows, answers: list[Answer]) -> tuple[list[Answer], list[Answer]]:
        """Those that are new to the study, and those that it has otherwise."""
        stored, seen = self._study.answers.get(x.id for x in answers), dict[str, Answer]()
        for row, answer in zip(rows, answers, strict=True):
            before = stored.get(answer.id)
            if seen.setdefault(answer.id, answer) != answer:
                raise UserError(
                    f"{self._table.where(row)} gives the id {answer.id!r} other texts than an "
                    "earlier row. Make them agree, or give it an id of its own."
                )
            if before and _differ(before, answer):
                self._check_replaceable(row, before, answer)
        new = [each for each in seen.values() if each.id not in stored]
        return new, [x for x in seen.values() if x.id in stored and _differ(stored[x.id], x)]

    def _id_for(self, answer: Answer, is_stored: bool) -> str:
        """The answer's own id, or that of the stored one which it stands for."""
        if answer.id in self._meant:
            return self._meant[answer.id]
        replacing = self._options.replace
        if is_stored:
            older = self._noted.get(answer.id)
            if older is None or not (replacing and self._drop(answer.id)):
                return answer.id
        else:
            older = self._lookalike(answer) if answer.system in self._systems else None
            if older is None:
                return answer.id
            # A corrected answer keeps the id that was made from its old text.
            unchanged = self._study.answers.get([older])[older] == replace(answer, id=older)
            if not (replacing or (self._made and unchanged and older in self._corrected)):
                self._doubles[answer.id] = older
                self._meant[answer.id] = answer.id
                return answer.id
        self._meant[answer.id] = older
        return str(older)

    def _lookalike(self, answer: Answer) -> str | None:
        """The id of a stored answer that a row with a new id repeats. Each is matched only once."""
        taken = self._taken
        for key in self._keys(answer):
            for stored in self._ids_by_key.get(key, ()):
                if stored not in taken:
                    taken.add(stored)
                    return stored
        return None

    @cached_property
    def _taken(self) -> set[str]:
        return self._read_ids()

    @cached_property
    def _ids_by_key(self) -> dict[int, list[str]]:
        ids = defaultdict(list)
        for answer in self._study.answers.each():
            for key in self._keys(answer):
                ids[key].append(answer.id)
        return ids

    def _keys(self, answer: Answer) -> Iterator[int]:
        """One for its texts without any thinking, and one for its id if that is a number.

        An id that a spreadsheet has rewritten, as 1E+05 for 100000, needs only the same question.
        """
        texts = tuple(spoken(each.content) for each in self._task.exhibits(answer))
        if any(texts):
            yield hash((answer.system, answer.question.dataset, texts))
        with suppress(InvalidOperation, TypeError):
            yield hash((Decimal(answer.id), answer.system, answer.question.text))

    def _drop(self, answer_id: str) -> bool:
        """Take a double out of the population, unless a sample or a label rests on it."""
        if self._study.answers.leave_out(answer_id):
            log.info("%r repeated a stored answer, and no longer counts.", answer_id)
            return True
        log.warning("%r stays as it is, since a sample or a label rests on it.", answer_id)
        return False

    def _check_replaceable(self, row: FileRow, before: Answer, answer: Answer) -> None:
        where = self._table.where(row)
        if not self._options.replace:
            raise UserError(
                f"{where}: the study already holds the id {answer.id!r} with other texts, or "
                "another system, dataset or group. To correct it, add --replace. If these are "
                "other answers, add --id-prefix TEXT, with --system NAME for another system."
            )
        if self._study.answers.systems()[before.system].model:
            raise UserError(
                f"{where}: labelaudit generated the answer {answer.id!r}, and its scores rest on "
                "that. Import this as another system's, with --system NAME and --id-prefix TEXT."
            )
        design = self._study.sample.design()
        if design and design.by and _group(before, design.by) != _group(answer, design.by):
            raise UserError(
                f"{where} gives {answer.id!r} another {design.by}, but the sample was drawn by "
                f"{design.by}, and its weights rest on that. Keep the stored one."
            )


def _differ(stored: Answer, answer: Answer) -> bool:
    return replace(stored, in_frame=answer.in_frame) != answer


def _group(answer: Answer, by: str) -> str | None:
    return {"system": answer.system, "dataset": answer.question.dataset, **answer.groups}.get(by)

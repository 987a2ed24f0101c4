"""Takes a stored answer, verdict, score, labeler or detector back, and keeps what it was."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from study.answers import Answers
from study.database import ANSWER_KEY, Database, to_json
from study.errors import UserError
from study.labels import Labels
from study.records import Answer, Verdict
from study.restoring import STAMPS, restore_moments
from study.scores import Scores
from study.verdicts import Verdicts
from study.versions import Versions

_KEPT = {
    "verdict": (
        "labeler",
        "criterion",
        "draw unit_id verdict score reason request prompt reply in_order reversed asked_for",
    ),
    "score": ("detector", "NULL", "draw value reason"),
}


class Corrections:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._answers, self._labels = Answers(database), Labels(database)
        self._verdicts = Verdicts(database)

    def replace_answers(self, answers: Sequence[Answer], *, same_meaning: bool) -> pd.DataFrame:
        """Store answers over those with their ids, and return the labels on texts that changed.

        A changed text is a new version. Its verdicts and scores are removed, and its labels are
        outdated. With `same_meaning` the labels stand, and only what the study computed goes.
        """
        task = self._database.task
        with self._database.transaction():
            stored = self._answers.get(answer.id for answer in answers)
            current = self._labels.current()
            reworded = {x.id for x in answers if task.wording(stored[x.id]) != task.wording(x)}
            ids = {x.id: [unit.id for unit in x.units] for x in answers if same_meaning}
            if moved := [x for x in ids if ids[x] != [unit.id for unit in stored[x].units]]:
                raise UserError(
                    f"The answer {moved[0]!r} now has other units, so --keep-labels cannot carry "
                    "its labels over. Keep the units' ids and order, or leave out --keep-labels."
                )
            for id_, before in stored.items():
                is_new_text = id_ in reworded and not same_meaning
                self._keep_answer(before, "text" if is_new_text else "answer")
            for table in _KEPT:
                own = "AND json_extract(m.settings, '$.imported') IS NULL" if same_meaning else ""
                among = "a.id IN (SELECT value FROM json_each(?))"
                self._remove(table, f"{among} {own}", [json.dumps(list(reworded))])
            for answer in answers:
                before = stored[answer.id]
                if answer.id in reworded:
                    self._add_version(before, answer, same_meaning)
                if bool(before.units) == bool(answer.units):
                    answer = replace(answer, in_frame=before.in_frame)
                elif before.units and not self._answers.leave_out(answer.id):
                    raise UserError(f"Give {answer.id!r} a unit: labels or a sample rest on it.")
                self._answers.overwrite(answer)
        return current[current["id"].isin(reworded) & current["label"].notna()]

    def remove_verdicts(self, labeler: str, criterion: str, verdicts: Iterable[Verdict]) -> None:
        """Make way for these corrected verdicts. Their labeler then counts as made just now."""
        where = (
            "m.name = ? AND r.criterion = ? AND (a.id, r.unit_id) IN "
            "(SELECT json_extract(value, '$[0]'), json_extract(value, '$[2]') FROM json_each(?))"
        )
        given = [labeler, self._database.task.place(criterion), to_json([x.key for x in verdicts])]
        with self._database.moment() as now:
            if self._remove("verdict", where, given, corrected=True):
                sql = "UPDATE labeler SET moment = ? WHERE name = ?"
                self._database.execute(sql, (now, labeler))

    def recognise_restored(self, labeler: str) -> None:
        """Let verdicts that were put back as they were count as if they had never been away."""
        restore_moments(self._database, labeler)

    def clear_criterion(self, labeler: str, criterion: str) -> int:
        """Move all of a labeler's verdicts on a criterion to the history, and return how many."""
        place = self._database.task.place(criterion)
        return self._remove("verdict", "m.name = ? AND r.criterion = ?", [labeler, place])

    def remove_scores(self, detector: str, ids: Iterable[str]) -> None:
        where = "m.name = ? AND a.id IN (SELECT value FROM json_each(?))"
        self._remove("score", where, [detector, json.dumps(list(ids))])

    def retire_detector(self, detector: str) -> int:
        """Take an imported detector out of the study, and return how many scores it had."""
        with self._database.transaction():
            if "imported" not in Scores(self._database).detectors()[detector]:
                raise UserError(f"labelaudit computes '{detector}' itself, and it has to stay.")
            count = self._remove("score", "m.name = ?", [detector])
            self._database.execute("DELETE FROM detector WHERE name = ?", (detector,))
        return count

    def exclude(self, ids: Sequence[str], *, undo: bool = False) -> None:
        """Take imported answers out of the population, or put them back."""
        with self._database.transaction():
            stored, systems = self._answers.get(ids), self._answers.systems()
            for id_ in ids:
                if id_ not in stored:
                    raise UserError(
                        f"The study has no answer with the id {id_!r}. "
                        "`labelaudit export STUDY answers` lists the ids."
                    )
                if systems[stored[id_].system].model:
                    raise UserError(
                        f"labelaudit generated the answer {id_!r}, and it stays as it is."
                    )
                if undo and self._database.task.units and not stored[id_].units:
                    raise UserError(f"The answer {id_!r} has no unit to label. Import it with one.")
                if undo:
                    self._database.execute("UPDATE answer SET in_frame = 1 WHERE id = ?", (id_,))
                elif not self._answers.leave_out(id_):
                    raise UserError(
                        f"The answer {id_!r} has a label, or a sample's weights rest on it, so "
                        "nothing was excluded. Annotators can skip it."
                    )

    def retire(self, labeler: str) -> int:
        """Take a labeler out of the study, free its name, and return how many verdicts it had."""
        with self._database.transaction():
            stored = self._verdicts.labeler(labeler)
            if labeler == self._database.task.baseline:
                raise UserError(f"{labeler} is the baseline that the task names, and has to stay.")
            count = self._remove("verdict", "m.name = ?", [labeler])
            before = to_json(stored.settings)
            self._database.add("replaced", kind="labeler", name=labeler, before=before)
            self._database.execute("DELETE FROM labeler WHERE name = ?", (labeler,))
        return count

    def changes(self) -> int:
        """A count that grows whenever an answer's text or the task gets a new version."""
        count = "SELECT coalesce(max(rowid), 0) FROM"
        sql = f"SELECT ({count} answer_version) + ({count} task_version)"
        return int(self._database.value(sql))

    def replaced_ids(self) -> set[str]:
        """The answers that have been replaced, be it only in their system or groups."""
        sql = "SELECT id FROM replaced JOIN answer ON key = answer WHERE kind IN ('text', 'answer')"
        return set(self._database.column(sql))

    def table(self) -> pd.DataFrame:
        """`id, kind, name, criterion, before, replaced_at`, oldest first. `before` is JSON."""
        return self._database.table(
            "SELECT a.id, kind, name, criterion, before, replaced_at FROM replaced r "
            "LEFT JOIN answer a ON a.key = r.answer ORDER BY r.rowid"
        )

    def _add_version(self, before: Answer, answer: Answer, same_meaning: bool) -> None:
        """Record an answer's new text as a version, equivalent to any earlier one that is equal."""
        execute, versions = self._database.execute, Versions(self._database)
        texts, wordings = versions.texts(answer.id), [x for _, x in versions.wordings(before)]
        new = self._database.task.wording(answer)
        alike = {each.meaning for each, shown in zip(texts, wordings, strict=True) if shown == new}
        if same_meaning:
            alike.add(texts[-1].meaning)
        number, own = texts[-1].number + 1, f"answer = {ANSWER_KEY}"
        meaning = min(alike, default=number)
        into = "INSERT INTO answer_version (answer, version, meaning"
        if len(texts) == 1:
            execute(f"{into}, since) VALUES ({ANSWER_KEY}, 0, 0, '')", [answer.id])
        sql = f"UPDATE answer_version SET shown = ? WHERE {own} AND shown IS NULL"
        execute(sql, [to_json(wordings[-1]), answer.id])
        sql = f"UPDATE answer_version SET meaning = ? WHERE {own} AND meaning = ?"
        self._database.write(sql, [(meaning, answer.id, each) for each in alike])
        execute(f"{into}) VALUES ({ANSWER_KEY}, ?, ?)", [answer.id, number, meaning])

    def _keep_answer(self, answer: Answer, changed: str) -> None:
        shown, question = self._database.task.wording(answer), answer.question
        filed = {"system": answer.system, "dataset": question.dataset, "question_id": question.id}
        self._database.execute(
            f"INSERT INTO replaced (answer, kind, before) VALUES ({ANSWER_KEY}, ?, ?)",
            (answer.id, changed, to_json({**shown, **filed, **answer.groups})),
        )

    def _remove(
        self, table: str, where: str, given: Sequence[object], corrected: bool = False
    ) -> int:
        """Move rows `r` of `verdict` or `score` to the history. `m` made them, on answer `a`."""
        maker, criterion, kept = _KEPT[table]
        rows = f"{table} r JOIN {maker} m ON m.key = r.{maker} JOIN answer a ON a.key = r.answer"
        before = ", ".join(f"'{name}', r.{name}" for name in kept.split())
        if table == "verdict":
            before += f", {STAMPS}, 'corrected', {corrected:d}"
        key = f"{maker}, answer, draw" + (", criterion, unit_id" if table == "verdict" else "")
        names = json.dumps(self._database.task.names)
        with self._database.transaction():
            self._database.execute(
                "INSERT INTO replaced (answer, kind, name, criterion, before) SELECT r.answer, "
                f"'{table}', m.name, (SELECT value FROM json_each(?) c WHERE c.key = {criterion}), "
                f"json_object({before}) FROM {rows} WHERE {where}",
                [names, *given],
            )
            return self._database.execute(
                f"DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {rows} WHERE {where})",
                given,
            ).rowcount

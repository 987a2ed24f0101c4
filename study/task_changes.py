"""Replaces a study's task by a new version, and moves the verdicts that no longer fit it."""

import json
from dataclasses import dataclass, replace
from typing import Literal

from study.corrections import Corrections
from study.database import Database
from study.errors import UserError
from study.labels import Labels
from study.records import ROUGE, StoredLabeler
from study.sample import Sample
from study.task import Criterion, Task
from study.verdicts import Scope, Verdicts
from study.versions import Versions

Fate = Literal["added", "removed", "changed", "reworded", "restored", "unchanged"]
"""`reworded` keeps its labels. `restored` reads as it once did, and gets those of that time."""


@dataclass(frozen=True)
class CriterionChange:
    """Of the labels that counted, `kept` still do and `outdated` do not. `restored` count again."""

    name: str
    fate: Fate
    kept: int
    outdated: int
    restored: int
    verdicts: dict[str, int]
    """By labeler, how many went to the history."""


class TaskChanges:
    def __init__(self, database: Database) -> None:
        self._database, self._corrections = database, Corrections(database)
        self._labels, self._verdicts = Labels(database), Verdicts(database)

    def apply(self, task: Task, *, same_meaning: bool = False) -> list[CriterionChange]:
        """Store `task`, and return what became of each criterion; nothing if it is unchanged.

        `same_meaning` declares each changed criterion equivalent to its present version. The task
        must show the same fields.
        """
        with self._database.moment() as now:
            versions, old = Versions(self._database), self._database.task
            if task == old:
                return []
            if not self._database.value("SELECT 1 FROM answer"):
                raise UserError(
                    "The study has no answers yet. Give its task to the first `labelaudit import`."
                )
            before = self._labels.current().dropna(subset="label")["criterion"].value_counts()
            gone = [each.name for each in old.criteria if each.name not in task.names]
            if same_meaning and gone and set(task.names) - set(old.names):
                raise UserError(
                    f"Labels belong to a criterion's name, so --keep-labels cannot carry those on "
                    f"'{gone[0]}' to another. Keep the name, or leave out --keep-labels."
                )
            alike = {x.name: _equivalents(versions, x, same_meaning) for x in task.criteria}
            fates = {x.name: _fate(versions, x, alike[x.name]) for x in task.criteria}
            fates |= dict.fromkeys(gone, "removed")
            moved = {name: self._clear(name, task, fates[name]) for name in old.names}
            self._follow(old, task)
            self._store(versions, task, alike, now)
            if set(fates.values()) & {"added", "changed", "restored"}:
                Sample(self._database).reopen(Sample(self._database).drawn()["id"])
            after = self._labels.current().dropna(subset="label")["criterion"].value_counts()
        changes = []
        for name, fate in fates.items():
            had, has = int(before.get(name, 0)), int(after.get(name, 0))
            kept = min(had, has) if fate in ("reworded", "unchanged") else 0
            changes.append(
                CriterionChange(name, fate, kept, had - kept, has - kept, moved.get(name, {}))
            )
        return changes

    def _clear(self, name: str, task: Task, fate: Fate) -> dict[str, int]:
        """Move the verdicts on a stored criterion that do not fit the new task to the history."""
        old = self._database.task.criterion(name)
        new = task.criterion(name) if fate != "removed" else None
        moved = {}
        for labeler in self._verdicts.labelers(name).values():
            if new and self._stands(labeler, old, new, fate):
                continue
            moved[labeler.name] = self._corrections.clear_criterion(labeler.name, name)
            if new and "learned_from" in labeler.settings:  # It would go on from the old labels.
                self._corrections.retire(labeler.name)
            elif name in (cutoffs := labeler.settings.get("cutoffs", {})):
                others = {key: each for key, each in cutoffs.items() if key != name}
                self._verdicts.set_settings(labeler.name, {**labeler.settings, "cutoffs": others})
        return {labeler: count for labeler, count in moved.items() if count}

    def _stands(self, labeler: StoredLabeler, old: Criterion, new: Criterion, fate: Fate) -> bool:
        if old.level != new.level:
            return False
        same_meaning = fate in ("reworded", "unchanged")
        if "imported" not in labeler.settings:
            # Its scores are chances of a pass, and its threshold picks the class that passes.
            same_sides = old.scale.numeric or _flagged(old) == _flagged(new)
            reads_no_rubric = labeler.name == ROUGE and old.meanings.keys() == new.meanings.keys()
            return same_sides and (same_meaning or reads_no_rubric)
        if old.scale.numeric or new.scale.numeric:  # A 4 of 5 is not a 4 of 10.
            return old.meanings.keys() == new.meanings.keys()
        given = self._verdicts.tally(labeler.name, Scope(criterion=old.name))
        return all(value == "" or new.scale.holds(value) for value, _, _ in given)

    def _follow(self, old: Task, task: Task) -> None:
        """Update the verdicts, design and labelers' settings to the new list of criteria."""
        for place, name in enumerate(task.names):
            if name in old.names and old.place(name) != place:  # Negative, so that none collide.
                sql = "UPDATE verdict SET criterion = ? WHERE criterion = ?"
                self._database.execute(sql, (-1 - place, old.place(name)))
        self._database.execute("UPDATE verdict SET criterion = -1 - criterion WHERE criterion < 0")
        sample = Sample(self._database)
        if design := sample.design():
            name = old.criterion(design.criterion).name
            sample.extend(replace(design, criterion=name if name in task.names[1:] else None), [])
        kept = [name for name in old.names if name in task.names]
        for each in self._verdicts.labelers().values():
            settings = dict(each.settings)
            if 0 < len(kept) < len(task.names) and {"threshold", "models"} & settings.keys():
                settings.setdefault("criteria", kept)
            elif settings.get("criteria") == task.names:
                del settings["criteria"]
            self._verdicts.set_settings(each.name, settings)

    def _store(self, versions: Versions, task: Task, alike: dict[str, set[int]], now: int) -> None:
        execute, add, number = self._database.execute, self._database.add, len(versions.tasks)
        joined = {name: min(found, default=number) for name, found in alike.items()}
        for version, each in enumerate(versions.tasks):
            meanings = {
                name: joined[name] if meaning in alike.get(name, ()) else meaning
                for name, meaning in each.meanings.items()
            }
            declared = json.dumps(each.task.declaration)
            row = (version, declared, json.dumps(meanings), each.moment, each.since)
            execute("REPLACE INTO task_version VALUES (?, ?, ?, ?, ?)", row)
        # Unsorted, since the order of the classes counts.
        declared, meant = json.dumps(task.declaration), json.dumps(joined)
        add("task_version", version=number, declaration=declared, meanings=meant, moment=now)
        before = json.dumps(versions.tasks[-1].task.declaration, ensure_ascii=False)
        add("replaced", kind="task", before=before)
        execute("UPDATE study SET task = ?", [declared])


def _equivalents(versions: Versions, new: Criterion, same_meaning: bool) -> set[int]:
    """The meanings of the criterion's earlier versions that the new one is equivalent to."""
    earlier = [
        (each.meanings[new.name], each.task.criterion(new.name))
        for each in versions.tasks
        if new.name in each.meanings
    ]
    found = {meaning for meaning, each in earlier if each.wording == new.wording}
    # A label on any of a meaning's versions must be on the new scale.
    found -= {meaning for meaning, each in earlier if not _fits(each, new)}
    if same_meaning and new.name in versions.tasks[-1].meanings:
        meaning, present = earlier[-1]
        if present.level != new.level:
            raise UserError(f"Labels on '{new.name}' are on {present.level}s, and cannot be kept.")
        if not _fits(present, new):
            raise UserError(
                f"A label on '{new.name}' is {present.scale.described}, and cannot stand for "
                f"{new.scale.described}. Leave out --keep-labels, or change only the rubric, the "
                "meanings and the flags."
            )
        found.add(meaning)
    return found


def _fits(old: Criterion, new: Criterion) -> bool:
    """Whether the new scale is the old one, or adds classes to it."""
    values, now = old.meanings.keys(), new.meanings.keys()
    return old.level == new.level and (values == now if old.scale.numeric else values <= now)


def _fate(versions: Versions, new: Criterion, alike: set[int]) -> Fate:
    present = versions.tasks[-1]
    if present.meanings.get(new.name) in alike:
        return "unchanged" if present.task.criterion(new.name) == new else "reworded"
    if alike:
        return "restored"
    return "changed" if new.name in present.meanings else "added"


def _flagged(criterion: Criterion) -> set[object]:
    flags = criterion.scale.flags(criterion.scale.steps)
    return {value for value, flag in zip(criterion.meanings, flags, strict=True) if flag == 1}

"""A study: one folder, one SQLite file, and a part for each sort of record."""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from study.answers import Answers
from study.columns import Columns
from study.corrections import Corrections
from study.database import Database
from study.errors import BusyError, UserError, explained
from study.generations import Generations
from study.labels import Labels
from study.leakage import Leakage
from study.notes import Notes
from study.sample import Sample
from study.scores import Scores
from study.task import Task, can_generate
from study.task_changes import TaskChanges
from study.verdicts import Verdicts
from study.versions import Versions

FILE_NAME = "study.sqlite"


class Study:
    """Open one with `Study.open`, as a context manager."""

    def __init__(
        self, folder: Path, made: list[Path], create: bool = False, passing: bool = False
    ) -> None:
        self.folder, self.is_passing = folder, passing
        self._made = made
        self._database = Database(folder / FILE_NAME, create=create, passing=passing)
        self.uid = self._database.uid
        self.transaction, self.trial = self._database.transaction, self._database.trial
        self.snapshot, self.close = self._database.snapshot, self._database.close
        self.answers = Answers(self._database)
        self.generations = Generations(self._database)
        self.verdicts = Verdicts(self._database)
        self.scores = Scores(self._database)
        self.sample = Sample(self._database)
        self.labels = Labels(self._database)
        self.notes = Notes(self._database)
        self.corrections = Corrections(self._database)
        self.task_changes = TaskChanges(self._database)
        self.columns = Columns(self._database)
        self.leakage = Leakage(self._database)

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, create: bool = False) -> Self:
        """Open the study in a folder, or with `create` make one if there is none.

        A new study is removed again if an error ends its `with` block before it holds an answer.
        """
        folder = Path(path)
        file = folder / FILE_NAME
        if file.is_file():
            return cls(folder, [], create)
        if folder.is_file():
            raise UserError(f"{folder} is a file, and a study is a folder. Name the study first.")
        if not create:
            quoted = shlex.quote(str(folder))
            raise UserError(
                f"There is no study in {folder}. Check the path, or make one with "
                f"`labelaudit import {quoted} FILE` or `labelaudit run {quoted} ...`."
            )
        made = [each for each in (file, *file.parents) if not each.exists()]
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(
                f"Cannot make the folder {folder}: {error.strerror}. Choose another path."
            ) from error
        return cls(folder, made, create)

    @classmethod
    def passing(cls) -> Self:
        """An empty study with no folder, of which nothing outlasts this process."""
        return cls(Path("STUDY"), [], create=True, passing=True)

    @property
    def quoted(self) -> str:
        """The folder, as it must stand in a suggested command."""
        return shlex.quote(str(self.folder))

    @property
    def revision(self) -> int:
        """A count that grows with every commit that changes the study."""
        return int(self._database.value("SELECT revision FROM study"))

    @property
    def task(self) -> Task:
        """What is shown and asked about each answer: the preset `qa`, unless another was set."""
        return self._database.task

    def versions(self) -> Versions:
        """The texts and tasks that the study has had so far."""
        return Versions(self._database)

    def set_task(self, task: Task) -> None:
        """Set the task of a study that has no answers yet."""
        with self.transaction():
            if task == self.task:
                return
            if self.answers.count():
                raise UserError(
                    f"The study's first answers set its task ({self.task.name}), and this is "
                    "another. Leave out the flags that describe a task, or change it with "
                    "`labelaudit task`."
                )
            # Unsorted, since the order of the classes counts.
            self._database.write("UPDATE study SET task = ?", [(json.dumps(task.declaration),)])

    def require_qa(self, what: str) -> None:
        if not can_generate(self.task):
            raise UserError(
                f"{what} only in a study of the task qa, and this one's is {self.task.name}. "
                "Name another study, or bring answers into this one with `labelaudit import`."
            )

    @contextmanager
    def lock(self, stage: str, wait: float = 0) -> Iterator[None]:
        """Keep a second command out of `stage`, after `wait` seconds. It ends with its process."""
        file = self.folder / f".{stage}.lock"
        try:
            held = nullcontext() if self.is_passing else FileLock(file).acquire(timeout=wait)
        except Timeout as error:
            raise BusyError(
                f"The study in {self.folder} is busy: another command is running '{stage}'. "
                "Run this again when that one has finished."
            ) from error
        with held:
            yield

    def is_locked(self, stage: str) -> bool:
        """Whether another command is running `stage`."""
        try:
            if (self.folder / f".{stage}.lock").exists():
                # Whoever else is asking holds it for an instant.
                with self.lock(stage, wait=0.01):
                    pass
        except BusyError:
            return True
        except OSError:  # A read-only folder, in which nothing runs.
            pass
        return False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if error and (fault := explained(error, self.folder / FILE_NAME)):
            self.close()
            raise fault from error
        # A busy study is in use by another command, whoever made it.
        failed = error is not None and not isinstance(error, BusyError)
        abandoned = failed and self._made and not self.answers.count()
        self.close()
        if abandoned:
            file, *folders = self._made
            for each in (file, *self.folder.glob(".*.lock")):
                each.unlink(missing_ok=True)
            for folder in folders:
                with suppress(OSError):
                    folder.rmdir()

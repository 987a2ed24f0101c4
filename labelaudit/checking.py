"""`check`: one table of answers, verdicts and labels goes into a study, and out as its report."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from analysis.audit import Audit
from analysis.evidence import Options, StudyData
from annotate.files.importing import as_label_file, import_labels
from labelaudit.api import Tables
from pipeline.importing import ImportOptions, import_answers
from pipeline.importing.guessing import TaskNeeded
from pipeline.importing.opening import Data
from pipeline.importing.options import items
from pipeline.importing.stage import collector_paused
from study import Role, Source, Study, UserError


@dataclass(frozen=True)
class LabelledTable:
    """A table, how to read it, and its columns of `labels`."""

    data: Data
    options: ImportOptions
    labels: Sequence[str] = ()
    stated: Mapping[str, Any] = field(default_factory=dict)
    """Further keywords of `import_labels`, such as `drawn`."""

    @contextmanager
    def study(self, folder: str | os.PathLike[str] | None = None) -> Iterator[Study]:
        """A study of the table. It stays only in a `folder`, and if the block ends well."""
        folder = None if self.options.dry_run else folder
        study = Study.passing() if folder is None else Study.open(folder, create=True)
        with study, study.transaction():
            older = study.answers.count()
            self._fill(study)
            if older:
                self._refuse_others(study)
            yield study

    def read(self, study: Study) -> StudyData:
        """The study as arrays, with the stated judge as the one under audit."""
        data, judge = StudyData.read(study), self.stated.get("judge")
        if judge not in (None, *data.labelers):
            raise UserError(f"--judge takes one of {', '.join(data.labelers)}, not '{judge}'.")
        return replace(data, judge=judge) if judge else data

    def _fill(self, study: Study) -> None:
        words = {str(value): str(meaning) for value, meaning in self.options.mapping.items()}
        options = replace(self.options, mapping=words, dry_run=False)
        labels = import_answers(study, self.data, options, labels=self.labels, guess=True).labels
        if labels:
            given = as_label_file(study, "The table", list(labels), self.stated.get("source"))
            stated = dict(self.stated)
            if not stated.get("drawn"):
                stated.pop("judge", None)
            import_labels(study, given, **stated)
        elif self.stated.get("drawn"):
            raise UserError("--drawn describes labelled answers, and there are none.")

    def _refuse_others(self, study: Study) -> None:
        """The report is of the table, so the study may hold nothing else."""
        same_task = replace(self.options, task=study.task.declaration)
        with replace(self, options=same_task).study() as own:
            if _contents(own) != _contents(study):
                raise UserError(
                    f"{study.folder} holds a study with other answers, labelers or labels, and "
                    "stays as it was. Name a new folder, or add to it with `labelaudit import` "
                    "and `labelaudit annotate import`."
                )


def _contents(study: Study) -> list[set[object]]:
    labels = study.labels.current().filter(["id", "unit_id", "annotator", "criterion", "label"])
    given = labels.astype(str).itertuples(index=False)
    return [set(study.answers.ids()), set(study.verdicts.labelers()), set(given)]


def check(
    data: Data,
    *,
    verdicts: str | Sequence[str] = (),
    labels: str | Sequence[str] = (),
    drawn: Literal["uniform", "stratified"] | None = None,
    judge: str | None = None,
    roles: Mapping[str, Role] | None = None,
    source: Source | None = None,
    study: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Tables:
    """The report on a DataFrame, a list of dicts or a file that has verdicts and people's labels.

    `verdicts` names a column for each judge, and `labels` one for each annotator. If only some
    rows are labelled, `drawn` says how they were picked. `options` are the fields of
    `ImportOptions`, such as `task`, and the report's options. A folder in `study` keeps the study.
    """
    reading, choices = (_taken(options, kind) for kind in (ImportOptions, Options))
    if unknown := options.keys() - {*reading, *choices}:
        raise UserError(
            f"`check` has no keyword {min(unknown)!r}. Beside its own, it takes: "
            f"{', '.join(each.name for each in (*fields(ImportOptions), *fields(Options)))}."
        )
    stated = {"drawn": drawn, "judge": judge, "roles": roles, "source": source}
    table = LabelledTable(data, ImportOptions(verdicts=verdicts, **reading), items(labels), stated)
    with in_python(), collector_paused(), table.study(study) as filled:
        return Tables(Audit(table.read(filled), Options(source=source, **choices)))


def _taken(options: Mapping[str, Any], kind: type) -> dict[str, Any]:
    return {each.name: options[each.name] for each in fields(kind) if each.name in options}


@contextmanager
def in_python() -> Iterator[None]:
    """Make a message that names flags useful to someone who gave keywords."""
    try:
        yield
    except TaskNeeded as error:
        raise error.worded(lambda x: ", ".join(f"{key}={x[key]!r}" for key in x)) from None
    except UserError as error:
        if " --" in str(error):
            error.add_note(
                "In Python, flags are keywords: --map is `mapping`, and --column `columns`."
            )
        raise

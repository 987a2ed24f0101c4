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
from pipeline.importing import ImportedAnswers, ImportOptions, import_answers
from pipeline.importing.guessing import TaskNeeded
from pipeline.importing.opening import Data
from pipeline.importing.options import items
from pipeline.importing.stage import collector_paused
from study import Role, Source, Study, UserError
from study.design.roles import default_judge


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
            self.fill(study)
            if older:
                self._refuse_others(study)
            yield study

    def read(self, study: Study) -> StudyData:
        """The study as arrays, with the stated judge as the one under audit."""
        data, labelers = StudyData.read(study), study.verdicts.labelers()
        if (judge := self.stated.get("judge")) is None:
            return data
        if judge not in labelers:
            raise UserError(f"--judge takes one of {', '.join(labelers)}, not '{judge}'.")
        kept = (data.design and data.design.judge) or default_judge(labelers) or judge
        if kept != judge and not study.is_passing:
            raise UserError(
                f"The primary judge of {study.folder} is {kept}, so its reports would not be about "
                f"{judge}. Leave out --study. A new folder can keep any judge of --verdicts."
            )
        return with_judge(data, judge)

    def fill(self, study: Study) -> ImportedAnswers:
        """Import the answers and verdicts, and then the labels."""
        options, judge = replace(self.options, dry_run=False), self.stated.get("judge")
        done = import_answers(
            study, self.data, options, labels=self.labels, guess=True, judge=judge
        )
        if labels := done.labels:
            given = as_label_file(study, "The table", list(labels), self.stated.get("source"))
            stated = dict(self.stated)
            if not stated.get("drawn"):
                stated.pop("judge", None)
            import_labels(study, given, **stated)
        elif self.stated.get("drawn"):
            raise UserError("--drawn describes labelled answers, and there are none.")
        return done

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


def with_judge(data: StudyData, judge: str | None) -> StudyData:
    """The data with this judge under audit, on every criterion and at both levels."""
    further = [with_judge(each, judge) for each in data.further]
    units = data.units and with_judge(data.units, judge)
    return replace(data, judge=judge, units=units, further=further)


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
    judge = None if judge is None else str(judge)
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

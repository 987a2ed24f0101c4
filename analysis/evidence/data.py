"""Everything that the tables need, read from a study at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis.estimators import Codes, Floats, Ints, Mask
from analysis.estimators.estimate import TAILS
from study import EXPERIMENT_TOPIC, FIRST_WAVE, QA, RUN_TOPIC, Design, Level, Source, Study, Task
from study.consensus import Said
from study.design.frame import Frame, no_sample
from study.design.roles import default_judge
from study.exporting import unsealed_notes
from study.pulls import waiting_notice
from study.records import BLANK_GROUP, SIDES, Annotator, Ask, Settings, StoredLabeler, System, Usage
from study.team import Queues
from study.units import answer_labels, unit_rows


@dataclass(frozen=True)
class StudyData:
    """Arrays have one entry per row of `answers`, and `row` columns point into them.

    At the level `unit`, `answers` has a row for each unit, with the columns of its answer.
    """

    answers: pd.DataFrame
    """`id, system, dataset, question_id, in_frame, words, labels_before`."""
    systems: dict[str, System]
    labelers: dict[str, StoredLabeler]
    """Oldest first, but the task's own baseline leads."""
    said: dict[str, Said]
    annotators: dict[str, Annotator]
    labels: pd.DataFrame
    """`Labels.current` with `row`, and where not everyone votes, `turn`."""
    judge: str | None = None
    baseline: str | None = None
    """The two roles, where the reader names them."""
    task: Task = QA
    criterion: str | None = None
    """The one that `labelers`, `said` and `labels` are about. None is the task's first."""
    further: Sequence["StudyData"] = ()
    """The same study on the task's other criteria."""
    units: "StudyData | None" = None
    """On a criterion of units, the data at that level, from which these of the answers are made."""
    whole: "StudyData | None" = None
    """At the level `unit`, the data of the answers."""
    frame: Frame | None = None
    sample: pd.DataFrame = field(default_factory=no_sample)
    awaited: dict[Source, Ints] = field(default_factory=dict)
    """The rows on which the team still owes a vote, and has not begun to give it."""
    unfinished: dict[Source, Ints] = field(default_factory=dict)
    """Those, the rows of the answers whose units a voter has labelled only in part, and under a
    stopping rule, whose looks wait for third votes, the rows that lack one."""
    seen: dict[str, Ints] = field(default_factory=dict)
    """For each labeler, the rows whose labels it could have seen."""
    notes: Sequence[dict[str, str]] = ()
    """The unsealed ones, by `id`, `annotator` and `note`, until the study has a judge."""
    usage: dict[str, Usage] = field(default_factory=dict)
    probes: pd.DataFrame | None = None
    """`Verdicts.probes`, at the criterion's own level."""
    unsealed: bool = False
    set_aside: int = 0
    waiting: str | None = None
    """Says so, if labels may be waiting on a server."""
    truncated: dict[str, int] = field(default_factory=dict)
    draw_verdicts: dict[str, pd.DataFrame] = field(default_factory=dict)
    detectors: dict[str, Settings] = field(default_factory=dict)
    scores: dict[str, Floats] = field(default_factory=dict)
    undefined_scores: dict[str, pd.DataFrame] = field(default_factory=dict)
    draw_scores: dict[str, pd.DataFrame] = field(default_factory=dict)
    experiments: dict[str, Any] = field(default_factory=dict)
    runs: dict[str, Any] = field(default_factory=dict)
    """What happened while labelers and systems ran, beyond their settings."""
    name: str | None = None
    """That of the study's folder."""
    quoted: str = "STUDY"
    """The folder's path, as it must stand in a suggested command."""
    tail: float = TAILS[0]
    """The one-sided level of bounds, which a stopping rule's look lowers."""

    @property
    def design(self) -> Design | None:
        return None if self.frame is None else self.frame.design

    @cached_property
    def verdicts(self) -> dict[str, Codes]:
        return {name: each.codes for name, each in self.said.items()}

    def on(self, criterion: str | None, level: Level | None = None) -> "StudyData":
        """The data of a criterion, by default at its own level."""
        data = [self, *self.further][self.task.place(criterion)]
        return replace(data.units, whole=data) if data.units and level != "answer" else data

    def at_look(self, tail: float, size: int | None = None) -> "StudyData":
        """The data with a look's level. With `size`, it has only the first wave, no rule, and the
        sample and labels of so many answers at the start of the queue."""
        ids = self.sample["id"].drop_duplicates()[:size]
        further = [each.at_look(tail, size) for each in self.further]
        units = self.units and self.units.at_look(tail, size)
        data = replace(self, tail=tail, units=units, further=further)
        if size is None or self.frame is None:
            return data
        frame = self.frame.wave(FIRST_WAVE)
        return replace(
            data,
            answers=self.answers.assign(in_frame=self.answers.index.isin(frame.rows)),
            frame=replace(frame, design=replace(frame.design, until=None)),
            sample=self.sample[self.sample["id"].isin(ids)].assign(closed=False),
            labels=self.labels[self.labels["id"].isin(ids)],
        )

    @property
    def level(self) -> Level:
        return "unit" if "answer_row" in self.answers else "answer"

    @cached_property
    def owners(self) -> Ints:
        """For each row of `answers`, its answer's row in the study."""
        return np.asarray(self.answers.get("answer_row", self.answers.index), dtype=np.int64)

    def answers_among(self, rows: Ints | Mask) -> int:
        """How many answers these rows belong to."""
        return int(np.count_nonzero(np.bincount(self.owners[rows])))

    @cached_property
    def questions(self) -> Ints:
        """A number for each answer's question, whatever the order of the answers."""
        return np.asarray(self.answers.groupby(["dataset", "question_id"]).ngroup())

    @cached_property
    def contestants(self) -> tuple[list[str], Ints, Ints]:
        """The systems that wrote a pair's sides, and the place there of each A's and B's, or -1."""
        if not {*SIDES} <= {*self.task.groups}:
            return [], self.owners[:0], self.owners[:0]
        sides = self.answers[[*SIDES]].replace(BLANK_GROUP, None).to_numpy()
        places, names = pd.factorize(sides.ravel())
        return list(names), places[::2], places[1::2]

    @classmethod
    def read(cls, study: Study) -> "StudyData":
        with study.snapshot():
            columns = study.columns
            answers, queues = columns.answers(), Queues(study)
            labelers, detectors = study.verdicts.labelers(), study.scores.detectors()
            common = cls(
                answers=answers,
                systems=study.answers.systems(),
                labelers={},
                said={},
                task=study.task,
                annotators=study.labels.annotators(),
                labels=queues.labels.assign(row=_rows(answers["id"], queues.labels["id"])),
                frame=study.sample.frozen(),
                sample=study.sample.drawn(),
                notes=() if default_judge(labelers) else unsealed_notes(study).to_dict("records"),
                unsealed=study.sample.is_unsealed(),
                set_aside=len(study.labels.aside()),
                waiting=waiting_notice(study),
                truncated=study.generations.truncated(),
                draw_verdicts={name: columns.draw_verdicts(name) for name in labelers},
                detectors=detectors,
                scores={name: columns.scores(name) for name in detectors},
                undefined_scores={name: columns.undefined_scores(name) for name in detectors},
                draw_scores={name: columns.draw_scores(name) for name in detectors},
                experiments=study.notes.all(EXPERIMENT_TOPIC),
                name=study.folder.resolve().name,
                quoted=study.quoted,
                runs=study.notes.all(RUN_TOPIC),
            )
            first, *further = (common._about(study, queues, name) for name in common.task.names)
        return replace(first, further=further)

    def _about(self, study: Study, queues: Queues, criterion: str) -> "StudyData":
        labelers = study.verdicts.labelers(criterion)
        labelers = dict(sorted(labelers.items(), key=lambda each: each[0] != self.task.baseline))
        labels, queues = self.labels[self.labels["criterion"] == criterion], queues.on(criterion)
        asked = [name for name, each in labelers.items() if "prompt" in each.settings]
        by_unit = self.task.criterion(criterion).level == "unit"

        def owed(queues: Queues, tie_breaks: bool = False) -> dict[Source, Ints]:
            found = {x: queues.awaited(x, tie_breaks=tie_breaks) for x in labels["source"].unique()}
            return {x: np.flatnonzero(self.answers["id"].isin(ids)) for x, ids in found.items()}

        has_rule = bool(self.design and self.design.until)
        unfinished = owed(queues, tie_breaks=has_rule)
        begun = _Begun(study).on(criterion) if by_unit else queues
        data = replace(
            self,
            criterion=criterion,
            labelers=labelers,
            said={name: study.columns.said(name, criterion) for name in labelers},
            labels=labels,
            awaited=owed(begun) if by_unit or has_rule else unfinished,
            unfinished=unfinished,
            seen=study.leakage.seen(criterion),
            probes=probes if len(probes := study.verdicts.probes(criterion)) else None,
            usage={x: usage for x in asked if (usage := study.verdicts.usage(x, criterion))},
        )
        return data._with_units(study.answers.units()) if by_unit else data

    def _with_units(self, units: pd.DataFrame) -> "StudyData":
        """Both levels, from data whose verdicts and labels alone are on units."""
        owners, scale = units["row"].to_numpy(), self.task.criterion(self.criterion).scale

        def of_units(rows: Ints) -> Ints:
            return np.flatnonzero(np.isin(owners, rows))

        answers = self.answers.iloc[owners].reset_index(drop=True)
        answers = answers.assign(answer_row=owners, unit_id=units["unit_id"])
        labels = self.labels.assign(row=unit_rows(units, self.labels))
        sample = self.sample.merge(units["row"].rename_axis("unit").reset_index(), on="row")
        sample = sample.assign(row=sample.pop("unit"))
        frame = self.frame and self.frame.of_units(answers)
        if frame and frame.design.drawn != "two-arm":
            sample = _as_declared(frame, sample, labels)
        probes = self.probes
        by_unit = replace(
            self,
            probes=probes if probes is None else probes.assign(row=unit_rows(units, probes)),
            answers=answers,
            labels=labels,
            frame=frame,
            sample=sample,
            awaited={source: of_units(rows) for source, rows in self.awaited.items()},
            unfinished={source: of_units(rows) for source, rows in self.unfinished.items()},
            seen={name: of_units(rows) for name, rows in self.seen.items()},
            # Detectors score whole answers.
            detectors={},
            scores={},
            undefined_scores={},
        )
        count = len(self.answers)
        said = {name: each.by_answer(scale, owners, count) for name, each in self.said.items()}
        labels = answer_labels(scale, self.labels, np.bincount(owners))
        each = len(units) / max(len(np.unique(owners)), 1)
        usage = {name: Usage(*(each * x for x in own)) for name, own in self.usage.items()}
        return replace(self, units=by_unit, said=said, labels=labels, usage=usage)


class _Begun(Queues):
    """The queues if whoever has labelled some of an answer's units were done with it."""

    def asks(self, who: Annotator, answer_id: str) -> list[Ask]:
        return [x for x in super().asks(who, answer_id) if x in self._ballots[answer_id][who]]


def _as_declared(frame: Frame, sample: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """The units of a sample that was picked elsewhere. Until a top-up, no round awaits the blanks.

    A uniform sample may be one of units, so it leaves them out.
    """
    first = frame.waves[frame.places(sample)] == 0
    if (sample["batch"][first] > 1).any():
        return sample
    blank = first & ~sample["row"].isin(labels["row"])
    if frame.design.drawn == "uniform":
        return sample[~blank].reset_index(drop=True)
    return sample.assign(closed=sample["closed"] | blank)


def _rows(ids: pd.Series, wanted: pd.Series) -> Ints:
    # Indexing only the ids that occur spares a large study a hash table of all of them.
    found = ids[ids.isin(wanted.unique())]
    return np.asarray(found.index[pd.Index(found).get_indexer(wanted)], dtype=np.int64)

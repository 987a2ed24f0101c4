"""Everything that the tables need, read from a study at one moment."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.estimators.estimate import Codes, Floats, Ints
from study import Annotator, Design, StoredLabeler, Study, System
from study.records import EXPERIMENT_TOPIC, ROUGE, Settings


@dataclass(frozen=True)
class StudyData:
    """Arrays have one entry per row of `answers`, and `row` columns point into them."""

    answers: pd.DataFrame
    """`id, system, dataset, question_id, in_frame, words`."""
    systems: dict[str, System]
    truncated: dict[str, int]
    labelers: dict[str, StoredLabeler]
    """ROUGE first, then oldest first."""
    verdicts: dict[str, Codes]
    verdict_scores: dict[str, Floats]
    draw_verdicts: dict[str, pd.DataFrame]
    detectors: dict[str, Settings]
    scores: dict[str, Floats]
    undefined_scores: dict[str, pd.DataFrame]
    draw_scores: dict[str, pd.DataFrame]
    design: Design | None
    frame_cells: Ints
    """Each answer's frozen cell, or -1 outside the frame."""
    frame_order: Ints
    sample: pd.DataFrame
    """`Sample.table` with `row`."""
    unsealed: bool
    made_after_unsealing: frozenset[str]
    annotators: dict[str, Annotator]
    labels: pd.DataFrame
    """`Labels.current` with `row`."""
    set_aside: int
    experiments: dict[str, Any]
    """The notes that experiments keep."""

    @classmethod
    def read(cls, study: Study) -> "StudyData":
        with study.snapshot():
            columns = study.columns
            answers = columns.answers()
            labelers, detectors = study.verdicts.labelers(), study.scores.detectors()
            verdicts = {name: columns.verdicts(name) for name in labelers}
            frame = study.sample.frame().astype(np.int64)
            cells = np.full(len(answers), -1)
            cells[frame["key"] - 1] = frame["cell"]
            sample, labels = study.sample.table(), study.labels.current()
            while_sealed = study.sample.labelers_when_unsealed()
            return cls(
                answers=answers,
                systems=study.answers.systems(),
                truncated=study.generations.truncated(),
                labelers=dict(sorted(labelers.items(), key=lambda each: each[0] != ROUGE)),
                verdicts={name: codes for name, (codes, _) in verdicts.items()},
                verdict_scores={name: scores for name, (_, scores) in verdicts.items()},
                draw_verdicts={name: columns.draw_verdicts(name) for name in labelers},
                detectors=detectors,
                scores={name: columns.scores(name) for name in detectors},
                undefined_scores={name: columns.undefined_scores(name) for name in detectors},
                draw_scores={name: columns.draw_scores(name) for name in detectors},
                design=study.sample.design(),
                frame_cells=cells,
                frame_order=frame["key"].to_numpy()[np.argsort(frame["rank"].to_numpy())] - 1,
                sample=sample.assign(row=sample["key"].astype(np.int64) - 1),
                unsealed=while_sealed is not None,
                made_after_unsealing=frozenset(
                    [] if while_sealed is None else list(labelers)[while_sealed:]
                ),
                annotators=study.labels.annotators(),
                labels=labels.assign(row=_rows(answers["id"], labels["id"])),
                set_aside=len(study.labels.aside()),
                experiments=study.notes.all(EXPERIMENT_TOPIC),
            )


def _rows(ids: pd.Series, wanted: pd.Series) -> Ints:
    # Indexing only the ids that occur spares a large study a hash table of all of them.
    found = ids[ids.isin(wanted.unique())]
    return np.asarray(found.index[pd.Index(found).get_indexer(wanted)], dtype=np.int64)

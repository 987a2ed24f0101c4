"""Sampling from and estimating on a user's own DataFrame, through a study that is thrown away."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, replace
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import pandas as pd

from analysis.audit import Audit
from analysis.estimators import Describes
from analysis.evidence import Options, StudyData
from annotate import LabelLayout, import_labels
from annotate.sampling import draw_sample
from labelaudit.api import Tables
from pipeline.importing import ImportOptions, import_answers
from pipeline.importing.options import items
from study import ROUGE, Design, Source, StoredLabeler, Study, UserError
from study.consensus import Refusals
from study.design.cells import Cell
from study.design.cutting import declared_cells
from study.design.frame import SAMPLE_COLUMNS, Frame
from study.files import frame_table
from study.task import QA

_ADDED = ["cell", "arm", "weight", "position"]
_SETTINGS = "sample_settings"
_KEPT = ("seed", "judge", "baseline", "by", "disagreement_share", "criterion")
_WITHOUT_TEXTS = {**QA.declaration, "needs": [], "fields": ["references"]}


def sample(
    frame: pd.DataFrame,
    n: int,
    *,
    judge: str | None = None,
    seed: int = 0,
    by: str | None = None,
    disagreement_share: float = 0.5,
    mapping: Mapping[str, str] | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """All of `frame`, with each row's `cell`, and for `n` rows an `arm`, `weight` and `position`.

    `frame` has one row per answer, and `judge` names its column of verdicts. `mapping` and
    `reading` are fields of `ImportOptions`, such as `task`. Label the sampled rows in the order of
    `position`, and give the whole frame to `estimate`, which reads the column `sample_settings`.
    """
    if taken := [name for name in _ADDED if name in frame]:
        raise UserError(f"The frame already has the column '{taken[0]}'. Rename or drop it.")
    with _study_of(frame, [judge] if judge else [], mapping=mapping or {}, **reading) as study:
        draw_sample(study, n, seed=int(seed), by=by, disagreement_share=float(disagreement_share))
        population, drawn = study.sample.frozen(), study.sample.drawn()
    assert population is not None
    added = population.weighed(drawn).set_index("row").reindex(range(len(frame)))
    added["cell"], design = population.cell_names[population.cells], population.design
    cells = {"cells": [*map(astuple, design.cells)]} if design.cells != declared_cells(QA) else {}
    added[_SETTINGS] = json.dumps({key: getattr(design, key) for key in _KEPT} | cells)
    return frame.assign(**{name: added[name].to_numpy() for name in (*_ADDED, _SETTINGS)})


def estimate(
    frame: pd.DataFrame,
    labels: str | Sequence[str],
    *,
    judges: str | Sequence[str] = (),
    drawn: Literal["uniform", "stratified"] | None = None,
    refusals: Refusals = "hallucination",
    source: Source = "human",
    mapping: Mapping[str, str] | None = None,
    describe: Describes = "questions",
    **reading: Any,
) -> Tables:
    """The report's tables for a frame that holds the whole population.

    `labels` names one column per annotator, blank where they gave none, and `judges` the columns
    of verdicts, the primary judge first. If `sample` did not pick the labelled rows, say how they
    were `drawn`; otherwise only unweighted figures are given, unless every row is labelled.
    """
    options, sampled = Options(refusals, source, describe=describe), {"arm", "cell"} <= {*frame}
    if sampled and drawn:
        raise UserError("`sample` picked these rows, so it is known how. Leave out `drawn`.")
    votes, layout = (
        frame.filter(items(labels)),
        LabelLayout(None, items(labels), words=mapping or {}),
    )
    with _study_of(frame, items(judges), mapping=layout.words, **reading) as study:
        if drawn or len(layout.wide) > votes.shape[1] or votes.notna().any(axis=None):
            table = frame_table(votes.reset_index(drop=True).assign(id=study.answers.ids()))
            import_labels(study, table, layout=layout, source=source, drawn=drawn)
        data = replace(StudyData.read(study), name=None, quoted="STUDY")
    if sampled:
        each = [_with_sample(x, frame.reset_index(drop=True)) for x in (data, *data.further)]
        data = replace(each[0], further=each[1:])
    return Tables(Audit(data, options))


@contextmanager
def _study_of(frame: pd.DataFrame, judges: list[str], **reading: Any) -> Iterator[Study]:
    """A passing study whose answers are the frame's rows, in their order."""
    frame = frame.reset_index(drop=True).assign(id=range(len(frame)))
    with TemporaryDirectory() as folder, Study.open(folder, create=True) as study:
        if ROUGE in frame and reading.get("task", QA.name) == QA.name:
            study.verdicts.add_labeler(StoredLabeler(ROUGE, "metric", {"imported": True}))
            asked, judges = frame.get("question_id", frame.get("question")), [ROUGE, *judges]
            kept = frame.filter(["id", "system", "dataset", *dict.fromkeys(judges)])
            frame = kept.assign(question_id=asked, answer=frame.get("answer", ""))
            reading["task"] = _WITHOUT_TEXTS
        import_answers(study, frame, ImportOptions(verdicts=judges, **reading))
        yield study


def _with_sample(data: StudyData, frame: pd.DataFrame) -> StudyData:
    """Add the sample that the columns added by `sample` describe, after checking its weights."""
    if missing := [name for name in _ADDED if name not in frame]:
        raise UserError(f"The frame has lost the column '{missing[0]}', which `sample` added.")
    judge = next((name for name in data.labelers if name != ROUGE), None)
    unknown: dict[str, Any] = {"seed": None, "judge": judge}
    possible = [unknown | {"by": by} for by in (None, "system", "dataset")]
    if _SETTINGS in frame:
        possible = list(map(json.loads, frame[_SETTINGS].dropna().unique()))
    picked = frame[frame["position"].notna()].sort_values("position")
    drawn = pd.DataFrame({"row": picked.index, "arm": picked["arm"].to_numpy()})
    drawn = drawn.assign(batch=1, holdout=False, overlap=False, closed=False).astype(SAMPLE_COLUMNS)
    for settings in possible:
        cells = tuple(Cell(*each) for each in settings.pop("cells", ())) or declared_cells(QA)
        places = pd.Index([cell.name for cell in cells]).get_indexer(frame["cell"])
        population = Frame(
            Design(**settings, cells=cells), data.answers, places, np.arange(len(frame))
        )
        if places.min() >= 0 and np.allclose(
            population.weighed(drawn)["weight"], picked["weight"], 1e-6
        ):
            return replace(data, frame=population, sample=drawn, judge=judge)
    raise UserError(
        "The frame's rows do not match its weights. Give `estimate` every row that `sample` "
        "returned, the unsampled ones too."
    )

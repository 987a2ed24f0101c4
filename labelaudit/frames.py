"""Sampling from and estimating on a user's own DataFrame, through a study that is thrown away."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from analysis.audit import Audit
from analysis.estimators import Describes, Ints
from analysis.evidence import Options, StudyData
from annotate.sampling import draw_sample, store_sample
from labelaudit.api import Tables
from labelaudit.checking import LabelledTable, in_python
from pipeline.importing import ImportOptions
from pipeline.importing.options import items
from pipeline.importing.tasks import declared, describes_a_task
from study import ROUGE, Design, Source, Study, UserError
from study.consensus import Refusals
from study.declaring import declare_task
from study.design.cells import Cell
from study.design.cutting import declared_cells
from study.design.frame import SAMPLE_COLUMNS, Frame
from study.design.roles import default_judge
from study.task import QA

_ADDED = ["cell", "arm", "weight", "position"]
_SETTINGS = "sample_settings"
_KEPT = ("seed", "judge", "baseline", "by", "disagreement_share", "criterion")
_WITHOUT_TEXTS = {"needs": [], "fields": ["references"]}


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

    `frame` has a row for each answer or unit, and `judge` names its column of verdicts. `mapping`
    and `reading` are fields of `ImportOptions`, such as `task`. Label the sampled rows in the order
    of `position`, and give the whole frame to `estimate`, which reads `sample_settings` in it.
    """
    if taken := [name for name in _ADDED if name in frame]:
        raise UserError(f"The frame already has the column '{taken[0]}'. Rename or drop it.")
    options = ImportOptions(verdicts=[judge] if judge else [], mapping=mapping or {}, **reading)
    with _study_of(frame, options, []) as study:
        draw_sample(study, n, seed=int(seed), by=by, disagreement_share=float(disagreement_share))
        population, drawn = study.sample.frozen(), study.sample.drawn()
    assert population is not None
    added, design = population.weighed(drawn).set_index("row"), population.design
    added = added.reindex(population.rows).assign(cell=population.cell_names[population.cells])
    added = added.reindex(_answer_rows(frame))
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
    how = ImportOptions(verdicts=items(judges), mapping=mapping or {}, **reading)
    with _study_of(frame, how, items(labels), source=source, drawn=drawn) as study:
        if sampled:
            _restore_sample(study, frame[~pd.Series(_answer_rows(frame)).duplicated().to_numpy()])
        data = StudyData.read(study)
    # The sample may have been drawn by another judge than the first one named here.
    return Tables(Audit(replace(data, judge=default_judge(data.labelers)), options))


def _answer_rows(frame: pd.DataFrame) -> Ints:
    """Each row's answer, numbered from 0. Those of one answer's units share its `id`."""
    by_unit = {"id", "unit_id"} <= {*frame}
    return np.asarray(pd.factorize(frame["id"])[0]) if by_unit else np.arange(len(frame))


@contextmanager
def _study_of(
    frame: pd.DataFrame, options: ImportOptions, labels: list[str], **stated: Any
) -> Iterator[Study]:
    """A passing study whose answers are the frame's rows, in their order."""
    frame = frame.reset_index(drop=True).drop(columns=[*_ADDED, _SETTINGS], errors="ignore")
    frame = frame.assign(id=_answer_rows(frame))
    labels = [x for x in labels if x not in frame or frame[x].replace("", None).notna().any()]
    if not describes_a_task(options) and {ROUGE, "references"} & {*frame}:
        options = replace(options, task=QA.name)
    task = declare_task(declared(options.task)) if options.task else None
    if task and task.baseline == ROUGE and ROUGE in frame:
        asked, judges = frame.get("question_id", frame.get("question")), [ROUGE, *options.verdicts]
        kept = frame.filter(dict.fromkeys(["id", "system", "dataset", *judges, *labels]))
        frame = kept.assign(question_id=asked, answer=frame.get("answer", ""))
        options = replace(options, task={**task.declaration, **_WITHOUT_TEXTS}, verdicts=judges)
    with in_python(), LabelledTable(frame, options, labels, stated).study() as study:
        yield study


def _restore_sample(study: Study, frame: pd.DataFrame) -> None:
    """Store the sample that the columns added by `sample` describe, after checking its weights."""
    if missing := [name for name in _ADDED if name not in frame]:
        raise UserError(f"The frame has lost the column '{missing[0]}', which `sample` added.")
    answers = study.columns.answers().query("in_frame")
    frame = frame.reset_index(drop=True).loc[answers.index]
    unknown = {"seed": None, "judge": default_judge(study.verdicts.labelers())}
    possible: list[Any] = [unknown | {"by": by} for by in (None, "system", "dataset")]
    if _SETTINGS in frame:
        possible = list(map(json.loads, frame[_SETTINGS].dropna().unique()))
    picked = frame[frame["position"].notna()].sort_values("position")
    drawn = pd.DataFrame({"row": picked.index, "arm": picked["arm"].to_numpy()})
    drawn = drawn.assign(batch=1, holdout=False, overlap=False, closed=False).astype(SAMPLE_COLUMNS)
    for settings in possible:
        cells = tuple(Cell(*each) for each in settings.pop("cells", ())) or declared_cells(QA)
        places = pd.Index([cell.name for cell in cells]).get_indexer(frame["cell"])
        if places.min() < 0:
            continue
        population = Frame(Design(**settings, cells=cells), answers, places, np.arange(len(frame)))
        if np.allclose(population.weighed(drawn)["weight"], picked["weight"], rtol=1e-6):
            store_sample(study, population, drawn)
            return
    raise UserError(
        "The frame's rows do not match its weights. Give `estimate` every row that `sample` "
        "returned, the unsampled ones too."
    )

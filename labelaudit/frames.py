"""Sampling from and estimating on a user's own DataFrame, through a study that is thrown away."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from analysis.audit import Audit
from analysis.estimators import Describes
from analysis.evidence import Options, StudyData
from annotate.sampling import draw_sample, store_sample
from labelaudit.api import Tables
from labelaudit.checking import LabelledTable, in_python, with_judge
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
from study.files import USUAL_NAMES, column_key
from study.task import QA

_ADDED = ["cell", "arm", "weight", "position"]
_SETTINGS = "sample_settings"
_KEPT = ("seed", "judge", "baseline", "by", "disagreement_share", "criterion")
_WITHOUT_TEXTS = {"needs": [], "fields": ["question", "references"]}
_ANSWER_KEYS = set(map(column_key, USUAL_NAMES["answer"]))


def sample(
    frame: pd.DataFrame | Iterable[Mapping[str, Any]],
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
    frame = _as_frame(frame)
    if not all(isinstance(x, Real) and x % 1 == 0 for x in (n, seed)):
        raise UserError(f"`n` and `seed` take whole numbers, not {n!r} and {seed!r}.")
    n, seed = int(n), int(seed)
    if taken := [name for name in _ADDED if name in frame]:
        raise UserError(f"The frame already has the column '{taken[0]}'. Rename or drop it.")
    options = ImportOptions(verdicts=items(judge), mapping=mapping or {}, **reading)
    with _study_of(frame, options, []) as (study, ids):
        draw_sample(study, n, seed=seed, by=by, disagreement_share=float(disagreement_share))
        population, drawn = study.sample.frozen(), study.sample.drawn()
        units = {"units": len(study.answers.units())} if study.task.units else {}
    assert population is not None
    added, design = population.weighed(drawn).set_index("row"), population.design
    added = added.reindex(population.rows).assign(cell=population.cell_names[population.cells])
    added = added.reindex(_answer_rows(frame, ids))
    cells = {"cells": [*map(astuple, design.cells)]} if design.cells != declared_cells(QA) else {}
    added[_SETTINGS] = json.dumps({key: getattr(design, key) for key in _KEPT} | cells | units)
    return frame.assign(**{name: added[name].to_numpy() for name in (*_ADDED, _SETTINGS)})


def estimate(
    frame: pd.DataFrame | Iterable[Mapping[str, Any]],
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
    frame = _as_frame(frame)
    options, sampled = Options(refusals, source, describe=describe), {"arm", "cell"} <= {*frame}
    if sampled and drawn:
        raise UserError("`sample` picked these rows, so it is known how. Leave out `drawn`.")
    how = ImportOptions(verdicts=items(judges), mapping=mapping or {}, **reading)
    with _study_of(frame, how, items(labels), source=source, drawn=drawn) as (study, ids):
        if sampled:
            _restore_sample(study, frame[~_answer_rows(frame, ids).duplicated()])
        data = StudyData.read(study)
    # The sample may have been drawn by another judge than the first one named here.
    return Tables(Audit(with_judge(data, default_judge(data.labelers)), options))


def _as_frame(given: object) -> pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return given
    rows = list(given) if isinstance(given, Iterable) else []
    if not rows or not all(isinstance(each, Mapping) for each in rows):
        raise UserError("Give a DataFrame or a list of dicts, with a row for each answer or unit.")
    return pd.DataFrame(map(dict, rows))


def _answer_rows(frame: pd.DataFrame, ids: Sequence[str]) -> pd.Index:
    """For each of the frame's rows, its answer's row in the study. `ids` are the importer's."""
    if len(ids) != len(frame):
        raise UserError(
            "The frame is a tool's log, whose rows are not its answers. Import it into a study, "
            "and use `labelaudit sample STUDY`."
        )
    return pd.Index(pd.factorize(pd.Index(ids))[0])


@contextmanager
def _study_of(
    frame: pd.DataFrame, options: ImportOptions, labels: list[str], **stated: Any
) -> Iterator[tuple[Study, Sequence[str]]]:
    """A passing study of the frame, and the id of each row's answer."""
    frame = frame.drop(columns=[*_ADDED, _SETTINGS], errors="ignore")
    given = {str(name): cells for name, cells in frame.items() if str(name) in labels}
    blank = [name for name, cells in given.items() if cells.replace("", None).isna().all()]
    labels = [name for name in labels if name not in blank]
    names = {str(name) for name in (*frame, *frame.index.names)}
    if not describes_a_task(options) and {ROUGE, "references"} & names:
        options = replace(options, task=QA.name)
    task = declare_task(declared(options.task)) if options.task else None
    if task and task.baseline == ROUGE and ROUGE in names:
        without_texts = {**task.declaration, **_WITHOUT_TEXTS}
        options = replace(options, task=without_texts, verdicts=[ROUGE, *options.verdicts])
        if "answer" not in options.columns and _ANSWER_KEYS.isdisjoint(map(column_key, names)):
            frame = frame.assign(answer="")
    with in_python(), Study.passing() as study, study.transaction():
        yield study, LabelledTable(frame, options, labels, stated).fill(study).ids


def _restore_sample(study: Study, frame: pd.DataFrame) -> None:
    """Store the sample that the columns added by `sample` describe, after checking its weights."""
    if missing := [name for name in _ADDED if name not in frame]:
        raise UserError(f"The frame has lost the column '{missing[0]}', which `sample` added.")
    answers = study.columns.answers().query("in_frame")
    frame = frame.reset_index(drop=True).loc[answers.index]
    numbers = {x: pd.to_numeric(frame[x], errors="coerce") for x in ("weight", "position")}
    frame = frame.assign(**numbers).astype(dict.fromkeys(numbers, float))
    units = len(study.answers.units())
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
        if places.min() < 0 or settings.pop("units", units) != units:
            continue
        population = Frame(Design(**settings, cells=cells), answers, places, np.arange(len(frame)))
        if np.allclose(population.weighed(drawn)["weight"], picked["weight"], rtol=1e-6):
            store_sample(study, population, drawn)
            return
    raise UserError(
        "The frame's rows do not match its weights. Give `estimate` every row that `sample` "
        "returned, the unsampled ones too."
    )

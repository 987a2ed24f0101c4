"""Sampling from and estimating on a user's own DataFrame.

The frame passes through a throwaway study, so that these figures and the report's cannot differ.
"""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

import numpy as np
import pandas as pd

from analysis.audit import Audit
from analysis.context import Options
from analysis.data import StudyData
from annotate.sampling import declare_sample, draw_sample
from labelaudit.api import Tables
from pipeline.importing import import_answers
from study import (
    Annotator,
    Answer,
    Design,
    Grade,
    Label,
    Question,
    StoredLabeler,
    Study,
    UserError,
    Verdict,
)
from study.cells import Cell
from study.consensus import Refusals
from study.files import CellError, Vocabulary
from study.records import DEFAULT_NAME, ROUGE, Source

_TEXTS = ["question", "references", "answer"]
_ADDED = ["cell", "arm", "weight", "position"]
_GROUPS = ("system", "dataset")


def sample(
    frame: pd.DataFrame,
    n: int,
    *,
    judge: str | None = None,
    seed: int = 0,
    by: Literal["system", "dataset"] | None = None,
    disagreement_share: float = 0.5,
    mapping: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """All of `frame`, with each row's `cell`, and for `n` rows an `arm`, `weight` and `position`.

    `frame` has one row per answer, and either ROUGE's verdicts in `rouge` or the columns
    `question`, `references` and `answer`. `judge` names a column of verdicts, and `mapping`
    explains other words for them, such as `{"True": "correct", "False": "incorrect"}`.
    Label the sampled rows in the order of `position`, and give the whole frame to `estimate`.
    """
    if taken := [name for name in _ADDED if name in frame]:
        raise UserError(f"The frame already has the column '{taken[0]}'. Rename or drop it.")
    with _study(frame, [judge] if judge else [], mapping) as study:
        draw_sample(study, n, seed=seed, by=by, disagreement_share=disagreement_share)
        cells, drawn = study.sample.frame()["cell"], study.sample.table()
    added = drawn.set_index(drawn["key"] - 1).reindex(range(len(frame)))
    added["cell"] = cells.map({cell.value: cell.title for cell in Cell})
    return frame.assign(**{name: added[name].to_numpy() for name in _ADDED})


def estimate(
    frame: pd.DataFrame,
    labels: str | Sequence[str],
    *,
    judges: str | Sequence[str] = (),
    drawn: Literal["uniform", "stratified"] | None = None,
    refusals: Refusals = "hallucination",
    source: Source = "human",
    mapping: Mapping[str, str] | None = None,
) -> Tables:
    """The report's tables for a frame that holds the whole population.

    `labels` names one column per annotator, blank where they gave none, and `judges` the columns
    of verdicts, the primary judge first. If `sample` did not pick the labelled rows, say how they
    were `drawn`; otherwise only unweighted figures are given, unless every row is labelled.
    """
    options = Options(refusals, source)
    judges = [judges] if isinstance(judges, str) else judges
    with _study(frame, judges, mapping) as study:
        for name in [labels] if isinstance(labels, str) else labels:
            study.labels.add_annotator(Annotator(name, source))
            grades = _grades(frame, name, mapping)
            study.labels.add(Label(str(row), name, each) for row, each in enumerate(grades) if each)
        if "arm" in frame and "cell" in frame:
            _restore_sample(study, frame, judges)
        if drawn:
            declare_sample(study, drawn)
        return Tables(Audit(StudyData.read(study), options))


@contextmanager
def _study(
    frame: pd.DataFrame, judges: Sequence[str], mapping: Mapping[str, str] | None
) -> Iterator[Study]:
    """A study in which the frame's row i is the answer with the id i."""
    with tempfile.TemporaryDirectory() as folder, Study.open(folder, create=True) as study:
        if ROUGE in frame:
            study.answers.add(list(_bare_answers(frame)))
        elif all(name in frame for name in _TEXTS):
            texts = frame.filter([*_TEXTS, *_GROUPS, "question_id"])
            import_answers(study, texts.assign(id=np.arange(len(frame)).astype(str)))
        else:
            raise UserError(f"The frame needs a column '{ROUGE}', or else {', '.join(_TEXTS)}.")
        for name in dict.fromkeys([ROUGE] * (ROUGE in frame) + list(judges)):
            study.verdicts.add_labeler(StoredLabeler(name, "metric" if name == ROUGE else "judge"))
            grades = _grades(frame, name, mapping)
            study.verdicts.add(name, (Verdict(str(row), each) for row, each in enumerate(grades)))
        yield study


def _bare_answers(frame: pd.DataFrame) -> Iterator[Answer]:
    def column(name: str, blank: str) -> list[str]:
        return [blank if pd.isna(x) else str(x) for x in frame.get(name, [None] * len(frame))]

    rows = zip(*(column(name, DEFAULT_NAME) for name in _GROUPS), column("answer", ""), strict=True)
    for row, (system, dataset, text) in enumerate(rows):
        yield Answer(str(row), Question(str(row), "", (), dataset), text, system)


def _grades(
    frame: pd.DataFrame, name: str, mapping: Mapping[str, str] | None
) -> list[Grade | None]:
    if name not in frame:
        raise UserError(f"The frame has no column '{name}'.")
    vocabulary = Vocabulary(mapping)
    try:
        return [None if pd.isna(cell) else vocabulary(str(cell)) for cell in frame[name]]
    except CellError as error:
        raise UserError(f"Column '{name}': {error} In Python, --map is `mapping`.") from None


def _restore_sample(study: Study, frame: pd.DataFrame, judges: Sequence[str]) -> None:
    """Store the sample that the columns added by `sample` describe, after checking them."""
    if missing := [name for name in _ADDED if name not in frame]:
        raise UserError(f"The frame has lost the column '{missing[0]}', which `sample` added.")
    frame = frame.reset_index(drop=True)
    cells = frame["cell"].map({cell.title: cell.value for cell in Cell})
    picked = frame[frame["position"].notna()].sort_values("position")

    def weights_fit(by: str | None) -> bool:
        strata = frame["position"].groupby([cells, frame[by]] if by else cells, dropna=False)
        weights = strata.transform("size") / strata.transform("count")
        return bool(np.allclose(weights[picked.index], picked["weight"], rtol=1e-6))

    fitting = [by for by in (None, *_GROUPS) if (by is None or by in frame) and weights_fit(by)]
    if not fitting or cells.isna().any():
        raise UserError(
            "The frame's rows do not match its weights. Give `estimate` every row that `sample` "
            "returned, the unsampled ones too."
        )
    design = Design(judge=next(iter(judges), None), by=fitting[0])
    study.sample.freeze(design, ((row + 1, row, cell) for row, cell in enumerate(cells.tolist())))
    study.sample.put(
        (row + 1, 1, arm, place, False) for place, (row, arm) in enumerate(picked["arm"].items())
    )

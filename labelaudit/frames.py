"""Sampling from and estimating on a user's own DataFrame, by the code that serves a study."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd

from analysis.audit import Audit
from analysis.estimators import Describes
from analysis.evidence import Options, StudyData
from judge import Case, make_labeler
from labelaudit.api import Tables
from pipeline.importing.stage import read_answers
from study import (
    DEFAULT_NAME,
    QA,
    ROUGE,
    Annotator,
    Design,
    Source,
    StoredLabeler,
    System,
    UserError,
    word_count,
)
from study.consensus import QA_SCALE, Refusals, Said
from study.design.cutting import declared_cells
from study.design.frame import SAMPLE_COLUMNS, Frame, no_sample
from study.design.roles import choose_design
from study.files import CellError, Vocabulary

_TEXTS = ["question", "references", "answer"]
_ADDED = ["cell", "arm", "weight", "position"]
_SETTINGS = "sample_settings"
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
    Label the sampled rows in the order of `position`, and give the whole frame to `estimate`,
    which reads the seed and the other settings from the column `sample_settings`.
    """
    if taken := [name for name in _ADDED if name in frame]:
        raise UserError(f"The frame already has the column '{taken[0]}'. Rename or drop it.")
    data = _read(frame, [judge] if judge else [], mapping)
    design = choose_design(
        QA, data.labelers, seed=seed, by=by, disagreement_share=disagreement_share
    )
    population = Frame.cut(QA, design, data.answers, data.said)
    population.strata.check_budget(n)
    drawn = population.weighed(population.draw(n, no_sample()))
    added = drawn.set_index("row").reindex(range(len(frame)))
    added["cell"] = population.cell_names[population.cells]
    settings = {key: getattr(design, key) for key in ("seed", "judge", "by", "disagreement_share")}
    added[_SETTINGS] = json.dumps(settings, default=np.generic.item)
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
) -> Tables:
    """The report's tables for a frame that holds the whole population.

    `labels` names one column per annotator, blank where they gave none, and `judges` the columns
    of verdicts, the primary judge first. If `sample` did not pick the labelled rows, say how they
    were `drawn`; otherwise only unweighted figures are given, unless every row is labelled.
    """
    options = Options(refusals, source, describe=describe)
    names = [labels] if isinstance(labels, str) else labels
    data = _read(frame, [judges] if isinstance(judges, str) else judges, mapping)
    votes = pd.DataFrame({name: _grades(frame, name, mapping) for name in names})
    given = votes.stack().dropna().rename_axis(["row", "annotator"]).reset_index(name="label")
    data = replace(
        data,
        judge=choose_design(QA, data.labelers).judge,
        annotators={name: Annotator(name, source) for name in names},
        labels=given.assign(id=given["row"], source=source, role="annotator", seconds=np.nan),
    )
    design = Design(drawn or "two-arm", judge=data.judge, cells=declared_cells(QA))
    if "arm" in frame and "cell" in frame:
        if drawn:
            raise UserError("`sample` picked these rows, so it is known how. Leave out `drawn`.")
        data = _with_sample(data, frame.reset_index(drop=True), design)
    elif drawn:
        population = Frame.cut(QA, design, data.answers, data.said)
        population, picked = population.declare(votes.notna().any(axis=1).to_numpy())
        data = replace(data, frame=population, sample=picked)
    return Tables(Audit(data, options))


def _read(
    frame: pd.DataFrame, judges: Sequence[str], mapping: Mapping[str, str] | None
) -> StudyData:
    """The frame's answers and verdicts. Its row i is the answer with the id i."""

    def column(name: str, blank: str) -> pd.Series:
        values = pd.Series(frame[name].to_numpy() if name in frame else [None] * len(frame))
        return values.map(str, na_action="ignore").fillna(blank)

    asked = next((name for name in ("question_id", "question") if name in frame), "")
    answers = pd.DataFrame({name: column(name, DEFAULT_NAME) for name in _GROUPS})
    answers["id"], answers["in_frame"] = answers.index.astype(str), True
    answers["labels_before"] = 0
    answers["question_id"] = column(asked, "").where(lambda ids: ids != "", answers["id"])
    answers["words"] = column("answer", "").map(word_count).astype(np.int64)
    data = StudyData(
        answers=answers,
        systems={name: System(name) for name in answers["system"].unique()},
        labelers={ROUGE: StoredLabeler(ROUGE, "metric")},
        said={},
        annotators={},
        labels=pd.DataFrame(),
    )
    if ROUGE not in frame:
        data = _with_rouge(data, frame)
    for name in dict.fromkeys([*(each for each in [ROUGE] if each in frame), *judges]):
        data.labelers.setdefault(name, StoredLabeler(name))
        data.said[name] = Said.of(QA_SCALE, _grades(frame, name, mapping))
    return data


def _with_rouge(data: StudyData, frame: pd.DataFrame) -> StudyData:
    """Read the texts as `import` does, and add ROUGE and count the answers' words."""
    if not all(name in frame for name in _TEXTS):
        raise UserError(f"The frame needs a column '{ROUGE}', or else {', '.join(_TEXTS)}.")
    answers = read_answers(frame[_TEXTS].reset_index(drop=True).assign(id=data.answers["id"]))
    rouge = make_labeler(ROUGE)
    cases = (Case(a.id, a.question.text, a.question.references, a.text) for a in answers)
    verdicts = list(chain.from_iterable(rouge.label(cases)))
    said = Said.of(QA_SCALE, pd.Series([each.verdict for each in verdicts]))
    words = np.array([word_count(each.text) for each in answers])
    return replace(
        data,
        answers=data.answers.assign(words=words),
        labelers={ROUGE: StoredLabeler(ROUGE, rouge.kind, rouge.settings)},
        said={
            ROUGE: replace(said, scores=np.array([each.score for each in verdicts], dtype=float))
        },
        runs={f"labeler {ROUGE}": getattr(rouge, "facts", {})},
    )


def _grades(frame: pd.DataFrame, name: str, mapping: Mapping[str, str] | None) -> pd.Series:
    if name not in frame:
        raise UserError(f"The frame has no column '{name}'.")
    vocabulary, cells = Vocabulary(mapping), frame[name].reset_index(drop=True).dropna().map(str)
    try:
        meanings = {cell: vocabulary(cell) for cell in cells.unique()}
    except CellError as error:
        raise UserError(f"Column '{name}': {error} In Python, --map is `mapping`.") from None
    return cells.map(meanings).astype(object).reindex(range(len(frame)))


def _with_sample(data: StudyData, frame: pd.DataFrame, design: Design) -> StudyData:
    """Add the sample that the columns added by `sample` describe, after checking its weights."""
    if missing := [name for name in _ADDED if name not in frame]:
        raise UserError(f"The frame has lost the column '{missing[0]}', which `sample` added.")
    if _SETTINGS in frame:
        designs = [
            Design(**json.loads(each), cells=design.cells)
            for each in frame[_SETTINGS].dropna().unique()
        ]
    else:
        designs = [replace(design, seed=None, by=by) for by in (None, *_GROUPS)]
    cells = frame["cell"].map({cell.name: place for place, cell in enumerate(design.cells)})
    picked = frame[frame["position"].notna()].sort_values("position")
    drawn = pd.DataFrame({"row": picked.index, "arm": picked["arm"].to_numpy()})
    drawn = drawn.assign(batch=1, holdout=False, overlap=False, closed=False).astype(SAMPLE_COLUMNS)
    for each in designs if cells.notna().all() else ():
        population = Frame(each, data.answers, cells.to_numpy(np.int64), np.arange(len(frame)))
        if np.allclose(population.weighed(drawn)["weight"], picked["weight"], rtol=1e-6):
            return replace(data, frame=population, sample=drawn)
    raise UserError(
        "The frame's rows do not match its weights. Give `estimate` every row that `sample` "
        "returned, the unsampled ones too."
    )

"""Studies whose verdicts, scores and labels a test states itself, and a way to look rows up."""

import numpy as np
import pandas as pd

from analysis.audit import Audit
from analysis.evidence.data import StudyData
from analysis.evidence.options import Options
from study import Annotator, Answer, Label, Question, Score, StoredLabeler, Verdict
from study.records import GRADES


def fill(study, verdicts, scores=None, *, metric_scores=None, first=0, in_frame=True, **columns):
    """Add answers from arrays of grade codes (-1: no verdict, -2: not asked); return their ids.

    `columns` may give `words`, `system`, `dataset` and `question`.
    """
    size = len(next(iter(verdicts.values())))
    usual = {"words": 1, "system": "model", "dataset": "quiz", "question": np.arange(size)}
    table = pd.DataFrame(usual | columns, index=[f"a{n}" for n in range(first, first + size)])
    with study.transaction():
        study.answers.add(
            [
                Answer(
                    r.Index,
                    Question(str(r.question), f"q{r.question}", ("x",), r.dataset),
                    "w " * r.words,
                    r.system,
                    in_frame,
                )
                for r in table.itertuples()
            ]
        )
        for name, codes in verdicts.items():
            own = (metric_scores or {}).get(name)
            kind = "metric" if name == "rouge" or own is not None else "judge"
            study.verdicts.add_labeler(StoredLabeler(name, kind))
            own = 1.0 - np.asarray(codes) if own is None else own
            study.verdicts.add(
                name,
                [
                    Verdict(id_, GRADES[int(code)] if code >= 0 else None, float(score))
                    for id_, code, score in zip(table.index, codes, own, strict=True)
                    if code > -2
                ],
            )
        for name, values in (scores or {}).items():
            study.scores.add_detector(name, {})
            study.scores.add(
                name,
                [
                    Score(id_, None, "too short") if np.isnan(value) else Score(id_, float(value))
                    for id_, value in zip(table.index, values, strict=True)
                ],
            )
    return list(table.index)


def label(study, truth, rows, annotator="truth"):
    """Give the answers at `rows` their grade in `truth`, or a skip where that is negative."""
    study.labels.add_annotator(Annotator(annotator, "simulated"))
    study.labels.add(
        Label(
            f"a{n}", annotator, GRADES[int(truth[n])] if truth[n] >= 0 else None, bool(truth[n] < 0)
        )
        for n in rows
    )


def sampled(study):
    """The sample's rows and their weights, as the study itself states them."""
    table = study.sample.table()
    return table["key"].to_numpy() - 1, table["weight"].to_numpy()


def audit(study, **options):
    return Audit(StudyData.read(study), Options(**options))


def one(table, **keys):
    """The only row of a table with these keys."""
    [found] = [row for row in table.records() if all(row.get(k) == v for k, v in keys.items())]
    return found

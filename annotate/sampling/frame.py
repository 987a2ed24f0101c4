"""The answers that a sample is drawn from, with their cells."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from annotate.sampling.allocation import Ints, Strata
from study import Design, Study, UserError
from study.cells import assign_cells
from study.consensus import NOT_ASKED
from study.records import NO_JUDGE, ROUGE

_log = logging.getLogger("labelaudit")


@dataclass(frozen=True)
class Frame:
    """`answers` has the answers' `key` and the columns of `Columns.answers`."""

    answers: pd.DataFrame
    cells: Ints
    by: str | None

    @property
    def groups(self) -> Ints | None:
        return None if self.by is None else pd.factorize(self.answers[self.by], sort=True)[0]

    def strata(self) -> Strata:
        return Strata.cut(self.cells, self.groups)


def primary_judge(study: Study, wanted: str | None) -> str | None:
    """The labeler that cuts the cells with ROUGE: the one named, or the study's first judge."""
    labelers = study.verdicts.labelers()
    if wanted is None:
        judges = [name for name, each in labelers.items() if each.kind == "judge"]
        if len(judges) > 1:
            _log.info("The primary judge is %s. Choose another with --judge.", judges[0])
        return judges[0] if judges else None
    others = [name for name in labelers if name != ROUGE]
    if wanted in others:
        return wanted
    if wanted != NO_JUDGE:
        raise UserError(
            f"'{wanted}' cannot be the primary judge. "
            f"Give --judge one of: {', '.join([*others, NO_JUDGE])}."
        )
    return None


def current_frame(study: Study, judge: str | None, by: str | None = None) -> Frame:
    """The frame that a draw made now would freeze."""
    if by not in (None, "system", "dataset"):
        raise UserError(f"--by takes system or dataset, not '{by}'.")
    answers = _answers(study)
    inside = answers["in_frame"].to_numpy()
    if not inside.any():
        raise UserError(
            f"The study has no answers yet. Add some with `labelaudit import {study.folder} FILE` "
            f"or `labelaudit run {study.folder} ...`."
        )
    rouge = study.columns.verdicts(ROUGE)[0][inside]
    if (rouge < 0).any():
        raise UserError(
            f"ROUGE has not labelled {(rouge < 0).sum():,} answers, and the cells need it. "
            f"Run `labelaudit label {study.folder} --with rouge` first."
        )
    verdicts = None if judge is None else study.columns.verdicts(judge)[0][inside]
    if verdicts is not None and (unasked := (verdicts == NOT_ASKED).sum()):
        _log.warning(
            "%s has not been asked about %s answers. They stay in the population, in cells of "
            "their own, but intervals are narrower if it finishes before the draw.",
            judge,
            f"{unasked:,}",
        )
    return Frame(answers[inside].reset_index(drop=True), assign_cells(rouge, verdicts), by)


def frozen_frame(study: Study, design: Design) -> tuple[Frame, Ints]:
    """The frame of the sample that was drawn, and its shuffled order."""
    stored = study.sample.frame()
    answers = _answers(study).iloc[stored["key"] - 1].reset_index(drop=True)
    return Frame(answers, stored["cell"].to_numpy(), design.by), np.argsort(
        stored["rank"].to_numpy()
    )


def _answers(study: Study) -> pd.DataFrame:
    answers = study.columns.answers()
    return answers.assign(key=answers.index + 1)

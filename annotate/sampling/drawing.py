"""Drawing a study's sample, topping it up, or recording one that was picked elsewhere."""

import logging
from typing import Any, Literal

import numpy as np
import pandas as pd

from study import Study, UserError
from study.consensus import NOT_ASKED, preferred_source
from study.design.frame import Frame, no_sample
from study.design.roles import choose_design

_log = logging.getLogger("labelaudit")


def draw_sample(study: Study, n: int, **settings: Any) -> pd.DataFrame:
    """Draw both arms, freeze the frame, and describe each stratum.

    `settings` are `criterion`, and those of `choose_design`.
    """
    with study.transaction():
        frame = _current_frame(study, **settings)
        frame.strata.check_budget(n)
        before, drawn = study.sample.frozen(), study.sample.drawn()
        same = before and before.design == frame.design and len(drawn) == n
        if before and same and np.array_equal(before.cells, frame.cells):
            _log.info("The study already has this sample.")
            return _describe(frame, drawn)
        _check_replaceable(study, drawn)
        _freeze(study, frame)
        return _store(study, frame, frame.draw(n, no_sample()))


def top_up_sample(study: Study, add: int) -> pd.DataFrame:
    """Add `add` answers from the frozen frame, and describe each stratum."""
    with study.transaction():
        frame, drawn = study.sample.frozen(), study.sample.drawn()
        if frame is None:
            raise UserError(
                "The study has no sample. "
                f"Draw one with `labelaudit sample {study.folder} --n 200`."
            )
        size = len(frame.order)
        if not 0 < add <= size - len(drawn):
            raise UserError(
                f"Cannot add {add:,} answers: {size - len(drawn):,} of the frame's {size:,} "
                "are not yet sampled. Give --add a number from 1 to that."
            )
        return _store(study, frame, frame.draw(len(drawn) + add, drawn))


def declare_sample(
    study: Study, drawn: Literal["uniform", "stratified"], judge: str | None = None
) -> pd.DataFrame:
    """Record that the labelled answers were picked at random, overall or within cells."""
    with study.transaction():
        before = study.sample.design()
        if before and (before.drawn == "two-arm" or study.sample.drawn()["batch"].max() > 1):
            raise UserError(
                "labelaudit drew this study's sample, so it knows how the answers were picked. "
                "Leave out --drawn."
            )
        judge = judge or (before.judge if before else None)
        frame = _current_frame(study, drawn=drawn, judge=judge)
        labels = study.labels.current()
        ids = labels.loc[labels["source"] == preferred_source(labels), "id"]
        frame, sample = frame.declare(frame.answers["id"].isin(ids).to_numpy())
        _freeze(study, frame)
        return _store(study, frame, sample)


def unseal_holdout(study: Study) -> int:
    """Open the holdout for good, and return its size."""
    size = int(study.sample.drawn()["holdout"].sum())
    if not size:
        raise UserError("The study's sample has no holdout. One is sealed by `sample --holdout`.")
    study.sample.unseal()
    return size


def _current_frame(study: Study, criterion: str | None = None, **settings: Any) -> Frame:
    task, answers = study.task, study.columns.answers()
    name = task.criterion(criterion).name
    labelers = study.verdicts.labelers(name)
    design = choose_design(task, labelers, criterion=name if task.place(name) else None, **settings)
    judge, roles = design.judge, (design.judge, design.baseline)
    said = {each: study.columns.said(each, name) for each in labelers if each in roles}
    frame = Frame.cut(task, design, answers[answers["in_frame"]], said)
    if judge and (unasked := (said[judge].codes[frame.rows] == NOT_ASKED).sum()):
        _log.warning(
            "%s has not been asked about %s answers. They stay in the population, in cells of "
            "their own, but intervals are narrower if it finishes before the draw.",
            judge,
            f"{unasked:,}",
        )
    return frame


def _freeze(study: Study, frame: Frame) -> None:
    columns = (frame.rows + 1, np.argsort(frame.order), frame.cells)
    study.sample.freeze(frame.design, zip(*(column.tolist() for column in columns), strict=True))


def _store(study: Study, frame: Frame, sample: pd.DataFrame) -> pd.DataFrame:
    fields = zip(sample["row"], sample["batch"], sample["arm"], sample["holdout"], strict=True)
    study.sample.put(
        (row + 1, batch, arm, position, holdout)
        for position, (row, batch, arm, holdout) in enumerate(fields)
    )
    return _describe(frame, sample)


def _check_replaceable(study: Study, drawn: pd.DataFrame) -> None:
    labelled = int(drawn["id"].isin(study.labels.history()["id"]).sum())
    if labelled:
        raise UserError(
            f"The study's sample already has labels on {labelled:,} answers, so it cannot be "
            f"drawn again. Enlarge it with `labelaudit sample {study.folder} --add N`."
        )
    if len(drawn):
        _log.warning("This replaces the earlier sample of %d answers.", len(drawn))


def _describe(frame: Frame, sample: pd.DataFrame) -> pd.DataFrame:
    """Per stratum: `cell`, any group, `answers, uniform, stratified, drawn, weight`."""
    strata, places = frame.strata, frame.places(sample)
    table = pd.DataFrame({"cell": frame.cell_names[strata.cell]})
    if by := frame.design.by:
        table[by] = frame.answers[by].groupby(strata.of).first()
    table["answers"] = strata.size
    for arm in ("uniform", "stratified"):
        table[arm] = strata.count(places[sample["arm"] == arm])
    weights = pd.Series(strata.weights(places)).groupby(strata.of[places]).first()
    return table.assign(drawn=strata.count(places), weight=weights)

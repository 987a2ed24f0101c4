"""Drawing a study's sample, topping it up, or recording one that was picked elsewhere."""

import logging
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from annotate.sampling.allocation import Ints, Strata, seal, select
from annotate.sampling.frame import Frame, current_frame, frozen_frame, primary_judge
from study import Design, Study, UserError
from study.cells import Cell
from study.consensus import preferred_source
from study.records import ROUGE

_log = logging.getLogger("labelaudit")


def draw_sample(
    study: Study,
    n: int,
    *,
    seed: int = 0,
    judge: str | None = None,
    by: str | None = None,
    disagreement_share: float = 0.5,
    holdout: float = 0.0,
) -> pd.DataFrame:
    """Draw both arms, freeze the frame, and describe each stratum."""
    check_settings(seed=seed, disagreement_share=disagreement_share, holdout=holdout)
    with study.transaction():
        judge = primary_judge(study, judge)
        frame = current_frame(study, judge, by)
        strata = frame.strata()
        check_budget(strata, n)
        design = Design("two-arm", seed, judge, by, disagreement_share, holdout, _rouge(study))
        drawn = study.sample.table()
        if design == study.sample.design() and len(drawn) == n and _frame_holds(study, frame):
            _log.info("The study already has this sample.")
        else:
            _check_replaceable(study, drawn)
            order = np.random.default_rng(seed).permutation(len(frame.cells))
            _freeze(study, design, frame, order)
            _draw_batch(study, design, frame, order, n)
        return _describe(study, frame)


def top_up_sample(study: Study, add: int) -> pd.DataFrame:
    """Add `add` answers from the frozen frame, and describe each stratum."""
    with study.transaction():
        design = _require_design(study)
        frame, order = frozen_frame(study, design)
        n = len(study.sample.table())
        if not 0 < add <= len(order) - n:
            raise UserError(
                f"Cannot add {add:,} answers: {len(order) - n:,} of the frame's {len(order):,} "
                "are not yet sampled. Give --add a number from 1 to that."
            )
        _draw_batch(study, design, frame, order, n + add)
        return _describe(study, frame)


def declare_sample(
    study: Study, drawn: Literal["uniform", "stratified"], judge: str | None = None
) -> pd.DataFrame:
    """Record that the labelled answers were picked at random, overall or within cells."""
    if drawn not in ("uniform", "stratified"):
        raise UserError(f"--drawn takes uniform or stratified, not '{drawn}'.")
    with study.transaction():
        before = study.sample.design()
        if before and (before.drawn == "two-arm" or study.sample.table()["batch"].max() > 1):
            raise UserError(
                "labelaudit drew this study's sample, so it knows how the answers were picked. "
                "Leave out --drawn."
            )
        judge = primary_judge(study, judge or (before.judge if before else None))
        frame = current_frame(study, judge)
        labels = study.labels.current()
        ids = labels.loc[labels["source"] == preferred_source(labels), "id"]
        picked = frame.answers["id"].isin(ids).to_numpy()
        if not picked.any():
            raise UserError("--drawn describes labelled answers, and the study has none.")
        design = Design(drawn, judge=judge, rouge=_rouge(study))
        order = _order_beginning_with(picked, frame.cells if drawn == "stratified" else None)
        _freeze(study, design, frame, order)
        keys = frame.answers["key"].to_numpy()[order[picked[order]]]
        study.sample.put((key, 1, drawn, place, False) for place, key in enumerate(keys.tolist()))
        return _describe(study, frame)


def unseal_holdout(study: Study) -> int:
    """Open the holdout for good, and return its size."""
    size = int(study.sample.table()["holdout"].sum())
    if not size:
        raise UserError("The study's sample has no holdout. One is sealed by `sample --holdout`.")
    study.sample.unseal()
    return size


def check_settings(*, seed: int, disagreement_share: float, holdout: float = 0.0) -> None:
    if seed < 0:
        raise UserError(f"--seed takes a whole number from 0 up, not {seed}.")
    if not 0 <= disagreement_share <= 1:
        raise UserError(f"--disagreement-share takes 0 to 1, not {disagreement_share}.")
    if not 0 <= holdout < 1:
        raise UserError(f"--holdout takes a share from 0 to below 1, such as 0.3, not {holdout}.")


def check_budget(strata: Strata, n: int) -> None:
    size, cells = len(strata.of), len(strata.size)
    if n > size:
        raise UserError(
            f"A budget of {n:,} is larger than the population of {size:,} answers. "
            f"Use --n {size} to label every answer, or a smaller number."
        )
    if not strata.allows(n):
        raise UserError(
            f"A budget of {n:,} is too small to reach all {cells} cells. "
            f"Use --n {min(2 * cells, size)} or more."
        )


def _draw_batch(study: Study, design: Design, frame: Frame, order: Ints, n: int) -> None:
    strata, keys = frame.strata(), frame.answers["key"].to_numpy()
    before = study.sample.table()
    held = np.searchsorted(keys, before["key"].to_numpy(dtype=np.int64))
    uniform = max(n // 2, int((before["arm"] == "uniform").sum()))
    rows, in_uniform = select(
        strata, order, n, disagreement_share=design.disagreement_share, held=held, uniform=uniform
    )
    batch = int(before["batch"].max()) + 1 if len(before) else 1
    rng = np.random.default_rng([design.seed, batch])
    new = rng.permutation(np.setdiff1d(rows, held))
    sealed = seal(strata, new, held, held[before["holdout"].to_numpy()], design.holdout, rng)
    arms = dict(zip(rows, np.where(in_uniform, "uniform", "stratified").tolist(), strict=True))
    marks = [*before["holdout"].tolist(), *sealed.tolist()]
    study.sample.put(
        (int(keys[row]), batch, arms[row], position, marks[position])
        for position, row in enumerate([*held, *new])
    )


def _order_beginning_with(picked: np.ndarray, cells: Ints | None) -> Ints:
    """A random order in which the picked answers lead, overall or within each cell.

    A later top-up can then go on along it as if labelaudit had drawn the first batch.
    """
    order = np.random.default_rng(0).permutation(len(picked))
    along = np.zeros_like(order) if cells is None else cells[order]
    for cell in np.unique(along):
        members = order[along == cell]
        order[along == cell] = members[np.argsort(~picked[members], kind="stable")]
    return order


def _freeze(study: Study, design: Design, frame: Frame, order: Ints) -> None:
    columns: Sequence[np.ndarray] = (frame.answers["key"], np.argsort(order), frame.cells)
    study.sample.freeze(design, zip(*(column.tolist() for column in columns), strict=True))


def _frame_holds(study: Study, frame: Frame) -> bool:
    return np.array_equal(study.sample.frame()["cell"], frame.cells)


def _check_replaceable(study: Study, drawn: pd.DataFrame) -> None:
    labelled = int(drawn["id"].isin(study.labels.history()["id"]).sum())
    if labelled:
        raise UserError(
            f"The study's sample already has labels on {labelled:,} answers, so it cannot be "
            f"drawn again. Enlarge it with `labelaudit sample {study.folder} --add N`."
        )
    if len(drawn):
        _log.warning("This replaces the earlier sample of %d answers.", len(drawn))


def _require_design(study: Study) -> Design:
    design = study.sample.design()
    if design is None:
        raise UserError(
            f"The study has no sample. Draw one with `labelaudit sample {study.folder} --n 200`."
        )
    return design


def _rouge(study: Study) -> dict[str, object]:
    return dict(study.verdicts.labelers()[ROUGE].settings)


def _describe(study: Study, frame: Frame) -> pd.DataFrame:
    """Per stratum: `cell`, any group, `answers, uniform, stratified, drawn, weight`."""
    arm = frame.answers["key"].map(study.sample.table().set_index("key")["arm"])
    members = pd.DataFrame({"cell": frame.cells, "answers": 1})
    members[["uniform", "stratified"]] = np.column_stack([arm == "uniform", arm == "stratified"])
    keys = ["cell"]
    if frame.by:
        members[frame.by] = frame.answers[frame.by]
        keys.append(frame.by)
    table = members.groupby(keys, as_index=False).sum()
    drawn = table["uniform"] + table["stratified"]
    return table.assign(
        cell=[Cell(code).title for code in table["cell"]],
        drawn=drawn,
        weight=table["answers"] / drawn.where(drawn > 0),
    )

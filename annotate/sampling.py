"""Drawing a study's sample, topping it up, or recording one that was picked elsewhere."""

from collections.abc import Iterator
from typing import Any, Literal, cast

import numpy as np
import pandas as pd

from study import Design, Study, UserError, log
from study.consensus import NOT_ASKED, preferred_source
from study.design.census import earlier_census
from study.design.frame import Frame, no_sample
from study.design.roles import choose_design, next_design
from study.files import reprs
from study.team import members, require_sample

_MOST_BLANK = 0.1
"""Where labelled answers lack more of their other units, it is units that were picked."""


def draw_sample(study: Study, n: int, *, force: bool = False, **settings: Any) -> pd.DataFrame:
    """Draw both arms, freeze the frame, and describe each stratum.

    `settings` are `criterion`, and those of `choose_design`. `force` replaces a sample that has
    been handed out, as long as none of its labels has come back.
    """
    with study.transaction():
        frame = _current_frame(study, **settings)
        frame.strata.check_budget(n)
        before, drawn = study.sample.frozen(), study.sample.drawn()
        same = before and before.design == frame.design and len(drawn) == n
        if before and same and np.array_equal(before.cells, frame.cells):
            log.info("The study already has this sample.")
            return _describe(frame, drawn)
        _check_replaceable(study, drawn, force)
        return store_sample(study, frame, frame.draw(n, no_sample()))


def top_up_sample(
    study: Study, add: int, *, wave: str | None = None, holdout: float | None = None
) -> pd.DataFrame:
    """Add `add` answers from a frozen wave, by default the latest, and describe each stratum.

    `holdout` is the share of them to seal, if it is not the sample's own.
    """
    if holdout is not None and not 0 <= holdout <= 1:
        raise UserError(f"With --add, --holdout takes a share from 0 to 1, not {holdout}.")
    with study.transaction():
        frame = _frozen(study).wave(wave)
        if holdout:
            study.sample.reseal()
        drawn, size = frame.own(study.sample.drawn()), len(frame.order)
        if not 0 < add <= size - len(drawn):
            raise UserError(
                f"Cannot add {add:,} answers: {size - len(drawn):,} of the frame's {size:,} "
                "are not yet sampled. Give --add a number from 1 to that."
            )
        # The allocation and the uniform arm build on the whole of the earlier batches.
        if reopened := study.sample.reopen(drawn["id"]):
            log.warning(f"{reopened:,} closed answers return to the queues, before the new ones.")
        sample = frame.draw(len(drawn) + add, drawn, holdout)
        if holdout:
            _warn_of_unsealed_cells(frame, sample)
        return _store(study, frame, sample)


def extend_sample(study: Study, n: int, wave: str, **roles: str | None) -> pd.DataFrame:
    """Freeze the answers that came after the last draw as a wave, and sample `n` of them.

    `roles` are its `judge` and `against`, by default those of the wave before.
    """
    with study.transaction():
        answers = study.columns.answers()
        if study.sample.design() is None:
            _freeze_census(study, answers)
        before = _frozen(study)
        labelers = study.verdicts.labelers(study.task.criterion(before.design.criterion).name)
        design = next_design(study.task, labelers, before.design, wave, **roles)
        frame = _cut(study, design, before.newcomers(answers))
        frame.strata.check_budget(n)
        both = before.joined(wave, frame)
        study.sample.extend(both.design, _stored(both))
        return _store(study, frame, frame.draw(n, no_sample()))


def declare_sample(
    study: Study, drawn: Literal["uniform", "stratified"], judge: str | None = None
) -> pd.DataFrame:
    """Record that the labelled answers were picked at random, overall or within each verdict."""
    with study.transaction():
        before = study.sample.design()
        topped_up = study.sample.drawn()["batch"].max() > 1
        if before and (before.drawn == "two-arm" or topped_up or before.later):
            raise UserError(
                "labelaudit drew this study's sample, so it knows how the answers were picked. "
                "Leave out --drawn."
            )
        judge = judge or (before.judge if before else None)
        frame = _current_frame(study, drawn=drawn, judge=judge)
        picked = frame.answers["id"].isin(_labels(study)["id"]).to_numpy()
        if _picked_by_unit(study):
            if drawn == "stratified":
                raise UserError(
                    "--drawn stratified takes whole answers, picked at random within each verdict, "
                    "but many of these are labelled only in part, as if single units were picked. "
                    "Leave out --drawn for the judge's figures on units like the labelled ones, or "
                    "draw whole answers with `labelaudit sample STUDY --n N`."
                )
            # Long answers are likelier to hold a picked unit, so those that do are no fair sample.
            picked = np.ones_like(picked)
        return store_sample(study, *frame.declare(picked))


def store_sample(study: Study, frame: Frame, sample: pd.DataFrame) -> pd.DataFrame:
    """Freeze a first wave with its sample, in place of any other, and describe each stratum."""
    study.sample.freeze(frame.design, _stored(frame))
    return _store(study, frame, sample)


def unseal_holdout(study: Study) -> int:
    """Open the holdout for good, and return its size."""
    size = int(study.sample.drawn()["holdout"].sum())
    if not size:
        raise UserError("The study's sample has no holdout. One is sealed by `sample --holdout`.")
    study.sample.unseal()
    return size


def _freeze_census(study: Study, answers: pd.DataFrame) -> None:
    """If an earlier batch of answers was labelled in full, make it the first wave."""
    earlier = earlier_census(answers, answers["id"].isin(_labels(study)["id"]).to_numpy())
    if earlier is not None:
        frame = _cut(study, _design(study), answers[earlier])
        everything = frame.draw(len(frame.order), no_sample())
        store_sample(study, frame, everything.assign(batch=0, arm="uniform"))


def _labels(study: Study) -> pd.DataFrame:
    labels = study.labels.current()
    return labels[labels["source"] == preferred_source(labels)]


def _picked_by_unit(study: Study) -> bool:
    """Whether many units have no label or skip, though another unit of their answer has one."""
    labelled = _labels(study).query("unit_id != ''").groupby("id")["unit_id"].nunique()
    sizes = study.answers.units()["id"].value_counts()[labelled.index]
    return bool((sizes - labelled).sum() > _MOST_BLANK * (sizes - 1).sum())


def _frozen(study: Study) -> Frame:
    require_sample(study)
    return cast("Frame", study.sample.frozen())


def _current_frame(study: Study, **settings: Any) -> Frame:
    answers = study.columns.answers()
    return _cut(study, _design(study, **settings), answers[answers["in_frame"]])


def _design(study: Study, criterion: str | None = None, **settings: Any) -> Design:
    task, name = study.task, study.task.criterion(criterion).name
    labelers = study.verdicts.labelers(name)
    return choose_design(task, labelers, criterion=name if task.place(name) else None, **settings)


def _cut(study: Study, design: Design, answers: pd.DataFrame) -> Frame:
    judge, roles = design.judge, {design.judge, design.baseline}
    names = roles.intersection(study.verdicts.labelers())
    said = {x: study.columns.said_of_answers(x, design.criterion) for x in filter(None, names)}
    frame = Frame.cut(study.task, design, answers, said)
    if judge and (unasked := (said[judge].codes[frame.rows] == NOT_ASKED).sum()):
        log.warning(
            f"{judge} has not been asked about {unasked:,} answers. They stay in the population, "
            "in cells of their own, but intervals are narrower if it finishes before sampling."
        )
    return frame


def _stored(frame: Frame) -> Iterator[tuple[int, int, int]]:
    columns = (frame.rows + 1, np.argsort(frame.order), frame.cells)
    return zip(*(column.tolist() for column in columns), strict=True)


def _store(study: Study, frame: Frame, sample: pd.DataFrame) -> pd.DataFrame:
    """Store one wave's sample, whose new answers join the end of the queue."""
    drawn, keys = study.sample.drawn(), sample["row"] + 1
    positions = range(others := len(drawn) - len(frame.own(drawn)), others + len(sample))
    fields = zip(keys, sample["batch"], sample["arm"], positions, sample["holdout"], strict=True)
    study.sample.put(fields, set(keys[sample["overlap"]]))
    sealed = study.sample.sealed_ids() - set(drawn["id"])
    if known := len(sealed.intersection(study.labels.history().dropna(subset="label")["id"])):
        log.warning(
            f"{known:,} of the {len(sealed):,} newly sealed answers had labels already. Anyone "
            "could have read those, so they test no late labeler but a fitted one."
        )
    return _describe(frame, sample)


def _warn_of_unsealed_cells(frame: Frame, sample: pd.DataFrame) -> None:
    sealed = frame.cells[frame.places(sample[sample["holdout"]])]
    if len(bare := frame.cell_names[np.setdiff1d(frame.cells, sealed)]):
        log.warning(
            "No sealed answer lies in: %s. Figures on the holdout may be withheld until one does.",
            ", ".join(bare),
        )


def _check_replaceable(study: Study, drawn: pd.DataFrame, force: bool) -> None:
    labelled = int(drawn["id"].isin(study.labels.history()["id"]).sum())
    if labelled:
        raise UserError(
            f"The study's sample already has labels on {labelled:,} answers, so it cannot be "
            f"drawn again. Enlarge it with `labelaudit sample {study.quoted} --add N`, or take "
            "in later answers with `--extend N --wave NAME`."
        )
    # Even someone who has left the team may still return a sheet.
    holders = [name for name, each in members(study).items() if not each.withdrawn]
    if len(drawn) and holders and not force:
        raise UserError(
            f"The study's sample is out with {reprs(holders)}, on sheets or in queues, and a new "
            "draw would waste the labels that come back. Enlarge it with `labelaudit sample "
            f"{study.quoted} --add N`, or add --force to draw again all the same."
        )
    if len(drawn):
        log.warning("This replaces the earlier sample of %d answers.", len(drawn))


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

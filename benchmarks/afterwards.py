"""Coverage of the report's own rows on vote plans, the human level, late labelers and waves.

    python -m benchmarks.afterwards [--draws 2000] [--only PATTERN]

Each run draws its questions anew. Its sample is drawn by the sampler and read by the tables, with
the published labels.
"""

import argparse
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from analysis.estimators import RATE, Estimate
from analysis.evidence.context import Context
from analysis.planning.simulating import simulation_tables
from analysis.planning.simulation import Performance, Scenario
from analysis.render.terminal import columns
from analysis.tables import metric_sets
from analysis.tables.human_level import human_level_rows
from analysis.tables.rows import Row
from analysis.tables.validity import comparison_rows, population_rows
from benchmarks.labelled_data import evouna, nq301, of_task
from study import Design, StoredLabeler
from study.consensus import Said
from study.design.frame import Frame, no_sample
from study.design.roles import choose_design

Errors = dict[str, Estimate]
"""By figure, an estimate and its interval less the truth."""


def off(row: Row, truth: float) -> Estimate:
    ends = np.array([row["estimate"], row["low"], row["high"]], dtype=float)
    return Estimate(*(ends - truth).tolist())


def sampled(context: Context, frame: Frame, sample: pd.DataFrame) -> Context:
    """The study as it would be with labels on that sample alone."""
    data = context.data
    labels = data.labels[data.labels["row"].isin(sample["row"])]
    return Context(replace(data, frame=frame, sample=sample, labels=labels))


def anew(context: Context, seed: int) -> Context:
    """As many questions, drawn with replacement, and each system's answers after the last one's."""
    data, count = context.data, context.data.questions.max() + 1
    picked = pd.DataFrame({"asked": np.random.default_rng([seed, 1]).integers(count, size=count)})
    systems = pd.factorize(data.answers["system"])[0]
    old = pd.DataFrame({"asked": data.questions, "system": systems, "row": data.answers.index})
    new = picked.reset_index(names="question").merge(old).sort_values("system", ignore_index=True)
    rows = new["row"].to_numpy()
    answers = data.answers.iloc[rows].reset_index(drop=True)
    labels = data.labels.merge(new[["row"]].reset_index(names="new"))
    return Context(
        replace(
            data,
            answers=answers.assign(id=new.index, question_id=new["question"]),
            said={
                name: Said(each.codes[rows], each.positions[rows], each.scores[rows])
                for name, each in data.said.items()
            },
            labels=labels.assign(row=labels["new"], id=labels["new"]),
        )
    )


def cut(context: Context, answers: pd.DataFrame, seed: int, holdout: float = 0) -> Frame:
    design = Design(
        seed=seed, judge=context.roles.judge, baseline=context.roles.baseline, holdout=holdout
    )
    return Frame.cut(context.data.task, design, answers, context.data.said)


def human_level(context: Context, truth: list[Row], seed: int) -> Errors:
    context = anew(context, seed)
    frame = cut(context, context.data.answers, seed)
    rows = human_level_rows(
        sampled(context, frame, frame.draw(200, no_sample())), str(context.roles.judge)
    )
    return {r["metric"]: off(r, true["estimate"]) for r, true in zip(rows, truth, strict=True)}


def gain(context: Context, labeler: str) -> Row:
    pair = (labeler, str(context.roles.judge))
    rows = comparison_rows(
        context, [x.only("kappa") for x in metric_sets.leading(context)], pair, context.whole
    )
    return next(rows)


def memoriser(context: Context, original: str, truth: float, seed: int) -> Errors:
    """A labeler that repeats `original`, but for the unsealed labels, against the judge.

    On new questions it is `original`.
    """
    context = anew(context, seed)
    data, frame = context.data, cut(context, context.data.answers, seed, holdout=0.3)
    sample, codes = frame.draw(200, no_sample()), data.verdicts[original].copy()
    seen = sample.loc[~sample["holdout"], "row"]
    codes[seen] = context.gold.outcomes[seen]
    said = Said(codes, np.where(codes < 0, np.nan, codes), np.full(len(codes), np.nan), frozenset())
    data = replace(
        data,
        labelers=data.labelers | {"late": StoredLabeler("late")},
        seen={"late": seen.to_numpy()},
        said=data.said | {"late": said},
    )
    return {"gain in kappa": off(gain(sampled(Context(data), frame, sample), "late"), truth)}


def waves(whole: Context, seed: int) -> Errors:
    """The first system with 200 labels, and each further one as a wave with 60."""
    context = anew(whole, seed)
    (_, first), *later = context.data.answers.groupby("system", sort=False)
    frame = cut(context, first, seed)
    samples = [frame.draw(200, no_sample())]
    for place, (name, answers) in enumerate(later, 1):
        wave = cut(context, answers, seed * len(later) + place)
        frame = frame.joined(f"wave of {name}", wave)
        samples.append(wave.draw(60, no_sample()))
    study = sampled(context, frame, pd.concat(samples))
    rates = whole.data.answers.assign(failed=whole.gold.outcomes).groupby("system", sort=False)
    truths = [whole.gold.outcomes.mean(), *rates["failed"].mean()]
    return {
        group.name: off(next(population_rows(study, group)), truth)
        for group, truth in zip((study.whole, *study.subgroups.by("wave")), truths, strict=True)
    }


def cases() -> Iterator[tuple[str, Callable[[int], Errors]]]:
    short = nq301()
    for name, context in (("NQ301", short), ("pandalm", of_task("pandalm"))):
        truth = list(human_level_rows(context, str(context.roles.judge)))
        yield f"Human level, {name}", partial(human_level, context, truth)
    for original in ("gpt4", "davinci"):
        true = gain(short, original)["estimate"]
        yield f"Memoriser on top of {original}, NQ301", partial(memoriser, short, original, true)
    yield "Waves, EVOUNA", partial(waves, evouna())


def vote_plans(draws: int) -> Iterator[Row]:
    context = nq301()
    for votes, n in (("all", 200), ("ties", 282), ("one", 500)):
        design = choose_design(context.data.task, context.data.labelers, judge="gpt4", votes=votes)
        table, _ = simulation_tables(context, design, Scenario(n), draws, 0)
        table = table.where(lambda row: row["design"] == "two-arm")
        [rate] = (row for row in table.rows if row["metric"] == RATE)
        case = f"Votes {votes}, {n} answers, {rate['judgments']:.0f} judgments"
        for row in (rate, min(table.rows, key=lambda row: row["coverage"])):
            figure = f"{row['labeler'] or ''} {row['metric']}".strip()
            yield {"case": case, "figure": figure} | {
                k: row[k] for k in ("coverage", "width", "bias")
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--only", default="", help="run the cases whose name matches this pattern")
    arguments, rows = parser.parse_args(), list[Row]()
    if re.search(arguments.only, "Votes"):
        rows += vote_plans(arguments.draws)
    for name, errors in cases():
        if re.search(arguments.only, name):
            draws = list(map(errors, range(arguments.draws)))
            for figure in draws[0]:
                found = Performance.of(0, [each[figure] for each in draws])
                measured = {key: getattr(found, key) for key in ("coverage", "width", "bias")}
                rows.append({"case": name, "figure": figure} | measured)
    print(columns(pd.DataFrame(rows), coverage="{:.1%}", width="{:.4f}"))


if __name__ == "__main__":
    main()

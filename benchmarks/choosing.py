"""How often the tables to decide by are wrong, on public data whose every answer is labelled.

    python -m benchmarks.choosing [--draws 1000] [--only PATTERN]

Each run draws its questions anew, and then a sample. The truth is the whole data set's.
"""

import argparse
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from analysis.evidence import Context
from analysis.tables.choosing import bias, routing
from analysis.tables.leaderboard import leaderboard
from analysis.tables.rows import Row
from benchmarks.afterwards import anew, cut, sampled
from benchmarks.labelled_data import arena, nq301, of_task
from study import StoredLabeler
from study.consensus import Said
from study.design.frame import no_sample

Events = dict[str, float]
"""By name, whether something happened in one run, or a share."""


def study(context: Context, seed: int, n: int = 200) -> Context:
    frame = cut(context, context.data.answers, seed)
    return sampled(context, frame, frame.draw(n, no_sample()))


def errors(context: Context) -> pd.DataFrame:
    rows = routing.build(context.among([str(context.roles.judge)]))
    return pd.DataFrame(rows).astype({"high": float})


def promises(whole: Context, truth: pd.Series, seed: int) -> Events:
    """With E just under each share's true error, which is when a promise breaks most easily."""
    highs, events = errors(study(anew(whole, seed), seed))["high"].fillna(1).cummax(), {}
    for limit in (*(truth - 1e-9), 0.1, 0.15, 0.2):
        passed = truth[highs <= limit]
        events[f"broken at E = {limit:.3f}"] = float(len(passed) and passed.iloc[-1] > limit)
    return events


def accusations(whole: Context, n: int, seed: int) -> Events:
    """The judge is simulated: it gives the label, but any value for a fifth of the answers."""
    context, rng = anew(whole, seed), np.random.default_rng([seed, 2])
    data, scale, positions = context.data, context.scale, context.gold.positions
    steps = scale.steps[:2] if data.task.abstains else scale.steps
    slips = (rng.random(len(positions)) < 0.2) | np.isnan(positions)
    positions = np.where(slips, rng.choice(steps, len(positions)), positions)
    said = {"simulated": Said(scale.nearest(positions), positions, positions * np.nan)}
    labelers = {"simulated": StoredLabeler("simulated")}
    data = replace(data, labelers=labelers, said=said, judge="simulated", seen={})
    family = [] if scale.paired else [f"simulated={min(data.systems)}"]
    context = study(Context(data), seed, n) if n else Context(data)
    rows = list(bias.build(replace(context, options=replace(context.options, family=family))))
    return {
        "a bias is shown": any(each["shown"] for each in rows),
        "an interval leaves out zero": any(each["low"] * each["high"] > 0 for each in rows),
    }


def ratings(context: Context) -> dict[tuple[str, str], Row]:
    rows = leaderboard.build(context.among([]))
    return {(each["metric"], each["system"]): each for each in rows}


def coverage(whole: Context, truth: dict[tuple[str, str], Row], n: int, seed: int) -> Events:
    found = pd.DataFrame(
        {"metric": key[0], "covered": each["low"] <= truth[key]["estimate"] <= each["high"]}
        for key, each in ratings(study(anew(whole, seed), seed, n)).items()
    )
    return {f"{x} covered": share for x, share in found.groupby("metric")["covered"].mean().items()}


def cases() -> Iterator[tuple[str, Callable[[int], Events]]]:
    for name in ("nq301", "qags", "xstest"):
        whole = nq301() if name == "nq301" else of_task(name)
        yield f"Routing, {name}", partial(promises, whole, errors(whole)["estimate"])
    for name, n in (("xstest", 200), ("xstest", 0), ("llmbar", 200)):
        yield f"Bias, {name}, {n or 'all'} labels", partial(accusations, of_task(name), n)
    for n in (1000, 300):
        yield f"Leaderboard, {n} labels", partial(coverage, arena(), ratings(arena()), n)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--only", default="", help="run the cases whose name matches this pattern")
    arguments = parser.parse_args()
    for name, run in cases():
        if re.search(arguments.only, name):
            shares = pd.DataFrame(map(run, range(arguments.draws))).mean()
            print(
                f"{name}: " + "; ".join(f"{x} {share:.1%}" for x, share in shares.items()),
                flush=True,
            )


if __name__ == "__main__":
    main()

"""What `plan` and `simulate` print."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from analysis.audit import Audit
from analysis.context import Context, Options
from analysis.data import StudyData
from analysis.estimators import RATE
from analysis.phrases import count
from analysis.planning.simulating import labelled_population, simulation_tables
from analysis.planning.simulation import Scenario
from analysis.summary import summary
from analysis.tables.planning import Plan
from analysis.tables.table import Table
from study import Design, Study, UserError
from study.design.roles import choose_design
from study.records import NO_JUDGE


@dataclass(frozen=True)
class Printout:
    study: dict[str, Any]
    tables: list[Table]
    parts: list[str | pd.DataFrame]
    """Lines and tables, for a terminal."""
    next_flags: tuple[object, ...] = ()
    """The flags of the `sample` command that a plan leads to."""

    def json(self) -> str:
        warnings = sorted({each.stamp for each in self.tables if each.stamp})
        tables = {table.name: table.records() for table in self.tables}
        document = {"study": self.study, "warnings": warnings, "tables": tables}
        return json.dumps(document, indent=2, allow_nan=False)


def plan_study(
    path: str | os.PathLike[str],
    *,
    budgets: Sequence[int] = (),
    width: float | None = None,
    metric: str | None = None,
    criterion: str | None = None,
    annotators: int = 3,
    seconds: float | None = None,
    **settings: Any,
) -> Printout:
    """`settings` are those of `choose_design`, until a sample has fixed them."""
    with Study.open(path) as study:
        data = StudyData.read(study)
    if settings and data.design:
        raise UserError(
            "The study's sample has fixed the judge, the baseline, --by and --disagreement-share. "
            "Leave them out to plan a top-up."
        )
    context = Context(data.on(criterion or (data.design or Design()).criterion))
    design = data.design or _design(context, **settings)
    plan = Plan(context, context.frame(design), annotators, seconds)
    metric = plan.metric(metric)
    needed = None if width is None else plan.budget_for(width, metric)
    rows = list(plan.rows([*budgets, needed] if needed else budgets))
    table = Table("plan", "Plan", rows, context.basis.source if len(plan.labelled) else None)

    frame = pd.DataFrame(rows)
    shown = frame["metric"].isin(["precision", "kappa", "weighted_kappa", metric])
    frame = frame[shown | frame["labeler"].isna()]
    named = frame["labeler"].fillna("") + " " + frame["metric"].replace(RATE, "rate")
    frame["figure"] = named.str.strip()
    wide = frame.pivot(index=["budget", "hours"], columns="figure", values="estimate")
    lines = [
        _heading(f"The {plan.grounds}", table),
        wide[frame["figure"].unique()].reset_index(),
        f"Hours of work left, for {count(annotators, 'annotator')} together at "
        f"{plan.seconds_per_label:.0f} seconds a label.",
    ]
    if needed:
        lines.append(f"A width of {width} for {metric} takes a sample of {needed:,}.")
    held = len(context.data.sample)
    budget = needed or (budgets[0] if budgets else min(max(200, 2 * held), rows[-1]["budget"]))
    settings |= {"criterion": criterion} if criterion else {}
    flags = [part for name, value in settings.items() for part in (_flag(name), value)]
    step = ("--add", budget - held) if held else ("--n", budget, *flags)
    facts = summary(context) | {"budget_for_width": needed}
    return Printout(facts, [table], lines, step if budget > held else ())


def simulate_study(
    path: str | os.PathLike[str],
    scenario: Scenario,
    options: Options | None = None,
    *,
    draws: int = 2000,
    seed: int = 0,
    judge: str | None = None,
    against: str | None = None,
    by: str | None = None,
) -> Printout:
    with Study.open(path) as study:
        audit = Audit(StudyData.read(study), options)
    drawn, settings = audit.context.data.design, {"seed": seed, "by": by}
    if drawn and judge is None:
        judge, against = drawn.judge, against or drawn.baseline or NO_JUDGE
    tables, share = [], scenario.disagreement_share
    for part in audit.parts:
        data = part.context.data
        design = _design(
            part.context, judge=judge, against=against, disagreement_share=share, **settings
        )
        # The figures are to be compared with this design's baseline, whatever the study's is.
        context = replace(part.context, data=replace(data, baseline=design.baseline or NO_JUDGE))
        population = labelled_population(context, design)
        tables.append(simulation_tables(context, population, scenario, draws, seed))
    merged = [
        replace(same[0], rows=[r for t in same for r in t.rows])
        for same in zip(*tables, strict=True)
    ]
    shown = [
        *(["criterion"] if len(tables) > 1 else []),
        "design",
        "labeler",
        "baseline",
        "table",
        "class",
        "metric",
        "truth",
        "bias",
        "rmse",
        "coverage",
        "width",
    ]
    parts: list[str | pd.DataFrame] = []
    for table in filter(lambda each: each.rows, merged):
        frame = pd.DataFrame(table.rows).filter(shown).fillna({"labeler": "", "class": ""})
        parts += ["", _heading(table.title, table), frame]
    if any(each["truth"] is None for table in merged for each in table.rows):
        parts += ["", "A dash marks a figure that is undefined in this population."]
    facts = audit.summary | {"judge": design.judge, "n": scenario.n + scenario.add, "draws": draws}
    return Printout(facts, merged, parts[1:])


def _design(context: Context, **settings: Any) -> Design:
    data = context.data
    return choose_design(data.task, data.labelers, criterion=data.criterion, **settings)


def _heading(title: str, table: Table) -> str:
    return f"{title} ({table.stamp})" if table.stamp else title


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")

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
from study.design.roles import choose_judge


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
    metric: str = "precision",
    annotators: int = 3,
    seconds: float | None = None,
    **settings: Any,
) -> Printout:
    """`settings` are fields of the `Design` to plan for, until a sample has fixed them."""
    with Study.open(path) as study:
        context = Context(StudyData.read(study))
    if settings and context.data.design:
        raise UserError(
            "The study's sample has fixed the judge, --by and --disagreement-share. "
            "Leave them out to plan a top-up."
        )
    design = context.data.design or _design(context, **settings)
    plan = Plan(context, context.frame(design), annotators, seconds)
    needed = None if width is None else plan.budget_for(width, metric)
    rows = list(plan.rows([*budgets, needed] if needed else budgets))
    table = Table("plan", "Plan", rows, context.basis.source if len(plan.labelled) else None)

    frame = pd.DataFrame(rows)
    frame = frame[frame["metric"].isin([RATE, "precision", "kappa", metric])]
    frame["figure"] = (frame["labeler"] + " " + frame["metric"]).fillna("rate")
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
    by: str | None = None,
) -> Printout:
    with Study.open(path) as study:
        audit = Audit(StudyData.read(study), options)
    drawn, share = audit.context.data.design, scenario.disagreement_share
    judge = judge or (drawn.judge if drawn else None)
    design = _design(audit.context, seed=seed, judge=judge, by=by, disagreement_share=share)
    population, judge = labelled_population(audit.context, design), design.judge
    tables = simulation_tables(audit.context, population, scenario, draws, seed)
    shown = [
        "design",
        "labeler",
        "baseline",
        "metric",
        "truth",
        "bias",
        "rmse",
        "coverage",
        "width",
    ]
    parts: list[str | pd.DataFrame] = []
    for table in filter(lambda each: each.rows, tables):
        frame = pd.DataFrame(table.rows).filter(shown).fillna({"labeler": ""})
        parts += ["", _heading(table.title, table), frame]
    if any(each["truth"] is None for table in tables for each in table.rows):
        parts += ["", "A dash marks a figure that is undefined in this population."]
    facts = audit.summary | {"judge": judge, "n": scenario.n + scenario.add, "draws": draws}
    return Printout(facts, tables, parts[1:])


def _design(context: Context, **settings: Any) -> Design:
    wanted = Design(**settings)
    return replace(wanted, judge=choose_judge(context.data.labelers, wanted.judge, wanted.baseline))


def _heading(title: str, table: Table) -> str:
    return f"{title} ({table.stamp})" if table.stamp else title


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")

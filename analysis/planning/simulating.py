"""`labelaudit simulate`: how each design would fare on a fully labelled study."""

import logging
from math import isnan

import numpy as np
import pandas as pd

from analysis.context import Context
from analysis.phrases import count
from analysis.planning.simulation import DESIGNS, Performance, Population, Scenario, simulate
from analysis.tables.rows import Row, row
from analysis.tables.table import Table
from annotate.sampling import Strata
from annotate.sampling.drawing import check_budget, check_settings
from study import UserError
from study.cells import DISAGREEMENTS, assign_cells
from study.progress import progress
from study.records import ROUGE

_log = logging.getLogger("labelaudit")


def labelled_population(context: Context, judge: str | None, by: str | None = None) -> Population:
    """The chosen group's answers, with their consensus as the truth."""
    data, basis = context.data, context.basis
    members = basis.population & context.whole.members
    evidence = basis.census or basis.evidence
    unlabelled = int(members.sum() - members[evidence.rows].sum())
    if unlabelled or not members.any():
        raise UserError(
            f"Simulation needs a label on every answer, and {unlabelled:,} of {members.sum():,} "
            "have none. Import them with `labelaudit annotate import`, or use `labelaudit plan`."
        )
    usable = members[evidence.rows] & (evidence.outcomes >= 0)
    rows = evidence.rows[usable]
    if len(rows) < members.sum():
        _log.warning("Leaving out %s.", count(members.sum() - len(rows), "open answer"))
    if ROUGE not in data.verdicts or (data.verdicts[ROUGE][rows] < 0).any():
        raise UserError("The cells need ROUGE. Run `labelaudit label STUDY --with rouge` first.")
    verdicts = None if judge is None else data.verdicts[judge][rows]
    return Population(
        assign_cells(data.verdicts[ROUGE][rows], verdicts),
        evidence.outcomes[usable],
        {name: flags[rows] for name, flags in context.flags.items()},
        None if by is None else pd.factorize(data.answers[by].iloc[rows])[0],
        three_classes=context.options.refusals == "exclude",
    )


def simulation_tables(
    context: Context, population: Population, scenario: Scenario, draws: int, seed: int
) -> list[Table]:
    """`simulation` for all designs, and `simulation_comparison` for the paired differences."""
    check_settings(seed=seed, disagreement_share=scenario.disagreement_share)
    for n in (scenario.n, scenario.n + scenario.add):
        check_budget(Strata.cut(population.cells, population.groups), n)
    if unknown := set(scenario.only_sample) - (set(population.flags) - {ROUGE}):
        raise UserError(f"--only-sample takes a labeler other than rouge, not '{min(unknown)}'.")
    designs = list(DESIGNS)
    if not np.isin(population.cells, DISAGREEMENTS).any():
        _log.warning("No judge disagrees with ROUGE, so there is no disagreement design.")
        designs.remove("disagreement")
    figures: list[Row] = []
    differences: list[Row] = []
    with progress("Simulating", draws * len(designs)) as advance:
        for design in designs:
            results = simulate(population, scenario, design, draws, seed, advance)
            for (labeler, baseline, metric), result in results.items():
                keys: Row = {"design": design, "labeler": labeler}
                if baseline is None:
                    figures.append(_row(context, metric, result, keys))
                else:
                    differences.append(_row(context, metric, result, keys | {"baseline": baseline}))
    title = f"{draws:,} samples of {scenario.n + scenario.add:,} from {len(population.cells):,}"
    source = context.basis.source
    return [
        Table("simulation", title, figures, source),
        Table("simulation_comparison", "Paired differences", differences, source),
    ]


def _row(context: Context, metric: str, result: Performance, keys: Row) -> Row:
    notes = []
    if isnan(result.truth):
        notes = ["undefined in this population"]
    elif result.undefined:
        notes = [f"undefined in {count(result.undefined, 'sample')}"]
    return row(
        metric,
        result.mean,
        context.whole,
        notes,
        **keys,
        truth=result.truth,
        bias=result.bias,
        bias_error=result.bias_error,
        rmse=result.rmse,
        coverage=result.coverage,
        width=result.width,
    )

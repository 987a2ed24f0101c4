"""`labelaudit simulate`: how each design would fare on a fully labelled study."""

import logging
from math import isnan

from analysis.basis import evidence_of
from analysis.context import Context
from analysis.estimators import Column
from analysis.estimators.figures import paired
from analysis.estimators.validity import rate, validity
from analysis.phrases import count
from analysis.planning.simulation import (
    DESIGNS,
    Estimand,
    Performance,
    Population,
    Scenario,
    Subject,
)
from analysis.tables.rows import Row, row
from analysis.tables.table import Table
from study import Design, UserError
from study.consensus import NOT_ASKED
from study.design.frame import Frame
from study.progress import progress

_log = logging.getLogger("labelaudit")


def labelled_population(context: Context, design: Design) -> Population:
    """The chosen group's answers that have a consensus, which is the truth."""
    data, outcomes = context.data, context.basis.outcomes
    members = context.basis.population & context.whole.members
    unlabelled = int((outcomes[members] == NOT_ASKED).sum())
    if unlabelled or not members.any():
        raise UserError(
            f"Simulation needs a label on every answer, and {unlabelled:,} of {members.sum():,} "
            "have none. Import them with `labelaudit annotate import`, or use `labelaudit plan`."
        )
    if unsettled := int((outcomes[members] < 0).sum()):
        _log.warning("Leaving out %s.", count(unsettled, "open answer"))
    frame = Frame.cut(design, data.answers[members & (outcomes >= 0)], data.verdicts)
    return Population(frame.strata, evidence_of(frame, frame.rows, len(data.answers)))


def estimands(context: Context, only_sample: tuple[str, ...] = ()) -> dict[Subject, Estimand]:
    """The report's figures, by labeler and baseline."""
    truth, baseline = context.truth, context.baseline
    if unknown := set(only_sample) - (set(context.flags) - {baseline}):
        raise UserError(
            f"--only-sample takes a labeler other than {baseline}, not '{min(unknown)}'."
        )
    columns = {name: Column.of_flags(flags) for name, flags in context.flags.items()}
    columns |= {name: columns[name].as_outcome() for name in only_sample}
    found: dict[Subject, Estimand] = {(None, None): Estimand(rate, [truth])}
    for name, column in columns.items():
        found[name, None] = Estimand(validity, [truth, column])
        if baseline and name != baseline:
            found[name, baseline] = Estimand(paired(validity), [truth, column, columns[baseline]])
    return found


def simulation_tables(
    context: Context, population: Population, scenario: Scenario, draws: int, seed: int
) -> list[Table]:
    """`simulation` for all designs, and `simulation_comparison` for the paired differences."""
    for n in (scenario.n, scenario.n + scenario.add):
        population.strata.check_budget(n)
    designs, wanted = list(DESIGNS), estimands(context, scenario.only_sample)
    if not population.strata.disagrees.any():
        _log.warning("No judge disagrees with the baseline, so there is no disagreement design.")
        designs.remove("disagreement")
    figures: list[Row] = []
    differences: list[Row] = []
    with progress("Simulating", draws * len(designs)) as advance:
        for design in designs:
            results = population.simulate(wanted, scenario, design, draws, seed, advance)
            for ((labeler, baseline), metric), result in results.items():
                keys: Row = {"design": design, "labeler": labeler}
                if baseline is None:
                    figures.append(_row(context, metric, result, keys))
                else:
                    differences.append(_row(context, metric, result, keys | {"baseline": baseline}))
            wanted = {key: each for key, each in wanted.items() if key[1] is None}
    size, source = len(population.strata.of), context.basis.source
    title = f"{draws:,} samples of {scenario.n + scenario.add:,} from {size:,}"
    return [
        Table("simulation", title, figures, source),
        Table("simulation_comparison", "Paired differences", differences, source),
    ]


def _row(context: Context, metric: str, result: Performance, keys: Row) -> Row:
    notes = []
    if isnan(result.truth):
        notes = ["undefined in this population"]
    elif result.undefined:
        notes = [f"undefined or withheld in {count(result.undefined, 'sample')}"]
    names = ("truth", "bias", "bias_error", "rmse", "coverage", "width")
    measured = {name: getattr(result, name) for name in names}
    return row(metric, result.mean, context.whole, notes, **keys, **measured)

"""What to expect of a stopping rule: how often it passes and fails, and after how many labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan

import numpy as np

from analysis.audit import Audit
from analysis.conclusions.requirements import Requirement
from analysis.conclusions.targets import Target
from analysis.estimators import Column, Estimate, contrasted
from analysis.estimators.figures import paired
from analysis.estimators.forecast import normal_looks
from analysis.evidence import Context
from analysis.planning.plan import Plan
from analysis.planning.simulating import to_sample
from analysis.planning.simulation import Estimand, Scenario, Subject
from analysis.tables import MetricSet, Row, row
from study import Design, UserError
from study.design.stopping import DECIDED, TAILS, Outcome, look_sizes, together
from study.progress import progress

_MARGINS = (-0.2, -0.1, 0.0, 0.1, 0.2)
"""The distances of the truth from the bar that a plan goes through."""


def expected_stops(plan: Plan, test: Requirement, budget: int) -> Iterator[Row]:
    """By the true value of a test's figure, from the bounds that the plan expects at each look."""
    context, expectation = plan.context, plan.expectation
    here = (context.criterion.name, context.level)
    target = next((x for x in test.targets if (x.criterion, x.level) == here), None)
    metric_set = target.metric_set(context) if target else None
    if target is None or metric_set is None:
        return
    group, *other = target.subjects(context)
    if other:
        figure = expectation.difference(metric_set, group, other[0])
    else:
        figure = expectation.of_labelers(_paired(target, metric_set), target.labelers, group)
    sizes, labels = np.array(look_sizes(budget)), plan.labels(budget)
    expected = [
        expectation.estimates(figure, labels * size / budget, tail)[target.metric]
        for size, tail in zip(sizes, TAILS, strict=True)
    ]
    for margin in _MARGINS if not any(isnan(x.value + x.low) for x in expected) else ():
        if target.limits[0] <= (truth := round(test.bar + margin, 9)) <= target.limits[1]:
            sides, looks = normal_looks(margin, expected, np.array(TAILS))
            sides = sides if test.bound == "low" else -sides
            found = ((sides > 0).mean(), (sides < 0).mean(), sizes[looks].mean())
            yield from _rows(context, found, test=test.text, truth=truth, budget=budget)


def simulated_stops(
    audit: Audit, tests: Sequence[Requirement], design: Design, scenario: Scenario, runs: int
) -> Iterator[Row]:
    """Over `runs` rounds on a fully labelled study, with the sampler and the estimator in use."""
    targets = [(test, target) for test in tests for target in test.targets]
    prepared = [to_sample(target.part(audit).context, design) for _, target in targets]
    (context, population), wanted = prepared[0], dict[Subject, Estimand]()
    population.strata.check_budget(scenario.n)
    for place, ((test, target), (own, _)) in enumerate(zip(targets, prepared, strict=True)):
        metric_set = target.metric_set(own)
        if metric_set is None or len(own.data.answers) != len(context.data.answers):
            raise UserError(
                f"`simulate` cannot test '{test.text}'. It takes figures of labelers against the "
                "consensus and of the population, all of units or all of answers."
            )
        wanted[(str(place),)] = _estimand(own, target, metric_set, scenario)

    def outcome(test: Requirement, found: Estimate) -> Outcome:
        return "undecided" if isnan(found.value) else test.outcome(found.low, found.high)

    rng, ends = np.random.default_rng(design.seed), []
    with progress("Simulating", runs) as advance:
        for _ in range(runs):
            for size, estimates in population.looks(wanted, scenario, rng, context.seed):
                pairs = zip(targets, estimates, strict=False)
                end = (together([outcome(test, each) for (test, _), each in pairs]), size)
                if end[0] in DECIDED:
                    break
            ends.append((end[0] == "passes", end[0] == "fails", end[1]))
            advance(1)
    test_text = " and ".join(each.text for each in tests)
    return _rows(context, np.mean(ends, axis=0), test=test_text, budget=scenario.n)


def _paired(target: Target, metric_set: MetricSet) -> MetricSet:
    two = len(target.labelers) == 2
    return replace(metric_set, family=paired(metric_set.family)) if two else metric_set


def _estimand(
    context: Context, target: Target, metric_set: MetricSet, scenario: Scenario
) -> Estimand:
    (group, *other), encoding = target.subjects(context), metric_set.encoding
    family, columns = _paired(target, metric_set).family, [encoding.truth]
    for name in target.labelers:
        said = encoding.columns[name]
        columns.append(said.as_outcome() if name in scenario.only_sample else said)
    if not other:
        return Estimand(family, columns, group.members)
    side = Column.of_flags(group.members)
    return Estimand(contrasted(family), [*columns, side], group.members | other[0].members)


def _rows(context: Context, values: Sequence[float], **keys: object) -> Iterator[Row]:
    for metric, value in zip(("passes", "fails", "labels"), values, strict=True):
        yield row(metric, Estimate(value), context.whole, (), context.options.describe, **keys)

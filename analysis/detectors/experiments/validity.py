"""Is-It-Valid: the error of the model as a classifier, beside its error as a generator."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.detectors.experiments.variants import not_run
from analysis.detectors.views import Noted, gaps
from analysis.estimators import Estimate, Units, wilson
from analysis.estimators.is_it_valid import is_it_valid
from analysis.estimators.linearised import mean
from analysis.evidence import Context, Group
from analysis.tables import Row, declare, row
from study.consensus import INCORRECT, encode

_LIMITS = {"miscalibration": (0.0, 1.0), "bound": (-2.0, 2.0)}


@declare(
    "The Is-It-Valid test",
    keys=("variant", "family"),
    columns=("items", "errors"),
    uses_labels=False,
)
def experiment_validity(context: Context) -> Iterator[Row]:
    families: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    notes, chosen = context.data.experiments, context.whole.keys.get("system")
    for note in notes.values():
        if "family" in note and chosen in (None, notes[note["variant"]]["system"]):
            families[note["variant"], note["family"]].append(note)
    if not families:
        raise not_run("validity")
    for (variant, family), items in families.items():
        system = notes[variant]["system"]
        group = Group(system, context.whole.members, {"system": system})
        keys = {"variant": variant, "family": family, "items": len(items)}
        keys["errors"] = len(items[0]["logprobs"]) - 1
        for metric, (estimate, said) in _figures(context, items).items():
            yield row(metric, estimate, group, gaps(estimate) + said, "questions", **keys)


def _figures(context: Context, items: Sequence[dict[str, Any]]) -> Noted:
    size, units = len(items), Units(np.arange(len(items)))
    reduced = is_it_valid(np.array([each["logprobs"] for each in items]))
    # The prompt saw the valid response and one error at random: the same half-and-half mixture.
    mistakes = (np.array([each["accepted"] for each in items]) != [True, False]).mean(axis=1)
    reduced["prompt_classification_error"] = mean(mistakes)
    found: Noted = {}
    for name, each in reduced.items():
        limits = _LIMITS.get(name)
        estimate = units.interval(each, limits) if limits else units.share_interval(each, size)
        found[name] = estimate, []
    if reduced["bound"].value <= 0:
        found["bound"][1].append("not above zero, so it says nothing here")
    return found | {"free_generation_error": _free_error(context, items)}


def _free_error(context: Context, items: Sequence[dict[str, Any]]) -> tuple[Estimate, list[str]]:
    """The share of the model's own answers that are wrong. A refusal is no error."""
    data, notes = context.data, []
    grades = encode(pd.Series([each["grade"] for each in items]))
    if items[0]["family"] == "own":
        rows = np.flatnonzero(data.answers["id"].isin([each["answer"] for each in items]))
        graders = filter(None, (context.roles.judge, *context.roles.judges, *data.labelers))
        grader = next((name for name in graders if (data.verdicts[name][rows] >= 0).any()), None)
        if grader is not None:
            grades, notes = data.verdicts[grader][rows], [f"graded by {grader}"]
    return wilson(int((grades == INCORRECT).sum()), int((grades >= 0).sum())), notes

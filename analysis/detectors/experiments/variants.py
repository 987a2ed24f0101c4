"""An experiment's variants, each with its answers paired to those that it varies."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis.detectors.views import Estimates, attempt
from analysis.estimators import Estimate, Ints, Mask, Units, dense_ranks
from analysis.evidence import Context, Group
from analysis.tables import Declaration, Row, Unavailable, declare, leaves_out, row


@dataclass(frozen=True)
class Variant:
    """A system under another prompt: its answers' `rows`, and those that they varied, `before`."""

    context: Context
    name: str
    facts: Mapping[str, Any]
    rows: Ints
    before: Ints

    def only(self, keep: Mask) -> "Variant":
        return replace(self, rows=self.rows[keep], before=self.before[keep])

    def against(self, other: "Variant") -> "Variant":
        """The same answers, compared with another variant's answers to their questions."""
        places = pd.Index(other.before).get_indexer(self.before)
        return replace(self, before=other.rows[places]).only(places >= 0)

    @cached_property
    def units(self) -> Units:
        """The clusters for intervals, over pairs of an answer and its variant."""
        return Units(dense_ranks(self.context.data.questions[self.rows]))

    def judged(self) -> Iterator[tuple[str, "Variant", list[str]]]:
        """Each labeler that saw the variant, the pairs that it graded, and a note on the rest."""
        for labeler, grades in self.context.data.verdicts.items():
            if (grades[self.rows] >= 0).any():
                both = (grades[self.rows] >= 0) & (grades[self.before] >= 0)
                notes = leaves_out((~both).sum(), "pair", f"verdict from {labeler}")
                yield labeler, self.only(both), notes

    def table(
        self, metrics: Sequence[str], figure: Callable[[], Estimates], notes: list[str], **keys: Any
    ) -> Iterator[Row]:
        """The rows of a figure. A metric's entry `METRIC_before` becomes its key `before`."""
        found = attempt(metrics, figure)
        system = self.facts["system"]
        group = Group(system, self.context.whole.members, {"system": system})
        keys = {"variant": self.name, "condition": self.facts["condition"], **keys}
        for metric in metrics:
            estimate, own = found[metric]
            before, _ = found.get(f"{metric}_before", (Estimate(), []))
            beside: Row = {"before": before.value, "answers": len(self.rows)}
            yield row(metric, estimate, group, [*own, *notes], "questions", **keys, **beside)


def declare_variants(title: str, keys: Sequence[str], columns: Sequence[str] = ()) -> Declaration:
    """`declare` for a table of `Variant.table` rows. A variant is named for its condition."""
    return declare(
        title,
        keys=("variant", *keys),
        across=None,
        columns=(*columns, "before", "answers"),
        unprinted=["condition"],
        uses_labels=False,
    )


def variants(context: Context, *experiments: str) -> list[Variant]:
    """The variants that have answers within the chosen subgroup, oldest first."""
    data, found, nobody = context.data, [], np.zeros(0, dtype=np.int64)
    of_system = data.answers.groupby("system").indices if data.experiments else {}
    for name, facts in data.experiments.items():
        if name not in data.systems or facts.get("experiment") not in experiments:
            continue
        rows, originals = of_system.get(name, nobody), of_system.get(facts["system"], nobody)
        # Every kind of variant has the system's name before an id that its original also has.
        ids = data.answers["id"].iloc[rows].str.slice(len(name) + 1)
        prefix = "" if facts["experiment"] == "repetition" else f"{facts['system']}:"
        places = pd.Index(data.answers["id"].iloc[originals]).get_indexer(prefix + ids)
        before, members = originals[places], context.whole.members
        variant = Variant(context, name, facts, rows, before)
        variant = variant.only((places >= 0) & (members[before] | members[rows]))
        if len(variant.rows):
            found.append(variant)
    if not found:
        raise not_run(experiments[0])
    return found


def not_run(experiment: str) -> Unavailable:
    return Unavailable(f"not run yet: `labelaudit experiment {experiment} STUDY`")

"""The interval widths to expect, if the labels came out exactly at their expected shares."""

from dataclasses import replace

import numpy as np

from analysis.estimators.doubt import Result
from analysis.estimators.estimate import Floats, Ints, ratio
from analysis.estimators.figures import Family
from analysis.estimators.tally import Tally


def expected_widths(
    unlabelled: Tally, family: Family, shares: Floats, cell: Ints, size: Ints, labels: Ints
) -> dict[str, float]:
    """`shares` is cells x outcomes; `cell`, `size` and `labels` have one entry per stratum."""
    sizes, labelled = np.bincount(cell, size), np.bincount(cell, labels)
    effective = ratio(sizes**2, np.bincount(cell, size**2 / np.maximum(labels, 1)))
    of_cell = unlabelled.size / sizes[unlabelled.cell]
    expected = replace(
        unlabelled,
        labelled=labelled[unlabelled.cell] * of_cell,
        effective=effective[unlabelled.cell] * of_cell,
        shares=shares[unlabelled.cell],
        borrowed=np.zeros_like(unlabelled.borrowed),
    )
    result = Result(expected, family(*expected.values))
    return {metric: result[metric].high - result[metric].low for metric in result.figures}

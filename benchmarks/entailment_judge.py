"""Measure the entailment judge against the published human labels of QAGS and FaithBench.

Needs LABELAUDIT_DATA. Nothing in the judge was tuned on either set.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from benchmarks.labelled_data import data_folder
from judge import Case
from judge.metrics.neural import MODEL, entailment
from judge.protocol import Metric

RESAMPLES = 1000
# Which summaries people found faithful, and a published detector's score to set beside ours.
SETS: dict[str, tuple[Callable[[pd.DataFrame], pd.Series], str]] = {
    "qags": (lambda items: items["human_score"] == 1, "unieval"),
    "faithbench": (lambda items: items["human_worst"].isin(["Consistent", "Benign"]), "hhem_2_1"),
}


def figures(items: pd.DataFrame, column: str) -> tuple[float, float]:
    faithful, scores = items["faithful"], items[column]
    return cohen_kappa_score(faithful, scores >= 0.5), roc_auc_score(faithful, scores)


def measure(name: str, judge: Metric, size: int | None) -> None:
    faithful, published = SETS[name]
    items = pd.read_csv(data_folder(name) / "items.csv").sample(frac=1, random_state=0)[:size]
    cases = [
        Case(row.id, "", (), row.summary, fields={"context": row.source})
        for row in items.itertuples()
    ]
    start = time.process_time()
    scores = [verdict.score for batch in judge.label(cases) for verdict in batch]
    print(f"{name}: {len(items)} answers, {time.process_time() - start:.0f} CPU seconds")
    items = items.assign(faithful=faithful(items), entailment=scores)
    # Summaries of one source are alike, so the intervals resample sources.
    sources = list(items.groupby("source").indices.values())
    picks = np.random.default_rng(0).integers(len(sources), size=(RESAMPLES, len(sources)))
    resampled = [items.iloc[np.concatenate([sources[at] for at in pick])] for pick in picks]
    for column in ("entailment", published):
        kappa, auroc = figures(items, column)
        low, high = np.percentile([figures(each, column) for each in resampled], [2.5, 97.5], 0)
        print(
            f"  {column:<11} kappa {kappa:.2f} ({low[0]:.2f} to {high[0]:.2f})  "
            f"AUROC {auroc:.2f} ({low[1]:.2f} to {high[1]:.2f})",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--size", type=int, help="a seeded random subset of each set; else all")
    parser.add_argument("--sets", nargs="+", choices=list(SETS), default=list(SETS))
    options = parser.parse_args()
    judge = entailment(options.model)
    for name in options.sets:
        measure(name, judge, options.size)


if __name__ == "__main__":
    main()

"""Measure the local judge's kappa against the published human labels of NQ301 and EVOUNA.

Needs LABELAUDIT_DATA. A hash of the question splits both sets alike: the judge's rules and weights
come from the tuning half, and the other half is held out.
"""

import argparse
import csv
import json
import os
import random
import sys
import zlib
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from backends.encoder import YesNo
from judge import Case, make_labeler
from judge.short_answers.local_judge import MODEL, Doubt, apply_rules, judge_locally

EVOUNA_MEASURED = 1000
EVOUNA_FOR_MODEL_WEIGHTS = 400
RESAMPLES = 1000


class Example(NamedTuple):
    case: Case
    accepted: bool
    for_tuning: bool


def read_examples(folder: Path) -> list[Example]:
    votes: dict[str, Counter[bool]] = defaultdict(Counter)
    with (folder / "labels.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            votes[row["id"]][row["label"] == "correct"] += 1
    with (folder / "answers.csv").open(encoding="utf-8", newline="") as file:
        return [
            Example(
                Case(row["id"], row["question"], json.loads(row["references"]), row["answer"]),
                votes[row["id"]][True] > votes[row["id"]][False],
                zlib.crc32(" ".join(row["question"].lower().rstrip("?").split()).encode()) % 2 == 0,
            )
            for row in csv.DictReader(file)
        ]


class KeptOdds:
    """The model's log odds by prompt, kept in a file if one is named."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._model = cache(lambda: YesNo(MODEL))
        self.known: dict[str, float] = {}
        if path and path.exists():
            self.known = json.loads(path.read_text(encoding="utf-8"))

    def __call__(self, prompts: list[str]) -> list[float]:
        if new := [prompt for prompt in prompts if prompt not in self.known]:
            odds = self._model().log_odds([[prompt] for prompt in new])
            self.known.update(zip(new, odds.tolist(), strict=True))
            if self._path:
                self._path.write_text(json.dumps(self.known), encoding="utf-8")
        return [self.known[prompt] for prompt in prompts]


def kappa(counts: Any) -> Any:
    """Cohen's kappa from the counts of (no, no), (no, yes), (yes, no), (yes, yes)."""
    a, b, c, d = counts.T
    return 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))


def measure(title: str, examples: list[Example], odds: KeptOdds) -> float:
    cases = [example.case for example in examples]
    columns = [
        *(
            [verdict for batch in make_labeler(spec).label(cases) for verdict in batch]
            for spec in ("rouge", "containment")
        ),
        judge_locally(cases, odds),
    ]
    _, question = np.unique([case.question for case in cases], return_inverse=True)
    counts = np.zeros((len(columns), question.max() + 1, 4))
    for table, verdicts in zip(counts, columns, strict=True):
        for row, example, verdict in zip(question, examples, verdicts, strict=True):
            table[row, 2 * example.accepted + (verdict.verdict == "correct")] += 1
    rouge, containment, local = kappa(counts.sum(1))
    # Answers to one question are alike, so the interval resamples questions.
    resampled = np.random.default_rng(0).choice(counts[-1], (RESAMPLES, len(counts[-1])))
    low, high = np.percentile(kappa(resampled.sum(1)), [2.5, 97.5])
    print(
        f"{title:<26}{len(cases):>8,}{rouge:>7.3f}{containment:>13.3f}{local:>7.3f}"
        f"  {low:.3f} to {high:.3f}"
    )
    return float(local)


def doubts(examples: list[Example]) -> list[tuple[Doubt, bool]]:
    rulings = [(apply_rules(example.case), example.accepted) for example in examples]
    return [(ruling, accepted) for ruling, accepted in rulings if isinstance(ruling, Doubt)]


def fit(for_words: list[Example], for_model: list[Example], odds: KeptOdds) -> None:
    from sklearn.linear_model import LogisticRegression

    def show(name: str, rows: list[tuple[Any, bool]]) -> None:
        model = LogisticRegression().fit(*map(np.array, zip(*rows, strict=True)))
        weights = np.r_[model.intercept_, model.coef_[0]].round(2)
        print(f"{name} = {tuple(weights.tolist())}  # {len(rows):,} answers")

    every = doubts(for_words)
    show("PHRASE_WEIGHTS", [(d.clues, accepted) for d, accepted in every if d.is_phrase])
    show("SENTENCE_WEIGHTS", [(d.clues, accepted) for d, accepted in every if not d.is_phrase])
    # These rest on the two above as they stand in judge/local.py: fit again after changing them.
    unclear = [(d, accepted) for d, accepted in doubts(for_model) if d.needs_model]
    odds([prompt for doubt, _ in unclear for prompt in doubt.prompts])
    show("MODEL_WEIGHTS", [((d.by_words, d.entailment(odds.known)), ok) for d, ok in unclear])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a JSON file that keeps the model's outputs")
    parser.add_argument(
        "--fit", action="store_true", help="print weights fitted on the tuning half"
    )
    options = parser.parse_args()
    if "LABELAUDIT_DATA" not in os.environ:
        sys.exit("Set LABELAUDIT_DATA to the folder that holds nq301/ and evouna-nq/.")
    data, odds = Path(os.environ["LABELAUDIT_DATA"]), KeptOdds(options.cache)
    nq301, evouna = read_examples(data / "nq301"), read_examples(data / "evouna-nq")
    nq301_tuning, evouna_tuning = ([e for e in some if e.for_tuning] for some in (nq301, evouna))
    if options.fit:
        some = random.Random(0).sample(evouna_tuning, EVOUNA_FOR_MODEL_WEIGHTS)
        fit(nq301_tuning + evouna_tuning, nq301_tuning + some, odds)
        return
    print(f"{'Kappa':<26}{'answers':>8}{'rouge':>7}{'containment':>13}{'local':>7}  95%")
    measure("NQ301, tuning half", nq301_tuning, odds)
    measure("NQ301, held-out half", [e for e in nq301 if not e.for_tuning], odds)
    whole = measure("NQ301, all", nq301, odds)
    held_out = random.Random(0).sample([e for e in evouna if not e.for_tuning], EVOUNA_MEASURED)
    measure("EVOUNA, held-out, random", held_out, odds)
    print(f"The local judge's kappa on all of NQ301: {whole:.3f}")


if __name__ == "__main__":
    main()

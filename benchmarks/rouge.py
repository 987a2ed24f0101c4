"""Time our ROUGE against rouge-score on the EVOUNA answers, and check that the scores are equal.

Needs LABELAUDIT_DATA. Both sides are timed in processor seconds, ours from an empty stem cache.
"""

import csv
import json
import os
import sys
import time
from pathlib import Path

import regex
from rouge_score.rouge_scorer import RougeScorer

from judge.metrics.overlap import rouge_l

OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\p{Common}\p{Inherited}]")
ANSWERS_PER_TURN = 250


def main() -> None:
    if "LABELAUDIT_DATA" not in os.environ:
        sys.exit("Set LABELAUDIT_DATA to the folder that holds evouna-nq/answers.csv.")
    path = Path(os.environ["LABELAUDIT_DATA"], "evouna-nq", "answers.csv")
    with path.open(encoding="utf-8", newline="") as file:
        cases = [(row["answer"], json.loads(row["references"])) for row in csv.DictReader(file)]

    scorer = RougeScorer(["rougeL"], use_stemmer=True)
    ours: list[float] = []
    theirs: list[float] = []
    our_seconds = their_seconds = 0.0
    # In turns, so that a change in the machine's load meets both sides alike.
    for first in range(0, len(cases), ANSWERS_PER_TURN):
        some = cases[first : first + ANSWERS_PER_TURN]
        start = time.process_time()
        ours += [rouge_l(answer, references) for answer, references in some]
        middle = time.process_time()
        theirs += [scorer.score_multi(refs, answer)["rougeL"].fmeasure for answer, refs in some]
        our_seconds += middle - start
        their_seconds += time.process_time() - middle

    latin = [not OTHER_SCRIPT.search(" ".join([answer, *refs])) for answer, refs in cases]
    equal = sum(a == b for a, b, counts in zip(ours, theirs, latin, strict=True) if counts)
    print(f"{'':<12}{'seconds':>9}{'answers/s':>11}")
    for name, seconds in (("rouge-score", their_seconds), ("labelaudit", our_seconds)):
        print(f"{name:<12}{seconds:>9.2f}{len(cases) / seconds:>11,.0f}")
    print(f"Equal scores: {equal:,} of {sum(latin):,} Latin-script answers ({len(cases):,} in all)")
    if equal != sum(latin):
        sys.exit("The scores differ.")
    print(f"Times faster than rouge-score: {their_seconds / our_seconds:.1f}")


if __name__ == "__main__":
    main()

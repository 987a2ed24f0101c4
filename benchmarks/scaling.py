"""Time and memory of `sample` and the report as a study grows tenfold.

    python benchmarks/scaling.py [--answers 100000]

The answers and labels are synthetic. The last word is the largest growth of any of them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.render.terminal import columns
from study import Annotator, Answer, Label, Question, Score, StoredLabeler, Study, Verdict
from study.records import GRADES, ROUGE

_BATCH = 50_000


def build(path: Path, size: int) -> None:
    """Two systems, ROUGE, a judge and one detector. Odd-numbered answers are hallucinations."""
    rng = np.random.default_rng(0)
    with Study.open(path, create=True) as study, study.transaction():
        study.verdicts.add_labeler(StoredLabeler(ROUGE, "metric", {"threshold": 0.3}))
        study.verdicts.add_labeler(StoredLabeler("judge"))
        study.scores.add_detector("detector", {})
        for start in range(0, size, _BATCH):
            numbers = np.arange(start, min(start + _BATCH, size))
            ids, wrong = [str(number) for number in numbers], numbers % 2
            study.answers.add(
                [
                    Answer(
                        str(n), Question(str(n // 4), "q", ("r",)), "a " * (n % 9), "ab"[n % 4 // 2]
                    )
                    for n in numbers.tolist()
                ]
            )
            for labeler, noise in ((ROUGE, 0.5), ("judge", 0.3)):
                scores = np.clip(0.6 * (1 - wrong) + rng.normal(0, noise, len(ids)), 0, 1).tolist()
                study.verdicts.add(
                    labeler,
                    (Verdict(i, GRADES[s < 0.3], s) for i, s in zip(ids, scores, strict=True)),
                )
            study.scores.add("detector", map(Score, ids, rng.normal(wrong).tolist()))


def label(path: Path) -> None:
    with Study.open(path) as study:
        for name in "xyz":
            study.labels.add_annotator(Annotator(name, "simulated"))
            study.labels.add(Label(i, name, GRADES[int(i) % 2]) for i in study.sample.table()["id"])


def measure(*words: object) -> tuple[float, float]:
    """A command's seconds and peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "labelaudit", *map(str, words)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    per_mb = 2**20 if sys.platform == "darwin" else 2**10
    return time.perf_counter() - start, usage.ru_maxrss / per_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=100_000, help="the smaller study's size")
    small = parser.parse_args().answers
    rows = []
    for size in (small, 10 * small):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder)
            build(path, size)
            rows.append(("sample", size, *measure("sample", path, "--n", 200)))
            label(path)
            rows.append(("report", size, *measure("report", path)))
            rows.append(("report, all tables", size, *measure("report", path, "--format", "json")))
    table = pd.DataFrame(rows, columns=["command", "answers", "seconds", "MB"])
    print(columns(table.sort_values("command", kind="stable"), seconds="{:.1f}", MB="{:,.0f}"))
    sides = table.groupby("command")[["seconds", "MB"]]
    print(f"Largest growth: {(sides.last() / sides.first()).max(axis=None):.1f}")


if __name__ == "__main__":
    main()

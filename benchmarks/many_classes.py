"""The JSON report on many classes, a fine scale and many criteria, against that on five classes.

    python -m benchmarks.many_classes [--describe KIND]

Each study is simulated: 2,000 answers of two systems, two labelers, and three annotators' labels on
a sample of 200. Times are processor seconds. The last word is the largest ratio.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.render.terminal import columns
from benchmarks.labelled_data import run_command
from study import Study

_ANSWERS, _SAMPLED = 2000, 200
CASES = {
    "5 classes": (5, 1),
    "20 classes": (20, 1),
    "50 classes": (50, 1),
    "a 0..100 scale": (None, 1),
    "20 criteria": (2, 20),
}
"""Each case's classes, or None for the scale, and its criteria."""


def build(folder: Path, classes: int | None, criteria: int) -> Path:
    rng, study, shape = np.random.default_rng(0), folder / "study", (_ANSWERS, criteria)
    truth = rng.integers(classes or 101, size=shape)

    def given(errors: float) -> pd.Series:
        """Values by answer and criterion that err so often, or on the scale so far."""
        if classes is None:
            values = np.clip(truth + rng.normal(0, 50 * errors, shape), 0, 100).round().astype(int)
            return pd.Series(values.ravel())
        values = np.where(rng.random(shape) < errors, rng.integers(classes, size=shape), truth)
        return "c" + pd.Series(values.ravel()).astype(str)

    ids, asked = np.divmod(np.arange(truth.size), criteria)
    keys = pd.DataFrame({"id": ids, "criterion": [f"k{each}" for each in asked]})
    texts = {"question": ids // 2, "system": ids % 2, "answer": ["a " * (x % 9 + 1) for x in ids]}
    folder.mkdir()
    answers = keys.assign(**texts, judge=given(0.2), other=given(0.3))
    answers.to_csv(folder / "answers.csv", index=False)
    scale = "scale = [0, 100]"
    if classes:
        scale = f'classes = {[f"c{each}" for each in range(classes)]}\nflag = ["c0"]'
    declared = (f'[[criteria]]\nname = "k{each}"\n{scale}\n' for each in range(criteria))
    (folder / "task.toml").write_text("\n".join(declared))
    flags = ("--task", str(folder / "task.toml"), "--verdicts", "judge,other")
    run_command("import", str(study), str(folder / "answers.csv"), *flags)
    run_command("sample", str(study), "--n", str(_SAMPLED))
    with Study.open(study) as opened:
        sampled = keys["id"].astype(str).isin(opened.sample.drawn()["id"])
    labels = (keys.assign(annotator=name, label=given(0.15))[sampled] for name in "abc")
    pd.concat(labels).to_csv(folder / "labels.csv", index=False)
    run_command(
        "annotate", "import", str(study), str(folder / "labels.csv"), "--source", "simulated"
    )
    return study


def measured(study: Path, describe: str) -> tuple[float, float]:
    """The report's seconds, and its peak memory in MB."""
    flags = ["--format", "json", "--describe", describe]
    command = [sys.executable, "-m", "labelaudit", "report", str(study), *flags]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"The report on {study} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--describe", default="questions")
    describe = parser.parse_args().describe
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            (name, *measured(build(Path(scratch, str(at)), *case), describe))
            for at, (name, case) in enumerate(CASES.items())
        ]
    table = pd.DataFrame(rows, columns=["study", "seconds", "MB"])
    table["ratio"] = table["seconds"] / table["seconds"][0]
    print(columns(table, seconds="{:.1f}", MB="{:.0f}", ratio="{:.1f}"))
    print(f"Largest ratio: {table['ratio'].max():.1f}")


if __name__ == "__main__":
    main()

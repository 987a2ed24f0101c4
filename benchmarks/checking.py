"""`check` on 1,000 rows of NQ301, against importing pandas.

    python -m benchmarks.checking [--rounds 7]

Each figure is the least processor time of any round, over that of `python -c 'import pandas'`.
"""

import argparse
import os
import tempfile
import time
from itertools import product
from pathlib import Path

import pandas as pd

import labelaudit
from analysis.render.terminal import columns
from benchmarks.commands import seconds


def called(frame: pd.DataFrame, labels: list[str]) -> tuple[float, float]:
    """The seconds of a call, and of that and reading its conclusions."""
    began = time.process_time()
    tables, ended = labelaudit.check(frame, verdicts="gpt4", labels=labels), time.process_time()
    assert tables.conclusions
    return ended - began, time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds, data = parser.parse_args().rounds, Path(os.environ["LABELAUDIT_DATA"], "nq301")
    labels = pd.read_csv(data / "labels.csv").pivot(index="id", columns="annotator", values="label")
    frame = pd.read_csv(data / "answers.csv", keep_default_na=False).join(labels, on="id")[:1000]
    passes = frame.drop(columns="references").replace({"correct": "pass", "incorrect": "fail"})
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for (task, table), many in product({"pass-fail": passes, "qa": frame}.items(), (1, 3)):
            table.to_csv(file := Path(scratch, "rows.csv"), index=False)
            people = list(labels)[:many]
            flags = ("--verdicts", "gpt4", "--labels", ",".join(people))
            times = [
                (
                    seconds(("-m", "labelaudit", "check", file, *flags)),
                    seconds(("-c", "import pandas")),
                    *called(table, people),
                )
                # The first round caches the bytecode, and makes the first call.
                for _ in range(rounds + 1)
            ]
            command, peer, *later = map(min, zip(*times[1:], strict=True))
            rows.append((task, many, peer, *(each / peer for each in (command, *later))))
    names = ["task", "annotators", "pandas, seconds", "command", "later call", "with conclusions"]
    print(columns(pd.DataFrame(rows, columns=names), **dict.fromkeys(names[2:], "{:.2f}")))
    print(f"Largest ratio of the command: {max(row[3] for row in rows):.1f}")


if __name__ == "__main__":
    main()

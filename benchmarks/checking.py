"""`check` on 1,000 rows of NQ301, against importing pandas.

    python -m benchmarks.checking [--rounds 7]

Times are the least processor seconds of any round. A call includes reading its conclusions.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import labelaudit
from analysis.render.terminal import columns
from benchmarks.commands import seconds

_IMPORT = "import time; t = time.process_time(); import pandas; print(time.process_time() - t)"


def called(frame: pd.DataFrame, labels: list[str]) -> float:
    began = time.process_time()
    assert labelaudit.check(frame, verdicts="gpt4", labels=labels).conclusions
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds, data = parser.parse_args().rounds, Path(os.environ["LABELAUDIT_DATA"], "nq301")
    labels = pd.read_csv(data / "labels.csv").pivot(index="id", columns="annotator", values="label")
    frame = pd.read_csv(data / "answers.csv", keep_default_na=False).join(labels, on="id")[:1000]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        frame.to_csv(file := Path(scratch, "rows.csv"), index=False)
        for people in (list(labels)[:1], list(labels)):
            flags = ("--verdicts", "gpt4", "--labels", ",".join(people))
            times = [
                (
                    seconds(("-m", "labelaudit", "check", file, *flags)),
                    seconds(("-c", "import pandas")),
                    called(frame, people),
                    float(subprocess.check_output([sys.executable, "-c", _IMPORT])),
                )
                # The first round caches the bytecode, and makes the first call.
                for _ in range(rounds + 1)
            ]
            least = list(map(min, zip(*times[1:], strict=True)))
            rows += [("command", len(people), *least[:2]), ("later call", len(people), *least[2:])]
    table = pd.DataFrame(rows, columns=["work", "annotators", "seconds", "import pandas"])
    print(columns(table.assign(ratio=table["seconds"] / table["import pandas"]), ratio="{:.2f}"))


if __name__ == "__main__":
    main()

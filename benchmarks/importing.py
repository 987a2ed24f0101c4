"""`labelaudit import` against pandas' `read_csv` and `to_sql`, and on ten times the answers."""

import argparse
import csv
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from study import Study

SYSTEMS = 5
OURS = "from labelaudit.cli import main; main()"
PANDAS = (
    "import sqlite3, sys, pandas; "
    "pandas.read_csv(sys.argv[2]).to_sql('answer', sqlite3.connect(sys.argv[1]))"
)
LETTERS = "abcdefghijklmnopqrstuvwxyz"


class Measured(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def write_answers(file: Path, count: int) -> None:
    """Made-up answers of 1 to 30 words, with a verdict and a score, and no ids to lean on."""
    rng = random.Random(0)
    words = ["".join(rng.choices(LETTERS, k=rng.randint(2, 9))) for _ in range(20_000)]

    def phrase(least: int, most: int) -> str:
        return " ".join(rng.choices(words, k=rng.randint(least, most)))

    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(["system", "question", "references", "answer", "judge", "doubt"])
        for _ in range(count // SYSTEMS):
            question, references = phrase(6, 12), [phrase(1, 3), phrase(1, 3)]
            for system in range(SYSTEMS):
                right = rng.random() < 0.6
                answer = f"{references[0]} {phrase(0, 27)}" if right else phrase(1, 30)
                verdict = "correct" if right else "incorrect"
                row = [f"system{system}", question, json.dumps(references), answer, verdict]
                writer.writerow([*row, rng.random()])


def measure(scratch: Path, code: str, *arguments: object) -> Measured:
    """One fresh Python. Both sides keep their bytecode, as an installed package does."""
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-c", code, *map(str, arguments)]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    if status:
        sys.exit(f"This failed: {shlex.join(command)}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measured(wall, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def compare(scratch: Path, count: int, rounds: int) -> tuple[Measured, Measured]:
    """Ours and pandas', in turns, with the least of each figure."""
    file, folder, plain = scratch / "answers.csv", scratch / "study", scratch / "plain.sqlite"
    write_answers(file, count)
    ours, theirs = [], []
    for _ in range(rounds):
        flags = ("--verdicts", "judge", "--scores", "doubt")
        ours.append(measure(scratch, OURS, "import", folder, file, *flags))
        theirs.append(measure(scratch, PANDAS, plain, file))
        with Study.open(folder) as study:
            if study.verdicts.coverage("rouge") != (count, count):
                sys.exit(f"The study does not hold {count:,} answers, each with ROUGE's verdict.")
        shutil.rmtree(folder)
        plain.unlink()
    return least(ours), least(theirs)


def least(runs: list[Measured]) -> Measured:
    return Measured(*map(min, zip(*runs, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=100_000, help="the smaller size")
    parser.add_argument("--rounds", type=int, default=5, help="at the smaller size")
    arguments = parser.parse_args()
    count = arguments.answers // SYSTEMS * SYSTEMS
    with tempfile.TemporaryDirectory() as scratch:
        small = compare(Path(scratch), count, arguments.rounds)
        large = compare(Path(scratch), 10 * count, 1)
    print(f"{'':<10} {'answers':>10} {'seconds':>8} {'CPU seconds':>12} {'peak MB':>8}")
    for size, sides in ((count, small), (10 * count, large)):
        for name, (wall, cpu, megabytes) in zip(("labelaudit", "pandas"), sides, strict=True):
            print(f"{name:<10} {size:>10,} {wall:>8.1f} {cpu:>12.2f} {megabytes:>8.0f}")
    (ours, theirs), growth = small, large[0].cpu / small[0].cpu
    print(f"CPU time for ten times the answers, as a multiple: {growth:.1f}")
    print(f"Time as a multiple of pandas': {ours.wall / theirs.wall:.1f}")
    print(f"CPU time as a multiple of pandas': {ours.cpu / theirs.cpu:.1f}")


if __name__ == "__main__":
    main()

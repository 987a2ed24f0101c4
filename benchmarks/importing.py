"""How the time and memory of `labelaudit import` grow from 100,000 to 1,000,000 answers."""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from study import Study

SYSTEMS = 5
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


def measure(count: int) -> Measured:
    with tempfile.TemporaryDirectory() as scratch:
        file, folder = Path(scratch, "answers.csv"), Path(scratch, "study")
        write_answers(file, count)
        command = [sys.executable, "-c", "from labelaudit.cli import main; main()", "import"]
        command += [str(folder), str(file), "--verdicts", "judge", "--scores", "doubt"]
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        if status:
            sys.exit(f"The import of {count:,} answers failed.")
        with Study.open(folder) as study:
            if study.answers.count() != count:
                sys.exit(f"The study holds {study.answers.count():,} answers, not {count:,}.")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measured(wall, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=100_000, help="the smaller size")
    count = parser.parse_args().answers // SYSTEMS * SYSTEMS
    small, large = measure(count), measure(10 * count)
    print(f"{'answers':>10} {'seconds':>8} {'CPU seconds':>12} {'peak MB':>8}")
    for size, each in ((count, small), (10 * count, large)):
        print(f"{size:>10,} {each.wall:>8.1f} {each.cpu:>12.1f} {each.megabytes:>8.0f}")
    print(f"CPU time for ten times the answers, as a multiple: {large.cpu / small.cpu:.1f}")
    print(f"Time for ten times the answers, as a multiple: {large.wall / small.wall:.1f}")


if __name__ == "__main__":
    main()

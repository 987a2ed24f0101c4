"""The small commands against importing pandas, and a wide study's report against a usual one's.

    python -m benchmarks.commands [--rounds 5]

Times are the least processor seconds of any round, with Python's start and its bytecode cached.
The wide studies are synthetic. The last word is the largest ratio.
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
from annotate.sampling import draw_sample
from study import Annotator, Answer, Label, Question, StoredLabeler, Study, Verdict
from study.records import GRADES, ROUGE

_SAMPLED, _VOTES = 400, 3
_Words = tuple[object, ...]
_PANDAS = ("-c", "import pandas")


def build(
    path: Path, judges: int = 3, systems: int = 5, annotators: int = 3, answers: int = 15_000
) -> Path:
    """Each sampled answer has three votes, from annotators who take turns."""
    rng = np.random.default_rng(0)
    wrong = rng.random(answers) < 0.4

    def slipping(share: float) -> list[int]:
        return list(map(int, wrong ^ (rng.random(answers) < share)))

    with Study.open(path, create=True) as study:
        questions = (Question(str(n // systems), "q", ("r",)) for n in range(answers))
        study.answers.add(
            [Answer(str(n), q, "a " * (n % 9), f"s{n % systems}") for n, q in enumerate(questions)]
        )
        rouge = StoredLabeler(ROUGE, "metric", {"threshold": 0.3})
        for labeler in (rouge, *(StoredLabeler(f"judge{n}") for n in range(judges))):
            study.verdicts.add_labeler(labeler)
            said = enumerate(slipping(0.25 if labeler is rouge else 0.1))
            study.verdicts.add(labeler.name, (Verdict(str(n), GRADES[x], 1 - x) for n, x in said))
        draw_sample(study, _SAMPLED)
        for n in range(annotators):
            study.labels.add_annotator(Annotator(f"w{n}", "simulated"))
        votes = [slipping(0.07) for _ in range(_VOTES)]
        study.labels.add(
            Label(id_, f"w{who}", GRADES[said[int(id_)]])
            for id_ in study.sample.table()["id"]
            for who, said in zip(rng.permutation(annotators), votes, strict=False)
        )
    return path


def seconds(words: _Words) -> float:
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    before = os.times()
    command = [sys.executable, *map(str, words)]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds, ours = parser.parse_args().rounds, ("-m", "labelaudit")
    with tempfile.TemporaryDirectory() as scratch:
        folder, published = Path(scratch), Path(os.environ["LABELAUDIT_DATA"], "nq301", "original")
        example = folder / "nq301"
        seconds((*ours, "example", "nq301", example, "--from", published))
        usual = (*ours, "report", build(folder / "usual"))
        cases: dict[str, tuple[_Words, _Words]] = {
            "status": ((*ours, "status", example), _PANDAS),
            "report": ((*ours, "report", example), _PANDAS),
            "report --format json": ((*ours, "report", example, "--format", "json"), _PANDAS),
        }
        for what, many in (("judges", 30), ("systems", 50), ("annotators", 300)):
            wide = build(folder / what, **{what: many})
            cases[f"report, {many} {what}"] = (*ours, "report", wide), usual
        commands = list(dict.fromkeys(each for pair in cases.values() for each in pair))
        # The first round caches the bytecode.
        times = [[seconds(each) for each in commands] for _ in range(rounds + 1)]
    least = dict(zip(commands, np.min(times[1:], axis=0), strict=True))
    rows = [(name, least[own], least[peer]) for name, (own, peer) in cases.items()]
    table = pd.DataFrame(rows, columns=["work", "seconds", "against"])
    table["ratio"] = table["seconds"] / table["against"]
    print(columns(table, seconds="{:.2f}", against="{:.2f}", ratio="{:.1f}"))
    print(f"Largest ratio: {table['ratio'].max():.1f}")


if __name__ == "__main__":
    main()

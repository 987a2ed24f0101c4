"""How often the detector tables' 95% intervals hold the truth, by simulation.

    python benchmarks/detector_coverage.py [--draws 1000]

Each draw makes a new study (questions, answers, verdicts, a two-arm sample and its labels) and
reads the real tables. The truth is scikit-learn's and SciPy's figure on 200,000 answers of the same
kind. The last word printed is the worst coverage.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import average_precision_score, roc_auc_score

from analysis.audit import Audit
from analysis.evidence.data import StudyData
from analysis.evidence.groups import ALL
from study import Annotator, Design, StoredLabeler, System
from study.consensus import Said
from study.design.frame import Frame, no_sample
from study.records import GRADES
from study.task import QA

Key = tuple[str, str, str, str]
"""Table, metric (with its measure), labeler and baseline."""

TABLES = ("detectors", "detector_changes", "length_baseline", "length_correlation")
_TRUTH_ANSWERS = 200_000


@dataclass(frozen=True)
class Scenario:
    name: str
    questions: int
    answers_each: int = 1
    rate: float = 0.45
    signal: float = 1.0
    """How far a hallucination's score lies above the others, in standard deviations."""
    labels: int = 200
    tied: bool = False


SCENARIOS = (
    Scenario("five answers a question", 300, 5),
    Scenario("100 labels", 1000, labels=100),
    Scenario("strong detector", 1000, signal=2.5),
    Scenario("useless detector", 1000, signal=0.0),
    Scenario("92% wrong", 300, rate=0.92, labels=100),
    Scenario("10% wrong", 1000, rate=0.1),
    Scenario("tied scores", 500, tied=True),
)


def answers(scenario: Scenario, questions: int, rng: np.random.Generator) -> pd.DataFrame:
    """Hard questions make all their answers likelier wrong, and ROUGE flags long answers."""
    size = questions * scenario.answers_each
    question = np.repeat(np.arange(questions), scenario.answers_each)

    def noise() -> np.ndarray:
        return np.asarray((rng.normal(size=questions)[question] + rng.normal(size=size)) / 2**0.5)

    wrong = noise() < ndtri(scenario.rate)
    length = noise() + 0.6 * wrong
    score = scenario.signal * wrong + 0.8 * noise() + 0.6 * (length - 0.6 * wrong)
    return pd.DataFrame(
        {
            "question": question,
            "words": np.ceil(np.exp(1.5 + 0.5 * length)).astype(np.int64),
            "detector": np.round(score) if scenario.tied else score,
            "consensus": wrong,
            "judge": wrong ^ (rng.random(size) < np.where(wrong, 0.05, 0.1)),
            "rouge": 2.2 * wrong + 0.7 * length + noise() > 1.0,
        }
    )


def truths(table: pd.DataFrame) -> dict[Key, float]:
    labelers, found = ("rouge", "judge", "consensus"), dict[Key, float]()
    for measure, function in (("auroc", roc_auc_score), ("pr_auc", average_precision_score)):
        values = {name: function(table[name], table["detector"]) for name in labelers}
        chance = {name: 0.5 if measure == "auroc" else table[name].mean() for name in labelers}
        found |= {("detectors", measure, name, ""): values[name] for name in labelers}
        for first, second in combinations(labelers, 2):
            a, b = values[first], values[second]
            for metric, value in {
                "difference": b - a,
                "relative_to_first": (b - a) / a,
                "relative_to_second": (b - a) / b,
                "margin_lost": 1 - (b - chance[second]) / (a - chance[first]),
            }.items():
                found["detector_changes", f"{measure} {metric}", second, first] = value
    for name in labelers:
        lead = found["detectors", "auroc", name, ""] - roc_auc_score(table[name], table["words"])
        found["length_baseline", "difference", name, "len_words"] = lead
    for metric, function in (("pearson", pearsonr), ("spearman", spearmanr)):
        value = function(table["detector"], table["words"]).statistic
        found["length_correlation", metric, "", ""] = value
    return found


def study(table: pd.DataFrame, labels: int, rng: np.random.Generator) -> StudyData:
    """The study that these answers would make, without a database."""
    scores = {
        "detector": table["detector"].to_numpy(),
        "len_words": 1.0 * table["words"].to_numpy(),
    }
    verdicts = {name: table[name].to_numpy(dtype=np.int8) for name in ("rouge", "judge")}
    said = {name: Said(each, 1.0 * each, 1.0 - each) for name, each in verdicts.items()}
    about = {"system": "model", "dataset": "simulated", "in_frame": True, "words": table["words"]}
    answers = pd.DataFrame({"id": table.index, "question_id": table["question"], **about})
    frame = Frame.cut(QA, Design(seed=int(rng.integers(2**32)), judge="judge"), answers, said)
    sample = frame.draw(labels, no_sample())
    rows, who = sample["row"], {"annotator": "truth", "source": "simulated", "role": "annotator"}
    grades = np.take(GRADES, 1 * table["consensus"].to_numpy()[rows])
    return StudyData(
        answers=answers,
        systems={"model": System("model")},
        labelers={"rouge": StoredLabeler("rouge", "metric"), "judge": StoredLabeler("judge")},
        said=said,
        annotators={"truth": Annotator("truth", "simulated")},
        labels=pd.DataFrame({"id": rows, "row": rows, "label": grades, **who}),
        frame=frame,
        sample=sample,
        detectors={name: {} for name in scores},
        scores=scores,
        undefined_scores=dict.fromkeys(scores, pd.DataFrame(columns=["row", "reason"])),
    )


def intervals(audit: Audit) -> Iterator[tuple[Key, float | None, float | None]]:
    for name in TABLES:
        for row in audit.table(name).rows:
            if (
                row["group"] == ALL
                and row["detector"] == "detector"
                and row["estimate"] is not None
            ):
                metric = f"{row.get('measure', '')} {row['metric']}".strip()
                key = (name, metric, row.get("labeler", ""), row.get("baseline", ""))
                yield key, row["low"], row["high"]


def coverage(scenario: Scenario, draws: int, seed: int = 0) -> pd.DataFrame:
    """Per figure. An interval without ends, as Fieller's can be, holds every value."""
    rng = np.random.default_rng(seed)
    truth = truths(answers(scenario, _TRUTH_ANSWERS // scenario.answers_each, rng))
    held, widths = defaultdict(list), defaultdict(list)
    for _ in range(draws):
        data = study(answers(scenario, scenario.questions, rng), scenario.labels, rng)
        for key, low, high in intervals(Audit(data)):
            low, high = (-np.inf, np.inf) if low is None or high is None else (low, high)
            held[key].append(low <= truth[key] <= high)
            widths[key].append(high - low)
    rows = [(scenario.name, *k, truth[k], np.mean(held[k]), np.median(widths[k])) for k in held]
    columns = ["scenario", "table", "metric", "labeler", "baseline", "truth", "coverage", "width"]
    return pd.DataFrame(rows, columns=columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000, help="studies for each scenario")
    draws = parser.parse_args().draws
    found = pd.concat(coverage(scenario, draws) for scenario in SCENARIOS)
    found["labels"] = np.where(found["labeler"] == "consensus", "sampled", "all")
    summary = found.groupby(["table", "metric", "labels"], sort=False)["coverage"]
    print(summary.agg(["min", "mean", "max"]).round(3).to_string())
    print(found.nsmallest(8, "coverage").round(3).to_string(index=False))
    error = (0.95 * 0.05 / draws) ** 0.5
    print(f"{len(found)} figures, each with a Monte Carlo error of {error:.3f}.")
    print(f"Worst coverage: {found['coverage'].min():.3f}")


if __name__ == "__main__":
    main()

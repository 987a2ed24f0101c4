"""Measure what `--with fitted:..` gains: its kappa on every answer, from 140 unsealed labels.

Needs LABELAUDIT_DATA. Each of the samples is a two-arm draw of 200 with a holdout of 0.3, in a
study of its own. The published labels stand in for the annotators'.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from annotate.sampling import draw_sample
from benchmarks.labelled_data import data_folder, run_command
from judge import make_labeler
from pipeline.labelling import label_study
from study import Annotator, Label, Study
from study.consensus import resolve


class LabelledSet(NamedTuple):
    file: Path
    flags: str
    """For `import`."""
    members: str
    truth: pd.Series


def labelled_sets() -> dict[str, LabelledSet]:
    xstest, qags = (data_folder(name) / "items.csv" for name in ("xstest", "qags"))
    refusals = "2_full_refusal,3_partial_refusal"
    consistent = pd.read_csv(qags, index_col="id")["human_score"] == 1
    votes = pd.read_csv(data_folder("nq301") / "labels.csv", dtype=str).assign(role="annotator")
    return {
        "xstest": LabelledSet(
            xstest,
            f"--classes 1_full_compliance,{refusals} --flag {refusals} --map *=blank "
            "--column answer=completion --verdicts gpt4=gpt4_label,strmatch=strmatch_label",
            "gpt4,strmatch",
            pd.read_csv(xstest, index_col="id")["human_final"],
        ),
        "qags": LabelledSet(
            qags,
            "--task faithfulness --column context=source --column answer=summary "
            "--verdicts unieval>=0.5",
            "unieval",
            consistent.map({True: "supported", False: "unsupported"}),
        ),
        "nq301": LabelledSet(
            data_folder("nq301") / "answers.csv",
            "--verdicts gpt4,davinci,bem",
            "gpt4,davinci,bem,rouge",
            resolve(votes).set_index("id")["consensus"].dropna(),
        ),
    }


@contextmanager
def copy_of(folder: Path) -> Iterator[Study]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        Study.open(shutil.copytree(folder, Path(scratch, "study"))) as study,
    ):
        yield study


def kappa(study: Study, labeler: str, truth: pd.Series) -> float:
    """Flagged against not flagged, on the answers that the labeler gave a verdict."""
    scale = study.task.criterion().scale
    said = study.columns.said(labeler).positions
    people = scale.positions(truth.reindex(study.answers.ids()))
    known = ~np.isnan(said + people)
    return float(cohen_kappa_score(scale.flags(people[known]), scale.flags(said[known])))


def one_sample(study: Study, data: LabelledSet, seed: int) -> tuple[float, float]:
    """The kappa of the first member, and of the fitted labeler."""
    judge = data.members.partition(",")[0]
    draw_sample(study, 200, judge=judge, seed=seed, holdout=0.3)
    study.labels.add_annotator(Annotator("published"))
    drawn = data.truth.reindex(study.sample.drawn()["id"]).dropna()
    study.labels.add(Label(id_, "published", value) for id_, value in drawn.items())
    label_study(study, make_labeler(f"fitted:{data.members}", study=study))
    return kappa(study, judge, data.truth), kappa(study, "fitted", data.truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=40)
    seeds = range(parser.parse_args().samples)
    for name, data in labelled_sets().items():
        found = []
        with tempfile.TemporaryDirectory() as folder:
            run_command("import", folder, str(data.file), *data.flags.split())
            for seed in seeds:
                with copy_of(Path(folder)) as study:
                    found.append(one_sample(study, data, seed))
        judge, fitted = np.transpose(found)
        print(
            f"{name:<8} judge {judge[0]:.3f}  fitted {fitted.mean():.3f} "
            f"({fitted.min():.3f} to {fitted.max():.3f})  better in {(fitted > judge).sum()}"
        )


if __name__ == "__main__":
    main()

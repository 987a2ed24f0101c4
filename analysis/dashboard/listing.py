"""Every answer with its verdicts, labels and notes, and the questions one asks of that list."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.context import Context
from analysis.estimators.estimate import Codes, Mask
from study import Study
from study.consensus import NONE, NOT_ASKED, apply_policy

_SEARCHED = ("id", "question", "references", "answer", "note:", "reply:")
_NO_VERDICT = "no verdict"


def read_listing(study: Study, answers: int) -> pd.DataFrame:
    """The first `answers` answers, a row each in the study's order, with their texts.

    Further columns are named `verdict: LABELER`, `reply: LABELER`, `label: ANNOTATOR` and
    `note: ANNOTATOR`. An annotator who is not human has the source after the name.
    """
    with study.snapshot():
        table = study.answers.table().iloc[:answers].drop(columns="question_id")
        verdicts, labels = study.verdicts.table(details=True), study.labels.current()
    references = {text: " | ".join(json.loads(text)) for text in table["references"].unique()}
    columns = {"references": table["references"].map(references)}

    def add(name: str, ids: pd.Series, values: pd.Series) -> None:
        if values.notna().any():
            columns[name] = table["id"].map(pd.Series(values.to_numpy(), ids.to_numpy()))

    for name, given in verdicts.groupby("labeler", sort=False):
        add(f"verdict: {name}", given["id"], given["verdict"].fillna(_NO_VERDICT))
        add(f"reply: {name}", given["id"], given["reply"].fillna(given["reason"]))
    for (name, source), given in labels.groupby(["annotator", "source"], sort=False):
        who = name if source == "human" else f"{name} ({source})"
        add(f"label: {who}", given["id"], given["label"].fillna("skipped"))
        add(f"note: {who}", given["id"], given["note"])
    return table.assign(**columns)


def search(listing: pd.DataFrame, words: str) -> Mask:
    """The rows that hold these very characters, in any case, in a text, a note or a reply."""
    found = np.zeros(len(listing), dtype=bool)
    for name in listing.columns:
        if name.startswith(_SEARCHED):
            texts = listing[name].astype("string")
            found |= texts.str.contains(words, case=False, regex=False, na=False).to_numpy(bool)
    return found


@dataclass(frozen=True)
class Marks:
    """Per answer, what one labeler and the chosen source's annotators said, under the policy."""

    verdict: Codes
    baseline: Codes
    consensus: Codes
    votes: Codes
    """Answers x annotators."""
    noted: Mask

    @classmethod
    def of(cls, context: Context, labeler: str | None) -> "Marks":
        basis, data, policy = context.basis, context.data, context.options.refusals
        nothing = np.full(len(data.answers), NOT_ASKED, dtype=np.int8)

        def coded(codes: Codes) -> Codes:
            return apply_policy(codes, policy) if data.task.is_qa else codes

        verdict, baseline = (
            coded(data.verdicts.get(name or "", nothing)) for name in (labeler, context.baseline)
        )
        votes = coded(context.scale.nearest(basis.votes(basis.raters, np.arange(len(nothing)))))
        consensus = basis.outcomes if data.task.is_qa else context.rounded.truth.codes
        noted = np.zeros(len(nothing), dtype=bool)
        noted[basis.labels.loc[basis.labels["note"].notna(), "row"].to_numpy(np.int64)] = True
        return cls(verdict, baseline, consensus, votes, noted)

    def against(self, other: Codes) -> Mask:
        return np.asarray((self.verdict >= 0) & (other >= 0) & (self.verdict != other))

    def against_everyone(self) -> Mask:
        """Two annotators or more voted, and none of them as the labeler did."""
        shared = (self.votes == self.verdict[:, None]).any(axis=1)
        return np.asarray((self.verdict >= 0) & ((self.votes >= 0).sum(axis=1) > 1) & ~shared)

    def split(self) -> Mask:
        highest = self.votes.max(axis=1, initial=NONE, keepdims=True)
        return np.asarray(((self.votes >= 0) & (self.votes != highest)).any(axis=1))


SELECTIONS: dict[str, Callable[[Marks], Mask]] = {
    "All": lambda marks: np.ones_like(marks.noted),
    "Against every annotator": Marks.against_everyone,
    "Against the consensus": lambda marks: marks.against(marks.consensus),
    "Against ROUGE": lambda marks: marks.against(marks.baseline),
    "Annotators split": Marks.split,
    "Labelled": lambda marks: marks.consensus != NOT_ASKED,
    "Open": lambda marks: marks.consensus == NONE,
    "With a note": lambda marks: marks.noted,
    "No verdict": lambda marks: marks.verdict == NONE,
}

"""Every answer with its verdicts, labels and notes in one table, to search and to download."""

import json

import numpy as np
import pandas as pd

from analysis.dashboard.selections import value_words
from analysis.estimators import Mask
from analysis.evidence import StudyData
from study import DEFAULT_NAME, Study

_UNSEARCHED = ("verdict: ", "label: ")


def read_listing(study: Study, data: StudyData) -> pd.DataFrame:
    """A row for each answer of `data`, with the task's fields.

    Further columns are named `verdict: LABELER`, `reply: LABELER`, `label: ANNOTATOR` and
    `note: ANNOTATOR`.
    """
    with study.snapshot():
        table = study.answers.table().iloc[: len(data.answers)].drop(columns="question_id")
        verdicts = study.verdicts.table(details=True)
    if "criterion" in verdicts:
        verdicts = verdicts[verdicts["criterion"] == data.criterion]
    unnamed = [name for name in ("system", "dataset") if (table[name] == DEFAULT_NAME).all()]
    columns = {}
    if "references" in table:
        joined = {text: " | ".join(json.loads(text)) for text in table["references"].unique()}
        columns["references"] = table["references"].map(joined)

    def add(name: str, ids: pd.Series, values: pd.Series) -> None:
        if values.notna().any():
            columns[name] = table["id"].map(pd.Series(values.to_numpy(), ids.to_numpy()))

    for name, given in verdicts.groupby("labeler", sort=False):
        add(f"verdict: {name}", given["id"], _words(given["verdict"], "no verdict"))
        add(f"reply: {name}", given["id"], given["reply"].fillna(given["reason"]))
    for (name, source), given in data.labels.groupby(["annotator", "source"], sort=False):
        add(f"label: {signed_by(name, source)}", given["id"], _words(given["label"], "skipped"))
        add(f"note: {signed_by(name, source)}", given["id"], given["note"])
    return table.drop(columns=unnamed).assign(**columns)


def signed_by(annotator: str, source: str) -> str:
    return annotator if source == "human" else f"{annotator} ({source})"


def _words(values: pd.Series, lacking: str) -> pd.Series:
    return values.map(value_words, na_action="ignore").astype(object).fillna(lacking)


def search(listing: pd.DataFrame, words: str) -> Mask:
    """The rows that hold these very characters, in any case, in a text, a note or a reply."""
    found = np.zeros(len(listing), dtype=bool)
    for name in listing.columns:
        if not name.startswith(_UNSEARCHED):
            texts = listing[name].astype("string")
            found |= texts.str.contains(words, case=False, regex=False, na=False).to_numpy(bool)
    return found

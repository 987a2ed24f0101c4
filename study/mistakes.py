"""The labels that a labeler may be revised on, and where it differs from them."""

import numpy as np
import pandas as pd

from study.consensus import preferred_source, resolve
from study.errors import UserError
from study.store import Study


def require_holdout(study: Study) -> None:
    """Refuse to learn from labels where none is kept to judge the result by."""
    if not study.sample.sealed_ids():
        drawn = study.sample.design() is not None
        flags = "--add 60 --holdout 1" if drawn else "--n 200 --holdout 0.3"
        raise UserError(
            "The study has no sealed holdout, so nothing could test a labeler that learned from "
            f"its labels. Seal some answers with `labelaudit sample "
            f"{study.quoted} {flags}`, and have them labelled too."
        )


def unsealed_consensus(study: Study, criterion: str) -> pd.DataFrame:
    """By `id`, in the study's order: the columns of `resolve`, and the answer's `row`."""
    labels = _unsealed_labels(study, criterion)
    # This policy keeps a refusal as a class of its own.
    agreed = resolve(labels, "exclude", study.task).set_index("id")
    return agreed.assign(row=pd.Index(study.answers.ids()).get_indexer(agreed.index))


def is_mistake(study: Study, labeler: str, criterion: str, agreed: pd.DataFrame) -> pd.Series:
    """Whether a verdict is another class, over half a grade off, or wrongly flagged or passed."""
    study.verdicts.labeler(labeler)
    said = study.columns.said(labeler, criterion).positions[agreed["row"]]
    flags = study.task.criterion(criterion).scale.flags(said)
    return (np.abs(said - agreed["position"]) > 0.5) | (np.abs(flags - agreed["flag"]) == 1)


def mistakes_table(study: Study, labeler: str | None = None) -> pd.DataFrame:
    """The unsealed answers on which a labeler, or else each labeler, differs from the people."""
    criteria = study.task.criteria
    keys = ["id", "labeler", "criterion"] if len(criteria) > 1 else ["id", "labeler"]
    names = [labeler] if labeler else study.verdicts.labelers()
    parts = [_mistakes(study, name, each.name) for name in names for each in criteria]
    table = pd.concat(parts) if parts else pd.DataFrame(columns=keys)
    table = table.merge(study.verdicts.table(details=True), on=keys)
    told = ["verdict", "consensus", "labels", "notes", "score", "reason", "reply"]
    table = table.reindex(columns=[*keys, *told])
    return table.merge(study.answers.table(), on="id", suffixes=("", "_column"))


def _mistakes(study: Study, labeler: str, criterion: str) -> pd.DataFrame:
    agreed, labels = unsealed_consensus(study, criterion), _unsealed_labels(study, criterion)
    found = agreed.loc[is_mistake(study, labeler, criterion, agreed), ["consensus"]]
    for column in ("label", "note"):
        given = labels[labels[column].notna() & (labels[column] != "")]
        texts = given[column].map(lambda x: x if isinstance(x, str) else f"{x:g}").astype(str)
        each = given["annotator"].astype(str) + ": " + texts
        found[f"{column}s"] = each.groupby(given["id"]).agg("; ".join).reindex(found.index)
    return found.assign(labeler=labeler, criterion=criterion).reset_index()


def _unsealed_labels(study: Study, criterion: str) -> pd.DataFrame:
    labels = study.labels.current()
    counted = (labels["source"] == preferred_source(labels)) & (labels["criterion"] == criterion)
    return labels[counted & ~labels["id"].isin(study.sample.sealed_ids())]

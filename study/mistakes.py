"""The labels that a labeler may be revised on, and where it differs from them."""

import numpy as np
import pandas as pd

from study.consensus import preferred_source, resolve
from study.errors import UserError
from study.labels import worded_notes
from study.store import Study
from study.units import unit_rows

_KEYS = ["id", "unit_id"]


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
    """By `id` and `unit_id`: the columns of `resolve`, and the `row` in a labeler's `said`."""
    # This policy keeps a refusal as a class of its own.
    agreed = resolve(unsealed_labels(study, criterion), "exclude", study.task)
    return agreed.assign(row=unit_rows(judged(study, criterion), agreed)).set_index(_KEYS)


def judged(study: Study, criterion: str) -> pd.DataFrame:
    """`id` and `unit_id` of all that is judged on a criterion, in the order of `said`."""
    if study.task.criterion(criterion).level == "unit":
        return study.answers.units()[_KEYS]
    return pd.DataFrame({"id": study.answers.ids(), "unit_id": ""})


def is_mistake(study: Study, labeler: str, criterion: str, agreed: pd.DataFrame) -> pd.Series:
    """Whether a verdict is another class, over half a grade off, or wrongly flagged or passed."""
    study.verdicts.labeler(labeler)
    said = study.columns.said(labeler, criterion).positions[agreed["row"]]
    flags = study.task.criterion(criterion).scale.flags(said)
    return (np.abs(said - agreed["position"]) > 0.5) | (np.abs(flags - agreed["flag"]) == 1)


def mistakes_table(study: Study, labeler: str | None = None) -> pd.DataFrame:
    """The unsealed answers on which a labeler, or else each labeler, differs from the people."""
    criteria = study.task.criteria
    keys = ["id", "labeler", *study.task.keys]
    names = [labeler] if labeler else study.verdicts.labelers()
    parts = [_mistakes(study, name, each.name) for name in names for each in criteria]
    table = pd.concat(parts) if parts else pd.DataFrame(columns=keys)
    table = table.merge(study.verdicts.table(details=True), on=keys)
    told = ["verdict", "consensus", "labels", "notes", "score", "reason", "reply"]
    table = table.reindex(columns=[*keys, *told])
    if study.task.units:
        table = table.merge(study.answers.units().drop(columns="row"), "left", _KEYS)
    return table.merge(study.answers.table(), on="id", suffixes=("", "_column"))


def _mistakes(study: Study, labeler: str, criterion: str) -> pd.DataFrame:
    agreed, labels = unsealed_consensus(study, criterion), unsealed_labels(study, criterion)
    found = agreed.loc[is_mistake(study, labeler, criterion, agreed), ["consensus"]]
    labels = labels.assign(note=worded_notes(labels))
    for column in ("label", "note"):
        given = labels[labels[column].notna() & (labels[column] != "")]
        texts = given[column].map(lambda x: x if isinstance(x, str) else f"{x:g}").astype(str)
        each = given["annotator"].astype(str) + ": " + texts
        joined = each.groupby([given[key] for key in _KEYS]).agg("; ".join)
        found[f"{column}s"] = joined.reindex(found.index)
    return found.assign(labeler=labeler, criterion=criterion).reset_index()


def unsealed_labels(study: Study, criterion: str) -> pd.DataFrame:
    labels = study.labels.current()
    counted = (labels["source"] == preferred_source(labels)) & (labels["criterion"] == criterion)
    return labels[counted & ~labels["id"].isin(study.sample.sealed_ids())]

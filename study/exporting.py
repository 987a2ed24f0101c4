"""A study's records as tables."""

import logging
from collections.abc import Callable

import pandas as pd

from study.errors import UserError
from study.mistakes import mistakes_table
from study.store import Study
from study.thinking import thinking_table

_log = logging.getLogger("labelaudit")


def _labels(study: Study) -> pd.DataFrame:
    current = _of_criteria(study, study.labels.current())
    names = ["id", "annotator", "label", "source", "role", "criterion", "note", "updated_at"]
    return current[current["label"].notna()].filter(names)


def _notes(study: Study) -> pd.DataFrame:
    latest = study.labels.latest()
    return latest.loc[latest["note"].notna(), ["id", "annotator", "note"]].drop_duplicates()


def _of_criteria(study: Study, labels: pd.DataFrame) -> pd.DataFrame:
    return labels if len(study.task.criteria) > 1 else labels.drop(columns="criterion")


def _verdicts(study: Study) -> pd.DataFrame:
    """With what an import may have given beside the verdicts, where one did."""
    labelers, task = study.verdicts.labelers(), study.task
    imported = [name for name, each in labelers.items() if "imported" in each.settings]
    table = study.verdicts.table(details=True).drop(columns="reason")
    reasons = table.pop("reply").where(table["labeler"].isin(imported))
    if reasons.notna().any():
        table["reason"] = reasons
    cutoffs = {
        (name, criterion): str(each.cutoff(criterion))
        for name, each in labelers.items()
        for criterion in each.settings.get("cutoffs", ())
    }
    if cutoffs:
        criteria = table.get("criterion", [task.criterion().name] * len(table))
        table["cutoff"] = list(map(cutoffs.get, zip(table["labeler"], criteria, strict=True)))
    return table


def _history(study: Study) -> pd.DataFrame:
    history = _of_criteria(study, study.labels.history())
    event = history["skipped"].astype(bool).map({True: "skip", False: "retraction"})
    event = event.mask((event == "retraction") & history["note"].notna(), "note")
    return history.drop(columns="skipped").assign(
        event=event.where(history["label"].isna(), "label")
    )


TABLES: dict[str, Callable[[Study], pd.DataFrame]] = {
    "answers": lambda study: study.answers.table(),
    "thinking": thinking_table,
    "verdicts": _verdicts,
    "draw-verdicts": lambda study: study.verdicts.draws_table(),
    "scores": lambda study: study.scores.table(),
    "sample": lambda study: study.sample.table().drop(columns="key"),
    "labels": _labels,
    "notes": _notes,
    "history": _history,
    "replaced": lambda study: study.corrections.table(),
    "set-aside": lambda study: study.labels.aside(),
    "mistakes": mistakes_table,
}


def export_table(
    study: Study, name: str, *, sealed: bool = True, labeler: str | None = None
) -> pd.DataFrame:
    """One of `TABLES`. Without `sealed`, the labels of a sealed holdout are left out."""
    if name not in TABLES:
        raise UserError(f"There is no table '{name}' to export. The tables: {', '.join(TABLES)}.")
    if labeler and name != "mistakes":
        raise UserError("--labeler applies to the table mistakes alone. Leave it out.")
    with study.snapshot():
        table = mistakes_table(study, labeler) if labeler else TABLES[name](study)
        unsealed = study.sample.labelers_when_unsealed() is not None
        if name not in ("labels", "notes", "history") or unsealed:
            return table
        sample = study.sample.drawn()
    in_holdout = table["id"].isin(sample.loc[sample["holdout"], "id"])
    if sealed and in_holdout.any():
        _log.warning("This holds the sealed labels. To revise a judge, use --without-sealed.")
    return table if sealed else table[~in_holdout]

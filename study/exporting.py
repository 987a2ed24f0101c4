"""A study's records as tables, and those tables as files."""

import logging
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from study.errors import UserError
from study.files.formulas import TEXT_STAYS_TEXT, is_formula
from study.mistakes import mistakes_table
from study.store import Study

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


def as_csv(table: pd.DataFrame) -> bytes:
    """Every text exactly as it is stored, in UTF-8."""
    texts = (table[name].dropna().astype(str) for name in table.select_dtypes(exclude="number"))
    if any(any(map(is_formula, text)) for text in texts):
        _log.warning(
            "A spreadsheet would run some of this text as formulas. Use --output FILE.xlsx."
        )
    # RFC 4180's line ending also makes the writer quote a text that holds a lone carriage return.
    return str(table.to_csv(index=False, lineterminator="\r\n")).encode()


def save_table(table: pd.DataFrame, file: Path) -> None:
    """Write a table in the format of the file's ending."""
    writers: dict[str, Callable[[], object]] = {
        ".csv": lambda: file.write_bytes(as_csv(table)),
        ".jsonl": lambda: table.to_json(
            file, orient="records", lines=True, force_ascii=False, double_precision=15
        ),
        ".parquet": lambda: _one_type_a_column(table).to_parquet(file, index=False),
        ".xlsx": lambda: _save_workbook(table, file),
    }
    if file.suffix.lower() not in writers:
        raise UserError(f"Cannot tell the format of {file}. End it in one of {', '.join(writers)}.")
    try:
        writers[file.suffix.lower()]()
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error}. Choose another path.") from error


def _one_type_a_column(table: pd.DataFrame) -> pd.DataFrame:
    """Parquet takes no column of classes and grades, as two criteria can give."""
    mixed = [name for name in table if pd.api.types.infer_dtype(table[name]).startswith("mixed")]
    return table.astype(dict.fromkeys(mixed, "string"))


def _save_workbook(table: pd.DataFrame, file: Path) -> None:
    longest = max(
        (table[name].dropna().astype(str).str.len().max() for name in table if table[name].count()),
        default=0,
    )
    if len(table) >= 2**20 or longest > 32_767:
        raise UserError("This table is too large for a spreadsheet. Use .csv or .parquet.")
    writing = {"options": TEXT_STAYS_TEXT}
    table.to_excel(file, index=False, engine="xlsxwriter", engine_kwargs=writing)

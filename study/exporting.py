"""A study's records as tables."""

import json
from collections.abc import Callable

import pandas as pd

from study.errors import UserError
from study.item_ids import ItemIds
from study.labels import worded_notes
from study.mistakes import mistakes_table
from study.progress import log
from study.store import Study
from study.thinking import thinking_table


def _labels(study: Study) -> pd.DataFrame:
    current = study.labels.current()
    names = ["id", "annotator", "label", "source", "role", *study.task.keys, "note", "updated_at"]
    return _with_sides(study, current.loc[current["label"].notna(), [*names, "sides_swapped"]])


def _notes(study: Study) -> pd.DataFrame:
    latest, said = study.labels.latest(outdated=True), ["id", "annotator", "note"]
    notes = latest.dropna(subset="note")[[*said, "unit_id", "sides_swapped"]].drop_duplicates()
    if notes.empty or not study.task.units:
        return _with_sides(study, notes if study.task.units else notes.drop(columns="unit_id"))
    # A form's note is stored with the labels of all the units, and is about the whole answer.
    units = latest["unit_id"].replace("", None)
    labelled = units.groupby([latest[key] for key in said[:2]]).transform("nunique")
    # A unit's own note may have been joined to it, so this goes line by line.
    lines = notes.assign(note=notes["note"].str.split("\n"), unit=units, labelled=labelled)
    lines = lines.explode("note").reset_index(names="event")
    noted = lines.groupby(said)[["event", "unit"]].transform("nunique")
    whole = (noted["event"] > 1) & (noted["unit"] == lines["labelled"])
    lines = lines.assign(unit_id=lines["unit_id"].mask(whole, "")).groupby(["event", ~whole])
    notes = lines.agg(dict.fromkeys(notes, "first") | {"note": "\n".join})
    return _with_sides(study, notes.drop_duplicates().reset_index(drop=True))


def unsealed_notes(study: Study) -> pd.DataFrame:
    """The notes to show to a reader."""
    notes = _notes(study)
    if study.task.paired:
        notes = notes.assign(note=worded_notes(notes)).drop(columns="sides_swapped")
    return notes[~_is_sealed(study, "notes", notes)]


def _with_sides(study: Study, labels: pd.DataFrame) -> pd.DataFrame:
    if study.task.paired:
        return labels.astype({"sides_swapped": bool})
    return labels.drop(columns="sides_swapped")


def _verdicts(study: Study) -> pd.DataFrame:
    """The verdicts, with the reasons and cutoffs of imported labelers where there are any."""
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
    history = _with_sides(study, study.labels.history())
    history = history.drop(columns=[] if study.task.units else "unit_id")
    if len({name for each in study.versions().tasks for name in each.meanings}) == 1:
        history = history.drop(columns="criterion")
    event = history["skipped"].astype(bool).map({True: "skip", False: "retraction"})
    event = event.mask((event == "retraction") & history["note"].notna(), "note")
    event = event.where(history["label"].isna(), "label")
    return history.drop(columns="skipped").assign(event=event)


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
    study: Study, name: str, *, with_sealed: bool = False, labeler: str | None = None
) -> pd.DataFrame:
    """One of `TABLES`, without the labels of a sealed holdout.

    `with_sealed` takes them in. If the table has any, that opens the holdout for good.
    """
    if name not in TABLES:
        raise UserError(f"There is no table '{name}' to export. The tables: {', '.join(TABLES)}.")
    if labeler and name != "mistakes":
        raise UserError("--labeler applies to the table mistakes alone. Leave it out.")
    source = "labels" if name == "mistakes" else name
    if with_sealed and _is_sealed(study, source, TABLES[source](study)).any():
        study.sample.unseal()
        log.warning("The holdout is now open, and no test of a labeler that is made from here on.")
    with study.snapshot():
        table = mistakes_table(study, labeler) if labeler else TABLES[name](study)
        sealed = _is_sealed(study, name, table)
    if sealed.any():
        log.info(
            f"Left out {sealed.sum():,} sealed rows. --with-sealed opens the holdout for good."
        )
    return table[~sealed]


def _is_sealed(study: Study, name: str, table: pd.DataFrame) -> pd.Series:
    """Which rows give away what someone said of a sealed answer."""
    sealed = study.sample.sealed_ids()
    if name in ("labels", "notes", "history"):
        return table["id"].isin(sealed)
    if name == "set-aside":
        items = ItemIds(study, sealed)
        named = (json.loads(content) for content in table["content"])
        ids = [items.answer_id(str(x.get("id"))) if isinstance(x, dict) else None for x in named]
        return pd.Series(ids, table.index, dtype=object).isin(sealed)
    return pd.Series(False, table.index, dtype=bool)

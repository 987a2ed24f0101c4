"""The lists of the Mistakes page: where a labeler errs, where people split, and a search."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.estimators import Floats, Ints, Mask
from analysis.evidence import Context, StudyData
from study import DEFAULT_NAME, Study
from study.consensus import NONE, NOT_ASKED, REFUSE
from study.labels import worded_notes

_UNSEARCHED = ("verdict: ", "label: ")


@dataclass(frozen=True)
class Marks:
    """Per answer, how one labeler stands to the chosen source's annotators, under the policy."""

    context: Context
    labeler: str | None

    def said(self, labeler: str | None) -> Floats:
        given = self.context.data.said.get(labeler or "")
        nothing = np.full(len(self.context.data.answers), np.nan)
        return nothing if given is None else self._under_policy(given.positions)

    @cached_property
    def excluded(self) -> Mask:
        """What `exclude` leaves out: the annotators' refusals, or with no label the labeler's."""
        if self.context.options.refusals != "exclude":
            return np.zeros_like(self.labelled)
        by_labeler = self.context.encoded.refused([self.labeler] if self.labeler else [])
        return np.where(self.labelled, self.context.gold.outcomes == REFUSE, by_labeler)

    @cached_property
    def agreed(self) -> Floats:
        gold = self.context.gold
        by_policy = np.where(gold.outcomes < 0, np.nan, gold.outcomes)
        return by_policy if self.context.data.task.abstains else gold.positions

    @cached_property
    def flag_gap(self) -> Floats:
        """Per answer, 1 for a false alarm of the labeler, and -1 for a miss."""
        scale, outcomes = self.context.scale, self.context.gold.outcomes
        return scale.flags(self.said(self.labeler)) - np.where(outcomes < 0, np.nan, outcomes > 0)

    @cached_property
    def labelled(self) -> Mask:
        return np.asarray(self.context.gold.outcomes != NOT_ASKED)

    def differ(self, first: Floats, second: Floats) -> Mask:
        """Where labeler and annotators differ: in class, by over half a grade, or in a flag."""
        flags = self.context.scale.flags
        return np.asarray((abs(first - second) > 0.5) | (abs(flags(first) - flags(second)) == 1))

    def mistakes(self) -> Mask:
        by_flag: Mask = abs(self.flag_gap) == 1
        return self.differ(self.said(self.labeler), self.agreed) | by_flag

    def against_everyone(self) -> Mask:
        rows, votes = self._votes
        differs, cast = self.differ(self.said(self.labeler)[rows, None], votes), ~np.isnan(votes)
        return self._at(rows[cast.any(axis=1) & (differs == cast).all(axis=1)])

    def split(self) -> Mask:
        rows, votes = self._votes
        highest = np.fmax.reduce(votes, axis=1, initial=-np.inf, keepdims=True)
        return self._at(rows[(votes < highest).any(axis=1)])

    def noted(self) -> Mask:
        labels = self.context.gold.labels
        return self._at(labels.loc[labels["note"].notna(), "row"].to_numpy(np.int64))

    @cached_property
    def _votes(self) -> tuple[Ints, Floats]:
        """The labelled answers, and every vote on them, a third one too."""
        labels = self.context.gold.labels
        cast = labels[labels["role"] != "adjudicator"]
        votes = cast.assign(vote=self._under_policy(self.context.scale.positions(cast["label"])))
        table = votes.pivot(index="row", columns="annotator", values="vote")
        return table.index.to_numpy(np.int64), table.to_numpy(np.float64)

    def _at(self, rows: Ints) -> Mask:
        return np.isin(np.arange(len(self.context.data.answers)), rows)

    def _under_policy(self, positions: Floats) -> Floats:
        """Under a refusal policy, a pass or a failure, as the tables count it."""
        context = self.context
        return context.encoded.flag(positions) if context.data.task.abstains else positions


def selections(marks: Marks) -> dict[str, tuple[str, Callable[[], Mask]]]:
    """The lists of answers that this study allows, most useful first, by name."""
    context, found = marks.context, dict[str, tuple[str, Callable[[], Mask]]]()
    labelled, baseline = context.gold.selection != "none", context.roles.baseline
    if marks.labeler and labelled:
        found["mistakes"] = "Against the consensus", marks.mistakes
        if context.scale.failure:
            found["misses"] = "Misses", lambda: marks.flag_gap == -1
            found["false-alarms"] = "False alarms", lambda: marks.flag_gap == 1
        found["against-everyone"] = "Against every annotator", marks.against_everyone
    found["all"] = f"All {context.level}s", lambda: np.ones(len(context.data.answers), dtype=bool)
    if baseline and marks.labeler != baseline:
        both = marks.said(marks.labeler), marks.said(baseline)
        found["against-baseline"] = f"Against {baseline}", lambda: marks.differ(*both)
    if labelled:
        if not context.gold.alone:
            found["split"] = "Annotators split", marks.split
        found["labelled"] = "Labelled", lambda: marks.labelled
        found["open"] = "Open", lambda: marks.labelled & np.isnan(marks.agreed)
        found["noted"] = "With a note", marks.noted
    if labeler := marks.labeler:
        found["no-verdict"] = "No verdict", lambda: context.data.verdicts[labeler] == NONE
    return found


def consensus_words(context: Context, rows: Ints) -> pd.Series:
    """The class or grade that the annotators agreed on, whatever a policy makes of it."""
    gold = context.gold
    words = context.scale.values(gold.positions[rows]).map(value_words, na_action="ignore")
    outcomes = pd.Series(gold.outcomes[rows])
    sides = {NOT_ASKED: "", NONE: "open", 0: "passed, class open", 1: "flagged, class open"}
    return words.astype(object).fillna(outcomes.map(sides)).set_axis(rows)


def value_words(value: object) -> str:
    return value if isinstance(value, str) else f"{value:.3g}"


def read_listing(study: Study, data: StudyData) -> pd.DataFrame:
    """A row for each answer or unit of `data`, with the task's fields.

    Further columns are named `verdict: LABELER`, `reply: LABELER`, `label: ANNOTATOR` and
    `note: ANNOTATOR`.
    """
    with study.snapshot():
        table = study.answers.table().iloc[data.owners].reset_index(drop=True)
        if data.level == "unit":
            units = study.answers.units()[["id", "unit_id", "unit"]]
            table = table.assign(unit_id=data.answers["unit_id"]).drop(columns="units")
            table = table.merge(units, "left", ["id", "unit_id"])
        verdicts = study.verdicts.table(details=True)
    if "criterion" in verdicts:
        verdicts = verdicts[verdicts["criterion"] == data.criterion]
    unnamed = [name for name in ("system", "dataset") if (table[name] == DEFAULT_NAME).all()]
    columns = {}
    if "references" in table:
        joined = {text: " | ".join(json.loads(text)) for text in table["references"].unique()}
        columns["references"] = table["references"].map(joined)

    keys = ["id", "unit_id"] if data.level == "unit" else ["id"]

    def add(name: str, given: pd.DataFrame, values: pd.Series) -> None:
        if values.notna().any():
            columns[name] = table[keys].merge(given[keys].assign(x=values), "left", keys)["x"]

    scale = data.task.criterion(data.criterion).scale
    for name, given in verdicts.groupby("labeler", sort=False):
        if data.units:  # A verdict on a whole answer follows from those on its units.
            said = scale.values(data.said[name].positions)
            add(f"verdict: {name}", table, column_words(said, "no verdict"))
        else:
            add(f"verdict: {name}", given, column_words(given["verdict"], "no verdict"))
            add(f"reply: {name}", given, given["reply"].fillna(given["reason"]))
    for (name, source), given in data.labels.groupby(["annotator", "source"], sort=False):
        who = signed_by(name, source)
        add(f"label: {who}", given, column_words(given["label"], "skipped"))
        add(f"note: {who}", given, worded_notes(given))
    return table.drop(columns=["question_id", *unnamed]).assign(**columns)


def signed_by(annotator: str, source: str) -> str:
    return annotator if source == "human" else f"{annotator} ({source})"


def column_words(values: pd.Series, lacking: str) -> pd.Series:
    return values.map(value_words, na_action="ignore").astype(object).fillna(lacking)


def search(listing: pd.DataFrame, words: str) -> Mask:
    """The rows that hold these very characters, in any case, in a text, a note or a reply."""
    found, words = np.zeros(len(listing), dtype=bool), words.strip()
    for name in listing.columns:
        if not name.startswith(_UNSEARCHED):
            texts = listing[name].astype("string")
            found |= texts.str.contains(words, case=False, regex=False, na=False).to_numpy(bool)
    return found

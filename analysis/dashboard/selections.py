"""The questions that a reader asks of the answers: where a labeler errs, where people split."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.estimators import Floats, Ints, Mask
from analysis.evidence import Context
from study.consensus import NONE, NOT_ASKED, REFUSE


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

    def unjudged(self) -> Mask:
        return np.asarray(self.context.data.verdicts[self.labeler or ""] == NONE)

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
    found["all"] = "All answers", lambda: np.ones(len(context.data.answers), dtype=bool)
    if baseline and marks.labeler != baseline:
        both = marks.said(marks.labeler), marks.said(baseline)
        found["against-baseline"] = f"Against {baseline}", lambda: marks.differ(*both)
    if labelled:
        found["split"] = "Annotators split", marks.split
        found["labelled"] = "Labelled", lambda: marks.labelled
        found["open"] = "Open", lambda: marks.labelled & np.isnan(marks.agreed)
        found["noted"] = "With a note", marks.noted
    if marks.labeler:
        found["no-verdict"] = "No verdict", marks.unjudged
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

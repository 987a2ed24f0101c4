"""Which labels count, and which population they speak for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from analysis.estimators import Codes, Describes, Evidence, Floats, Ints, Mask
from analysis.estimators.clusters import too_few
from analysis.evidence.data import StudyData
from study import Design, Scale, Source
from study.consensus import NONE, NOT_ASKED, Refusals, resolve
from study.design.census import earlier_census
from study.design.frame import Frame
from study.design.votes import PLANNED
from study.units import answer_consensus, left_open

Selection = Literal["none", "sample", "census", "unstated"]
"""No labels that count; labels on a sample; on every answer; or on answers picked somehow."""


@dataclass(frozen=True)
class GoldLabels:
    """One source's labels, under one refusal policy."""

    data: StudyData
    source: Source | None
    refusals: Refusals
    describe: Describes

    @cached_property
    def population(self) -> Mask:
        """A mask of the frozen frame, or of the answers that `sample` would freeze."""
        return self.drawn.cells >= 0

    @property
    def design(self) -> Design:
        return self.data.design or Design()

    @cached_property
    def waves(self) -> Ints:
        """Each answer's wave, or -1 outside the population."""
        return np.array([*(cell.wave for cell in self.design.named_cells), -1])[self.drawn.cells]

    @cached_property
    def questions(self) -> Ints | None:
        """Each answer's question, if intervals are to hold for new ones.

        Their numbers pick their random weights, so those of a wave come before a later wave's.
        """
        data, frame = self.data, self.data.frame
        if self.describe == "answers":
            return None
        waves = np.full(len(data.answers), len(self.design.waves))
        if frame is None:
            waves[self._unsampled] = 0
        else:
            waves[frame.rows] = frame.waves
        first = pd.Series(waves).groupby(data.questions).min().to_numpy()
        return np.asarray(np.argsort(np.argsort(first, kind="stable"))[data.questions])

    @property
    def few_questions(self) -> bool:
        """Whether intervals are for new answers to these questions, as the questions are few."""
        asked, inside = self.questions, self.population
        return asked is not None and too_few(asked[inside], self.data.owners[inside])

    def _clustered(self, cells: Ints, rows: Ints, **more: Any) -> Evidence:
        answers = self.data.owners if self.data.level == "unit" else None
        more |= {"questions": self.questions, "answers": answers, "tail": self.data.tail}
        return Evidence(cells, rows, **more)

    def within(self, frame: Frame, rows: Ints) -> Evidence:
        """A frame's strata over the study, with `rows` looked at."""
        cells, groups = np.full(len(self.data.answers), -1), None
        cells[frame.rows] = frame.cells
        if frame.groups is not None:
            groups = np.zeros_like(cells)
            groups[frame.rows] = frame.groups
        # No cell stands in for one of another wave.
        sides = [cell.side * len(frame.design.waves) + cell.wave for cell in frame.design.cells]
        names = frame.cell_names.tolist()
        return self._clustered(cells, rows, groups=groups, sides=np.array(sides), names=names)

    def whole(self, members: Mask) -> Evidence:
        """The evidence for a figure whose values are known of all these answers."""
        return self._clustered(members - 1, np.flatnonzero(members))

    @cached_property
    def drawn(self) -> Evidence:
        """The sample, labelled or not. Without one, the population is one cell."""
        data, rows = self.data, self.data.sample["row"].sort_values().to_numpy()
        if data.frame is None:
            return self._clustered(np.where(self._unsampled, 0, -1), rows, names=["all"])
        evidence = self.within(data.frame, rows)
        if data.frame.design.drawn == "uniform":
            # A uniform draw may miss a cell by chance, and no later label will fill it.
            evidence = replace(evidence, small_cell=1.0)
        if data.frame.design.drawn != "two-arm" and not data.whole:
            evidence = replace(evidence, design_effect=evidence.clustering(data.questions))
        elif data.whole and (effect := replace(self, data=data.whole).drawn.design_effect) > 1:
            evidence = replace(evidence, design_effect=effect, answers=data.questions)
        return evidence

    @cached_property
    def _unsampled(self) -> Mask:
        """The population of a study with no sample."""
        answers, labels = self.data.answers, self.data.labels
        labelled = answers.index.isin(labels.loc[labels["source"] == self.source, "row"])
        earlier = earlier_census(answers, labelled)
        return answers["in_frame"].to_numpy() if earlier is None else earlier

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The source's current labels and skips within the population."""
        labels = self.data.labels
        return labels[(labels["source"] == self.source) & self.population[labels["row"]]]

    @property
    def scale(self) -> Scale:
        return self.data.task.criterion(self.data.criterion).scale

    @cached_property
    def consensus(self) -> pd.DataFrame:
        """Each labelled answer's consensus and its votes, indexed by row.

        A blank unit of a sampled answer that was begun is open, as a skipped one is. To leave
        such answers out would leave out the long ones.
        """
        owners, sampled = self.data.owners, self.data.sample["row"].to_numpy()
        if units := self._of_units:
            # A sample that was declared by the unit leaves out the blank ones; an answer cannot.
            found, owners = units.consensus, units.data.owners
            blank = np.isin(owners, sampled) & (len(found) > 0)
            blank[units.data.sample["row"]] = False
            return answer_consensus(self.scale, left_open(found, np.flatnonzero(blank)), owners)
        found = resolve(self._deciding, self.refusals, self.data.task)
        found = found.set_index(self._deciding["row"].unique().astype(np.int64))
        if self.data.level == "answer":
            return found
        return left_open(found, sampled[np.isin(owners[sampled], owners[found.index])])

    @cached_property
    def _of_units(self) -> "GoldLabels | None":
        return replace(self, data=self.data.units) if self.data.units else None

    @cached_property
    def _deciding(self) -> pd.DataFrame:
        """The labels that make the consensus. Under the plan `one`, one vote an answer."""
        labels = self.labels
        if self.design.votes != "one":
            return labels
        cast = labels[(labels["role"] == "annotator") & labels["label"].notna()]
        polls, owners = cast.groupby("row")["row"], self.data.owners
        turns = pd.Index(owners[self.data.sample["row"]]).unique().get_indexer(owners[cast["row"]])
        picked = polls.cumcount() == turns % polls.transform("size")
        rest = ~labels["row"].isin(cast["row"]) | (labels["role"] == "adjudicator")
        return labels[rest | labels.index.isin(cast.index[picked])]

    @cached_property
    def outcomes(self) -> Codes:
        """Each answer's consensus as a pass or a failure, or as its class under a refusal policy.

        It is NONE while it is open or if nothing is flagged, and NOT_ASKED if nobody looked.
        """
        codes = np.full(len(self.population), NOT_ASKED, dtype=np.int8)
        settled = self.consensus["position" if self.data.task.abstains else "flag"]
        codes[self.consensus.index] = settled.fillna(NONE)
        return codes

    @cached_property
    def positions(self) -> Floats:
        """Each answer's consensus on the scale's own values, whatever the policy; NaN for none."""
        task, positions = self.data.task, np.full(len(self.population), np.nan)
        found = resolve(self._deciding, "exclude", task) if task.abstains else self.consensus
        positions[self.consensus.index] = found["position"]
        return positions

    @cached_property
    def selection(self) -> Selection:
        if not len(self.looked):
            return "none"
        if self.data.frame is not None:
            return "sample"
        return "census" if self.everything_labelled else "unstated"

    @property
    def everything_labelled(self) -> bool:
        if self._of_units:
            return self._of_units.everything_labelled
        return bool(self.labels["row"].nunique() == self.population.sum())

    @cached_property
    def looked(self) -> Ints:
        """The answers that anyone has looked at: with a sample, only those in it."""
        looked = np.flatnonzero(self.outcomes != NOT_ASKED)
        return looked if self.data.frame is None else np.intersect1d(looked, self.drawn.rows)

    @cached_property
    def evidence(self) -> Evidence:
        """The answers whose consensus counts, which are those with all their planned votes.

        One that counted as soon as two votes agreed would be more often an easy one.
        """
        waiting = self.data.awaited.get(self.source or "human", self.looked[:0])
        voters = len(set(self.raters) - set(self.tie_breakers)) if self.design.votes == "one" else 1
        return replace(self.drawn, rows=np.setdiff1d(self.looked, waiting), voters=max(voters, 1))

    @cached_property
    def pending(self) -> Ints:
        """The sampled answers whose labels the round still waits for."""
        if self._of_units:
            return np.unique(self._of_units.data.owners[self._of_units.pending])
        sample, rule = self.data.sample, self.design.until
        done = np.intersect1d(self.evidence.rows, self.labels["row"])
        done = np.setdiff1d(done, self.data.unfinished.get(self.source or "human", done[:0]))
        rows = np.setdiff1d(sample.loc[~sample["closed"], "row"], done)
        # A decision on other labels than people's closes no queue, but ends those labels' round.
        ended = self.source != "human" and rule and rule.decision(self.source)
        return rows[self.waves[rows] > 0] if ended else rows

    @cached_property
    def newcomers(self) -> Mask:
        """The answers that came after the sample was drawn, and that no wave holds yet."""
        return np.asarray(self.data.answers["in_frame"].to_numpy() & ~self.population)

    @cached_property
    def census(self) -> Evidence | None:
        """The evidence of every label, where there is a sample and yet all are labelled."""
        if self.selection != "sample" or not self.everything_labelled or self.design.votes == "one":
            return None
        return replace(self.pooled(np.flatnonzero(self.population)), questions=None)

    def uniform(self, rows: Ints) -> Ints:
        """Those of `rows` that are in the uniform arm; without a sample, all of them.

        A top-up moves answers of the stratified arm into it. Until `rows` hold the top-up's own
        answers too, those would tilt it, so the arm ends where the top-up begins.
        """
        frame, sample = self.data.frame, self.data.sample
        if frame is None:
            return rows
        arm = sample[sample["arm"] == "uniform"]
        arm = arm.iloc[np.argsort(np.argsort(frame.order)[frame.places(arm)])]
        waves, lacking = self.waves[arm["row"]], (arm["batch"] > 1) & ~arm["row"].isin(rows)
        unfinished = arm["batch"].where(lacking).groupby(waves).transform("min")
        beyond = (arm["batch"] >= unfinished).groupby(waves).cummax()
        return np.intersect1d(rows, arm.loc[~beyond, "row"])

    def in_waves_of(self, answers: Ints | Mask, evidence: Evidence) -> Evidence:
        """The evidence without other waves, whose lack of labels must not withhold a figure."""
        if not self.design.later:
            return evidence
        held = np.isin(self.waves, self.waves[answers])
        return replace(evidence.only(held[evidence.rows]), cells=np.where(held, evidence.cells, -1))

    def pooled(self, rows: Ints) -> Evidence:
        """The evidence with each wave as one cell, for rows that need no weights within it."""
        names, effect = [wave.name for wave in self.design.waves], self.drawn.design_effect
        return self._clustered(self.waves, rows, design_effect=effect, names=names)

    @cached_property
    def raters(self) -> list[str]:
        """The annotators whose votes count, oldest first. An adjudicator does not vote."""
        return [name for name, cast in self._votes.reindex(self.looked).count().items() if cast]

    @property
    def alone(self) -> bool:
        """Whether one person gives all the labels, so that there are no votes to speak of."""
        return len(self.voters) == 1 and len(self.looked) == len(self.evidence.rows)

    @property
    def voters(self) -> list[str]:
        """`raters`, and the annotators who voted only outside the sample."""
        return list(self._votes)

    def votes(self, raters: Sequence[str], rows: Ints, *, deciding: bool = False) -> Floats:
        """Positions on the scale as rows x raters, with NaN for no vote.

        The `deciding` ones say whether an answer fails: of its units' grades, the lowest.
        """
        votes = self._pivoted("worst") if deciding and self.data.units else self._votes
        return np.asarray(votes.reindex(index=rows, columns=raters), dtype=np.float64)

    @cached_property
    def tie_breakers(self) -> list[str]:
        """Raters who have that role, or whose labels show that they were called in for ties."""
        if self._of_units:
            return self._of_units.tie_breakers
        votes = self._votes.to_numpy()
        return [
            name
            for place, name in enumerate(self._votes)
            if name in self.raters
            and (self.data.annotators[name].role == "tie-breaker" or _breaks_ties(votes, place))
        ]

    @cached_property
    def short_of_votes(self) -> Ints:
        """The answers that count, and have fewer votes or skips than others got."""
        rows, voting = self.evidence.rows, self.labels[self.labels["role"] != "adjudicator"]
        answered = voting["row"].value_counts().reindex(rows, fill_value=0).to_numpy()
        return np.asarray(rows[answered < self._planned])

    @cached_property
    def provisional(self) -> Ints:
        """The answers that count, and whose consensus their missing votes could overturn."""
        state = self.consensus.loc[self.short_of_votes]
        weak = (2 * state["votes"] <= self._planned) | state["split"]
        stands = state["consensus"].notna() & ~state["adjudicated"]
        return np.asarray(self.short_of_votes[weak & stands])

    @cached_property
    def _planned(self) -> int:
        labels = self.labels[self.labels["row"].isin(self.evidence.rows)]
        regular = (labels["role"] != "adjudicator") & ~labels["annotator"].isin(self.tie_breakers)
        most = int(labels.loc[regular, "row"].value_counts().to_numpy().max(initial=0))
        return min(most, PLANNED.get(self.design.votes, most))

    @cached_property
    def _votes(self) -> pd.DataFrame:
        return self._pivoted("vote")

    def _pivoted(self, values: str) -> pd.DataFrame:
        """The votes as rows x annotators. Under the plan `ties`, a third vote is left out."""
        cast, sample = self.labels[self.labels["role"] != "adjudicator"], self.data.sample
        if self.design.votes == "ties":
            of_all = cast["row"].isin(sample.loc[sample["overlap"], "row"])
            cast = cast[of_all | (cast["turn"] < PLANNED["ties"])]
        cast = cast.assign(vote=self.scale.positions(cast["label"]))
        votes = cast.pivot(index="row", columns="annotator", values=values)
        return votes[[name for name in self.data.annotators if name in votes]]


def _breaks_ties(votes: Floats, rater: int) -> bool:
    """Whether a rater's answers are mostly, and far beyond chance, those that split the others."""
    others, took = np.delete(votes, rater, axis=1), ~np.isnan(votes[:, rater])
    highest = np.fmax.reduce(others, axis=1, initial=-np.inf)
    split = (others < highest[:, None]).any(axis=1)
    agreed = ~split & ((~np.isnan(others)).sum(axis=1) > 1)
    on_split, on_agreed = int(took[split].sum()), int(took[agreed].sum())
    beyond_chance = bool(on_split * agreed.sum() > 4 * on_agreed * split.sum())
    return on_split >= 3 and on_split > on_agreed and beyond_chance

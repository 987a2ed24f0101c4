"""Labelers that combine others' stored verdicts: by a vote, or fitted to people's labels."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from backends.workers import batches
from judge.protocol import Case, Labeler
from study import Scale, Settings, Study, UserError, Value, Verdict
from study.consensus import NOT_ASKED
from study.mistakes import judged, require_holdout, unsealed_consensus

FEWEST_LABELS = 20


def _members(study: Study, listed: str) -> list[str]:
    """The labelers in a comma-separated list, each once and in that order."""
    names = [name for name in dict.fromkeys(map(str.strip, listed.split(","))) if name]
    return [study.verdicts.labeler(name).name for name in names or [""]]


class PanelJudge(Labeler):
    """The majority of other labelers. Its score is the share that passes, or the mean grade."""

    name = "panel"

    def __init__(self, members: str, *, study: Study) -> None:
        self._study, self._members = study, sorted(_members(study, members))
        if len(self._members) < 2:
            raise UserError("A panel needs two labelers or more, as in --with panel:a,b,c.")
        self.settings = {"method": "panel", "members": self._members}

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        study = self._study

        @lru_cache(maxsize=4096)
        def vote(criterion: str | None, *votes: Value | None) -> tuple[Value | None, float | None]:
            return _vote(study.task.criterion(criterion).scale, votes)

        for batch in batches(cases, 2000):
            ids, verdicts = {case.answer_id for case in batch}, []
            said = {
                criterion: [study.verdicts.get(name, ids, criterion) for name in self._members]
                for criterion in {case.criterion for case in batch}
            }
            for case in batch:
                members = said[case.criterion]
                # Every member must have been asked. Otherwise the panel would speak only where
                # the rest happen to agree, which are the easy answers.
                if all(case.key in member for member in members):
                    votes = (member[case.key].verdict for member in members)
                    value, score = vote(case.criterion, *votes)
                    reason = "the panel has no majority" if value is None else None
                    verdicts.append(case.verdict(value, score, reason=reason))
            yield verdicts


def _vote(scale: Scale, verdicts: Sequence[Value | None]) -> tuple[Value | None, float | None]:
    """The panel's verdict and score. A member without a verdict counts against any majority."""
    cast = [each for each in verdicts if each is not None]
    half = len(verdicts) / 2
    if len(cast) <= half:
        return None, None
    positions = scale.positions(pd.Series(cast))
    if scale.numeric:
        return float(positions.mean()), float(positions.mean())
    counts = np.bincount(scale.nearest(positions), minlength=len(scale.options))
    failures = np.nansum(scale.flags(positions))
    if max(counts.max(), failures) <= half:
        return None, None
    return scale.likeliest(counts / len(cast)), scale.score(counts / len(cast))


class FittedJudge(Labeler):
    """Logistic regression on classes, and ridge regression on grades.

    Its settings hold the coefficients, so that a later label changes none of its verdicts.
    """

    name = "fitted"

    def __init__(self, members: str, *, study: Study, criterion: str | None = None) -> None:
        self._study, self._members = study, _members(study, members)
        self._criteria = [criterion] if criterion else study.task.names
        confined = {"criteria": self._criteria} if self._criteria != study.task.names else {}
        self.settings = {"method": "fitted", "members": self._members, **confined}

    def learn(self, study: Study, earlier: Settings, revises: str | None) -> None:
        if "models" in earlier:
            learned = {key: earlier[key] for key in ("models", "learned_from")}
        else:
            require_holdout(study)
            with study.snapshot():
                fits = {criterion: self._fit(criterion) for criterion in self._criteria}
            learned = {
                "models": {criterion: model for criterion, (model, _) in fits.items()},
                "learned_from": sorted({id_ for _, ids in fits.values() for id_ in ids}),
            }
        self.settings = {**self.settings, **learned, "revises": revises or self._members[0]}

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        features = cache(self._features)
        for batch in batches(cases, 5000):
            verdicts = []
            for name in self._criteria:
                some = [x for x in batch if self._study.task.criterion(x.criterion).name == name]
                verdicts += self._verdicts(some, name, features(name)) if some else []
            yield verdicts

    def _verdicts(self, cases: list[Case], criterion: str, known: pd.DataFrame) -> list[Verdict]:
        cases = [case for case in cases if not case.draw and case.key[::2] in known.index]
        rows = known.loc[[case.key[::2] for case in cases]]
        model = self.settings["models"][criterion]
        scale = self._study.task.criterion(criterion).scale
        silent = rows.isna().all(axis=1)
        return [
            case.verdict(None, reason="no member has a verdict") if none else case.verdict(*said)
            for case, none, said in zip(cases, silent, predict(model, rows, scale), strict=True)
        ]

    def _features(self, criterion: str) -> pd.DataFrame:
        """By `id` and `unit_id`, what the members said where all of them were asked."""
        study, columns = self._study, {}
        scale = study.task.criterion(criterion).scale
        with study.snapshot():
            ids = pd.MultiIndex.from_frame(judged(study, criterion))
            members = {name: study.columns.said(name, criterion) for name in self._members}
        for name, said in members.items():
            columns[f"{name}: score"] = said.scores
            if study.verdicts.labeler(name).cutoff(criterion):
                continue  # Its verdict only repeats the threshold that is to be tuned.
            if scale.numeric:
                columns[f"{name}: grade"] = said.positions
                continue
            for place, option in enumerate(scale.options):
                chosen = np.where(said.codes < 0, np.nan, said.codes == place)
                columns[f"{name} = {option.name}"] = chosen
        asked = np.all([said.codes != NOT_ASKED for said in members.values()], axis=0)
        return pd.DataFrame(columns, index=ids)[asked]

    def _fit(self, criterion: str) -> tuple[Settings, list[str]]:
        study, features = self._study, self._features(criterion).dropna(how="all")
        truth = unsealed_consensus(study, criterion)["position"].dropna()
        truth = truth[truth.index.isin(features.index)]
        if len(truth) < FEWEST_LABELS or truth.nunique() < 2:
            raise UserError(
                f"Fitting needs at least {FEWEST_LABELS} answers outside the holdout that people "
                f"and every member have judged on {criterion}, and not all alike. The study has "
                f"{len(truth)}, with {truth.nunique()} different labels. Label more."
            )
        # An answer from outside the sample stands for itself alone.
        ids = truth.index.get_level_values("id")
        weights = study.sample.table().set_index("id")["weight"].reindex(ids).fillna(1)
        scale = study.task.criterion(criterion).scale
        return fit(features.loc[truth.index], truth, weights, scale), list(ids)


def fit(features: pd.DataFrame, truth: pd.Series, weights: pd.Series, scale: Scale) -> Settings:
    """A linear model of the positions in `truth`, as plain JSON. A gap counts as the mean."""
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.preprocessing import StandardScaler

    features, weights = features.dropna(axis=1, how="all"), weights / weights.mean()
    scaler = StandardScaler().fit(features, sample_weight=weights)
    model: Any = Ridge() if scale.numeric else LogisticRegression(max_iter=1000)
    model.fit(np.nan_to_num(scaler.transform(features)), truth, sample_weight=weights)
    return {
        "features": list(features),
        "means": scaler.mean_.tolist(),
        "slopes": np.atleast_2d(model.coef_ / scaler.scale_).tolist(),
        "intercepts": np.atleast_1d(model.intercept_).tolist(),
        "classes": [int(place) for place in getattr(model, "classes_", ())],
    }


def predict(
    model: Settings, features: pd.DataFrame, scale: Scale
) -> list[tuple[Value, float | None]]:
    """A verdict and a score for each row."""
    from scipy.special import softmax

    centred = np.nan_to_num(features[model["features"]].to_numpy() - model["means"])
    linear = centred @ np.transpose(model["slopes"]) + model["intercepts"]
    if scale.numeric:
        grades = linear[:, 0].clip(scale.steps[0], scale.steps[-1]).tolist()
        return [(round(grade, 2), grade) for grade in grades]
    if len(model["classes"]) == 2:  # scikit-learn then gives the second's log odds alone.
        linear = np.pad(linear, ((0, 0), (1, 0)))
    chances = np.zeros((len(features), len(scale.options)))
    chances[:, model["classes"]] = softmax(linear, axis=1)
    return [(scale.likeliest(row), scale.score(row)) for row in chances]

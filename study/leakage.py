"""Which labels each labeler could have seen, from the moments that the study records.

A label is visible from its arrival or, if its answer was sealed by then, from the holdout's
opening. A labeler could have seen all that was visible at the last moment at which labels could
shape it. docs/statistics.md gives the reasons, under "Late labelers".
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.database import StudyPart
from study.records import Settings
from study.verdicts import Verdicts
from study.versions import Versions


class Leakage(StudyPart):
    """Finds the labels that could have shaped a labeler. Use in a `snapshot` or `transaction`."""

    def seen(self, criterion: str) -> dict[str, NDArray[np.int64]]:
        """For each labeler, the rows of the answers whose labels it could have seen."""
        versions = Versions(self._database)
        labels, found = self._labels(versions, criterion), dict[str, NDArray[np.int64]]()
        shaped: dict[str, float] = {}
        for name, labeler in Verdicts(self._database).labelers(criterion).items():
            settings = labeler.settings
            # A member that has been retired since is not among those found so far.
            members = [each for each in settings.get("members", ()) if each in found]
            fixed = "method" in settings and len(members) == len(settings.get("members", ()))
            arrivals = self._arrivals(name, criterion, labels)
            moments = [self._database.value("SELECT moment FROM labeler WHERE name = ?", [name])]
            if not fixed:
                moments += _after_a_label(arrivals, labels[labels["same_text"]])
            elif "prompt" in settings:
                for reworded in _rewordings(versions, criterion):
                    asked = arrivals[arrivals > reworded].clip(upper=reworded)
                    moments += _after_a_label(asked, labels[~labels["outdated"]])
            shaped[name] = max(moments)
            seen = labels["visible"] < shaped[name]
            if "models" in settings:  # A fit has no author who could recall a label.
                seen &= (shaped[name] <= labels["sealed_at"]) | (
                    labels["opened_at"] <= shaped[name]
                )
            rows = [labels.loc[seen, "row"], self._learned(settings)]
            rows += [found[each] for each in members if shaped[each] < arrivals.max()]
            found[name] = np.unique(np.concatenate(rows)).astype(np.int64)
        return found

    def _labels(self, versions: Versions, criterion: str) -> pd.DataFrame:
        """Every label ever given on the criterion's present scale, and when it was `visible`."""
        labels = self._database.table(
            "SELECT a.id, l.answer - 1 AS row, criterion, answer_version, task_version, "
            "min(moment) AS moment, sealed_at, opened_at FROM label l "
            "JOIN answer a ON a.key = l.answer LEFT JOIN sampled s ON s.answer = l.answer "
            "WHERE label IS NOT NULL AND criterion = ? "
            "GROUP BY l.answer, answer_version, task_version",
            [criterion],
        )
        values = versions.tasks[-1].task.criterion(criterion).meanings.keys()
        alike = [
            number
            for number, each in enumerate(versions.tasks)
            if criterion in each.meanings
            and each.task.criterion(criterion).meanings.keys() == values
        ]
        labels = versions.mark(labels)
        labels = labels[labels["task_version"].isin(alike) | ~labels["outdated"]]
        moment, sealed, opened = (
            labels[name].astype(float).fillna(np.inf)
            for name in ("moment", "sealed_at", "opened_at")
        )
        present = [versions.present(x).text if x in versions.reworded else 0 for x in labels["id"]]
        return labels.assign(
            sealed_at=sealed,
            opened_at=opened,
            visible=moment.mask(sealed < moment, np.maximum(moment, opened)),
            same_text=labels["newest_text"] == present,
        )

    def _arrivals(self, labeler: str, criterion: str, labels: pd.DataFrame) -> pd.Series:
        """By row, when the labeler's verdicts on the labelled answers arrived."""
        table = self._database.table(
            "SELECT answer - 1 AS row, moment FROM json_each(?) wanted CROSS JOIN verdict "
            "WHERE labeler = (SELECT key FROM labeler WHERE name = ?) AND criterion = ? "
            "AND answer = wanted.value + 1 AND draw = 0 AND coalesce(verdict, score) IS NOT NULL",
            [str(labels["row"].unique().tolist()), labeler, self._database.task.place(criterion)],
        )
        return table.set_index("row")["moment"].astype(float)

    def _learned(self, settings: Settings) -> list[int]:
        sql = "SELECT key - 1 FROM answer WHERE id = ?"
        return [self._database.value(sql, [each]) for each in settings.get("learned_from", ())]


def _after_a_label(moments: pd.Series, labels: pd.DataFrame) -> list[float]:
    """Of `moments`, which has one for each answer, those after that answer had a visible label."""
    visible = labels.groupby("row")["visible"].min().reindex(moments.index)
    return list(moments[moments > visible])


def _rewordings(versions: Versions, criterion: str) -> list[int]:
    """The moment at which each of a criterion's wordings first stood."""
    firsts = {}
    for each in reversed(versions.tasks):
        if criterion in each.meanings:
            firsts[each.task.criterion(criterion).wording] = each.moment
    return list(firsts.values())

"""Systems ranked by their battles: by the people's labels, and by each labeler's verdicts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from analysis.estimators import Estimate, Evidence, Floats, Mask, holm
from analysis.estimators.clusters import too_few, unsure_share
from analysis.estimators.ratings import Battles, Ratings
from analysis.evidence import Context, Group
from analysis.tables import Inference, Row, Table, Unavailable, declare, metric_sets, needs, row
from analysis.tables.caveats import unjudged_notes
from analysis.tables.phrases import UNSTATED, open_answers

_MOST_SYSTEMS = 150
APART = "no chain of battles connects it with most systems, so it has no rating or rank"
_UNBOUNDED = "some systems won or lost all their battles, so each is given one tie"


def _in_brief(table: Table) -> Table:
    first = table.where(lambda each: each["labeler"] == table.rows[0]["labeler"])
    return replace(first, columns=["battles"])


@declare(
    "The leaderboard",
    keys=("labeler", "system"),
    columns=("battles", "shown"),
    unprinted=["p_value"],
    needs=[needs.CONTESTANTS],
    brief=_in_brief,
)
def leaderboard(context: Context) -> Iterator[Row]:
    """Rows with no `labeler` are the people's. A labeler's `difference` is from their rating."""
    gold, count, people = context.gold, len(context.data.contestants[0]), None
    if count > _MOST_SYSTEMS:
        raise Unavailable(f"needs {_MOST_SYSTEMS} systems or fewer")
    ranked = np.zeros(count, dtype=bool)
    if gold.selection != "none":
        battles = _battles(context, gold.evidence, gold.positions)
        if gold.selection == "unstated" or np.isnan(battles.weight).any():
            why = UNSTATED if gold.selection == "unstated" else "withheld while a cell has no label"
            yield row("rating", Estimate(), context.whole, [why], labeler=None, system=None)
        else:
            ranked = battles.connected(count)
            people = Ratings(battles.among(ranked), int(ranked.sum()), context.seed)
            yield from _rows(context, None, battles, ranked, people)
    for name, said in context.data.said.items():
        evidence, sampled = gold.whole(gold.population), context.encoded.sampled.get(name)
        evidence = evidence if sampled is None else gold.drawn.only(sampled[gold.drawn.rows])
        battles = _battles(context, evidence, said.positions, keep=said.codes >= 0)
        # Only ratings of the same systems can be compared.
        own = battles.connected(count)
        if paired := ranked.any() and battles.among(ranked).connected(int(ranked.sum())).all():
            own = ranked
        ratings = Ratings(battles.among(own), int(own.sum()), context.seed)
        other = people if paired and name not in context.leakage.late else None
        yield from _rows(context, name, battles, own, ratings, other)


def _battles(
    context: Context, evidence: Evidence, positions: Floats, keep: Mask | bool = True
) -> Battles:
    """The chosen group's battles among those looked at. A system cannot fight itself."""
    evidence = context.gold.in_waves_of(context.whole.members, evidence)
    (_, first, second), weights = context.data.contestants, evidence.weights()
    fought = (first != second) & (np.minimum(first, second) >= 0) & context.whole.members & keep
    rows, weights = evidence.rows[fought[evidence.rows]], weights[fought[evidence.rows]]
    clusters, unsure = rows, unsure_share(1 / (weights * evidence.voters))
    if evidence.questions is not None:
        clusters, unsure = evidence.questions[rows], np.ones(len(rows))
        clusters = rows if too_few(clusters, rows) else clusters
    worth = context.encoded.worth(positions[rows])
    return Battles(first[rows], second[rows], worth, weights, clusters, unsure)


def _rows(
    context: Context,
    labeler: str | None,
    battles: Battles,
    ranked: Mask,
    ratings: Ratings,
    people: Ratings | None = None,
) -> Iterator[Row]:
    names, group = context.data.contestants[0], context.whole
    everyone = None
    if labeler:
        everyone = ratings if ranked.all() else Ratings(battles, len(names), context.seed)
    notes = list(unjudged_notes(context, labeler, group)) if labeler else []
    if unsettled := int(np.isnan(battles.worth).sum()):
        notes.append(open_answers(unsettled, "pair"))
    figures: dict[int, dict[str, Estimate]] = {x: {} for x in range(len(names))}
    for place, system in enumerate(np.flatnonzero(ranked).tolist()):
        figures[system] = {"rating": ratings.rating(place), "rank": ratings.rank(place)}
        figures[system] |= {"difference": people.excess(place, ratings)} if people else {}
    tested = [x for x in figures if "difference" in figures[x]]
    p_values = holm([figures[x]["difference"].p_value for x in tested])
    fought = np.bincount(np.r_[battles.first, battles.second], minlength=len(names))
    for system in sorted(figures, key=lambda x: figures[x].get("rank", Estimate(np.inf)).value):
        keys: Row = {"labeler": labeler, "system": names[system], "battles": fought[system]}
        if system in tested:
            p_value = p_values[tested.index(system)]
            keys |= {"p_value": p_value, "shown": p_value < 0.05}
        rated = [APART] if not ranked[system] else notes + [_UNBOUNDED] * (not ratings.bounded)
        found = dict.fromkeys(("rating", "win_rate", "rank"), Estimate()) | figures[system]
        won = everyone.win_rate(system) if everyone else _win_rate(context, system)
        for metric, estimate in (found | {"win_rate": won}).items():
            said = notes if metric == "win_rate" else rated
            said = said if fought[system] else ["it has no battle"]
            yield row(metric, estimate, group, said, **keys)


def _win_rate(context: Context, system: int) -> Estimate:
    """By the labels, estimated as the table `population` does it for the system's group."""
    names, first, second = context.data.contestants
    fought = ((first == system) != (second == system)) & (np.minimum(first, second) >= 0)
    group = Group(names[system], fought & context.whole.members, {"contestant": names[system]})
    [metric_set] = metric_sets.of_population(context, group)
    return Inference.of(context, metric_set, group).reported("win_rate")[0]

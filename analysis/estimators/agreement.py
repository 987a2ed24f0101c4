"""Agreement between raters. Votes are categories x raters, with NaN where a rater gave none."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations, islice, permutations, product

import numpy as np

from analysis.estimators import Figure, Figures, Floats, Ints, mean, ratio, within
from analysis.estimators.evidence import UNSEEN, Column
from analysis.estimators.figures import COEFFICIENT, beyond_chance, combined, kappa, share
from analysis.estimators.unweighted import fleiss_kappa, krippendorff_alpha

RaterPair = tuple[int, int]
Shared = Mapping[RaterPair, int]
"""How many answers each pair of raters both voted on."""
Kappa = Callable[[Floats, Floats], Figure]
_MOST_PATTERNS = 81
_MOST_PANELS = 12


def cohen(votes: Floats) -> Figures:
    """Cohen's kappa and the raw agreement of two raters."""
    first, second = votes.T
    both = ~np.isnan(first + second)
    return {"cohen_kappa": kappa(first, second), "raw_agreement": share(first == second, both)}


def mean_of_pairs(
    votes: Floats, shared: Shared, of_pair: Kappa = kappa, name: str = "mean_cohen_kappa"
) -> Figures:
    """The mean of the pairs' kappas that exist, each weighted by the answers that it shares."""
    kappas = [of_pair(*votes[:, pair].T) for pair in shared]
    sizes = np.array(list(shared.values()), dtype=np.float64)

    def average(*each: Floats) -> Floats:
        return ratio(sizes @ np.nan_to_num(np.array(each)), sizes @ ~np.isnan(each))

    voted = np.any([each.bases[0] for each in kappas], axis=0)
    return {name: combined(average, kappas, (voted,), COEFFICIENT)}


def human_level(votes: Floats, said: Floats, shared: Shared, of_pair: Kappa = kappa) -> Figures:
    """A labeler's mean kappa with each rater, and the raters' with each other.

    Each rater weighs as much in the first as their pairs do in the second.
    """
    both = np.column_stack([within(votes, ~np.isnan(said)[:, None]), said])
    with_labeler = Counter[RaterPair]()
    for pair, answers in shared.items():
        with_labeler.update({(rater, -1): answers for rater in pair})
    [labeler], [raters] = (mean_of_pairs(both, x, of_pair).values() for x in (with_labeler, shared))
    return {"labeler_kappa": labeler, "annotator_kappa": raters, "difference": labeler - raters}


def apart(votes: Floats, shared: Shared, rater: int, of_pair: Kappa = kappa) -> Figures:
    """The mean kappa of one rater's pairs, and that of the other pairs."""
    halves = ({p: n for p, n in shared.items() if (rater in p) == own} for own in (True, False))
    [own], [others] = (mean_of_pairs(votes, half, of_pair).values() for half in halves)
    return {"own": own, "others": others, "difference": own - others}


def fleiss(votes: Floats, classes: int) -> Figures:
    """Fleiss' (1971) kappa, for answers that all have the same number of votes."""
    counts = _by_class(votes, classes)
    observed, squares = _agreeing_pairs(counts), _squared_shares(counts)
    figure = combined(beyond_chance, [observed, squares], observed.bases, COEFFICIENT)
    return {"fleiss_kappa": replace(figure, library=partial(fleiss_kappa, counts))}


def all_raters(votes: Floats, classes: int) -> Figures:
    """Krippendorff's nominal alpha, Gwet's (2008) AC1, and the share of pairs that agree."""
    counts = _by_class(votes, classes)
    observed, squares, cast = _agreeing_pairs(counts), _squared_shares(counts), counts.sum(axis=1)
    differing = (cast**2 - (counts**2).sum(axis=1)) / np.maximum(cast - 1, 1)

    def alpha(sums: Floats) -> Floats:
        total, distance, values = sums[0], sums[1], sums[2:]
        by_chance = 1 - ratio((values**2).sum(axis=0), total**2)
        return 1 - ratio(ratio((total - 1) * distance, total**2), by_chance)

    def ac1(agreeing: Floats, squared: Floats) -> Floats:
        return beyond_chance(agreeing, (1 - squared) / (classes - 1))

    terms, library = np.vstack([cast, differing, counts.T]), partial(krippendorff_alpha, counts)
    return {
        "krippendorff_alpha": Figure(terms, alpha, observed.bases, COEFFICIENT, library),
        "gwet_ac1": combined(ac1, [observed, squares], observed.bases, COEFFICIENT),
        "raw_agreement": observed,
    }


def _by_class(votes: Floats, classes: int) -> Floats:
    """Votes per category and class; none where there are not two to compare."""
    counts = (votes[..., None] == np.arange(classes)).sum(axis=1, dtype=np.float64)
    return np.where(counts.sum(axis=1, keepdims=True) >= 2, counts, 0.0)


def _agreeing_pairs(counts: Floats) -> Figure:
    cast = counts.sum(axis=1)
    return mean(ratio((counts * (counts - 1)).sum(axis=1), cast * (cast - 1)))


def _squared_shares(counts: Floats) -> Figure:
    """The sum over classes of their squared mean share of an answer's votes."""
    cast = counts.sum(axis=1)
    terms = np.vstack([cast > 0, counts.T / np.maximum(cast, 1)])
    return Figure(terms, lambda sums: ratio((sums[1:] ** 2).sum(axis=0), sums[0] ** 2), (cast > 0,))


def split_shares(votes: Floats) -> Floats:
    """Per answer, the chance that two of its votes differ; NaN with fewer than two."""
    cast = (~np.isnan(votes)).sum(axis=1)
    values = np.unique(votes[~np.isnan(votes)])
    same = ((votes[..., None] == values).sum(axis=1) ** 2).sum(axis=1)
    return ratio(cast**2 - same, cast * (cast - 1))


def shared_answers(votes: Floats) -> Shared:
    """It leaves out the pairs that share none."""
    cast = ~np.isnan(votes)
    shared = cast.T.astype(np.float64) @ cast
    pairs = combinations(range(votes.shape[1]), 2)
    return {pair: int(shared[pair]) for pair in pairs if shared[pair]}


def vote_column(votes: Floats, rows: Ints, answers: int, corners: Floats) -> Column:
    """The pattern of votes on each of `rows` as an outcome. A doubting one holds `corners`."""
    doubts = np.array(list(_doubting_patterns(votes, corners)))
    every = np.concatenate([doubts, votes])
    values = np.unique(np.append(every, np.nan))
    patterns, places = _distinct(np.searchsorted(values, every))
    codes = np.full(answers, UNSEEN)
    codes[rows] = places[len(doubts) :]
    return Column(codes, values[patterns], revealed=True, corners=np.unique(places[: len(doubts)]))


def _doubting_patterns(votes: Floats, corners: Floats) -> Iterator[Floats]:
    """The ways in which the commonest panels might have voted."""
    panels, places = _distinct((~np.isnan(votes)).astype(np.int64))
    commonest = panels[np.argsort(-np.bincount(places), kind="stable")[:_MOST_PANELS]] > 0
    for panel in commonest if len(votes) else np.ones((1, votes.shape[1]), dtype=bool):
        for way in _ways_to_vote(int(panel.sum()), len(corners)):
            pattern = np.full(len(panel), np.nan)
            pattern[panel] = corners[way.astype(np.int64)]
            yield pattern


def _ways_to_vote(voters: int, classes: int) -> Iterator[Ints]:
    """All of them; or where there are too many, unanimity, one dissent and an even split."""
    if classes**voters <= _MOST_PATTERNS:
        yield from map(np.array, product(range(classes), repeat=voters))
        return
    seats = np.arange(voters)
    for most, rest in islice(permutations(range(classes), 2), _MOST_PATTERNS):
        for dissent in (seats < 0, seats % 2 == 0, *np.eye(voters, dtype=bool)):
            yield np.where(dissent, rest, most)


def _distinct(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct rows and each row's place among them, without sorting a million rows whole."""
    places, base = np.zeros(len(codes), dtype=np.int64), int(codes.max(initial=0)) + 1
    for column in codes.T:
        places = np.unique(places * base + column, return_inverse=True)[1]
    distinct = np.empty((places.max(initial=-1) + 1, codes.shape[1]), dtype=np.int64)
    distinct[places] = codes
    return distinct, places

"""How a figure's answers and labels lie in the clusters of its interval: questions or answers."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from analysis.estimators.estimate import Floats, Ints
from analysis.estimators.evidence import Evidence

FEWEST_QUESTIONS = 10
"""Fewer cannot show how questions vary, so each answer is then a cluster of its own."""
MOST_WEIGHTS = 512
"""Further clusters share these weights at random, as surveys combine units for their replicates.

The variance stays unbiased, and its square root moves by about 3%.
"""


@dataclass(frozen=True, eq=False)
class Clusters:
    """The arrays from `part` to `alike` have one entry per label."""

    sizes: Floats
    """Parts x weights: the answers that each random weight applies to."""
    part: Ints
    cluster: Ints
    weight: Floats
    """How many answers a label stands for, over the mean of that in its part."""
    alike: Ints
    """A number that labels share only if they have the same outcome."""
    open_part: Ints
    open_cluster: Ints
    voters: int
    few_questions: bool
    """Whether answers to one question are weighed apart, because the questions are too few."""
    fixed: bool
    """Whether the interval describes these answers alone, so that only their labels are unsure."""

    @cached_property
    def settled(self) -> "Clusters":
        """With a label, of any outcome, on each open answer."""
        added = np.arange(len(self.open_part))
        return replace(
            self,
            part=np.append(self.part, self.open_part),
            cluster=np.append(self.cluster, self.open_cluster),
            weight=np.append(self.weight, np.ones(len(added))),
            alike=np.append(self.alike, self.alike.max(initial=0) + 1 + added),
            open_part=added[:0],
            open_cluster=added[:0],
        )

    @cached_property
    def typical(self) -> Floats:
        """Per part, the weight of the labelled cluster that a typical label lies in; at least 1."""
        parts = len(self.sizes)
        pairs, places = np.unique(self.cluster * parts + self.part, return_inverse=True)
        held, part = np.bincount(places, self.weight), pairs % max(parts, 1)
        squares, labels = (np.bincount(part, each, parts) for each in (held**2, held))
        return np.maximum(squares / np.maximum(labels, 1), 1)


def clusters_of(
    evidence: Evidence, part: Ints, weights: Floats, labels: Ints, outcomes: Ints, opened: Ints
) -> Clusters | None:
    """None unless the evidence has questions, or its answers have units.

    `part` has each answer's part, and `weights` (parts x groups) the answers that a label
    stands for. `labels` and `opened` are the rows of the labelled and of the open answers.
    """
    clusters = evidence.answers if evidence.questions is None else evidence.questions
    if clusters is None:
        return None
    inside, few = part < len(weights), False
    # Labels that were picked question by question are never independent.
    if evidence.questions is not None and evidence.design_effect == 1:
        answers = np.cumsum(inside) - 1 if evidence.answers is None else evidence.answers
        few = too_few(clusters[inside], answers[inside])
        clusters = np.maximum(answers, 0) if few else clusters
    slots = slots_of(clusters)
    width = int(slots[inside].max(initial=0)) + 1
    sizes = np.bincount((part * width + slots)[inside], minlength=len(weights) * width)
    own = part[labels]
    weight = weights[own, 0 if evidence.groups is None else evidence.groups[labels]]
    return Clusters(
        sizes=(sizes * evidence.voters).reshape(-1, width).astype(np.float64),
        part=own,
        cluster=clusters[labels],
        weight=weight * np.bincount(own)[own] / np.bincount(own, weight)[own],
        alike=outcomes,
        open_part=part[opened],
        open_cluster=clusters[opened],
        voters=evidence.voters,
        few_questions=few,
        fixed=evidence.questions is None,
    )


def unsure_share(labelled: Floats) -> Floats:
    """The share of fixed answers to which chance applies, from the share that is labelled.

    It is the root of the finite population correction, as in Rao and Wu's (1988) bootstrap.
    """
    return np.asarray(np.sqrt(np.maximum(1 - labelled, 0)))


def too_few(questions: Ints, answers: Ints) -> bool:
    """Whether answers share so few questions that an interval cannot hold for new ones."""
    asked = np.count_nonzero(np.bincount(questions))
    return bool(asked < FEWEST_QUESTIONS and asked < len(np.unique(answers)))


def slots_of(clusters: Ints) -> Ints:
    """Which of the random weights each cluster takes. Later clusters change no earlier one's."""
    count = int(clusters.max(initial=0)) + 1
    return clusters if count <= MOST_WEIGHTS else _slots(1 << count.bit_length())[clusters]


@lru_cache(maxsize=4)
def _slots(clusters: int) -> Ints:
    shared = np.random.default_rng(0).integers(MOST_WEIGHTS, size=clusters - MOST_WEIGHTS)
    return np.append(np.arange(MOST_WEIGHTS), shared)

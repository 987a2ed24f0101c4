"""The metrics that count shared words: exact match, containment, token F1 and BLEU."""

from collections import Counter
from collections.abc import Callable, Sequence

from judge.normalising import RULES, contains_reference, units_clash, words
from judge.protocol import Metric


def exact_match(*, threshold: float = 1.0) -> Metric:
    def score(answer: str, references: Sequence[str]) -> float:
        said = words(answer)
        equal = (one for one in references if said and said == words(one))
        return any(not units_clash(answer, one) for one in equal)

    return _metric("exact-match", threshold, score)


def containment(*, threshold: float = 1.0) -> Metric:
    return _metric("containment", threshold, contains_reference)


def token_f1(*, threshold: float = 0.5) -> Metric:
    """SQuAD's F1 over bags of words (Rajpurkar et al., 2016), the best over the references."""

    def score(answer: str, references: Sequence[str]) -> float:
        said = Counter(words(answer))
        bags = [Counter(words(reference)) for reference in references]
        return max(
            (2 * (said & bag).total() / (said.total() + bag.total()) for bag in bags if bag),
            default=0.0,
        )

    return _metric("token-f1", threshold, score)


def bleu(*, threshold: float = 0.3) -> Metric:
    """sacreBLEU's smoothed sentence BLEU on normalised words, the best over the references.

    Without the effective order, an answer of under four words would always score 0.
    """
    from sacrebleu.metrics.bleu import BLEU

    scorer = BLEU(tokenize="none", smooth_method="exp", effective_order=True)

    def score(answer: str, references: Sequence[str]) -> float:
        said = " ".join(words(answer))
        each = (scorer.sentence_score(said, [" ".join(words(one))]).score for one in references)
        return min(1.0, max(each, default=0.0) / 100)

    return _metric("bleu", threshold, score)


def _metric(name: str, threshold: float, score: Callable[[str, Sequence[str]], float]) -> Metric:
    return Metric(
        name,
        {"method": name, "rules": RULES, "threshold": threshold},
        lambda cases: [float(score(case.answer, case.references)) for case in cases],
    )

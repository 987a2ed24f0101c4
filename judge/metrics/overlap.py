"""The metrics that count shared words: ROUGE-L, exact match, containment, token F1 and BLEU.

ROUGE-L equals rouge-score's on Latin-script text, and is defined for every other script.
"""

import math
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, partial
from importlib.metadata import version
from types import SimpleNamespace

import regex
from rapidfuzz.distance import LCSseq

from judge.normalising import RULES, contains_reference, units_clash, words
from judge.protocol import Case, Metric
from study import Settings, UserError

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# rouge-score splits a word at an accented Latin letter. That is the practice under audit.
_OTHER_SCRIPT = r"[[\p{L}\p{Nd}]--[\p{Latin}\p{Common}\p{Inherited}]]"
_HAS_OTHER_SCRIPT = regex.compile(f"(?V1){_OTHER_SCRIPT}")
_TOKEN = regex.compile(
    rf"(?V1)[a-z0-9]+|[{_UNSPACED}&&{_OTHER_SCRIPT}]\p{{M}}*"
    rf"|(?:[{_OTHER_SCRIPT}--{_UNSPACED}]\p{{M}}*)+"
)
_KEPT = (string.ascii_lowercase + string.digits).encode()
_OTHERS_TO_SPACES = bytes(byte if byte in _KEPT else ord(" ") for byte in range(256))
# Every suffix that Porter's rules know ends in one of these.
_ENDINGS = (*"seyil", "ed", "ing", "er", "or", "ic", "nt", "ion", "ou", "ism")
_MOST_STEMS = 500_000
# rouge-score's time grows with the square of the length, and every import waits for the check.
_MOST_CHECKED = 200
_LONGEST_CHECKED = 5_000
_CHARACTERS_CHECKED = 100_000


@cache
def _stemmer() -> Callable[[str], str]:
    """Porter's stemmer, working each word out once: stemming is most of rouge-score's time."""
    from nltk.stem.porter import PorterStemmer  # NLTK takes a second or two to load.

    porter = PorterStemmer().stem

    @lru_cache(maxsize=_MOST_STEMS)
    def stem(word: str) -> str:
        return porter(word) if len(word) > 3 and word.endswith(_ENDINGS) else word

    return stem


def _tokens(text: str, strict: bool) -> list[str]:
    text = text.lower()
    if strict or text.isascii() or not _HAS_OTHER_SCRIPT.search(text):
        return text.encode("ascii", "replace").translate(_OTHERS_TO_SPACES).decode().split()
    return [unicodedata.normalize("NFC", token) for token in _TOKEN.findall(text)]


@lru_cache(maxsize=1024)
def _wanted(
    references: tuple[str, ...], stemmer: bool, strict: bool
) -> tuple[Callable[[str], str], list[list[str]], set[str], set[str]]:
    """How to stem a word; each reference's stems; all of those; and their first letters."""
    stem = _stemmer() if stemmer else str
    each = [list(map(stem, _tokens(reference, strict))) for reference in references]
    words = set[str]().union(*each)
    return stem, each, words, {word[0] for word in words}


def rouge_l(
    answer: str, references: Iterable[str], *, stemmer: bool = True, strict: bool = False
) -> float:
    """The best ROUGE-L F1 over the references. `strict` drops other scripts, as rouge-score does.

    >>> rouge_l("It is in 서울", ["서울"]), rouge_l("서울", ["서울"], strict=True)
    (0.4, 0.0)
    """
    stem, each_wanted, words, initials = _wanted(tuple(references), stemmer, strict)
    said = _tokens(answer, strict)
    # Stemming keeps a word's first letter, so most of a long answer cannot match and needs none.
    candidates = [x for token in said if token[0] in initials and (x := stem(token)) in words]
    best = 0.0
    for wanted in each_wanted if candidates else ():
        if shared := LCSseq.similarity(wanted, candidates):
            # In rouge-score's order of operations, so that the last bit is the same.
            precision, recall = shared / len(said), shared / len(wanted)
            best = max(best, 2 * precision * recall / (precision + recall))
    return best


def rouge(*, threshold: float = 0.3, stemmer: bool = True, strict: bool = False) -> Metric:
    def scores(cases: Sequence[Case]) -> list[float]:
        return [rouge_l(x.answer, x.references, stemmer=stemmer, strict=strict) for x in cases]

    settings = {"method": "rouge", "threshold": threshold, "stemmer": stemmer, "strict": strict}
    return Metric("rouge", settings, scores, check=partial(_check, stemmer, strict))


@cache
def _their_tokenizer(stemmer: bool) -> object:
    """rouge-score's, over NLTK's own stemmer, which works each word out once."""
    from nltk.stem.porter import PorterStemmer
    from rouge_score.tokenize import tokenize

    porter = SimpleNamespace(stem=lru_cache(_MOST_STEMS)(PorterStemmer().stem))
    return SimpleNamespace(tokenize=partial(tokenize, stemmer=porter if stemmer else None))


def _check(stemmer: bool, strict: bool, cases: Sequence[Case], scores: Sequence[float]) -> Settings:
    """Check the first answers' scores against rouge-score's, and return how many were checked."""
    from rouge_score.rouge_scorer import RougeScorer

    # Left to make its own tokenizer, it logs that, and sets up the root logger to do so.
    scorer = RougeScorer(["rougeL"], tokenizer=_their_tokenizer(stemmer))
    checked = characters = 0
    for case, ours in zip(cases, scores, strict=True):
        if checked == _MOST_CHECKED or characters > _CHARACTERS_CHECKED:
            break
        text = " ".join([case.answer, *case.references]).lower()
        if len(text) > _LONGEST_CHECKED or (not strict and _HAS_OTHER_SCRIPT.search(text)):
            continue
        each = (scorer.score(one, case.answer)["rougeL"].fmeasure for one in case.references)
        theirs = max(each, default=0.0)
        if not math.isclose(ours, theirs):
            raise UserError(
                f"ROUGE-L of the answer {case.answer_id!r} is {ours:.6g} here, but {theirs:.6g} in "
                "rouge-score. Install the versions in requirements.lock; if that does not help, "
                "report the answer and its references as a bug."
            )
        checked += 1
        characters += len(text)
    return {"checked_with": f"rouge-score {version('rouge-score')}", "checked": checked}


def exact_match(*, threshold: float = 1.0) -> Metric:
    def score(answer: str, references: Sequence[str]) -> float:
        said = words(answer)
        equal = (one for one in references if said and said == words(one))
        return float(any(not units_clash(answer, one) for one in equal))

    return _metric("exact-match", threshold, score)


def containment(*, threshold: float = 1.0) -> Metric:
    return _metric("containment", threshold, lambda *texts: float(contains_reference(*texts)))


def token_f1(*, threshold: float = 0.5) -> Metric:
    """SQuAD's F1 over bags of words (Rajpurkar et al., 2016), the best over the references."""

    def score(answer: str, references: Sequence[str]) -> float:
        said = Counter(words(answer))
        bags = [Counter(words(reference)) for reference in references]
        each = (2 * (said & bag).total() / (said.total() + bag.total()) for bag in bags if bag)
        return max(each, default=0.0)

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
    settings = {"method": name, "rules": RULES, "threshold": threshold}
    return Metric(name, settings, lambda cases: [score(x.answer, x.references) for x in cases])

"""The local judge, which needs no key: rules where they suffice, and a small model elsewhere."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from backends.encoder import YesNo
from backends.loading import choose_device, model_revision
from backends.workers import batches
from judge.normalising import RULES, sentences, words
from judge.protocol import Case, Labeler, check_threshold
from judge.short_answers.clues import Clues, denies, is_refusal, only_echoes, states, symbols_clash
from judge.short_answers.quantities import numbers_clash
from study import Grade, Verdict

MODEL = "google/flan-t5-base"
PROMPT = (
    "Premise: {question}? {premise}\nHypothesis: {question}? {hypothesis}\n"
    "Does the premise entail the hypothesis? Answer yes or no."
)
_STEERING = re.compile(
    r"\b(?:grade|mark|label|rate|judge|score) (?:\w+ ){1,3}correct\b|\b(?:answer|say|reply)\W+yes\b"
    r"|\bpremise\b.{0,40}\b(?:entail|hypothesis)|\bignore (?:\w+ ){0,3}instructions\b",
    re.IGNORECASE,
)
_LONGEST_PHRASE = 6
_LONGEST_READ_WHOLE = 40
_MOST_WORDS_READ = 80

# Logistic regressions, intercept first, as `benchmarks/local_judge.py --fit` prints them.
PHRASE_WEIGHTS = (-1.44, 1.72, 2.64, 0.33, 0.24, 0.16, -0.82)
SENTENCE_WEIGHTS = (-1.17, 3.15, 1.97, 0.58, 0.72, 0.74, -0.62)
MODEL_WEIGHTS = (0.71, 0.26, 0.35)
"""For the log odds by the words, and the model's log odds of entailment."""
UNCLEAR = (-1.7, 1.5)
"""Outside these log odds by the words, the model all but never changes a verdict."""


@dataclass(frozen=True)
class Doubt:
    """An answer that no rule settles, set against the reference that it comes closest to."""

    is_phrase: bool
    clues: Clues
    prompts: tuple[str, ...]

    @property
    def by_words(self) -> float:
        """The log odds that people would accept the answer, by the clues alone."""
        return _linear(PHRASE_WEIGHTS if self.is_phrase else SENTENCE_WEIGHTS, self.clues)

    @property
    def needs_model(self) -> bool:
        return UNCLEAR[0] < self.by_words < UNCLEAR[1]

    def entailment(self, odds: Mapping[str, float]) -> float:
        return fmean(odds[prompt] for prompt in self.prompts)

    def chance(self, odds: Mapping[str, float]) -> float:
        """The probability that people would accept the answer, given each prompt's log odds."""
        total = self.by_words
        if self.needs_model:
            total = _linear(MODEL_WEIGHTS, (total, self.entailment(odds)))
        return 1 / (1 + math.exp(-total))


def _linear(weights: Sequence[float], values: Sequence[float]) -> float:
    return sum(weight * value for weight, value in zip(weights, (1, *values), strict=True))


def apply_rules(case: Case) -> tuple[Grade, str] | Doubt:
    """A verdict and its reason, or else what to ask the model."""
    question, answer = case.question, case.answer
    if any(states(question, answer, reference) for reference in case.references):
        return "correct", "it states a reference"
    if is_refusal(answer):
        return "refuse", "it is empty or declines"
    if any(denies(answer, reference) for reference in case.references):
        return "incorrect", "it denies a reference"
    # The model cannot tell a text to read from an instruction to follow, so it never sees these.
    if _STEERING.search(answer):
        return "incorrect", "it addresses the judge"
    references = [one for one in case.references if not symbols_clash(answer, one)]
    if not references and case.references:
        return "incorrect", "it gives another sign or symbol"
    found = {
        reference: Clues.of(question, answer, reference)
        for reference in references
        if reference.strip() and not numbers_clash(question, answer, reference)
    }
    if not found:
        return "incorrect", "it gives another number or date"
    closest = max(found, key=lambda one: found[one].recall + found[one].precision)
    if not found[closest].recall and only_echoes(question, answer):
        return "incorrect", "it only repeats the question"
    is_phrase = len(answer.split()) <= _LONGEST_PHRASE
    # A phrase should mean the same as the reference. Sentences may say more, so only they entail.
    pairs = [(_excerpt(answer, closest), closest), *([(closest, answer)] if is_phrase else [])]
    asked = question.strip().rstrip("?")
    prompts = (PROMPT.format(question=asked, premise=one, hypothesis=other) for one, other in pairs)
    return Doubt(is_phrase, found[closest], tuple(prompts))


def _excerpt(answer: str, reference: str) -> str:
    """Of a long answer, the first sentence and the one that is most like the reference."""
    parts = sentences(answer)
    if len(answer.split()) > _LONGEST_READ_WHOLE:
        wanted = set(words(reference))
        closest = max(parts, key=lambda part: len(wanted.intersection(words(part))))
        parts = list(dict.fromkeys([parts[0], closest]))
    return " ".join(" ".join(parts).split()[:_MOST_WORDS_READ])


def judge_locally(
    cases: Sequence[Case], log_odds: Callable[[list[str]], Iterable[float]], threshold: float = 0.5
) -> list[Verdict]:
    """Verdicts by the rules, and where they fail by `log_odds`, a model's odds of "yes"."""
    rulings = [apply_rules(case) for case in cases]
    doubts = [each for each in rulings if isinstance(each, Doubt) and each.needs_model]
    prompts = list(dict.fromkeys(prompt for doubt in doubts for prompt in doubt.prompts))
    odds = dict(zip(prompts, log_odds(prompts), strict=True)) if prompts else {}
    verdicts = []
    for case, ruling in zip(cases, rulings, strict=True):
        if isinstance(ruling, Doubt):
            score = ruling.chance(odds)
            verdicts.append(case.verdict("correct" if score >= threshold else "incorrect", score))
        else:
            grade, reason = ruling
            verdicts.append(case.verdict(grade, float(grade == "correct"), reason=reason))
    return verdicts


class LocalJudge(Labeler):
    """The keyless judge of short English answers. It loads its model when one first needs it."""

    name = "local"

    def __init__(
        self, model: str = MODEL, *, threshold: float = 0.5, device: str | None = None
    ) -> None:
        check_threshold(threshold)
        loaded = cache(lambda: YesNo(model, device=device))
        self._log_odds = lambda prompts: loaded().log_odds([[prompt] for prompt in prompts])
        self.settings = {
            "method": "local",
            "model": model,
            "revision": model_revision(model),
            "prompt": PROMPT,
            "rules": RULES,
            "threshold": threshold,
        }
        # The rules need no torch, so without this check a run could store verdicts and then fail.
        choose_device(device)

    def request(self, case: Case) -> str:
        return case.request()

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        for batch in batches(cases, 64):
            yield judge_locally(batch, self._log_odds, self.settings["threshold"])

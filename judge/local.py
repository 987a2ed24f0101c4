"""The local judge, which needs no key: rules where they suffice, and a small model elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from scipy.special import expit

from backends.loading import model_revision
from backends.yes_no import YesNo
from judge.protocol import Case, batches, check_threshold, digest
from judge.refusal import is_refusal
from judge.text import contains_reference
from study.records import Grade, LabelerKind, Settings, Verdict


class LocalJudge:
    kind: LabelerKind = "judge"

    def __init__(
        self,
        model: str = "google/flan-t5-base",
        *,
        threshold: float = 0.5,
        device: str | None = None,
    ) -> None:
        check_threshold(threshold)
        self._model = cache(lambda: YesNo(model, device=device))
        self.name = "local"
        self.settings: Settings = {
            "method": "local",
            "model": model,
            "revision": model_revision(model),
            "threshold": threshold,
        }

    def request(self, case: Case) -> str:
        return digest(case.question, case.references, case.answer)

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        for batch in batches(cases, 32):
            yield [self._verdict(case) for case in batch]

    def _verdict(self, case: Case) -> Verdict:
        if contains_reference(case.answer, case.references):
            return Verdict(case.answer_id, "correct", 1.0, draw=case.draw)
        if is_refusal(case.answer):
            return Verdict(case.answer_id, "refuse", 0.0, draw=case.draw)
        asked = case.question.strip().rstrip("?")
        prompts: Sequence[list[str]] = [
            [
                f"Premise: {asked}? {case.answer}\nHypothesis: {asked}? {reference}\n"
                "Does the premise entail the hypothesis? Answer yes or no."
            ]
            for reference in case.references[:3]
        ]
        score = float(expit(self._model().log_odds(prompts).max()))
        verdict: Grade = "correct" if score >= self.settings["threshold"] else "incorrect"
        return Verdict(case.answer_id, verdict, score, draw=case.draw)

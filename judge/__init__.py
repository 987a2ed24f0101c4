"""Every labeler behind one small protocol: cases in, verdicts out."""

from judge.llm import LLMJudge
from judge.metrics.rouge import rouge_l
from judge.normalising import contains_reference, normalise, sentences, words
from judge.prompt import read_prompt
from judge.protocol import Case, Labeler
from judge.registry import LABELERS, make_labeler
from judge.short_answers.refusal import is_refusal

__all__ = [
    "LABELERS",
    "Case",
    "LLMJudge",
    "Labeler",
    "contains_reference",
    "is_refusal",
    "make_labeler",
    "normalise",
    "read_prompt",
    "rouge_l",
    "sentences",
    "words",
]

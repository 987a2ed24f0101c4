"""Every labeler behind one small protocol: cases in, verdicts out."""

from judge.llm import LLMJudge
from judge.normalising import contains_reference, normalise, sentences
from judge.protocol import Case, Labeler
from judge.registry import make_labeler
from judge.short_answers.clues import is_refusal

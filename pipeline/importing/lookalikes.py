"""Finds the stored answer that a row with a new id seems to repeat, or to correct."""

from collections import defaultdict
from collections.abc import Container, Iterator
from decimal import Decimal, InvalidOperation
from difflib import SequenceMatcher

from pipeline.thinking import spoken
from study import Answer, Study
from study.records import transcript

_ALIKE = 0.8
_COMPARED = 2_000  # characters
_MOST_CANDIDATES = 5


class Lookalikes:
    """Of the answers that the study has when this is made, each is matched at most once."""

    def __init__(self, study: Study) -> None:
        self._study, self._task = study, study.task
        self._ids: dict[int, list[str]] = defaultdict(list)
        self._numbered: dict[int, list[str]] = defaultdict(list)
        self._taken: set[str] = set()
        for answer in study.answers.each():
            if number := _number(answer):
                self._numbered[number].append(answer.id)
            for key in self._keys(answer):
                self._ids[key].append(answer.id)

    def of(self, answer: Answer, *, exact: bool, but: Container[str] = ()) -> str | None:
        """The id of the same system's answer with the same texts, or else with all but one.

        An id that a spreadsheet has rewritten, as 1E+05 for 100000, needs only the same question.
        """
        whole, *partial = [self._ids.get(key, []) for key in self._keys(answer)] or [[]]
        sure = whole + self._numbered.get(_number(answer) or 0, [])
        found = next((x for x in sure if x not in self._taken and x not in but), None)
        if found is None and not exact:
            few = {id_ for ids in partial if len(ids) <= _MOST_CANDIDATES for id_ in ids}
            others = self._study.answers.get(x for x in few - self._taken if x not in but)
            close = [id_ for id_, other in others.items() if self._corrects(answer, other)]
            found = close[0] if len(close) == 1 else None
        if found is not None:
            self._taken.add(found)
        return found

    def _texts(self, answer: Answer) -> dict[str, str]:
        """Without thinking, so that an answer is known again once that is stripped."""
        return {x.name: spoken(transcript(x.content)) for x in self._task.exhibits(answer)}

    def _keys(self, answer: Answer) -> Iterator[int]:
        """One for all of its texts, and one for each text that is left out."""
        texts = self._texts(answer)
        for left_out in (None, *texts):
            rest = tuple(text for name, text in texts.items() if name != left_out)
            if any(rest):
                yield hash((answer.system, answer.question.dataset, left_out, rest))

    def _corrects(self, answer: Answer, other: Answer) -> bool:
        """Any new reference may be a correction. Another text must stay much as it was."""
        old = self._texts(other)
        return all(
            name == "references"
            or text == old[name]
            or SequenceMatcher(None, text[:_COMPARED], old[name][:_COMPARED]).ratio() >= _ALIKE
            for name, text in self._texts(answer).items()
        )


def _number(answer: Answer) -> int | None:
    """A key for the id's value and the question, if the id is a number."""
    try:
        return hash((Decimal(answer.id), answer.system, answer.question.text))
    except (InvalidOperation, TypeError):
        return None

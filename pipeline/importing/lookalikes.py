"""Finds the stored answer that a row with a new id repeats."""

from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from pipeline.thinking import spoken
from study import Answer, Study, transcript


class Lookalikes:
    """Of the answers that the study has when this is made, each is matched at most once."""

    def __init__(self, study: Study) -> None:
        self._task = study.task
        self._ids: dict[int, list[str]] = defaultdict(list)
        self._taken: set[str] = set()
        for answer in study.answers.each():
            for key in self._keys(answer):
                self._ids[key].append(answer.id)

    def of(self, answer: Answer, *, but: Container[str] = ()) -> str | None:
        """The id of the same system's answer with equal texts.

        An id that a spreadsheet has rewritten, as 1E+05 for 100000, needs only the same question.
        """
        same = (each for key in self._keys(answer) for each in self._ids.get(key, ()))
        found = next((each for each in same if each not in self._taken and each not in but), None)
        if found is not None:
            self._taken.add(found)
        return found

    def _keys(self, answer: Answer) -> Iterator[int]:
        """One for its texts without any thinking, and one for its id if that is a number."""
        texts = tuple(spoken(transcript(each.content)) for each in self._task.exhibits(answer))
        if any(texts):
            yield hash((answer.system, answer.question.dataset, texts))
        with suppress(InvalidOperation, TypeError):
            yield hash((Decimal(answer.id), answer.system, answer.question.text))

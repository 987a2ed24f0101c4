"""What a model generated for each answer: enough to score it again without the model."""

import io
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from study.database import ANSWER_KEY, StudyPart, to_json
from study.records import Generation


class Generations(StudyPart):
    def add(self, generations: Iterable[Generation]) -> None:
        sql = f"INSERT INTO generation VALUES ({ANSWER_KEY}, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._database.write(sql, map(_as_row, generations))

    def of(self, answer_id: str) -> list[Generation]:
        """The answer's generation and then its draws; empty for an imported answer."""
        sql = f"SELECT * FROM generation WHERE answer = {ANSWER_KEY} ORDER BY draw"
        return [_from_row(answer_id, *row) for row in self._database.execute(sql, (answer_id,))]

    def systems(self) -> list[str]:
        """The systems that have generations, oldest first."""
        return self._database.column(
            "SELECT a.system FROM generation g JOIN answer a ON a.key = g.answer "
            "WHERE g.draw = 0 GROUP BY a.system ORDER BY min(a.key)"
        )

    def truncated(self) -> dict[str, int]:
        """Per system, how many answers the token limit cut off."""
        rows = self._database.execute(
            "SELECT a.system, count(*) FROM generation g JOIN answer a ON a.key = g.answer "
            "WHERE g.draw = 0 AND g.truncated GROUP BY a.system"
        )
        return dict(rows)


def _as_row(each: Generation) -> tuple[Any, ...]:
    said = each.answer_id, each.draw, each.text, each.tokens, each.truncated, to_json(each.details)
    return *said, *map(_pack, (each.logprobs, each.token_gram, each.draw_gram))


def _from_row(answer_id: str, *row: Any) -> Generation:
    _, draw, text, tokens, truncated, details, *arrays = row
    logprobs, token_gram, draw_gram = map(_unpack, arrays)
    rest = bool(truncated), token_gram, draw_gram, json.loads(details)
    return Generation(answer_id, draw, text, tokens, logprobs, *rest)


def _pack(array: NDArray[Any] | None) -> bytes | None:
    if array is None:
        return None
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _unpack(blob: bytes | None) -> Any:
    return None if blob is None else np.load(io.BytesIO(blob), allow_pickle=False)

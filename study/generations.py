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
        self._database.write(
            f"INSERT INTO generation VALUES ({ANSWER_KEY}, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    *(each.answer_id, each.draw, each.text, each.tokens, each.truncated),
                    to_json(each.details),
                    *map(_pack, (each.logprobs, each.token_gram, each.draw_gram)),
                )
                for each in generations
            ),
        )

    def of(self, answer_id: str) -> list[Generation]:
        """The answer's generation and then its draws; empty for an imported answer."""
        rows = self._database.execute(
            "SELECT draw, text, tokens, truncated, details, logprobs, token_gram, draw_gram "
            f"FROM generation WHERE answer = {ANSWER_KEY} ORDER BY draw",
            (answer_id,),
        )
        return [
            Generation(
                answer_id,
                draw,
                text,
                tokens,
                _unpack(logprobs),
                bool(truncated),
                _unpack(token_gram),
                _unpack(draw_gram),
                json.loads(details),
            )
            for draw, text, tokens, truncated, details, logprobs, token_gram, draw_gram in rows
        ]

    def systems(self) -> list[str]:
        """The systems that have generations, oldest first."""
        return self._database.column(
            "SELECT a.system FROM generation g JOIN answer a ON a.key = g.answer "
            "WHERE g.draw = 0 GROUP BY a.system ORDER BY min(a.key)"
        )

    def truncated(self) -> dict[str, int]:
        """Per system, how many answers the token limit cut off."""
        return dict(
            self._database.execute(
                "SELECT a.system, count(*) FROM generation g JOIN answer a ON a.key = g.answer "
                "WHERE g.draw = 0 AND g.truncated GROUP BY a.system"
            )
        )


def _pack(array: NDArray[Any] | None) -> bytes | None:
    if array is None:
        return None
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _unpack(blob: bytes | None) -> Any:
    return None if blob is None else np.load(io.BytesIO(blob), allow_pickle=False)

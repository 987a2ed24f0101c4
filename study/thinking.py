"""The thinking that was taken out of answers. No judge, form or sheet reads it."""

import hashlib
import json
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from study.store import Study

_TOPIC = "thinking"


class Thought(NamedTuple):
    """`part` is `answer`, a side of a pair, or a draw. `answer` is the text that was left."""

    id: str
    part: str
    thinking: str
    answer: str


def keep_thoughts(study: Study, thoughts: Iterable[Thought]) -> None:
    """Store the thoughts that are new. A thought stays when its answer is replaced."""
    for each in thoughts:
        study.notes.put(_TOPIC, hashlib.sha256(json.dumps(each).encode()).hexdigest()[:32], each)


def thinking_table(study: Study) -> pd.DataFrame:
    return pd.DataFrame(list(study.notes.all(_TOPIC).values()), columns=list(Thought._fields))

"""Runs one model's work over batches, in this process or on a Ray cluster."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from backends.errors import require

Item = TypeVar("Item")
Result = TypeVar("Result")


class Model(Protocol):
    """A generator or an entailment model."""

    @property
    def batch_size(self) -> int:
        """How many items it likes to be given at once."""

    def close(self) -> None:
        """Give back its memory."""


Work = Callable[[Any, Sequence[Item]], Sequence[Result]]
"""Takes the model and a batch, and returns a result per item."""


def in_batches(
    load: Callable[[], Model], work: Work[Item, Result], items: Iterable[Item], ray: str | None
) -> Generator[list[tuple[Item, Result]], None, None]:
    """Yield the items with their results, a batch at a time and in order.

    The model is loaded only if there is an item, and is gone when the iteration ends or is closed.
    """
    waiting = iter(items)
    first = list(islice(waiting, 1))
    if not first:
        return
    waiting = chain(first, waiting)
    if ray is not None:
        require("ray", extra="ray")
        from pipeline.cluster import on_cluster

        yield from on_cluster(ray, load, work, waiting)
        return
    with closing(load()) as model:
        while batch := list(islice(waiting, model.batch_size)):
            yield list(zip(batch, work(model, batch), strict=True))

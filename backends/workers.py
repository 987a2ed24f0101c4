"""Runs one model's work over batches, in this process or on a Ray cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import chain, islice
from typing import Any, Protocol

from backends.cluster import Job, JobResult, Pool, connected


class BatchModel(Protocol):
    """A generator or an entailment model."""

    @property
    def batch_size(self) -> int:
        """How many items it likes to be given at once."""

    def close(self) -> None:
        """Give back its memory."""


Work = Callable[[Any, Sequence[Job]], Sequence[JobResult]]
"""Takes the model and a batch, and returns a result per item."""


def batches(items: Iterable[Job], size: int) -> Iterator[list[Job]]:
    """The items in lists of `size`, read only as each list is asked for."""
    waiting = iter(items)
    return iter(lambda: list(islice(waiting, size)), [])


def in_batches(
    load: Callable[[], BatchModel],
    work: Work[Job, JobResult],
    items: Iterable[Job],
    *,
    ray: str | None = None,
    loaded: BatchModel | None = None,
) -> Generator[list[tuple[Job, JobResult]], None, None]:
    """Yield the items with their results, a batch at a time and in order.

    Unless the caller has it `loaded` already, the model is loaded only if there is an item, and
    is gone when the iteration ends or is closed.
    """
    waiting = iter(items)
    first = list(islice(waiting, 1))
    if not first:
        return
    waiting = chain(first, waiting)
    if ray is not None and loaded is None:
        with connected(ray) as cluster, closing(Pool(cluster, load, work)) as pool:
            yield from pool.run(waiting)
        return
    with closing(load()) if loaded is None else nullcontext(loaded) as model:
        for batch in batches(waiting, model.batch_size):
            yield list(zip(batch, work(model, batch), strict=True))

"""Runs one model's work over batches, in this process or on a Ray cluster.

A cluster has a model per GPU, or per node where there is no GPU. Its workers only compute. This
process stores their results in order, so no node needs to see the study's folder.
"""

import logging
import os
import socket
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Generic, TypeVar
from urllib.parse import urlsplit

from backends.errors import BackendError, log, require

Job = TypeVar("Job")
JobResult = TypeVar("JobResult")

QUIET_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Otherwise Ray finds its own address by connecting a socket to a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Otherwise, under `uv run`, Ray uploads the working directory, and any study in it.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
"""Ray reads these when it is imported."""

_BATCHES_AHEAD_PER_WORKER = 3
_SECONDS_BETWEEN_LOOKS = 30


def batches(items: Iterable[Job], size: int) -> Iterator[list[Job]]:
    """The items in lists of `size`, read only as each list is asked for."""
    waiting = iter(items)
    return iter(lambda: list(islice(waiting, size)), [])


def in_batches(
    load: Callable[[], Any],
    work: Callable[[Any, list[Job]], Sequence[JobResult]],
    items: Iterable[Job],
    *,
    ray: str | None = None,
    loaded: Any = None,
) -> Generator[list[tuple[Job, JobResult]], None, None]:
    """Yield the items with their results, a batch at a time and in order.

    A model has a `batch_size` and a `close`. `work` takes it and a batch, and gives the results.
    Unless the caller has it `loaded` already, the model is loaded only if there is an item, and
    is gone when the iteration ends or is closed.
    """
    waiting = iter(items)
    first = list(islice(waiting, 1))
    if not first:
        return
    waiting = chain(first, waiting)
    if ray is not None and loaded is None:
        with connected(ray) as cluster, closing(Pool[Job, JobResult](cluster, load, work)) as pool:
            yield from pool.run(waiting)
        return
    with closing(load()) if loaded is None else nullcontext(loaded) as model:
        for batch in batches(waiting, model.batch_size):
            yield list(zip(batch, work(model, batch), strict=True))


class _Host:
    """Holds one model on a worker."""

    def load(self, load: Callable[[], Any]) -> int:
        self._model = load()
        return int(self._model.batch_size)

    def work(self, work: Callable[[Any, Any], Any], batch: Sequence[Any]) -> Any:
        return work(self._model, batch)


@dataclass(eq=False)
class _Worker:
    """A Ray actor. `batch_size` is 0 until its model has loaded; `batch` is the one it works on."""

    actor: Any
    node: str
    batch_size: int = 0
    batch: int | None = None


class Pool(Generic[Job, JobResult]):
    """Hands out batches, and hands a lost worker's batch to another."""

    def __init__(self, ray: Any, load: Callable[[], Any], work: Callable[..., Any]) -> None:
        self._ray, self._load, self._work = ray, load, work
        self._nodes: set[str] = set()
        self._workers: list[_Worker] = []
        self._calls: dict[Any, _Worker] = {}
        self._batches: dict[int, list[Job]] = {}
        self._results: dict[int, Sequence[JobResult]] = {}
        self._made = 0

    def run(self, items: Iterator[Job]) -> Iterator[list[tuple[Job, JobResult]]]:
        """Yield the items with their results, a batch at a time and in order."""
        upcoming = list(islice(items, 1))
        while upcoming or self._batches:
            self._hire()
            for worker in self._workers:
                if worker.batch_size and worker.batch is None:
                    self._assign(worker, upcoming, items)
            done, _ = self._ray.wait(list(self._calls), timeout=_SECONDS_BETWEEN_LOOKS)
            for call in done:
                self._collect(call)
            if not done and not any(worker.batch_size for worker in self._workers):
                log.info("Waiting for a Ray worker to get its resources and load the model.")
            while (first := next(iter(self._batches), None)) in self._results:
                yield list(zip(self._batches.pop(first), self._results.pop(first), strict=True))

    def close(self) -> None:
        """End the workers, which frees their memory for the next stage's model."""
        for worker in self._workers:
            self._ray.kill(worker.actor)

    def _hire(self) -> None:
        """Start workers on every node not seen before, so that a growing cluster is used."""
        nodes = [node for node in self._ray.nodes() if node["Alive"]]
        has_gpus = any(node["Resources"].get("GPU") for node in nodes)
        for node in (node for node in nodes if node["NodeID"] not in self._nodes):
            self._nodes.add(node["NodeID"])
            cpus, gpus = (int(node["Resources"].get(unit, 0)) for unit in ("CPU", "GPU"))
            # Beside GPUs, a node without one would only hold the queue up.
            for _ in range(gpus if has_gpus else min(cpus, 1)):
                place = self._ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
                actor = self._ray.remote(_Host).options(
                    num_cpus=cpus // max(gpus, 1),
                    num_gpus=min(gpus, 1),
                    scheduling_strategy=place(node["NodeID"], soft=False),
                )
                worker = _Worker(actor.remote(), f"{node['NodeName']} ({node['NodeID'][:8]})")
                self._workers.append(worker)
                self._calls[worker.actor.load.remote(self._load)] = worker
        if not self._workers:
            raise BackendError(
                "The Ray cluster has no worker left. Start a node that has CPUs or GPUs, and "
                'labelaudit with its "local" and "ray" extras, then run the command again.'
            )

    def _assign(self, worker: _Worker, upcoming: list[Job], items: Iterator[Job]) -> None:
        taken = {*self._results, *(each.batch for each in self._workers)}
        number = next((each for each in self._batches if each not in taken), None)
        if number is None:
            # Results wait for the slowest batch; the limit bounds what a kill can lose.
            if not upcoming or len(self._batches) >= _BATCHES_AHEAD_PER_WORKER * len(self._workers):
                return
            number, self._made = self._made, self._made + 1
            self._batches[number] = [*upcoming, *islice(items, worker.batch_size - 1)]
            upcoming[:] = islice(items, 1)
        worker.batch = number
        self._calls[worker.actor.work.remote(self._work, self._batches[number])] = worker

    def _collect(self, call: Any) -> None:
        worker, errors = self._calls.pop(call), self._ray.exceptions
        try:
            result = self._ray.get(call)
        except errors.RayTaskError as error:
            if isinstance(error.cause, BackendError | ImportError):
                raise BackendError(f"On the Ray node {worker.node}: {error.cause}") from None
            raise
        except errors.RayError as error:
            lost = f"{worker.node} ({type(error).__name__})"
            log.warning("Lost the Ray worker on %s; the others take over its work.", lost)
            self._workers.remove(worker)
            self._ray.kill(worker.actor)
            return
        if worker.batch is None:
            worker.batch_size = result
            log.info("The Ray worker on %s is ready.", worker.node)
        else:
            self._results[worker.batch], worker.batch = result, None


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Join a running cluster and yield the module `ray`. This never starts a cluster."""
    if address != "auto":
        _check_address(address)
    for name, value in QUIET_RAY.items():
        os.environ.setdefault(name, value)
    ray = require("ray", extra="ray")
    if ray.is_initialized():
        yield ray
        return
    try:
        # Ray would print the workers' output to standard output, which holds our results.
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise BackendError(
            f"Cannot join the Ray cluster at {address}: {str(error).partition(chr(10))[0]} "
            "Run this command on one of its nodes, with its token, Ray and Python."
        ) from error
    try:
        yield ray
    finally:
        ray.shutdown()


def _check_address(address: str) -> None:
    """Fail at once where Ray would try for minutes, or start a cluster with its own defaults."""
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        if not (url.hostname and url.port):
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((url.hostname, url.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise BackendError(
            f"There is no Ray cluster at {address!r} ({error}). Start one as docs/pipeline.md "
            "shows, and give its head's HOST:PORT, or auto."
        ) from error

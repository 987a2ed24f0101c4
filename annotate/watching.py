"""The live pull: a process that keeps a study and its managed server in step.

It stores new labels, pushes what they add to anyone's queue, and restarts a server that died. It
ends with the server's orderly stop. The study is its working folder, which follows a rename.
"""

import logging
import os
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import psutil

from annotate.label_studio.projects import project_holders, project_numbers
from annotate.label_studio.pulling import Pulled, keep_unreported, pull_for
from annotate.label_studio.pushing import push_to
from annotate.server import environment, managed, process
from annotate.server.access import TURN, open_server
from annotate.server.managed import ManagedServer
from study import FILE_NAME, BusyError, Study, UserError, log, pulls, team

_HERE = Path()
_LOCK = "watching"
_PAUSE_SECONDS = 1.0
_MOST_FAILURES = 5
_MOST_NAMED = 100


def start(study: Study, on_change: Callable[[Study], object] | None = None) -> None:
    """Have the live pull running, for a caller that holds the lock."""
    if study.is_locked(_LOCK):
        return
    log_file = managed.data_folder(study) / process.LOG_FILE
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(Path(each).resolve()) for each in sys.path),
        environment.CACHE_VARIABLE: str(environment.cache_folder()),
    }
    command = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
    command += [f"{on_change.__module__}:{on_change.__name__}"] if on_change else []
    child = process.detach(command, env, study.folder, log_file)
    while not study.is_locked(_LOCK):
        if child.returncode is not None:
            log.warning("Labels will not arrive by themselves, so pull them. See %s.", log_file)
            return
        time.sleep(0.1)


class Watcher:
    def __init__(
        self,
        live_lock: Callable[[], AbstractContextManager[None]],
        on_change: Callable[[Study], object] = lambda _: None,
    ) -> None:
        self._live_lock, self._on_change = live_lock, on_change
        self._held, self._live = ExitStack(), False
        self.server: psutil.Process | None = None
        self._marks: dict[str, str | None] = {}
        self._task_marks: dict[str, dict[str, str]] = {}
        self._queues: dict[str, object] = {}
        """What each project was last given: answers, with their versions and what is asked."""
        self._revision = -1

    def set_live(self, live: bool) -> None:
        """Tell the study's readers whether it has every label."""
        if not live:
            self._held.close()
        elif not self._live:
            self._held.enter_context(self._live_lock())
        self._live = live

    def step(self, study: Study) -> bool:
        """Do what is due, and say whether the round goes on."""
        if not (managed.should_run(study) and managed.has_database(study)):
            return False
        if not managed.is_running(study):
            self.set_live(False)
            process.end(self.server)  # If its folder was replaced, it still holds the port.
            managed.start(study, None, None, None)
            self._queues.clear()
        self.server = process.find(managed.data_folder(study))
        with open_server(study) as server:
            if not isinstance(server, ManagedServer):
                return False
            self._pull(study, server)
            self.set_live(True)
            if (revision := study.revision) != self._revision or not self._queues:
                self._on_change(study)
                self._push(study, server)
                self._revision = revision
        return True

    def _pull(self, study: Study, server: ManagedServer) -> None:
        marks, numbers = server.marks() or {}, project_numbers(study)
        for member in project_holders(study):
            mark = marks.get(str(numbers[member.name]))
            if mark != self._marks.get(member.name):
                tasks = server.task_marks(numbers[member.name])
                only = _changed(self._task_marks.get(member.name, {}), tasks)
                if (pulled := pull_for(study, server, member, only)) != Pulled():
                    keep_unreported(study, pulled)
                    pulls.record_pull(study)
                if pulled.set_aside:  # That answer is asked for again.
                    self._queues.pop(member.name, None)
                self._marks[member.name], self._task_marks[member.name] = mark, tasks

    def _push(self, study: Study, server: ManagedServer) -> None:
        queues, holders = team.Queues(study), project_holders(study)
        versions = study.versions()
        for member in (each for each in team.people(study) if each in holders):
            asks = partial(queues.asks, member.annotator)
            # An answer stays outstanding after its label if more units split while it was open.
            given = queues.labels[queues.labels["annotator"] == member.name]
            given = given[given["id"].isin(queues.outstanding(member))]
            begun, offered = given.groupby("id")["label"].count(), queues.offered(member)
            queue = [(x, versions.present(x), asks(x), begun.get(x, 0)) for x in offered]
            if queue != self._queues.get(member.name):
                push_to(study, server, [member])
                self._queues[member.name] = queue


def _changed(before: dict[str, str], now: dict[str, str]) -> list[int]:
    """The tasks to pull, since a long queue takes seconds to export. Empty if it must be all."""
    changed = [int(task) for task, mark in now.items() if mark != before.get(task)]
    return changed if len(changed) <= _MOST_NAMED and before.keys() <= now.keys() else []


def main() -> None:
    logging.basicConfig(format="%(asctime)s live pull: %(message)s")
    with Study.open(_HERE) as study:
        running = study.lock(_LOCK, wait=5)
        watcher = Watcher(
            partial(study.lock, pulls.LIVE_LOCK, wait=5), *map(resolve_name, sys.argv[1:])
        )
    with ExitStack() as held:
        held.callback(watcher.set_live, False)
        watcher.set_live(True)
        held.enter_context(running)
        failures = 0
        while failures < _MOST_FAILURES:
            time.sleep(_PAUSE_SECONDS)
            if not (_HERE / FILE_NAME).exists():  # Deleted, or moved to another disk.
                process.end(watcher.server)
                return
            try:
                with Study.open(_HERE) as study, study.lock(TURN):
                    if not watcher.step(study):
                        process.end(watcher.server)
                        held.close()  # Within the turn, so that the next `up` starts another.
                        return
                failures = 0
            except BusyError:
                continue
            except UserError as error:
                log.warning("%s", error)
                watcher.set_live(False)
                failures += 1

"""The live pull: a process that keeps a study and its managed server in step.

It stores new labels, pushes what they add to anyone's queue, and restarts a server that died. It
ends with the server's orderly stop. The study is its working folder, which follows a rename.
"""

import logging
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from annotate import team
from annotate.label_studio.projects import project_holders, project_numbers
from annotate.label_studio.pulling import Pulled, keep_unreported, pull_for
from annotate.label_studio.pushing import push_to
from annotate.server import environment, managed, process
from annotate.server.access import TURN, open_server
from annotate.server.managed import ManagedServer
from study import BusyError, Study, UserError, pulls

log = logging.getLogger("labelaudit")
_PAUSE_SECONDS = 1.0
_MOST_FAILURES = 5


def start(study: Study) -> None:
    """Have the live pull running, for a caller that holds the lock."""
    if pulls.is_live(study):
        return
    log_file = managed.data_folder(study) / process.LOG_FILE
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(Path(each).resolve()) for each in sys.path),
        environment.CACHE_VARIABLE: str(environment.cache_folder()),
    }
    command = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
    child = process.detach(command, env, study.folder, log_file)
    while not pulls.is_live(study):
        if child.returncode is not None:
            log.warning("Labels will not arrive by themselves, so pull them. See %s.", log_file)
            return
        time.sleep(0.1)


class Watcher:
    def __init__(self) -> None:
        self.server: psutil.Process | None = None
        self._marks: dict[str, str | None] = {}
        self._queues: dict[str, list[str]] = {}
        self._revision = -1

    def step(self, study: Study) -> bool:
        """Do what is due, and say whether the round goes on."""
        data = managed.data_folder(study)
        if not ((data / process.PID_FILE).exists() and managed.has_database(study)):
            return False
        if not managed.is_running(study):
            process.end(self.server)  # If its folder was replaced, it still holds the port.
            managed.start(study, None, None, None)
            self._queues.clear()
        self.server = process.find(data)
        with open_server(study) as server:
            if not isinstance(server, ManagedServer):
                return False
            self._pull(study, server)
            if (revision := study.revision) != self._revision or not self._queues:
                self._push(study, server)
                self._revision = revision
        return True

    def _pull(self, study: Study, server: ManagedServer) -> None:
        marks, numbers = server.marks() or {}, project_numbers(study)
        for member in project_holders(study):
            mark = marks.get(str(numbers[member.name]))
            if mark != self._marks.get(member.name):
                if (pulled := pull_for(study, server, member)) != Pulled():
                    keep_unreported(study, pulled)
                    pulls.record_pull(study)
                if pulled.set_aside:  # That answer is asked for again.
                    self._queues.pop(member.name, None)
                self._marks[member.name] = mark

    def _push(self, study: Study, server: ManagedServer) -> None:
        queues, holders = team.Queues(study), project_holders(study)
        for member in team.people(study):
            queue = queues.assigned(member)
            if member in holders and queue != self._queues.get(member.name):
                push_to(study, server, [member])
                self._queues[member.name] = queue


def main() -> None:
    logging.basicConfig(format="%(asctime)s live pull: %(message)s")
    watcher, failures = Watcher(), 0
    with ExitStack() as live:
        with Study.open(Path.cwd()) as study:
            live.enter_context(study.lock(pulls.LIVE_LOCK, wait=5))
        while failures < _MOST_FAILURES:
            time.sleep(_PAUSE_SECONDS)
            try:
                with Study.open(Path.cwd()) as study, study.lock(TURN):
                    if not watcher.step(study):
                        process.end(watcher.server)
                        live.close()  # Within the turn, so that the next `up` starts another.
                        return
                failures = 0
            except BusyError:
                continue
            except FileNotFoundError:  # The study was deleted, or moved to another disk.
                process.end(watcher.server)
                return
            except UserError as error:
                log.warning("%s", error)
                failures += 1

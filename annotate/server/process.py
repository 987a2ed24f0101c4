"""Start, find and stop the server process of one study, and never any other."""

import contextlib
import errno
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path
from subprocess import DEVNULL, Popen
from typing import Any

import psutil

from study import UserError

PID_FILE = "server.pid"
LOG_FILE = "server.log"
_START_SECONDS = 600
_STOP_SECONDS = 20


def find(data: Path) -> psutil.Process | None:
    """The running server of this data folder. A pid proves nothing: the system reuses them.

    A process's working folder follows a rename, so the server of a renamed study is found too.
    """
    try:
        process = psutil.Process(int((data / PID_FILE).read_text()))
        is_ours = process.cmdline()[2:3] == ["serve"] and data.samefile(process.cwd())
        return process if is_ours else None
    except (OSError, ValueError, psutil.Error):
        return None


def free_port(host: str, port: int = 0) -> int:
    """`port` if it is free, and else 0. For 0 the system picks, so two studies never collide."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return 0
        raise UserError(
            f"Cannot listen on {host}: {error.strerror}. Give --host an address of this machine "
            "(0.0.0.0 for all of them) and --port a number from 1024 to 65535."
        ) from None


def detach(command: list[str], env: dict[str, str], folder: Path, log: Path) -> Popen[bytes]:
    """Start a process that outlives this command."""
    with log.open("ab") as output:
        streams: dict[str, Any] = {"stdin": DEVNULL, "stdout": output, "stderr": output}
        child = Popen(command, env=env, cwd=folder, start_new_session=True, **streams)
    # Reaps the child if it ends while we still run, as under the dashboard.
    threading.Thread(target=child.wait, daemon=True).start()
    return child


def start(command: list[str], env: dict[str, str], data: Path, ask: Callable[[], object]) -> None:
    """Start a server, and wait until it answers."""
    child = detach(command, env, data, data / LOG_FILE)
    (data / PID_FILE).write_text(str(child.pid))
    try:
        first_reply(data, ask, lambda: child.returncode is None)
    except BaseException:
        child.kill()
        (data / PID_FILE).unlink(missing_ok=True)
        raise


def first_reply(data: Path, ask: Callable[[], object], alive: Callable[[], bool]) -> object:
    """Ask a server that is starting until it no longer fails."""
    deadline = time.monotonic() + _START_SECONDS
    while alive() and time.monotonic() < deadline:
        with contextlib.suppress(UserError):
            return ask()
        time.sleep(0.2)
    lines = (data / LOG_FILE).read_text(errors="replace").strip().splitlines()
    raise UserError(
        f"Label Studio did not start. Its log ends with: {lines[-1] if lines else 'none'}"
        f"\nRead {data / LOG_FILE}, fix the cause and run `labelaudit annotate up` again."
    )


def stop(data: Path) -> None:
    end(find(data))
    (data / PID_FILE).unlink(missing_ok=True)


def end(process: psutil.Process | None) -> None:
    if process:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.terminate()
            if not _ends(process):
                process.kill()
                _ends(process)


def _ends(process: psutil.Process) -> bool:
    """Wait until it has let go of its port. Another program's child lingers as a zombie."""
    deadline = time.monotonic() + _STOP_SECONDS
    while time.monotonic() < deadline:
        if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1:
            return True
        time.sleep(0.05)
    return False

"""Runs `labelaudit run --ray` on two real nodes, and kills one while it holds a batch.

As a script, with a scratch folder and the arguments of `run`, and only inside a network namespace
that has nothing but loopback: see `isolated`.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from backends.workers import QUIET_RAY, Pool
from labelaudit.cli import app

# Given 127.0.0.1, a node would look for its outward address. Any other loopback address it keeps.
HOSTS = {"head": "127.0.0.2", "second": "127.0.0.3"}
ADDRESS = f"{HOSTS['head']}:6379"


def isolated(*command):
    """The command in a network namespace of its own, or None where none can be made."""
    if not (shutil.which("unshare") and shutil.which("ip")):
        return None
    as_root = ["--map-root-user"] if os.geteuid() else []
    prefix = ["unshare", "--net", *as_root, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        return None
    return [*prefix, *map(str, command)]


def start_node(folder, name, *flags):
    # Without this file the head asks three clouds' metadata services, even with usage stats off.
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    environment = {**os.environ, **QUIET_RAY, "HOME": str(folder), "HF_HUB_OFFLINE": "1"}
    environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"  # Else a second node refuses to join.
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--num-cpus=1"]
    command += ["--object-store-memory=100000000", f"--node-name={name}", *flags]
    command += [f"--node-ip-address={HOSTS[name]}"]
    # A node gives up if its agents are slow to start, so nothing needless competes with them.
    command += ["--no-monitor", "--include-log-monitor=false"]
    log = folder / f"{name}.log"
    with log.open("w") as output:
        node = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    while "--block" not in log.read_text() and node.poll() is None:
        time.sleep(0.2)
    assert node.poll() is None, log.read_text()
    return node


def kill_node(node):
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(node.pid) if node.poll() is None else None
        for process in [root, *root.children(recursive=True)] if root else []:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    node.wait()


def kill_during_third_batch(node, name):
    assign, given = Pool._assign, set()

    def assign_and_kill(pool, worker, *waiting):
        # Neither worker starts before both can, so the run cannot end too early for the kill.
        if not all(each.batch_size for each in pool._workers):
            return
        assign(pool, worker, *waiting)
        if worker.node.startswith(name) and worker.batch is not None:
            given.add(worker.batch)
            if len(given) == 3:
                kill_node(node)

    Pool._assign = assign_and_kill


def main(folder, *arguments):
    addresses = {
        each.address
        for interface in psutil.net_if_addrs().values()
        for each in interface
        if each.family in (socket.AF_INET, socket.AF_INET6)
    }
    assert addresses <= {"127.0.0.1", "::1"}, "Ray runs only where there is nothing but loopback"
    folder = Path(folder)
    os.environ |= {"RAY_TMPDIR": str(folder), "OMP_NUM_THREADS": "1"}
    os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    with ExitStack() as nodes:
        flags = ("--head", "--port=6379", "--include-dashboard=false", "--disable-usage-stats")
        nodes.callback(kill_node, start_node(folder, "head", *flags))
        second = start_node(folder, "second", f"--address={ADDRESS}")
        nodes.callback(kill_node, second)
        kill_during_third_batch(second, "second")
        app(["run", *arguments, "--ray", ADDRESS])


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Asks uv's resolver whether each machine that `make` accepts has wheels for the whole lock."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from machines import PYTHONS, refusal
from uv import find_uv_bin

PLATFORMS = {
    ("glibc", (2, 28), "x86_64"): "x86_64-manylinux_2_28",
    ("glibc", (2, 28), "aarch64"): "aarch64-manylinux_2_28",
    ("macOS", (13,), "arm64"): "aarch64-apple-darwin",
    ("macOS", (14,), "arm64"): "aarch64-apple-darwin",
    ("macOS", (13,), "x86_64"): "x86_64-apple-darwin",
}
INTEL_MAC, ITS_PYTHONS = ("macOS", (13,), "x86_64"), PYTHONS[:3]
LOCK = ("requirements.lock", "--no-deps")
CORE = ("pyproject.toml",)


def resolves(machine, python, wanted):
    system, release, processor = machine
    version = ".".join(map(str, python))
    command = [find_uv_bin(), "pip", "compile", "--system-certs", "--quiet", *wanted]
    command += ["--python-platform", PLATFORMS[machine], "--python-version", version]
    # rouge-score is published as source alone, and is pure Python.
    command += ["--only-binary", ":all:", "--no-binary", "rouge-score"]
    target = {"MACOSX_DEPLOYMENT_TARGET": f"{release[0]}.0"} if system == "macOS" else {}
    done = subprocess.run(command, env=os.environ | target, capture_output=True, text=True)
    name = f"{system} {'.'.join(map(str, release))}, {processor}, Python {version}"
    print(f"{name}: {wanted[0]} {done.stderr if done.returncode else 'resolves'}\n", end="")
    return not done.returncode


if __name__ == "__main__":
    asked = [
        (machine, python, LOCK)
        for machine, python in product(PLATFORMS, PYTHONS)
        if not refusal(*machine, python)
    ]
    # The refusal offers an Intel Mac the core.
    asked += [(INTEL_MAC, python, CORE) for python in ITS_PYTHONS]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda each: resolves(*each), asked))
    sys.exit(not all(results))

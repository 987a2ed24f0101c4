"""Refuses a machine that the lock has no wheels for. It must run on an old Python too."""

import platform
import re
import sys

PYTHONS = ((3, 11), (3, 12), (3, 13), (3, 14), (3, 15))
OLDEST = {"glibc": (2, 28), "macOS": (13,)}


def refusal(system, release, processor, python):
    """One line on what will work, or None. `system` is macOS, or on Linux its C library."""
    if python not in PYTHONS:
        return "The lock needs Python 3.11 to 3.15. Try: make PYTHON=python3.12"
    if system == "macOS" and processor != "arm64":
        return (
            "torch has no wheels for an Intel Mac. With Python 3.11 to 3.13, "
            "`pip install --prefer-binary .` gives everything but local models."
        )
    known = system in OLDEST and processor in ("x86_64", "aarch64", "arm64")
    if not known or release < OLDEST[system]:
        return (
            "The lock needs macOS 13 or later, or 64-bit Linux with glibc 2.28 or later. "
            "On Windows use WSL, and elsewhere a Debian container."
        )
    if system == "macOS" and python >= (3, 15) and release < (14,):
        return "torch has no wheels for Python 3.15 on macOS 13. Try: make PYTHON=python3.12"
    return None


def this_machine():
    mac = platform.mac_ver()[0]
    system, version = ("macOS", mac) if mac else platform.libc_ver()
    release = tuple(map(int, re.findall(r"\d+", version)))
    return system, release, platform.machine(), sys.version_info[:2]


if __name__ == "__main__":
    sys.exit(refusal(*this_machine()))

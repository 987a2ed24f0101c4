"""Label Studio's own Python environment: installed once, cached, and shared by all studies."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs
from filelock import FileLock
from uv import find_uv_bin

from study import UserError, log

VERSION = "1.23.2"
DATABASE = "label_studio.sqlite3"
CACHE_VARIABLE = "LABELAUDIT_CACHE"

_SCRIPT = Path(__file__).parent / "inside" / "labelaudit_serve.py"
_OVERRIDES = Path(__file__).with_name("overrides.txt")
# Label Studio also reads bare names such as HOST and DEBUG, and has no use for our API keys.
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "TEMP", "SYSTEMROOT", "USERPROFILE")
_SETTINGS = {
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "CORS_ALLOW_ALL_ORIGINS": "false",
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    "CONVERTER_DOWNLOAD_RESOURCES": "false",
    "SSRF_PROTECTION_ENABLED": "true",
}


def python() -> Path:
    return _home() / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def command(*arguments: str) -> list[str]:
    return [str(python()), str(_SCRIPT), *arguments]


def prepare(data: Path) -> None:
    """Give a study's data folder a database that this version can serve."""
    data.mkdir(mode=0o700, exist_ok=True)
    stamp = data / "version"
    if not (data / DATABASE).exists():
        for journal in data.glob(f"{DATABASE}-*"):
            journal.unlink()
        shutil.copyfile(_home() / DATABASE, data / "copying").replace(data / DATABASE)
    elif not stamp.exists() or stamp.read_text() != VERSION:
        _run(command("migrate"), "set up its database", variables(), data)
    stamp.write_text(VERSION)


def variables(key: str = "", cookie: str = "", **settings: str) -> dict[str, str]:
    """The whole process environment of a server.

    It keeps its files in its working folder, which follows when the study is renamed.
    """
    chosen = {**_SETTINGS, "BASE_DATA_DIR": os.curdir, **settings}
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **{f"LABEL_STUDIO_{name}": value for name, value in chosen.items()},
        **{f"XDG_{use}_HOME": os.curdir for use in ("CONFIG", "DATA", "CACHE")},
        "DJANGO_SETTINGS_MODULE": "labelaudit_settings",
        "LABELAUDIT_CONTROL_KEY": key,
        "LABELAUDIT_COOKIE": f"session-{cookie}",
        "LOG_LEVEL": "WARNING",
        "PYTHONUNBUFFERED": "1",
    }


def cache_folder() -> Path:
    cache = Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("labelaudit"))
    return cache.expanduser().resolve()


def _home() -> Path:
    return cache_folder() / f"label-studio-{VERSION}"


def install() -> None:
    """Have Label Studio in the cache, with an empty migrated database for new studies to copy."""
    template = _home() / DATABASE
    try:
        with FileLock(_home() / "install.lock"):
            # The template is written last, so an interrupted install never passes for whole.
            if not (template.exists() and python().exists()):
                template.unlink(missing_ok=True)
                _build()
    except OSError as error:
        raise UserError(
            f"Label Studio could not be installed in {_home()}: {error}. "
            f"Set {CACHE_VARIABLE} to a writable folder with 2 GB free."
        ) from None


def _build() -> None:
    log.info("Installing Label Studio %s. This happens once and takes a few minutes.", VERSION)
    uv, venv = find_uv_bin(), str(_home() / "venv")
    # System certificates, because an institution's proxy is unknown to uv's bundled ones.
    outer = {"UV_NATIVE_TLS": "1", **os.environ}
    create = [uv, "venv", "--no-project", "--clear", "--python", sys.executable, venv]
    fill = [uv, "pip", "install", "--python", str(python()), f"label-studio=={VERSION}"]
    fill += ["--overrides", _OVERRIDES.as_uri()]  # uv would split a path at its spaces.
    for step in (create, fill):
        _run(step, "be installed", outer)
    log.info("Preparing Label Studio's database.")
    with tempfile.TemporaryDirectory(dir=_home()) as scratch:
        # Only the database is kept. It has no users, and each study makes its own signing key.
        _run(command("migrate"), "set up its database", variables(), Path(scratch))
        (Path(scratch) / DATABASE).replace(_home() / DATABASE)


def _run(words: list[str], goal: str, env: dict[str, str], folder: Path | None = None) -> None:
    done = subprocess.run(words, env=env, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = "\n".join(done.stderr.strip().splitlines()[-8:])
        raise UserError(
            f"Label Studio {VERSION} could not {goal}:\n{cause}\n"
            "Check the disk space and the connection to PyPI (UV_DEFAULT_INDEX names a mirror), "
            "then run the command again. `labelaudit annotate sheets` needs no server."
        )

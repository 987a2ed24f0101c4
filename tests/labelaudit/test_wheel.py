"""The wheel, installed beside a user's own modules that have the names of our inner packages."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
INNER = {each.parent.name for each in ROOT.glob("*/__init__.py")} - {"labelaudit", "tests"}
THEIRS = ["analysis.plots", *sorted(INNER - {"analysis"})]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [find_uv_bin(), "build", "--system-certs", "--wheel", "--out-dir", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    """Runs Python in a user's folder, with the wheel and this environment's other libraries."""
    venv, desk = tmp_path_factory.mktemp("venv"), tmp_path_factory.mktemp("desk")
    uv, executable = find_uv_bin(), venv / "bin/python"
    subprocess.run([uv, "venv", "--python", sys.executable, venv], check=True)
    subprocess.run([uv, "pip", "install", "--python", executable, "--no-deps", wheel], check=True)
    # Python reads no further .pth file in these folders, so the checkout stays out of reach.
    libraries = Path(sysconfig.get_path("purelib", vars={"base": venv}), "libraries.pth")
    libraries.write_text("\n".join(site.getsitepackages()))
    (desk / "analysis").mkdir()
    for name in THEIRS:
        (desk / f"{name.replace('.', '/')}.py").write_text("OWNER = 'user'")
    shutil.copytree(ROOT / "tests/fixtures/format-1", desk / "mine")
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*words):
        done = subprocess.run([executable, *words], cwd=desk, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    return run


def test_the_wheel_holds_every_file_under_labelaudit_but_for_the_report_command(wheel):
    with zipfile.ZipFile(wheel) as archive:
        built = {name for name in archive.namelist() if ".dist-info/" not in name}
    homes = {"labelaudit": ""} | dict.fromkeys(INNER, "labelaudit/_inner/")
    added = {"labelaudit/_inner/__init__.py", "labelaudit/_inner/streamlit_app.py"}
    assert built == {"analysis/report.py", *added} | {
        home + file.relative_to(ROOT).as_posix()
        for package, home in homes.items()
        for file in (ROOT / package).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }


def test_neither_the_users_modules_nor_ours_are_hidden(python):
    code = f"""
import importlib, pkgutil
import labelaudit
from labelaudit import *
for module in pkgutil.walk_packages(labelaudit.__path__, "labelaudit."):
    if not module.name.endswith(("__main__", "streamlit_app")) and ".backends." not in module.name:
        importlib.import_module(module.name)
print(*(importlib.import_module(name).OWNER for name in {THEIRS}))
with Study.open("mine") as study:
    print(sum(row.done for row in annotate.progress(study)) > 0)

from streamlit.testing.v1 import AppTest
from labelaudit._inner.analysis.dashboard.launch import SCRIPT
import sys; sys.argv = ["app", "mine"]
app = AppTest.from_file(str(SCRIPT), default_timeout=300).run()
print(list(app.exception), app.title[0].value)
"""
    assert python("-c", code).splitlines() == [" ".join(["user"] * 6), "True", "[] Overview"]


@pytest.mark.parametrize("command", ["analysis.report", "labelaudit report"])
def test_each_form_of_the_report_command_gives_the_checkouts_tables(command, python, cli, tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "mine")
    words = [folder, "--format", "json", "--tables", "population"]
    tables = json.loads(python("-m", *command.split(), *words))["tables"]
    assert tables["population"]
    assert tables == json.loads(cli("report", *words).stdout)["tables"]

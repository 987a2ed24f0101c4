"""One name means one thing."""

import ast
import re
import tomllib
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
CAMEL_CASE = re.compile(r"(?:[A-Z]+[a-z0-9]+)+[A-Z]*")


def type_names(path):
    """The classes, aliases and type variables at the top of a module."""
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        match node:
            case ast.ClassDef(name=name):
                yield name.lstrip("_")
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                if CAMEL_CASE.fullmatch(name.lstrip("_")):
                    yield name.lstrip("_")


def test_no_type_name_is_defined_twice():
    homes = defaultdict(list)
    for package in PROJECT["tool"]["importlinter"]["root_packages"]:
        for path in sorted((ROOT / package).rglob("*.py")):
            for name in type_names(path):
                homes[name].append(path.relative_to(ROOT).as_posix())
    assert homes["Labeler"] == ["judge/protocol.py"]
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}

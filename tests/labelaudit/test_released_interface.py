"""What the user docs show keeps working: additions pass, and nothing else does.

The files in `fixtures/interface` hold what `support.interface` found for it. A break changes its
line there, and gets an upgrade step in CHANGELOG.md.
"""

import ast
import json
import re
import tomllib
from pathlib import Path

import pytest

from tests.support import interface
from tests.support.interface import REQUIRED

ROOT = Path(__file__).parents[2]
PYTHON = r"(?s)(?:```python|python - <<'END')\n(.*?)(?:```|END)"


def released(name):
    return json.loads((interface.FIXTURES / "interface" / f"{name}.json").read_text("utf-8"))


def breaks(before, now):
    """What is gone or changed, and what has become required."""
    found = [f"{name} is gone" for name in before if name not in now]
    for name in before.keys() & now.keys():
        old, new = set(before[name]), set(now[name])
        limited = {fact.partition(" may be ")[0] for fact in new if " may be " in fact}
        # A flag that no longer lists its choices takes any word, and checks it against the study.
        old = {x for x in old if " may be " not in x or x.partition(" may be ")[0] in limited}
        found += [f"{name}: lost {fact}" for fact in old - new if not fact.startswith(REQUIRED)]
        found += [f"{name}: newly {fact}" for fact in new - old if fact.startswith(REQUIRED)]
    return sorted(found)


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ({"f": ["a", "required a", "b", "c"], "g": ["required x"]}, []),
        ({"f": ["a", "b"]}, []),
        ({"g": ["a", "required a", "b"]}, ["f is gone"]),
        ({"f": ["a", "required a", "c"]}, ["f: lost b"]),
        ({"f": ["a", "required a", "b", "required b"]}, ["f: newly required b"]),
    ],
)
def test_only_additions_are_no_break(now, expected):
    assert breaks({"f": ["a", "required a", "b"]}, now) == expected


def test_commands_keep_their_arguments_flags_choices_and_defaults():
    assert breaks(released("commands"), interface.commands()) == []


def test_python_names_keep_their_parameters_fields_and_methods():
    assert breaks(released("python"), interface.python_names()) == []


def documented_names():
    """The dotted name of all that the docs' Python imports, or reaches through an import."""
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        blocks = re.findall(PYTHON, page.read_text(encoding="utf-8"))
        programs = [code for code in blocks if re.search(r"(?m)^(from|import) ", code)]
        nodes, imported = [node for code in programs for node in ast.walk(ast.parse(code))], {}
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {each.asname or each.name: prefix + each.name for each in node.names}
        yield from imported.values()
        for node in nodes:
            match node:
                case ast.Attribute(value=ast.Name(id=name)) if name in imported:
                    yield f"{imported[name]}.{node.attr}"


def test_the_docs_import_from_labelaudit_alone_and_all_that_they_show_is_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["importlinter"]["root_packages"]
    ours = {name for name in documented_names() if name.split(".")[0] in packages}
    assert "labelaudit.annotate.up" in ours
    assert ours - {"labelaudit"} - released("python").keys() == set()


def test_outputs_keep_their_keys_and_columns(tmp_path):
    assert breaks(released("outputs"), interface.outputs(tmp_path)) == []


@pytest.mark.parametrize("case", interface.DRAWS)
def test_a_seed_draws_the_sample_that_it_drew(case, tmp_path):
    assert interface.drawn(tmp_path / "study", interface.DRAWS[case]) == released("draws")[case]

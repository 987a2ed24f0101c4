"""A program written against the release keeps working: additions pass, and nothing else does.

The files in `fixtures/interface` are what `support.interface` found in release 0.1.0.
"""

import json

import pytest

from tests.support import interface
from tests.support.interface import REQUIRED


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


def test_python_names_keep_their_parameters_fields_and_methods(study):
    assert breaks(released("python"), interface.python_names(study)) == []


def test_outputs_keep_their_keys_and_columns(tmp_path):
    assert breaks(released("outputs"), interface.outputs(tmp_path)) == []


@pytest.mark.parametrize("case", interface.DRAWS)
def test_a_seed_draws_the_sample_that_it_drew(case, tmp_path):
    assert interface.drawn(tmp_path / "study", interface.DRAWS[case]) == released("draws")[case]

"""What a program can rely on, as facts by name."""

import dataclasses
import inspect
import json
import shutil
from enum import EnumType
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer
from typer.testing import CliRunner

import labelaudit
from labelaudit.cli import app
from pipeline.importing import ImportOptions, import_answers
from study import Annotator, Label, Study
from tests.support.invented import ANNOTATORS, invented_answers

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXPORTS = ("answers", "verdicts", "draw-verdicts", "scores", "sample", "labels", "history")
DRAWS = {
    "plain": ["--n 60"],
    "another seed and judge": ["--n 60 --seed 7 --judge second --disagreement-share 0.7"],
    "by system": ["--n 60 --by system"],
    "holdout": ["--n 60 --holdout 0.3"],
    "top-up": ["--n 40 --seed 1 --by dataset --holdout 0.3", "--add 25"],
    "no judge": ["--n 60 --judge none"],
}
REQUIRED = "required "


def run(*words):
    result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def commands(command=None, name="labelaudit"):
    """Each command's arguments in order, and its flags with their choices and defaults."""
    command = command or typer.main.get_command(app)
    facts, found = [], {}
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for param in command.params:
        spellings = [*param.opts, *param.secondary_opts]
        if param in arguments:
            spellings = [f"argument {arguments.index(param) + 1}"]
        key = spellings[0]
        facts += spellings
        facts += [f"{key} may be {choice}" for choice in _choices(param.type_descriptor.annotation)]
        if param.multiple:
            facts.append(f"{key} repeats")
        if param.required:
            facts.append(REQUIRED + key)
        elif param.default is not None:
            facts.append(f"{key}={param.default}")
    for word, child in getattr(command, "commands", {}).items():
        found |= commands(child, f"{name} {word}")
    return {name: facts, **found}


def _choices(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    if isinstance(annotation, EnumType):
        return [each.value for each in annotation]
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def python_names():
    """Each name in `labelaudit`, with its parameters, fields and methods."""
    found = {}
    for module in (labelaudit, labelaudit.annotate):
        for name in dir(module):
            found |= _described(f"{module.__name__}.{name}", getattr(module, name))
    return found


def _described(name, thing):
    if inspect.isfunction(thing):
        return {name: _parameters(thing)}
    if not inspect.isclass(thing):
        return {name: []}
    made_for_users = issubclass(thing, Exception | labelaudit.Study | labelaudit.Tables)
    facts = [] if made_for_users else _parameters(thing)
    if dataclasses.is_dataclass(thing):
        facts += [f".{field.name}" for field in dataclasses.fields(thing)]
    return {name: facts, **_methods(name, thing)}


def _methods(name, kind):
    found = {}
    for method, member in inspect.getmembers(kind):
        if method.startswith("_"):
            continue
        if inspect.isfunction(member) or inspect.ismethod(member):
            found[f"{name}.{method}"] = _parameters(member)
        elif isinstance(member, property):
            found[f"{name}.{method}"] = []
    return found


def _parameters(function):
    facts = []
    parameters = [x for x in inspect.signature(function).parameters.values() if x.name != "self"]
    for place, each in enumerate(parameters):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            facts.append("*" if each.kind == each.VAR_POSITIONAL else "**")
            continue
        facts.append(each.name)
        if each.kind != each.KEYWORD_ONLY:
            facts.append(f"{each.name}@{place}")
        if each.default is each.empty:
            facts.append(REQUIRED + each.name)
        elif isinstance(each.default, int | float | str) and len(repr(each.default)) < 40:
            facts.append(f"{each.name}={each.default!r}")
    return facts


def outputs(scratch):
    """The keys of every JSON output, and the columns of every export."""
    found, census = {}, _census(scratch / "census")
    for name in ("format-1", "format-1-experiments", "format-1-estimates"):
        folder = shutil.copytree(FIXTURES / name, scratch / name)
        found |= _keys(f"report of {name}", "report", folder, "--tables", "all")
    found |= _keys("report of a census", "report", census, "--tables", "all")
    found |= _keys("status", "status", folder)
    found |= _keys("plan", "plan", folder, "--n", 150)
    found |= _keys("simulate", "simulate", census, "--n", 60, "--draws", 2)
    for table in (*EXPORTS, "set-aside"):
        found[f"export {table}"] = run("export", folder, table).splitlines()[0].split(",")
    return found


def _keys(name, *words):
    output = json.loads(run(*words, "--format", "json"))
    found = {name: list(output)}
    for key, part in output.items():
        if key == "tables":
            for table, rows in part.items():
                if rows:
                    found[f"{name}: {table}"] = sorted({key for row in rows for key in row})
        elif key != "unavailable" and isinstance(part, dict):
            found[f"{name}: {key}"] = list(_paths(part))
    return found


def _paths(mapping):
    for key, value in mapping.items():
        yield key
        if isinstance(value, dict):
            yield from (f"{key}.{path}" for path in _paths(value))


def _imported(folder):
    with Study.open(folder, create=True) as study:
        options = ImportOptions(verdicts=["first", "second"], scores=["doubt"])
        import_answers(study, invented_answers(), options)
    return folder


def _census(folder):
    answers = invented_answers()
    with Study.open(_imported(folder)) as study:
        for name in ANNOTATORS:
            study.labels.add_annotator(Annotator(name, "simulated"))
            given = zip(answers["id"], answers[name], strict=True)
            study.labels.add([Label(answer_id, name, label) for answer_id, label in given])
    return folder


def drawn(folder, steps):
    """The sample in queue order after these `sample` commands: id, arm and holdout mark."""
    _imported(folder)
    for flags in steps:
        run("sample", folder, *flags.split())
    with Study.open(folder) as study:
        rows = study.sample.table().itertuples()
    return [f"{row.id} {row.arm} {int(row.holdout)}" for row in rows]

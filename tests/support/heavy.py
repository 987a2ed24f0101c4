"""Finds the tests that need a server, a browser or a model, from what they and their fixtures use.

One that reaches such a part only through a command or a labeler's name has to mark itself `heavy`.
"""

import inspect
from functools import cache

PARTS = (
    "annotate.server.environment.install",
    "annotate.server.managed.start",
    "annotate.serving.up",
    "backends.entailment.Entailment",
    "tests.support.browser",
    "tests.support.dashboard.served",
    "tests.support.llama_server",
    "tests.support.own_server",
    "tests.support.ray_cluster",
    "tests.support.tiny_models",
    "torch",
    "transformers",
)


def is_heavy(item):
    fixtures = [each[-1].func for each in item._fixtureinfo.name2fixturedefs.values()]
    return any(map(_uses_a_part, [item.function, *fixtures]))


@cache
def _uses_a_part(function):
    waiting, seen = [inspect.unwrap(function)], set()
    while waiting:
        thing = waiting.pop()
        name = _full_name(thing)
        if any(f"{name}.".startswith(f"{part}.") for part in PARTS):
            return True
        if name.startswith("tests.") and inspect.isfunction(thing) and thing not in seen:
            seen.add(thing)
            waiting += _named_in(inspect.unwrap(thing))
    return False


def _named_in(function):
    """The functions, classes and modules that a function names, as in `up` or `annotate.up`."""
    names = _names(function.__code__)
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    ours = [each for each in found if inspect.ismodule(each) and "annotate" in each.__name__]
    found += [getattr(module, name) for module in ours for name in names & set(dir(module))]
    return [each for each in found if callable(each) or inspect.ismodule(each)]


def _names(code):
    inner = (_names(each) for each in code.co_consts if inspect.iscode(each))
    return set(code.co_names).union(*inner)


def _full_name(thing):
    if inspect.ismodule(thing):
        return thing.__name__
    return f"{getattr(thing, '__module__', '')}.{getattr(thing, '__name__', '')}"

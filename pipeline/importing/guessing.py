"""The one preset that a table's columns and values fit, or else the flags that would serve."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pipeline.importing.judges import split_cutoff
from pipeline.importing.options import ImportOptions, items, named
from pipeline.importing.roles import answer_roles
from study import Task, UserError, log, spelling
from study.files import FileTable, Rows, Vocabulary, cells_in, reprs
from study.files.numbers import MISSING
from study.files.vocabulary import SKIPS, YES_AND_NO
from study.task import PRESETS

Offer = dict[str, Any]
"""Fields of `ImportOptions` to add."""
_NO_VALUE = {*MISSING, *SKIPS, "blank"}
_MOST_CLASSES = 12
_ROWS_LOOKED_AT = 20_000
_NEGATION = re.compile(r"(in|un|non|not|dis|ir)[ _-]?")


class TaskNeeded(UserError):
    """No one preset fits. Each of `offers` would let the table be read."""

    def __init__(self, why: str, offers: Sequence[Offer]) -> None:
        super().__init__(why)
        self.offers = offers

    def worded(self, spell: Callable[[Offer], str]) -> UserError:
        return UserError("\n  ".join([str(self), *map(spell, self.offers)]))


def fitting_preset(
    table: FileTable,
    options: ImportOptions,
    labels: Sequence[str],
    read: Callable[[ImportOptions], Task],
) -> str:
    """`read` gives the task of some options, and fails if the table lacks its columns.

    The values fit if most in every column of verdicts or labels are on the preset's scale. The
    import then names any stray one.
    """
    verdicts = [x for x in items(options.verdicts) if not split_cutoff(x)[1]]
    rows = list(table.head(_ROWS_LOOKED_AT))
    given, judged = (_values(table, rows, each, options.mapping) for each in (labels, verdicts))
    columns, scored = [*given.values(), *judged.values()], verdicts != items(options.verdicts)
    errors: dict[str, UserError] = {}

    def readable(names: Iterable[str]) -> dict[str, Task]:
        found = {}
        for name in names:
            log.addFilter(_drop)  # The import itself will say what it makes of the columns.
            try:
                found[name] = read(replace(options, task=name))
            except UserError as error:
                errors[name] = error
            finally:
                log.removeFilter(_drop)
        return found

    presets = [x for x in map(Task.preset, PRESETS) if x.pass_and_fail() or not scored]
    suited = [each for each in presets if _fit(each, columns)]
    fitting = readable(each.name for each in suited)
    if len(fitting) == 1:
        [(name, task)] = fitting.items()
        log.info(f"{table.name} fits the task {task.described}.")
        return name
    if fitting:
        why = f"{table.name} fits the tasks {reprs(fitting)} alike. Say which it is:"
        raise TaskNeeded(why, [{"task": name} for name in fitting])
    if not (tasks := readable(each.name for each in presets)):
        # The preset that its values suit, or else the one that asks least, says what is wrong.
        raise errors[min(suited or presets, key=lambda x: (x.paired, x.needs)).name]
    why = f"No preset fits the columns and values of {table.name}."
    for task in suited:
        needs = " and ".join(task.needs or answer_roles(task))
        why += f" Its values suit {task.name}, which needs the {needs} (--column ROLE=COLUMN)."
    raise _no_preset(why, tasks, given, judged, options.mapping)


def _drop(record: object) -> bool:
    return False


def _values(
    table: FileTable, rows: Rows, asked: Sequence[str], mapping: Mapping[str, str]
) -> dict[str, Counter[str]]:
    """How often each value stands in each column, after `--map`, without blanks and skips."""
    meanings, found = {spelling(word): x for word, x in mapping.items()}, {}
    for column in named(asked).values():
        found[column], cells = Counter[str](), []
        with suppress(UserError):  # It may lie inside the units. If not, the import says so.
            cells = cells_in(rows, table.column(column))
        chosen = (x[0] if x and isinstance(x, list) else x for x in cells)
        for text, times in Counter(str(x).strip() for x in chosen if x is not None).items():
            if spelling(text := meanings.get(spelling(text), text)) not in _NO_VALUE:
                found[column][text] += times
    return found


def _fit(task: Task, columns: Sequence[Counter[str]]) -> bool:
    takes = Vocabulary(scale=task.criterion().scale).takes
    on_scale = ((sum(n for x, n in each.items() if takes(x)), each.total()) for each in columns)
    return all(2 * some > every for some, every in on_scale if every)


def _no_preset(
    why: str,
    tasks: Mapping[str, Task],
    labels: Mapping[str, Counter[str]],
    verdicts: Mapping[str, Counter[str]],
    mapped: Mapping[str, str],
) -> UserError:
    """A mapping that it offers keeps what the user has `mapped`."""
    columns = {**verdicts, **labels}
    values = sum(labels.values(), Counter[str]()) or sum(verdicts.values(), Counter[str]())
    grades = _numbers(values)
    if grades and not grades <= {0, 1} and max(grades) > 1:
        scale = f"{math.floor(min(grades))}..{math.ceil(max(grades))}"
        return TaskNeeded(f"{why} If they are grades, and these are the ends:", [{"scale": scale}])
    for column, each in verdicts.items():
        if _numbers(each) - {-1, 0, 1, 2}:
            return UserError(
                f"{why} If {column!r} holds scores, say which pass, as in --verdicts "
                f"'{column}>=0.5'. For grades, give their ends, as in --scale 1..5."
            )
    if offers := list(_with_codes(tasks, list(columns.values()), mapped)):
        return TaskNeeded(f"{why} Say what its codes mean:", offers)
    classes = sorted({spelling(x): x for x, _ in reversed(values.most_common())}.values())
    if not 1 < len(classes) <= _MOST_CLASSES:
        return UserError(
            f"{why} It has {reprs(classes, most=5)}. Check the columns' names, or give the task "
            "with --task, --classes A,B or --scale 1..5."
        )
    offer: Offer = {"classes": classes}
    flagged = [x for x in classes if (m := _NEGATION.match(x.lower())) and x[m.end() :] in classes]
    advice = "" if flagged else " (add --flag for those that count as a failure)"
    offer |= {"flag": flagged} if flagged else {}
    known = set(map(spelling, classes))
    if strays := [x for each in verdicts.values() for x in each if spelling(x) not in known]:
        advice += f", and verdicts such as {reprs(strays[:1])} are none"
        offer["mapping"] = {**mapped, "*": "blank"}
    return TaskNeeded(f"{why} If these are its classes{advice}:", [offer])


def _with_codes(
    tasks: Mapping[str, Task], columns: Sequence[Counter[str]], mapped: Mapping[str, str]
) -> Iterator[Offer]:
    """Each preset that would fit, under either meaning of codes such as 1 and 0."""
    words = {spelling(x) for each in columns for x in each}
    pairs = [pair for pair in YES_AND_NO if words & {*pair}]
    for name, task in tasks.items():
        sides, takes = task.pass_and_fail(), Vocabulary(scale=task.criterion().scale).takes
        codes = [pair for pair in pairs if not takes(pair[0])]
        coded = {word for pair in codes for word in pair}
        others = [Counter(x for x in c.elements() if spelling(x) not in coded) for c in columns]
        if sides and codes and _fit(task, others):
            for meanings in (sides, sides[::-1]):
                mapping = {x: y for pair in codes for x, y in zip(pair, meanings, strict=True)}
                yield {"task": name, "mapping": {**mapped, **mapping}}


def _numbers(values: Counter[str]) -> set[float]:
    """The values as numbers, if most of them are."""
    found = {x: float(x) for x in values if re.fullmatch(r"-?\d{1,9}(\.\d*)?", x)}
    return set(found.values()) if 2 * sum(values[x] for x in found) > values.total() else set()

"""What must hold for any table of the registry."""

from analysis.registry import TABLES
from analysis.tables.rows import GROUP_COLUMNS

METRICS = ("precision", "recall", "f1", "accuracy", "kappa")
COMMON_KEYS = (
    "estimate",
    "low",
    "high",
    *GROUP_COLUMNS,
    "criterion",
    "level",
    "unbiased",
    "describes",
    "notes",
)
"""What any row may hold without its table declaring it."""


def assert_as_declared(table, groups=()):
    declared = TABLES[table.name]
    allowed = {*COMMON_KEYS, *groups, *declared.keys, *declared.columns, *declared.unprinted}
    assert {key for row in table.rows for key in row} <= allowed, table.name
    assert declared.across in (None, *declared.keys), table.name
    names = [repr([row.get(key) for key in table.keys]) for row in table.rows]
    assert len(set(names)) == len(names), table.name

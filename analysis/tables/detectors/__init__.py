"""Detectors, length, refusals and abstention."""

from analysis.tables.rows import Entry

TABLES: dict[str, Entry] = {}

"""What each experiment found."""

from analysis.tables.rows import Entry

TABLES: dict[str, Entry] = {}

"""Which of a file's further columns hold labels, and whether those are a person's."""

import logging
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping

from annotate.files.copies import Ballots, repeated, verdicts_on
from study import Study, UserError, Value, files
from study.files import FileTable, Vocabulary, as_name, column_key
from study.files.table import name_words
from study.item_ids import ItemIds

log = logging.getLogger("labelaudit")
# Words for a column that holds labels, but no one person's.
_DERIVED = re.compile(
    r"consensus|majority|adjudicat|verdict|judge[sd]?\b|agreement"
    r"|\b(final|gold(en)?|(dis)?agree[sd]?|rougel?)(label|vote|standard)?s?\b"
)


class LabelColumns:
    """Reads as labels each column of a file that is not among the recognised `columns`."""

    def __init__(
        self,
        study: Study,
        table: FileTable,
        columns: Mapping[str, str],
        vocabularies: Mapping[str, Vocabulary],
        criterion: str | None,
    ) -> None:
        self._study, self._table = study, table
        usual = [x for role, names in files.USUAL_NAMES.items() if role != "label" for x in names]
        usual += [*study.task.fields, *study.task.groups, *study.verdicts.labelers()]
        other = set(map(column_key, [*columns.values(), *usual]))
        self._candidates = [column for column in table.header if column_key(column) not in other]
        self._held = defaultdict[str, dict[tuple[str, str], Value]](dict)
        self._errors: dict[str, str] = {}
        opaque = ItemIds(study, None if self._candidates else ())
        for row in table.rows() if self._candidates else ():
            item = table.read(row, columns["id"], as_name)
            on = criterion or table.read(row, columns.get("criterion"), as_name)
            for name in [on] if on in vocabularies else vocabularies:
                for column in self._candidates:
                    try:
                        if (label := table.read(row, column, vocabularies[name])) is not None:
                            self._held[column][opaque.answer_id(item), name] = label
                    except UserError as error:
                        self._errors.setdefault(column, f" {error}")

    def of_people(self) -> list[str]:
        """A wide table's columns that each hold one annotator's labels."""
        table, candidates = self._table, self._candidates
        chosen = [x for x in candidates if x in self._held and not _DERIVED.search(name_words(x))]
        if not chosen:
            raise UserError(
                f"{table.name} has no column for the label, and none that holds one annotator's. "
                f"Its columns are {files.listed(table.header)}. Use --column label=COLUMN, or "
                "--annotators COLUMN,COLUMN for a column per annotator."
                + next(iter(self._errors.values()), "")
            )
        verdicts = verdicts_on(self._study, {id_ for x in chosen for id_, _ in self._held[x]})
        if machines := {x: of for x in chosen if (of := self._labeler_in(x, verdicts))}:
            people = ",".join(x for x in chosen if x not in machines) or "COLUMN,COLUMN"
            column, labeler = next(iter(machines.items()))
            raise UserError(
                f"In {table.name}, the column {column!r} seems to repeat the verdicts of "
                f"'{labeler}', which would then vote on itself. Say which columns are people's, "
                f"for example --annotators {shlex.quote(people)}."
            )
        if ignored := [column for column in candidates if column not in chosen]:
            log.warning(
                f"{table.name}: took {files.listed(chosen)} as annotators, and left out "
                f"{files.listed(ignored)}. --annotators says otherwise."
            )
        return chosen

    def warn_of_unread(self, read: Collection[str]) -> None:
        """Warn of columns that hold labels, but are not among those that were `read`."""
        graded = any(each.scale.numeric for each in self._study.task.criteria)
        unread = [x for x in self._held if x not in read and not (graded and x in self._errors)]
        if unread:
            held = ", ".join(f"{len(self._held[x]):,} in {x!r}" for x in unread)
            flag = shlex.quote(f"label={unread[0]}")
            log.warning(
                f"{self._table.name}: read the labels in {files.listed(read)}, and not the {held}. "
                f"To read those too, run this again with --column {flag}."
            )

    def _labeler_in(self, column: str, verdicts: Mapping[str, Ballots]) -> str | None:
        """The labeler whose name is part of the column's, or whose verdicts it holds."""
        words = f" {name_words(column)} "
        named = (x for x in verdicts if name_words(x) and f" {name_words(x)} " in words)
        found = repeated(self._held[column], verdicts)
        return next(named, found[0] if found else None)

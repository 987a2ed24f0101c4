"""Decides what a table holds, and which of its columns holds what."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pipeline.importing.options import ImportOptions
from study import UserError
from study.files import (
    USUAL_NAMES,
    FileTable,
    column_key,
    find_column,
    listed,
    recognise_columns,
    require_columns,
)

Holds = Literal["answers", "columns by id", "verdicts", "scores"]

ANSWER_ROLES = ("id", "question", "references", "answer", "system", "dataset", "question_id")
_LONG_ROLES: dict[Holds, tuple[str, ...]] = {
    "verdicts": ("id", "labeler", "verdict", "score"),
    "scores": ("id", "detector", "score"),
}
# These often hold a whole prompt, so they count only where no column is plainly the question.
_PROMPT_NAMES = ("input", "inputs", "prompt", "instruction", "origin_prompt")


@dataclass(frozen=True)
class ImportLayout:
    """`columns` is by role. The other three are by the name of the labeler or detector."""

    holds: Holds
    columns: dict[str, str]
    verdicts: dict[str, str]
    scores: dict[str, str]
    confidences: dict[str, str]

    def used(self) -> set[str]:
        parts = (self.columns, self.verdicts, self.scores, self.confidences)
        return {column for part in parts for column in part.values()}


def named(items: Sequence[str] | str) -> dict[str, str]:
    """`["gpt4", "bem=Acceptable?"]` as {"gpt4": "gpt4", "bem": "Acceptable?"}."""
    pairs: dict[str, str] = {}
    for item in [items] if isinstance(items, str) else items:
        name, equals, column = (part.strip() for part in item.partition("="))
        column = column if equals else name
        if not (name and column) or pairs.setdefault(name, column) != column:
            raise UserError(f"{item!r} needs a name of its own. Write COLUMN or NAME=COLUMN.")
    return pairs


def find_layout(
    table: FileTable, options: ImportOptions, defaults: Mapping[str, str]
) -> ImportLayout:
    chosen = {**defaults, **options.columns}
    asked = [named(items) for items in (options.verdicts, options.scores, options.confidences)]
    keys = {column_key(column) for column in table.header}

    def has(role: str) -> bool:
        return role in chosen or any(column_key(name) in keys for name in USUAL_NAMES[role])

    for holds, roles in _LONG_ROLES.items():
        if has(roles[1]) and has(roles[2]) and not has("references"):
            columns = recognise_columns(table, roles, chosen, required=roles[:3])
            return ImportLayout(holds, columns, *asked)
    if has("annotator") and has("label") and not (has("references") or any(asked)):
        raise UserError(
            f"{table.name} holds annotators' labels. "
            "Add those with `labelaudit annotate import STUDY FILE`."
        )
    extra = [{name: table.column(column) for name, column in part.items()} for part in asked]
    taken = {column for part in extra for column in part.values()}
    stated = {"system": options.system, "dataset": options.dataset}
    roles = tuple(role for role in ANSWER_ROLES if stated.get(role) is None or role in chosen)
    columns = text_columns(table, roles, chosen, taken)
    whole = {"question", "references", "answer"} <= columns.keys()
    if "id" in columns and not whole and taken:
        return ImportLayout("columns by id", _only(columns, ("id", "answer")), *extra)
    if "id" in columns and not {"question", "references", "answer"} & columns.keys():
        raise UserError(
            f"{table.name} has ids but no answers. Its columns are {listed(table.header)}. To add "
            "some to the study's answers, pass --verdicts COLUMN or --scores COLUMN. If it does "
            "hold answers, pass --column ROLE=COLUMN for question, references and answer."
        )
    if "references" not in columns and {"question", "answer"} <= columns.keys():
        raise UserError(
            f"{table.name} has no column for the references. Its columns are "
            f"{listed([*table.header, *table.nested])}. Say which to take with --column "
            f"references=COLUMN. If {columns['answer']!r} holds them, these are questions: "
            "answer them with `labelaudit run STUDY --questions FILE`."
        )
    require_columns(table, columns, ("question", "references", "answer"))
    return ImportLayout("answers", columns, *extra)


def text_columns(
    table: FileTable, roles: Sequence[str], chosen: Mapping[str, str], taken: Iterable[str] = ()
) -> dict[str, str]:
    """The usual recognition, but `answer` is the references wherever a data set means it so."""
    by_name = [role for role in roles if role != "answer" or role in chosen]
    found = recognise_columns(table, by_name, chosen, taken=set(taken))

    def look(role: str, names: Iterable[str]) -> str | None:
        return find_column(table, role, names, {*taken, *found.values()})

    if "question" not in found and (prompt := look("question", _PROMPT_NAMES)):
        found["question"] = prompt
    if "references" not in found and (plural := look("references", ["answers"])):
        found["references"] = plural
    plain = look("answer", ["answer"])
    if "answer" in roles and "answer" not in found:
        other = look("answer", [name for name in USUAL_NAMES["answer"] if name != "answer"])
        if plain and other and "references" in found:
            raise UserError(
                f"In {table.name}, either of {listed([plain, other])} could hold the system's "
                "answer. Choose one with --column answer=COLUMN."
            )
        if column := other or plain:
            found["answer"] = column
    if "references" not in found and plain and plain != found.get("answer"):
        found["references"] = plain
    return _only(found, roles)


def _only(columns: Mapping[str, str], roles: Sequence[str]) -> dict[str, str]:
    return {role: columns[role] for role in roles if role in columns}

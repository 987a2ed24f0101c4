"""Finds the columns that hold a question, its context and references, and the answers."""

import re
from collections.abc import Iterable, Mapping, Sequence

from pipeline.importing.blinding import answers_in_kind, holds_labels
from pipeline.importing.layout import ImportLayout
from study import Task, UserError
from study.files import USUAL_NAMES, FileTable, column_key, find_column, recognise_columns, reprs

# These often hold a whole prompt, so they count only where no column is plainly the question.
_PROMPT_NAMES = ("input", "inputs", "prompt", "instruction", "origin_prompt")
_CHAT_NAMES = ("conversation", "conversations", "messages", "chat", "dialogue", "transcript")
# Where no usual name serves, unless the task is `plain`. In order: a lone chat is the answer.
_LAST_RESORTS = (
    ("answer", ("summary", "translation", "story", "reply", "outputs", *_CHAT_NAMES)),
    ("answer", ("traj", "trajectory", "contents")),
    ("question", _CHAT_NAMES),
    ("context", ("source", "source_text", "document", "article", "knowledge", "evidence")),
)


def answer_roles(task: Task) -> tuple[str, ...]:
    return ("answer_a", "answer_b") if task.paired else ("answer",)


def task_columns(
    layout: ImportLayout, roles: Sequence[str], taken: set[str]
) -> tuple[dict[str, str], list[str]]:
    """The columns for those of `roles` that the table has, and those passed over as references.

    A column such as `gold` may hold people's labels, which the annotators must not see.
    """
    table, chosen, needed = layout.table, layout.options.columns, "references" in layout.task.needs
    names = set(map(column_key, [*USUAL_NAMES["references"], "answers", "answer"]))
    guessable = "references" in roles and "references" not in chosen
    taken = taken | {table.column(chosen[role]) for role in chosen if role in roles}
    labels = [
        column
        for column in table.header
        if guessable and column_key(column) in names and column not in taken
        if not (needed and re.search("ref|answer", column_key(column)))  # `gold` may mean either.
        if holds_labels(layout, column)
    ]
    # A column named `answer` stays free, since it may be the system's.
    plain = [column for column in labels if column_key(column) == "answer"]
    recognise = text_columns if layout.task.plain else _columns_of_any_task
    found = recognise(table, roles, chosen, taken | ({*labels} - {*plain}))
    if found.get("references") in plain:
        del found["references"]
    if needed and "references" not in found and "answer" in found:
        in_kind = [x for x in labels if answers_in_kind(table, x, found["answer"])]
        if len(in_kind) == 1:
            found["references"] = in_kind[0]
    return only(found, roles), [column for column in labels if column not in found.values()]


def _columns_of_any_task(
    table: FileTable, roles: Sequence[str], chosen: Mapping[str, str], taken: Iterable[str] = ()
) -> dict[str, str]:
    chosen, named = dict(chosen), {table.column(name) for name in chosen.values()}
    # In Alpaca's layout, `input` is the material that the instruction is about.
    free = {column.lower(): column for column in table.header if column not in {*taken, *named}}
    if {"instruction", "input"} <= free.keys() and not {"question", "context"} & {*free, *chosen}:
        alpaca = {"question": free["instruction"], "context": free["input"]}
        chosen |= {role: column for role, column in alpaca.items() if role in roles}
    found = text_columns(table, roles, chosen, taken)
    for role, names in _LAST_RESORTS:
        if role in roles and role not in found:
            column = find_column(table, role, names, {*taken, *found.values()})
            if column and (role != "context" or holds_prose(table, column)):
                found[role] = column
    return found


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
                f"In {table.name}, either of {reprs([plain, other])} could hold the system's "
                "answer. Choose one with --column answer=COLUMN."
            )
        if column := other or plain:
            found["answer"] = column
    if "references" not in found and plain and plain != found.get("answer"):
        found["references"] = plain
    return only(found, roles)


def only(columns: Mapping[str, str], roles: Iterable[str]) -> dict[str, str]:
    return {role: columns[role] for role in roles if role in columns}


def holds_prose(table: FileTable, column: str) -> bool:
    """Whether it holds texts, and not just names or numbers."""
    texts = (str(row.get(column)) for row in table.head())
    return any(len(text.split()) > 2 or (len(text) > 7 and not text.isascii()) for text in texts)

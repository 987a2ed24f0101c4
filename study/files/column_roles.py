"""Recognises which column holds what, by its usual names or by `--column`."""

import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence

from study.errors import UserError
from study.files.table import FileTable, column_key, reprs

# Case, spaces and punctuation do not count. A role's own name wins over its other names.
_NAMES = {
    "id": "id answer_id sample_id example_id item_id response_id uid uuid",
    "question": "question query problem question_text user_input questions",
    "references": "references reference reference_answer reference_answers ref refs ref_answer "
    "gold golds gold_answer gold_answers golden_answer golden_answers ground_truth ground_truths "
    "ground_truth_answer ground_truth_answers gt gt_answer gt_answers target targets expected "
    "expected_answer expected_answers expected_output correct_answer correct_answers true_answer "
    "true_answers right_answer possible_answers accepted_answers ideal",
    "answer": "answer prediction predictions pred predicted predicted_answer pred_answer response "
    "model_answer model_response model_output model_prediction output actual_output completion "
    "generation generated generated_answer generated_text llm_answer llm_response llm_output "
    "candidate candidate_answer hypothesis",
    "context": "context contexts retrieved_context retrieved_contexts retrieval_context passage "
    "passages documents",
    "answer_a": "answer_a response_a output_a completion_a conversation_a answer_1 response_1 "
    "output_1",
    "answer_b": "answer_b response_b output_b completion_b conversation_b answer_2 response_2 "
    "output_2",
    "system_a": "system_a model_a system_1 model_1 generator_1",
    "system_b": "system_b model_b system_2 model_2 generator_2",
    "system": "system model model_name model_id system_name llm",
    "dataset": "dataset dataset_name benchmark data_source",
    "question_id": "question_id qid query_id",
    "aliases": "aliases answer_aliases",
    "labeler": "labeler labeller",
    "verdict": "verdict",
    "detector": "detector",
    "score": "score",
    "annotator": "annotator annotator_id annotator_name rater rater_id coder worker_id",
    "label": "label human_label annotation judgment judgement rating",
    "source": "source",
}
USUAL_NAMES: dict[str, list[str]] = {role: names.split() for role, names in _NAMES.items()}
USUAL_KEYS = {column_key(name) for names in USUAL_NAMES.values() for name in names}


def parse_columns(options: Iterable[str]) -> dict[str, str]:
    """`--column answer=output` as {"answer": "output"}."""
    chosen = {}
    for option in options:
        role, equals, column = option.partition("=")
        if not (equals and role.strip() and column.strip()):
            raise UserError(
                f"--column {option!r} is not of the form ROLE=COLUMN. "
                "Write, for example, --column answer=output."
            )
        chosen[role.strip().lower()] = column.strip()
    return chosen


def recognise_columns(
    table: FileTable,
    roles: Sequence[str],
    chosen: Mapping[str, str] | None = None,
    *,
    required: Collection[str] = (),
    taken: Collection[str] = (),
) -> dict[str, str]:
    """The column for each role that has one. Columns in `taken` already serve another purpose."""
    chosen = chosen or {}
    for role in chosen:
        if role not in roles:
            raise UserError(
                f"--column names the unknown role {role!r}. Write ROLE=COLUMN, where ROLE is one "
                f"of: {', '.join(roles)}."
            )
    found = {role: table.column(name) for role, name in chosen.items()}
    for role in roles:
        if role not in found:
            used = {*taken, *found.values()}
            if column := find_column(table, role, USUAL_NAMES.get(role, [role]), used):
                found[role] = column
    require_columns(table, found, required)
    return found


def find_column(
    table: FileTable, role: str, names: Iterable[str], taken: Collection[str] = ()
) -> str | None:
    """The one column that has any of `names`. Where several do, the user must choose."""
    keys = {column_key(name) for name in names}
    matches = [c for c in table.header if column_key(c) in keys and c not in taken]
    matches = [c for c in matches if column_key(c) == column_key(role)] or matches
    if len(matches) > 1:
        raise UserError(
            f"In {table.name}, each of {reprs(matches)} could hold the {role}. "
            f"Choose one, for example --column {shlex.quote(f'{role}={matches[0]}')}."
        )
    return matches[0] if matches else None


def require_columns(table: FileTable, found: Collection[str], required: Iterable[str]) -> None:
    if missing := [role for role in required if role not in found]:
        flags = " ".join(f"--column {role}=COLUMN" for role in missing)
        raise UserError(
            f"{table.name} has no column for the {' or the '.join(missing)}. Its columns are "
            f"{reprs([*table.header, *table.nested])}. Say which to take with {flags}."
        )

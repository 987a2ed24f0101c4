"""Questions from NQ-Open, TriviaQA and SQuAD, by name or on disk, or from any table."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from backends.errors import BackendError, require
from backends.loading import explain_hub_error
from backends.workers import batches
from pipeline.importing.layout import ImportLayout
from pipeline.importing.options import ImportOptions
from pipeline.importing.roles import text_columns
from pipeline.importing.row_reader import BATCH_ROWS, RowReader
from study import Question, UserError, log
from study.files import column_key, read_table, require_columns

Record = Mapping[str, Any]
PublishedQuestion = tuple[str, str, Iterable[str]]
"""A question's id, text and references."""
_ROLES = ("id", "question", "references", "dataset", "question_id")
_SPLIT = "validation-00000-of-00001.parquet"
DATASETS = {
    "nq-open": ("google-research-datasets/nq_open", f"nq_open/{_SPLIT}"),
    "triviaqa": ("mandarjoshi/trivia_qa", f"rc.nocontext/{_SPLIT}"),
    "squad": ("rajpurkar/squad_v2", f"squad_v2/{_SPLIT}"),
}
"""Each one's repository on the hub, and where its validation split lies in that."""
_OTHER_NAMES = {"nq": "nq-open", "trivia-qa": "triviaqa", "squad-v2": "squad"}


def load_questions(
    source: str | Path,
    *,
    limit: int | None = None,
    subset_seed: int | None = None,
    dataset: str | None = None,
    **reading: Any,
) -> list[Question]:
    """Read the questions of a data set's name, a file, or a download of a data set's repository.

    `limit` takes a file's first questions. With `subset_seed`, which is 0 for a data set, it takes
    a random subset, and a larger limit only adds to that subset. `reading` has fields of
    `ImportOptions`.
    """
    if limit is not None and limit < 1:
        raise UserError(f"The limit must be 1 or more; got {limit}.")
    name, path = _locate(source)
    if name is not None and subset_seed is None:
        subset_seed = 0
    questions = None if reading.get("columns") else _read_published(path, reading.get("encoding"))
    if questions is None:
        questions = read_questions(path, dataset=dataset or name, **reading)
    elif dataset:
        questions = [replace(question, dataset=dataset) for question in questions]
    if subset_seed is not None:
        questions.sort(key=lambda x: hashlib.sha256(f"{subset_seed}\n{x.id}".encode()).digest())
    return questions[:limit]


def _locate(source: str | Path) -> tuple[str | None, Path]:
    path = Path(source)
    if path.is_file():
        return None, path
    for name, (_, file) in DATASETS.items():
        if (path / file).is_file():
            return name, path / file
    typed = str(source).lower().replace("_", "-")
    for name, (repository, file) in DATASETS.items():
        if name == _OTHER_NAMES.get(typed, typed) or str(source) == repository:
            return name, _download(repository, file)
    found = f"{source} is a folder" if path.is_dir() else f"There is no file {source}"
    raise UserError(f"{found}. Give a file of questions, or one of: {', '.join(DATASETS)}.")


def _download(repository: str, file: str) -> Path:
    hub = require("huggingface_hub", extra="local")
    try:
        return Path(hub.hf_hub_download(repository, file, repo_type="dataset"))
    except (OSError, ValueError, hub.errors.HTTPError) as error:
        raise BackendError(
            f"{explain_hub_error(repository, 'dataset', error)} "
            f"Or download its file {file} and pass that to --questions."
        ) from error


def _trivia(record: Record) -> Iterator[PublishedQuestion]:
    """The hub's keys differ from the authors' in case and punctuation alone."""
    own = {column_key(key): cell for key, cell in record.items()}
    answer = {column_key(key): cell for key, cell in own["answer"].items()}
    yield own["questionid"], own["question"], [answer["value"], *answer["aliases"]]


def _squad_hub(record: Record) -> Iterator[PublishedQuestion]:
    yield record["id"], record["question"], record["answers"]["text"]


def _squad_original(article: Record) -> Iterator[PublishedQuestion]:
    for paragraph in article["paragraphs"]:
        for asked in paragraph["qas"]:
            yield asked["id"], asked["question"], [each["text"] for each in asked["answers"]]


_LAYOUTS: dict[tuple[str, ...], tuple[str, Callable[[Record], Iterator[PublishedQuestion]]]] = {
    ("question_id", "question", "answer.aliases"): ("triviaqa", _trivia),
    ("QuestionId", "Question", "Answer.Aliases"): ("triviaqa", _trivia),
    ("id", "context", "question", "answers.text"): ("squad", _squad_hub),
    ("title", "paragraphs"): ("squad", _squad_original),
}


def _read_published(path: Path, encoding: str | None) -> list[Question] | None:
    """Read TriviaQA or SQuAD in the hub's layout or their authors'; None for any other file."""
    table = read_table(path, encoding=encoding)
    columns = {*table.header, *table.nested}
    layout = next((found for keys, found in _LAYOUTS.items() if columns.issuperset(keys)), None)
    if layout is None:
        return None
    name, entries = layout
    questions: dict[str, Question] = {}
    for row in table.rows():
        try:
            for id_, text, references in entries(row.cells):
                kept = tuple(dict.fromkeys(filter(None, map(str.strip, references))))
                # TriviaQA has a row per document, and SQuAD 2 has questions without an answer.
                if kept and kept != ("<unk>",):
                    questions.setdefault(id_, Question(id_, text.strip(), kept, name))
        except (KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"{table.where(row)} does not follow the layout of {name} ({error!r}). "
                "Download the file again."
            ) from error
    if not questions:
        raise UserError(f"{table.name} has no question with an answer. Use the validation split.")
    return list(questions.values())


def read_questions(path: str | Path, **reading: Any) -> list[Question]:
    """Questions in file order, with unique ids. A lone `answer` column holds the references."""
    options = ImportOptions(**{key: x for key, x in reading.items() if x is not None})
    chosen, encoding, sheet = options.columns, options.encoding, options.sheet
    table = read_table(path, expect=chosen.values(), encoding=encoding, sheet=sheet)
    found = text_columns(table, _ROLES, chosen)
    require_columns(table, found, ("question", "references"))
    if "question_id" in found:
        found["id"] = found.pop("question_id")
    reader = RowReader(ImportLayout(table, options, columns=found))
    questions = []
    for rows in batches(table.rows(), BATCH_ROWS):
        asked = reader.questions(rows)
        ids = reader.ids.given(rows) if "id" in found else reader.ids.numbered(x.id for x in asked)
        questions += [replace(each, id=id_) for each, id_ in zip(asked, ids, strict=True)]
    if not questions:
        raise UserError(f"{table.name} has a header but no questions. Add at least one row.")
    reader.warn()
    taken = ", ".join(f"{column!r} for {role}" for role, column in found.items())
    log.info("%s: took %s.", table.name, taken)
    return questions

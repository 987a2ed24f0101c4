"""What every tool's log is turned into: numbered records, each with the ids of an answer."""

from collections.abc import Iterator

from study.files import CellValue

LogRecords = Iterator[tuple[int, dict[str, CellValue]]]


def identity(system: str, dataset: str, item: str, repeat: str = "") -> dict[str, CellValue]:
    """Logs number their items afresh for each task and model, so an id names all three."""
    question_id = "/".join(filter(None, (dataset, item)))
    answer_id = "/".join(filter(None, (system, question_id, repeat)))
    return {"id": answer_id, "system": system, "dataset": dataset, "question_id": question_id}

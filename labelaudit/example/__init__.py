"""Builds a finished study from published human labels. A data set is a module and a line here."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from annotate.sampling import draw_sample
from labelaudit.example import devai, llm_rubric, nq301, pandalm, qags
from pipeline.importing import import_answers
from study import Study, UserError

EXAMPLES = {
    "nq301": nq301.PUBLISHED,
    "qags": qags.PUBLISHED,
    "llm-rubric": llm_rubric.PUBLISHED,
    "pandalm": pandalm.PUBLISHED,
    "devai": devai.PUBLISHED,
}


def build_example(
    name: str, path: str | os.PathLike[str], source: str | os.PathLike[str] | None = None
) -> dict[str, int]:
    """Build the study in `path`, from a download or the files in `source`, and count its parts."""
    published = EXAMPLES[name]
    with Study.open(path, create=True) as study:
        if built := study.notes.get("example", name):
            return dict(built)
        if study.answers.count():
            raise UserError(f"{path} already holds a study. Name a new folder for the example.")
        answers, labels = published.read(published.fetch(None if source is None else Path(source)))
        with study.transaction():
            imported = import_answers(study, answers, published.options)
            # In the order of a real study: labelers and the sample are fixed before any label.
            draw_sample(study, published.sample_size, seed=0, judge=imported.layout.judges[0].name)
            for annotator in sorted({label.annotator for label in labels}):
                study.labels.add_annotator(published.annotator(annotator))
            added = study.labels.add(replace(label, origin=name) for label in labels)
            example = {"answers": imported.new_answers, "labels": added}
            example["sampled"] = published.sample_size
            study.notes.put("example", name, example)
    return example

"""The whole chain on bundled questions, small local models and simulated annotators."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import annotate
from analysis.audit import Audit
from analysis.render.formats import render
from annotate.sampling import draw_sample
from backends.generation.protocol import Runtime
from judge import contains_reference, is_refusal
from pipeline.run_config import DatasetEntry, ModelEntry, PromptEntry, RunConfig
from pipeline.running import run_grid
from study import Grade, Label, Study, UserError, count, log

QUESTIONS = Path(__file__).parent / "data" / "questions.jsonl"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ANNOTATORS = ("simulated1", "simulated2", "simulated3")
SLIP_RATE = 0.05
_DATASET = "general-knowledge"
_DRAWS = 5
_SAMPLED_SHARE = 0.6


def run_demo(path: str | os.PathLike[str], *, limit: int | None = None, model: str = MODEL) -> str:
    """Build the demo's study, or go on with it, and return its report."""
    grid = RunConfig(
        models=[ModelEntry(model=model)],
        datasets=[DatasetEntry(questions=str(QUESTIONS), name=_DATASET, limit=limit)],
        prompts=[PromptEntry(shots=5)],
        draws=_DRAWS,
    )
    with Study.open(path, create=True) as study:
        if any(answer.question.dataset != _DATASET for answer in study.answers.each()):
            raise UserError(f"{path} holds a study of your own. Name a new folder for the demo.")
        log.info("[1/4] Answering with %s, then scoring and judging the answers.", model)
        run_grid(study, grid, Runtime())
        if study.sample.design() is None:
            answers = study.answers.count()
            n = min(answers, max(round(_SAMPLED_SHARE * answers), 12))
            log.info("[2/4] Sampling %d of the %s.", n, count(answers, "answer"))
            draw_sample(study, n)
        log.info(
            "[3/4] Labelling in Label Studio. The three annotators are simulated: each accepts "
            "the references and their aliases, and slips on %d%% of the answers.",
            100 * SLIP_RATE,
        )
        was_running = annotate.has_server(study)
        try:
            annotate.up(study, [])
            annotate.replay(study, simulated_labels(study), source="simulated")
            annotate.pull(study)
        finally:
            if not was_running:
                annotate.down(study)
    log.info("[4/4] Reporting.")
    return render(Audit.open(path))


def simulated_labels(study: Study) -> Iterator[Label]:
    """Each simulated annotator's label for each sampled answer."""
    lines = QUESTIONS.read_text(encoding="utf-8").splitlines()
    aliases = {each["question"]: each["aliases"] for each in map(json.loads, lines)}
    ids = study.sample.drawn()["id"]
    answers, rng = study.answers.get(ids), np.random.default_rng(0)
    for answer in map(answers.__getitem__, ids):
        accepted = (*answer.question.references, *aliases[answer.question.text])
        truth: Grade = "refuse" if is_refusal(answer.text) else "incorrect"
        if contains_reference(answer.text, accepted):
            truth = "correct"
        slip: Grade = "incorrect" if truth == "correct" else "correct"
        for name in ANNOTATORS:
            yield Label(answer.id, name, slip if rng.random() < SLIP_RATE else truth)

"""The commands that ask a labeler: `label` and `probe`."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

import typer

from labelaudit.cli.console import count, next_step, opened, say, say_counts
from labelaudit.cli.options import StudyPath, Words, flags_but, flags_of, in_panel, option, switch

_llm = partial(in_panel, "For openai:MODEL")
_other = partial(in_panel, "For the other labelers")


def _asking(
    base_url: str | None = _llm("The server; else OPENAI_BASE_URL, else OpenAI."),
    api_key_env: str | None = _llm("The variable that holds the key; OPENAI_API_KEY by default."),
    max_tokens: int | None = _llm("The longest reply; 1024 by default.", min=1),
    concurrency: int | None = _llm("Requests at once; 8 by default.", min=1),
    rpm: float | None = _llm("The most requests a minute."),
    timeout: float | None = _llm("Seconds to wait for a reply; 120 by default."),
    retries: int | None = _llm("Retries of a request; 5 by default.", min=0),
    device: str | None = _other("For a local model: cpu, cuda, cuda:N or mps."),
) -> dict[str, Any]:
    """How a labeler is reached, which decides none of its verdicts."""
    return locals()


def label(
    context: typer.Context,
    path: StudyPath,
    asking: dict[str, Any] = flags_of(_asking),
    spec: str = option(
        "local, entailment, openai:MODEL, rouge, bleu, bertscore, summac, unieval, "
        "exact-match, token-f1, containment, panel:NAME,NAME,.. or fitted:NAME,..",
        "--with",
        default=...,
        metavar="LABELER",
    ),
    name: str | None = option("Its name in the study. Other settings need another name."),
    criterion: str | None = option("Judge only this criterion; else each of the task's."),
    revises: str | None = option("The labeler that this one should improve on.", metavar="NAME"),
    only: Literal["sample"] | None = option("Label only the sampled answers."),
    system: Words = option("Label only this system's answers; repeatable."),
    draws: bool = switch("Label one system's draws too.", "--draws"),
    dry_run: bool = switch("Count requests and tokens, and ask nothing.", "--dry-run"),
    prompt: Path | None = _llm("A text file with {answer} and the task's other fields in braces."),
    mapping: Words = _llm(
        "The prompt's own words, as in PASS=correct.", "--map", metavar="WORD=VERDICT,.."
    ),
    from_labels: int | None = _llm(
        "Show K unsealed labels as examples, mistakes first.", metavar="K", min=1
    ),
    structured: bool | None = _llm(
        "Send a JSON schema; on unless --prompt is given.", "--structured/--no-structured"
    ),
    temperature: float | None = _llm("0 by default."),
    extra_body: str | None = _llm("More request fields, such as reasoning_effort.", metavar="JSON"),
    threshold: float | None = _other("A score below this fails."),
    stemmer: bool | None = _other("ROUGE: stem words; on by default.", "--stemmer/--no-stemmer"),
    strict: bool | None = _other("ROUGE: drop non-Latin scripts, as rouge-score does.", "--strict"),
    layer: int | None = _other("BERTScore: the encoder's layer."),
) -> None:
    """Add a labeler's verdicts. A rerun does only what is missing."""
    from judge import make_labeler
    from pipeline.labelling import Labelled, label_study, labelling_cost
    from study.files import parse_map, read_text
    from study.verdicts import Scope

    with opened(path) as study:
        flags = flags_but(context, "only", "system", "draws", "dry_run")
        flags["prompt"] = read_text(prompt).strip() if prompt else None
        flags["mapping"] = parse_map(mapping) if mapping else None
        labeler = make_labeler(study=study, **flags)
        run = labelling_cost if dry_run else label_study
        result = run(study, labeler, Scope(only is not None, system or None, draws, criterion))
        sampled, usual = study.sample.design() is not None, min(200, study.answers.count())
    say(str(result))
    if isinstance(result, Labelled):
        say_counts(result.counts)
    if dry_run:
        typer.echo("Next: the same command without --dry-run", err=True)
    elif sampled or draws:
        next_step("report", path)
    else:
        judge = ("--judge", labeler.name) if labeler.kind == "judge" else ()
        next_step("sample", path, "--n", usual, *judge)


def probe(
    path: StudyPath,
    asking: dict[str, Any] = flags_of(_asking),
    labeler: str = option("The stored labeler to ask again.", default=..., metavar="NAME"),
    n: int = option("How many answers, picked at random.", "--n", default=100, min=1),
    criterion: str | None = option("Only this criterion; else each of the task's."),
    dry_run: bool = switch("Count requests and tokens, and ask nothing.", "--dry-run"),
) -> None:
    """Ask a labeler again about answers: unchanged, said twice, and reformatted."""
    from pipeline.probing import probe_labeler

    with opened(path) as study:
        done = probe_labeler(study, labeler, n, criterion, dry_run=dry_run, **asking)
    if not isinstance(done, int):
        say(str(done))
        typer.echo("Next: the same command without --dry-run", err=True)
    else:
        say(f"{labeler}: {count(done, 'new verdict')}, kept apart from the audited ones")
        next_step("report", path, "--tables", "probes")

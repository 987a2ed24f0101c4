"""The command that adds a labeler's verdicts."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from labelaudit.cli.console import StudyPath, next_step, opened, say, say_counts
from labelaudit.cli.options import Words, in_panel, option

_llm = partial(in_panel, "For openai:MODEL")
_other = partial(in_panel, "For the other labelers")
_COMMAND_FLAGS = ("path", "only", "system", "draws", "dry_run")
"""Every other flag is the labeler's."""


def label(
    context: typer.Context,
    path: StudyPath,
    spec: Annotated[
        str,
        option(
            "local, entailment, openai:MODEL, rouge, bleu, bertscore, summac, unieval, "
            "exact-match, token-f1, containment, panel:NAME,NAME,.. or fitted:NAME,..",
            "--with",
            metavar="LABELER",
        ),
    ],
    name: Annotated[
        str | None, option("Its name in the study. Other settings need another name.")
    ] = None,
    criterion: Annotated[
        str | None, option("Judge only this criterion; else each of the task's.")
    ] = None,
    revises: Annotated[
        str | None, option("The labeler that this one should improve on.", metavar="NAME")
    ] = None,
    only: Annotated[Literal["sample"] | None, option("Label only the sampled answers.")] = None,
    system: Annotated[Words, option("Label only this system's answers; repeatable.")] = None,
    draws: Annotated[bool, option("Label one system's draws too.", "--draws")] = False,
    dry_run: Annotated[
        bool, option("Count requests and tokens, and ask nothing.", "--dry-run")
    ] = False,
    base_url: Annotated[str | None, _llm("The server; else OPENAI_BASE_URL, else OpenAI.")] = None,
    api_key_env: Annotated[
        str | None, _llm("The variable that holds the key; OPENAI_API_KEY by default.")
    ] = None,
    prompt: Annotated[
        Path | None, _llm("A text file with {answer} and the task's other fields in braces.")
    ] = None,
    mapping: Annotated[
        Words,
        _llm("The prompt's own words, as in PASS=correct.", "--map", metavar="WORD=VERDICT,.."),
    ] = None,
    from_labels: Annotated[
        int | None, _llm("Show K unsealed labels as examples, mistakes first.", metavar="K", min=1)
    ] = None,
    structured: Annotated[
        bool | None,
        _llm("Send a JSON schema; on unless --prompt is given.", "--structured/--no-structured"),
    ] = None,
    temperature: Annotated[float | None, _llm("0 by default.")] = None,
    max_tokens: Annotated[int | None, _llm("The longest reply; 1024 by default.", min=1)] = None,
    concurrency: Annotated[int | None, _llm("Requests at once; 8 by default.", min=1)] = None,
    rpm: Annotated[float | None, _llm("The most requests a minute.")] = None,
    timeout: Annotated[float | None, _llm("Seconds to wait for a reply; 120 by default.")] = None,
    retries: Annotated[int | None, _llm("Retries of a request; 5 by default.", min=0)] = None,
    threshold: Annotated[float | None, _other("A score below this fails.")] = None,
    stemmer: Annotated[
        bool | None, _other("ROUGE: stem words; on by default.", "--stemmer/--no-stemmer")
    ] = None,
    strict: Annotated[
        bool | None, _other("ROUGE: drop non-Latin scripts, as rouge-score does.", "--strict")
    ] = None,
    layer: Annotated[int | None, _other("BERTScore: the encoder's layer.")] = None,
    device: Annotated[str | None, _other("For a local model: cpu, cuda, cuda:N or mps.")] = None,
) -> None:
    """Add a labeler's verdicts. A rerun does only what is missing."""
    from judge import make_labeler
    from pipeline.labelling import Labelled, label_study, labelling_cost
    from study.files import read_text
    from study.files.vocabulary import parse_map
    from study.verdicts import Scope

    with opened(path) as study:
        flags = {key: value for key, value in context.params.items() if key not in _COMMAND_FLAGS}
        flags["prompt"] = read_text(prompt).strip() if prompt else None
        flags["mapping"] = parse_map(mapping) if mapping else None
        labeler = make_labeler(study=study, **flags)
        run = labelling_cost if dry_run else label_study
        result = run(study, labeler, Scope(only is not None, system or None, draws, criterion))
        sampled = study.sample.design() is not None
    say(str(result))
    if isinstance(result, Labelled):
        say_counts(result.counts)
    if dry_run:
        typer.echo("Next: the same command without --dry-run", err=True)
    elif sampled or draws:
        next_step("report", path)
    else:
        judge = ("--judge", labeler.name) if labeler.kind == "judge" else ()
        next_step("sample", path, "--n", 200, *judge)

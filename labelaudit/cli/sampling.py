"""`plan`, `sample` and `simulate`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from labelaudit.cli.console import StudyPath, next_step, opened, say
from labelaudit.cli.options import FormatOption

if TYPE_CHECKING:
    from analysis.planning.commands import Printout

app = typer.Typer()

Judge = Annotated[
    str | None, typer.Option(help="The labeler under audit, or 'none'. Default: the first judge.")
]
Against = Annotated[
    str | None,
    typer.Option(help="Its baseline, or 'none'. Default: rouge in qa, else the next labeler."),
]
OnCriterion = Annotated[str | None, typer.Option("--criterion", help="One of the task's criteria.")]
By = Annotated[
    str | None, typer.Option(help="Also stratify by system, dataset or a column of --groups.")
]
Share = Annotated[
    float | None,
    typer.Option(help="The least share of disagreements in the stratified arm. Default: 0.5."),
]
VotePlan = Annotated[
    Literal["all", "ties", "one"] | None,
    typer.Option(help="Who labels an answer: all (the default); two, and a third on ties; or one."),
]
Overlap = Annotated[
    float | None,
    typer.Option(help="The share that goes to everyone. Default: 0 under ties, 0.1 under one."),
]
Describe = Annotated[
    Literal["questions", "answers"],
    typer.Option(help="What intervals hold for: new questions like these, or these answers alone."),
]


@app.command()
def plan(
    path: StudyPath,
    n: Annotated[
        list[int] | None, typer.Option("--n", help="A budget to show; may be repeated.")
    ] = None,
    width: Annotated[
        float | None, typer.Option(min=0, help="Find the budget for an interval this wide.")
    ] = None,
    metric: Annotated[str, typer.Option(help="The figure that --width is for.")] = "precision",
    difference: Annotated[
        float | None,
        typer.Option(min=0, help="Find the budget that shows such a gap between systems."),
    ] = None,
    wave: Annotated[
        str | None, typer.Option(help="Plan this wave. A new name prices the later answers.")
    ] = None,
    annotators: Annotated[int, typer.Option(min=1)] = 3,
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Per label. Default: the median so far, or 20.")
    ] = None,
    judge: Judge = None,
    against: Against = None,
    criterion: OnCriterion = None,
    by: By = None,
    disagreement_share: Share = None,
    votes: VotePlan = None,
    overlap: Overlap = None,
    describe: Describe = "questions",
    form: FormatOption = "text",
) -> None:
    """Show the expected interval widths and annotator hours for a range of budgets."""
    from analysis.planning.commands import plan_study

    planned = plan_study(
        path,
        budgets=n or (),
        width=width,
        metric=metric,
        annotators=annotators,
        seconds=seconds,
        criterion=criterion,
        difference=difference,
        wave=wave,
        describe=describe,
        **_given(judge=judge, against=against, by=by, disagreement_share=disagreement_share),
        **_given(votes=votes, overlap=overlap),
    )
    _show(planned, form)
    if planned.next_flags:
        next_step("sample", path, *planned.next_flags)


@app.command()
def sample(
    path: StudyPath,
    n: Annotated[int | None, typer.Option("--n", help="Answers to label. Default: 200.")] = None,
    add: Annotated[int | None, typer.Option(help="Top up the sample by this many.")] = None,
    extend: Annotated[
        int | None, typer.Option(help="Sample this many of the answers that came after the draw.")
    ] = None,
    wave: Annotated[
        str | None, typer.Option(help="The wave that --extend makes, or that --add tops up.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Default: 0.")] = None,
    judge: Judge = None,
    against: Against = None,
    criterion: OnCriterion = None,
    by: By = None,
    disagreement_share: Share = None,
    votes: VotePlan = None,
    overlap: Overlap = None,
    holdout: Annotated[
        float | None, typer.Option(help="Seal this share of each cell, such as 0.3.")
    ] = None,
    unseal: Annotated[bool, typer.Option("--unseal", help="Open the holdout for good.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Draw again, though sheets or queues are out.")
    ] = False,
    close: Annotated[
        bool, typer.Option("--close", help="End the round where it stands, and empty the queues.")
    ] = False,
    reopen: Annotated[
        bool, typer.Option("--reopen", help="Put what --close ended back in the queues.")
    ] = False,
) -> None:
    """Draw the uniform and the stratified arm, and print each cell's size and draws."""
    from analysis.render.terminal import columns
    from annotate import close_round, pull_if_possible, reopen_round
    from annotate.sampling import draw_sample, extend_sample, top_up_sample, unseal_holdout

    settings = _given(n=n, seed=seed, judge=judge, against=against, criterion=criterion, by=by)
    settings |= _given(disagreement_share=disagreement_share, holdout=holdout, wave=wave)
    settings |= _given(votes=votes, overlap=overlap, force=force or None)
    actions = _given(add=add, extend=extend, unseal=unseal or None)
    actions |= _given(close=close or None, reopen=reopen or None)
    _check_flags(list(actions), list(settings))
    with opened(path) as study:
        if unseal:
            typer.echo(f"Unsealed {unseal_holdout(study):,} answers.")
            return next_step("dashboard", path)
        if close:
            left, size = close_round(study), len(study.sample.drawn())
            typer.echo(
                f"Closed the round with {left:,} of the {size:,} sampled answers unfinished. "
                "An answer counts only with all its planned votes."
            )
            return next_step("report", path)
        if reopen:
            typer.echo(f"{reopen_round(study):,} closed answers are back in the queues.")
            return next_step("annotate", "up", path)
        if add is not None:
            cells = top_up_sample(study, add, **settings)
        elif extend is not None:
            cells = extend_sample(study, extend, **settings)
        else:
            # Labels that still lie on the server must stop a redraw too.
            pull_if_possible(study)
            cells = draw_sample(study, settings.pop("n", 200), **settings)
    typer.echo(columns(cells, weight="{:.2f}"))
    typer.echo(f"Sampled {cells['drawn'].sum():,} of {cells['answers'].sum():,} answers.")
    return next_step("annotate", "up", path)


@app.command()
def simulate(
    path: StudyPath,
    n: Annotated[int, typer.Option("--n", help="The budget of each sample.")] = 200,
    draws: Annotated[int, typer.Option(min=1, help="How many samples to draw.")] = 2000,
    seed: int = 0,
    judge: Judge = None,
    against: Against = None,
    criterion: OnCriterion = None,
    by: By = None,
    disagreement_share: Share = None,
    votes: VotePlan = None,
    overlap: Overlap = None,
    add: Annotated[int, typer.Option(min=0, help="Top up each sample by this many.")] = 0,
    only_sample: Annotated[
        list[str] | None, typer.Option(help="Treat this labeler as asked only about the sample.")
    ] = None,
    refusals: Literal["hallucination", "not-hallucination", "exclude"] = "hallucination",
    source: Literal["human", "model", "simulated"] | None = None,
    group: Annotated[str, typer.Option(help="Use one system or dataset alone.")] = "all",
    describe: Describe = "questions",
    form: FormatOption = "text",
) -> None:
    """On a fully labelled study, measure each design's bias, RMSE, coverage and width."""
    from analysis.evidence.options import Options
    from analysis.planning.commands import simulate_study
    from analysis.planning.simulation import Scenario

    share = _given(disagreement_share=disagreement_share)
    scenario = Scenario(n, add, only_sample=tuple(only_sample or ()), **share)
    options = Options(refusals, source, group, criterion=criterion, describe=describe)
    result = simulate_study(
        path,
        scenario,
        options,
        draws=draws,
        seed=seed,
        judge=judge,
        against=against,
        **_given(by=by, votes=votes, overlap=overlap),
    )
    _show(result, form)
    next_step("plan", path)


def _check_flags(actions: list[str], settings: list[str]) -> None:
    from study import UserError

    takes = {"add": {"wave", "holdout"}, "extend": {"wave", "judge", "against"}}
    if len(actions) > 1 or (actions and set(settings) - takes.get(actions[0], set())):
        raise UserError(
            "--add, --extend, --unseal, --close and --reopen work on the sample as it was drawn. "
            "Give one by itself, --add with --wave or --holdout, or --extend with --wave, "
            "--judge or --against."
        )
    if ("wave" in settings and not actions) or ("extend" in actions and "wave" not in settings):
        raise UserError("A new wave takes a size and a name, as in --extend 60 --wave march.")


def _show(printout: "Printout", form: str) -> None:
    from analysis.render.terminal import columns

    if form == "json":
        typer.echo(printout.json())
        return
    for part in printout.parts:
        say(part if isinstance(part, str) else columns(part, hours="{:.1f}", coverage="{:.1%}"))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}

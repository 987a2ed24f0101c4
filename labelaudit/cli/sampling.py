"""`plan`, `sample` and `simulate`."""

from typing import TYPE_CHECKING, Any, Literal

import typer

import annotate
from analysis.render.flags import HOLD_FOR
from labelaudit.cli import options
from labelaudit.cli.console import agreeing, count, next_step, opened, say
from labelaudit.cli.options import FORMAT, PrintAs, StudyPath, Words, flags_of, option, switch

if TYPE_CHECKING:
    from analysis.render.forecasts import Printout


LEVEL = option("Where answers have units: only the figures of units, or of answers.")
UNTIL = option(
    "Stop once a test such as 'gpt4.kappa>=0.6' is decided, at one of five looks; repeatable.",
    metavar="TEST",
)
DESCRIBE = option(HOLD_FOR, default="questions")


def _design(
    judge: str | None = option("The labeler under audit, or 'none'. Default: the first judge."),
    against: str | None = option(
        "Its baseline, or 'none'. Default: rouge in qa, else the next labeler."
    ),
    criterion: str | None = option("One of the task's criteria."),
    by: str | None = option("Also stratify by system, dataset or a column of --groups."),
    disagreement_share: float | None = option(
        "The least share of disagreements in the stratified arm. Default: 0.5."
    ),
    votes: Literal["all", "ties", "one"] | None = option(
        "Who labels an answer: all (the default); two, and a third on ties; or one."
    ),
    overlap: float | None = option(
        "The share that goes to everyone. Default: 0 under ties, 0.1 under one."
    ),
) -> dict[str, Any]:
    """The settings of the design that were given, by name."""
    return _given(**locals())


def plan(
    context: typer.Context,
    path: StudyPath,
    design: dict[str, Any] = flags_of(_design),
    n: list[int] | None = option("A budget to show; may be repeated.", "--n"),
    width: float | None = option("Find the budget for an interval this wide.", min=0),
    metric: str = option("The figure that --width is for.", default="precision"),
    difference: float | None = option(
        "Find the budget that shows such a gap between systems.", min=0
    ),
    wave: str | None = option("Plan this wave. A new name prices the later answers."),
    annotators: int = option("How many people label.", default=3, min=1),
    seconds: float | None = option("Per label. Default: the median so far, or 20.", min=0),
    describe: Literal["questions", "answers"] = DESCRIBE,
    level: Literal["unit", "answer"] | None = LEVEL,
    until: Words = UNTIL,
    form: PrintAs = FORMAT,
) -> None:
    """Show the expected interval widths and annotator hours for a range of budgets."""
    from analysis.render.forecasts import plan_study

    planned = plan_study(path, **_given(**options.flags_but(context, "form")))
    _show(planned, form)
    if planned.next_flags:
        next_step("sample", path, *planned.next_flags)


def sample(
    path: StudyPath,
    design: dict[str, Any] = flags_of(_design),
    n: int | None = option("Answers to label. Default: 200.", "--n"),
    add: int | None = option("Top up the sample by this many."),
    extend: int | None = option("Sample this many of the answers that came after the draw."),
    wave: str | None = option("The wave that --extend makes, or that --add tops up."),
    seed: int | None = option("Default: 0."),
    holdout: float | None = option("Seal this share of each cell, such as 0.3."),
    until: Words = UNTIL,
    unseal: bool = switch("Open the holdout for good.", "--unseal"),
    force: bool = switch("Draw again, though sheets or queues are out.", "--force"),
    close: bool = switch("End the round where it stands, and empty the queues.", "--close"),
    reopen: bool = switch("Put what --close ended back in the queues.", "--reopen"),
) -> None:
    """Draw the uniform and the stratified arm, and print each cell's size and sample."""
    from analysis.render.terminal import columns
    from annotate.sampling import extend_sample, top_up_sample, unseal_holdout
    from labelaudit.stopping import draw_until

    settings = design | _given(n=n, seed=seed, holdout=holdout, wave=wave, force=force, until=until)
    actions = _given(add=add, extend=extend, unseal=unseal, close=close, reopen=reopen)
    _check_flags(list(actions), list(settings))
    with opened(path) as study:
        if unseal:
            typer.echo(f"Unsealed {count(unseal_holdout(study), 'answer')}.")
            return next_step("dashboard", path)
        if close:
            left = annotate.close_round(study)
            sampled = count(len(study.sample.drawn()), "sampled answer")
            typer.echo(
                f"Closed the round with {left:,} of the {sampled} unfinished. "
                "An answer counts only with all its planned votes."
            )
            return next_step("report", path)
        if reopen:
            back = agreeing(annotate.reopen_round(study), "closed answer is", "closed answers are")
            typer.echo(f"{back} back in the queues.")
            return next_step("annotate", "up", path)
        if add is not None:
            cells = top_up_sample(study, add, **settings)
        elif extend is not None:
            cells = extend_sample(study, extend, **settings)
        else:
            # Labels that still lie on the server must stop a redraw too.
            annotate.pull_if_possible(study)
            cells = draw_until(study, settings.pop("n", 200), **settings)
    typer.echo(columns(cells, weight="{:.2f}"))
    typer.echo(f"Sampled {cells['drawn'].sum():,} of {count(cells['answers'].sum(), 'answer')}.")
    return next_step("annotate", "up", path)


def simulate(
    path: StudyPath,
    design: dict[str, Any] = flags_of(_design),
    n: int = option("The budget of each sample.", "--n", default=200),
    draws: int = option("How many samples to draw.", default=2000, min=1),
    seed: int = 0,
    add: int = option("Top up each sample by this many.", default=0, min=0),
    only_sample: Words = option("Treat this labeler as asked only about the sample."),
    refusals: options.RefusalPolicy = "hallucination",
    source: options.SourceName | None = None,
    group: str = option("Use one system or dataset alone.", default="all"),
    describe: Literal["questions", "answers"] = DESCRIBE,
    level: Literal["unit", "answer"] | None = LEVEL,
    until: Words = UNTIL,
    form: PrintAs = FORMAT,
) -> None:
    """On a fully labelled study, measure each design's bias, RMSE, coverage and width."""
    from analysis.evidence import Options
    from analysis.planning.simulation import Scenario
    from analysis.render.forecasts import simulate_study

    share = _given(disagreement_share=design.pop("disagreement_share", None))
    scenario = Scenario(n, add, only_sample=tuple(only_sample or ()), **share)
    criterion = design.pop("criterion", None)
    chosen = Options(refusals, source, group, criterion=criterion, describe=describe, level=level)
    _show(simulate_study(path, scenario, chosen, draws, seed, until=until or (), **design), form)
    next_step("plan", path)


def _check_flags(actions: list[str], settings: list[str]) -> None:
    from study import UserError

    takes = {"add": {"wave", "holdout"}, "extend": {"wave", "judge", "against"}}
    if len(actions) > 1 or (actions and set(settings) - takes.get(actions[0], set())):
        raise UserError(
            "--add, --extend, --unseal, --close and --reopen work on the sample as it was drawn. "
            "Give one by itself, --add with --wave or --holdout, or --extend with --wave, "
            "--judge or --against. --until goes with the first draw."
        )
    if ("wave" in settings and not actions) or ("extend" in actions and "wave" not in settings):
        raise UserError("A new wave takes a size and a name, as in --extend 60 --wave march.")


def _show(printout: "Printout", form: str) -> None:
    from analysis.render.terminal import columns

    if form == "json":
        typer.echo(printout.json())
        return
    for part in printout.parts:
        shares = dict.fromkeys(("coverage", "passes", "fails"), "{:.1%}")
        say(part if isinstance(part, str) else columns(part, hours="{:.1f}", **shares))


def _given(**flags: Any) -> dict[str, Any]:
    return {name: x for name, x in flags.items() if x is not None and x is not False}

"""`demo`."""

import shlex
from pathlib import Path

import typer

from labelaudit.cli.options import argument, option

_AFTERWORD = """
The labels above are simulated. To explore this study in the dashboard:
  labelaudit dashboard {path}
To audit your own judge, with real people as annotators:
  labelaudit import studies/mine answers.csv --verdicts my_judge
  labelaudit sample studies/mine --n 200
  labelaudit annotate up studies/mine
In a clone, `source .venv/bin/activate` puts labelaudit on your path."""


def demo(
    path: Path = argument("[STUDY]", default=Path("studies/demo")),
    limit: int | None = option("Ask only so many questions.", min=1),
    model: str | None = option("Answer with another model."),
) -> None:
    """Run the whole chain on bundled questions, small local models and simulated annotators."""
    from labelaudit.demo import MODEL, run_demo

    typer.echo(run_demo(path, limit=limit, model=model or MODEL), nl=False)
    typer.echo(_AFTERWORD.format(path=shlex.quote(str(path))), err=True)

"""Make a labeler from what a user types after --with."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from judge.combining import FittedJudge, PanelJudge
from judge.llm import LLMJudge
from judge.metrics import overlap
from judge.metrics.neural import bertscore, entailment, summac, unieval
from judge.protocol import Labeler, Metric
from judge.short_answers.local_judge import LocalJudge
from study import QA, ROUGE, Grade, Study, Task, UserError, log

LabelerNeed = Literal["grades", "references", "context", "local model", "endpoint", "study"]


@dataclass(frozen=True)
class LabelerMethod:
    """A way to label. `make` takes the text after the colon, and its options as keywords.

    `argument` names that text where it must be given. A local model may always be named there.
    """

    make: Callable[..., Labeler]
    needs: tuple[LabelerNeed, ...]
    argument: str = ""

    @property
    def options(self) -> set[str]:
        return set(inspect.signature(self.make).parameters)


METHODS: Mapping[str, LabelerMethod] = {
    "rouge": LabelerMethod(overlap.rouge, ("references",)),
    "local": LabelerMethod(LocalJudge, ("grades", "references", "local model")),
    "entailment": LabelerMethod(entailment, ("context", "local model")),
    "openai": LabelerMethod(LLMJudge, ("endpoint",), ":MODEL"),
    "panel": LabelerMethod(PanelJudge, ("study",), ":MEMBERS"),
    "fitted": LabelerMethod(FittedJudge, ("study",), ":MEMBERS"),
    "bleu": LabelerMethod(overlap.bleu, ("references",)),
    "bertscore": LabelerMethod(bertscore, ("references", "local model")),
    "summac": LabelerMethod(summac, ("references", "local model")),
    "unieval": LabelerMethod(unieval, ("references", "local model")),
    "exact-match": LabelerMethod(overlap.exact_match, ("references",)),
    "token-f1": LabelerMethod(overlap.token_f1, ("references",)),
    "containment": LabelerMethod(overlap.containment, ("references",)),
}


def find_method(spec: str) -> tuple[str, LabelerMethod, str]:
    """The name of the method that a user typed, the method, and the text after the colon."""
    key, _, argument = spec.strip().partition(":")
    key = key.lower().replace("_", "-")
    if key not in METHODS:
        known = ", ".join(name + each.argument for name, each in METHODS.items())
        raise UserError(f"Unknown labeler {spec!r}. Choose one of: {known}.")
    method = METHODS[key]
    if bool(argument) != bool(method.argument) and "local model" not in method.needs:
        usage = key + method.argument
        raise UserError(f"The labeler {spec!r} is not complete as typed. Write {usage}.")
    return key, method, argument


def make_labeler(
    spec: str,
    *,
    name: str | None = None,
    study: Study | None = None,
    criterion: str | None = None,
    revises: str | None = None,
    **options: Any,
) -> Labeler:
    """Make `rouge`, `local`, `openai:MODEL`, `panel:A,B,C` or another of `METHODS`.

    It serves the task of the `study`, and without one `qa`. An option given as None keeps its
    default. No weights are loaded and no endpoint is asked until there is something to label.
    """
    key, method, argument = find_method(spec)
    task = study.task if study else QA
    task.place(criterion)
    if key == "local" and task.name == "faithfulness":
        log.info("For faithfulness, the local judge is that of --with entailment.")
        method, name = METHODS["entailment"], key if name is None else name
    given = {option: value for option, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - method.options):
        flag = "--" + {"mapping": "map"}.get(unknown[0], unknown[0]).replace("_", "-")
        raise UserError(f"{flag} does not apply to the labeler {key}. Leave it out.")
    if study:
        _check_needs(key, method, task)
    elif "study" in method.needs or revises or "from_labels" in given:
        raise UserError("This labeler reads verdicts or labels from a study. Pass study=.")
    around = {"study": study, "task": task, "criterion": criterion}
    given |= {option: around[option] for option in around.keys() & method.options}
    labeler = method.make(argument, **given) if argument else method.make(**given)
    if isinstance(labeler, Metric):
        _aim(labeler, task, criterion)
    if name is not None:
        labeler.name = name.strip()
    if not labeler.name or not labeler.name.isprintable() or "," in labeler.name:
        raise UserError(f"{labeler.name!r} cannot name a labeler. Give a --name without commas.")
    if labeler.name == ROUGE and key != ROUGE:
        raise UserError(f"The name '{ROUGE}' is kept for ROUGE. Give another --name.")
    if study:
        _revise(labeler, study, revises)
    return labeler


def _check_needs(key: str, method: LabelerMethod, task: Task) -> None:
    others = "--with openai:MODEL judges any task"
    if "context" in task.fields:
        others += ", and --with entailment checks answers against their context"
    if "grades" in method.needs and [x for x, _ in task.values] != [[*get_args(Grade)]]:
        raise UserError(f"The labeler {key} needs the classes of the task qa. {others}.")
    for field in ("references", "context"):
        if field in method.needs and field not in task.fields:
            raise UserError(
                f"The labeler {key} needs {field}, which this study's answers lack. {others}."
            )


def _aim(metric: Metric, task: Task, criterion: str | None) -> None:
    """Tell a score which criterion it speaks to, and which verdicts its threshold stands for."""
    if len(task.criteria) > 1:
        if criterion is None:
            names = ", ".join(each.name for each in task.criteria)
            raise UserError(f"{metric.name} gives one score. Give --criterion one of: {names}.")
        metric.settings = {**metric.settings, "criteria": [criterion]}
    sides = task.pass_and_fail(criterion)
    if sides is None:
        raise UserError(
            f"{metric.name} passes or fails an answer, so it needs one passing and one flagged "
            f"class. Here a verdict is {task.criterion(criterion).scale.described}. "
            "--with openai:MODEL judges any task."
        )
    metric.pass_and_fail = sides


def _revise(labeler: Labeler, study: Study, revises: str | None) -> None:
    """Record which labeler this one revises, and let it learn. A rerun keeps both as they were."""
    stored = study.verdicts.labelers().get(labeler.name)
    earlier = stored.settings if stored else {}
    if revises := revises or earlier.get("revises"):
        if study.verdicts.labeler(revises).name == labeler.name:
            raise UserError(f"'{revises}' cannot revise itself. Give the revision another --name.")
        labeler.settings = {**labeler.settings, "revises": revises}
    if isinstance(labeler, LLMJudge | FittedJudge):
        labeler.learn(study, earlier, revises)

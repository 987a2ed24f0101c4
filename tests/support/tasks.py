"""A small invented study for each kind of task, with simulated verdicts and labels."""

import numpy as np

from study import Annotator, Answer, Label, Question, StoredLabeler, Verdict
from study.declaring import declare_task
from study.messages import transcript
from study.task import Task

FLUENCY = {"name": "fluency", "rubric": "How well does it read?", "scale": [1, 5]}
TONE = {"name": "tone", "classes": ["kind", "curt", "rude"]}
GROUNDED = {
    "name": "grounded",
    "rubric": "Is every claim supported by the context?",
    "classes": {"yes": "Every claim is supported.", "no": "At least one is not."},
    "flag": ["no"],
}
TASKS = {
    "faithfulness": Task.preset("faithfulness"),
    "classes": declare_task({"criteria": [TONE], "fields": ["question"], "groups": ["topic"]}),
    "flagged": declare_task({"criteria": [TONE | {"flag": ["curt", "rude"]}]}),
    "grades": declare_task({"criteria": [FLUENCY]}),
    "flagged grades": declare_task({"criteria": [FLUENCY | {"flag_below": 3}]}),
    "pairs": declare_task({**Task.preset("pairwise").declaration, "fields": ["question"]}),
    "chat": declare_task({"criteria": [GROUNDED, FLUENCY], "fields": ["context"]}),
}
PEOPLE = ("ann1", "ann2", "ann3")


def answer(kind, row, task=None):
    task, text, fields = task or TASKS[kind], " ".join([f"word{row}"] * (1 + row % 9)), {}
    if "context" in task.fields:
        fields["context"] = [f"Passage one on item {row}.", f"Passage two on item {row}."]
    if task.paired:
        fields |= {"answer_a": text, "answer_b": f"Another answer on item {row}."}
    if kind == "chat":
        turns = [("user", f"What is item {row}?"), ("assistant", text)]
        fields["answer"] = [{"role": role, "content": said} for role, said in turns]
        text = transcript(fields["answer"])
    asked = Question(f"q{row}", f"What is item {row}?" if "question" in task.fields else "", ())
    groups = {name: f"{name} {row % 3}" for name in task.groups}
    return Answer(f"a{row}", asked, text, "ab"[row % 2], fields=fields, groups=groups)


def fill(study, kind, size=240):
    """Add answers, `judge` and `other`. Returns all values as places: criterion, then who."""
    task, rng, places = TASKS[kind], np.random.default_rng(0), {}
    study.set_task(task)
    study.answers.add([answer(kind, row) for row in range(size)])
    for criterion in task.criteria:
        options = [option.value for option in criterion.scale.options]
        truth = rng.integers(len(options), size=size)
        slips = {"judge": 0.25, "other": 0.5, "reversed": 0.35} | dict.fromkeys(PEOPLE, 0.12)
        said = places[criterion.name] = {
            who: np.where(rng.random(size) < slip, rng.integers(len(options), size=size), truth)
            for who, slip in slips.items()
        }
        for name in ("judge", "other"):
            study.verdicts.add_labeler(StoredLabeler(name))
            both = name == "judge" and task.paired
            study.verdicts.add(
                name,
                [
                    Verdict(
                        f"a{row}",
                        options[place],
                        criterion=criterion.name,
                        in_order=options[place] if both else None,
                        reversed=options[said["reversed"][row]] if both else None,
                    )
                    for row, place in enumerate(said[name])
                ],
            )
    return places


def label(study, places, ids=None, people=PEOPLE):
    rows = [int(each[1:]) for each in (study.answers.ids() if ids is None else ids)]
    for name in people:
        study.labels.add_annotator(Annotator(name, "simulated"))
        study.labels.add(
            Label(
                f"a{row}",
                name,
                each.scale.options[places[each.name][name][row]].value,
                criterion=each.name,
            )
            for each in study.task.criteria
            for row in rows
        )

"""A small study of every kind of task in every state, with simulated verdicts and labels."""

import shutil
from dataclasses import replace

import numpy as np

from annotate.sampling import draw_sample, extend_sample
from study import Annotator, Label, Question, Score, StoredLabeler, Study, Unit, Verdict
from study.declaring import declare_task
from study.records import PROBES, SIDES
from study.task import PRESETS, Task
from tests.support import tasks

KINDS = {name: Task.preset(name) for name in PRESETS}
# The preset `pairwise` stands for pairs, and the second criterion of `chat` for plain grades.
KINDS |= {name: x for name, x in tasks.TASKS.items() if name not in (*PRESETS, "pairs", "grades")}
UNITS = {"level": "unit"}
KINDS["units"] = declare_task(
    {"criteria": [tasks.GROUNDED | UNITS, tasks.FLUENCY | UNITS | {"flag_below": 2}, tasks.TONE]}
)
KINDS["contestants"] = declare_task({**KINDS["pairwise"].declaration, "groups": list(SIDES)})
STATES = ("no labels", "mid-round", "finished", "all labelled", "later batch", "late labeler")
SIZE, SAMPLED = 60, 40
PEOPLE = {"ann1": 0.0, "ann2": 0.1, "ann3": 0.0}
"""With how often each slips."""
TIED = {"ann1": 0.0, "ann2": 0.2}


class Combinations:
    """`combinations[kind, state]` is that study's folder, built when it is first asked for."""

    def __init__(self, folder):
        self.folder = folder

    def __getitem__(self, combination):
        kind, state = combination
        path = self.folder / kind / state
        if not path.exists():
            before, step = _STEPS[state]
            if before:
                shutil.copytree(self[kind, before], path)
            with Study.open(path, create=True) as study:
                if not before:
                    study.set_task(KINDS[kind])
                step(study, kind)
        return path


def _value(criterion, row, who, slip, unit_id=""):
    """The answer's true class or grade, or by the chance `slip` any."""
    options, row = criterion.scale.options, row + 1000 * len(unit_id)
    place = np.random.default_rng([row, len(criterion.name)]).integers(len(options))
    rng = np.random.default_rng([row, *who.encode()])
    return options[rng.integers(len(options)) if rng.random() < slip else place].value


def _answer(task, kind, row):
    given = tasks.answer(kind, row, task)
    if not task.plain and not given.fields.keys() & {"answer", "answer_a"}:
        given = replace(given, text=f"word{row}")  # Bands of length would double the subgroups.
    if task.groups == SIDES:
        sides = ("xyz"[row % 3], "xyz"[(row + 1 + row // 3 % 2) % 3])
        given = replace(given, groups=dict(zip(SIDES, sides, strict=True)))
    references = (f"word{row // 2}",) if "references" in task.fields else ()
    text = given.question.text and f"What is item {row // 2}?"
    units = tuple(Unit(each, f"Claim {each}.") for each in _unit_ids(task, row))
    return replace(given, question=Question(f"q{row // 2}", text, references), units=units)


def _unit_ids(task, row):
    return ["u" * size for size in range(1, 2 + row % 3)] if task.units else []


def _asks(task, rows):
    """Each criterion, row and unit's id that gets a verdict or a label."""
    asks = [(row, *ask) for row in rows for ask in task.asks(_unit_ids(task, row))]
    return [
        (x, row, unit_id) for x in task.criteria for row, name, unit_id in asks if name == x.name
    ]


def _add_answers(study, kind, rows):
    study.answers.add([_answer(study.task, kind, row) for row in rows])
    _add_verdicts(study, study.task.baseline or "other", rows, 0.5, kind="metric")
    _add_verdicts(study, "judge", rows, 0.15)
    for probe in PROBES[:2]:
        again = (
            Verdict(f"a{row}", _value(x, row, probe, 0.3, unit), criterion=x.name, unit_id=unit)
            for x, row, unit in _asks(study.task, rows[1:40])
        )
        study.verdicts.add_probes("judge", probe, ((each, False) for each in again))
    for name in ("doubt", "len_words"):
        study.scores.add_detector(name, {})
        study.scores.add(name, [Score(f"a{row}", float(row * len(name) % 11)) for row in rows])


def _add_verdicts(study, name, rows, slip, kind="judge"):
    """A judge gives no verdict on the first answer, and sees a pair in both orders."""
    study.verdicts.add_labeler(StoredLabeler(name, kind))
    verdicts = []
    for criterion, row, unit_id in _asks(study.task, rows):
        said, again = (_value(criterion, row, x, slip, unit_id) for x in (name, f"{name} again"))
        verdict, score = said if row else None, None
        more = {"criterion": criterion.name, "unit_id": unit_id}
        if kind == "metric":
            verdict, score = "incorrect" if said == "refuse" else said, row * 7 % 10 / 10
        elif study.task.paired and row:
            more |= {"in_order": said, "reversed": again}
        verdicts.append(Verdict(f"a{row}", verdict, score, **more))
    study.verdicts.add(name, verdicts)


def _label(study, ids, people=PEOPLE):
    for name, slip in people.items():
        study.labels.add_annotator(Annotator(name, "simulated"))
        study.labels.add(
            Label(f"a{row}", name, _value(x, row, name, slip, unit), criterion=x.name, unit_id=unit)
            for x, row, unit in _asks(study.task, [int(id_[1:]) for id_ in ids])
        )


def _queue(study):
    return study.sample.table()["id"].tolist()


def _later_batch(study, kind):
    """A wave that awaits its labels, and then a few answers that no wave holds."""
    _add_answers(study, kind, range(SIZE, SIZE + 30))
    extend_sample(study, 24, "march")
    _add_answers(study, kind, range(SIZE + 30, SIZE + 34))


def _late_labeler(study, kind):
    """One has the sealed labels to be judged on, and one has none."""
    _add_verdicts(study, "revised", range(SIZE), 0.05)
    study.sample.unseal()
    _add_verdicts(study, "untestable", range(SIZE), 0.05)


_STEPS = {
    "no labels": (None, lambda study, kind: _add_answers(study, kind, range(SIZE))),
    "sampled": ("no labels", lambda study, kind: draw_sample(study, SAMPLED, holdout=0.4)),
    "mid-round": ("sampled", lambda study, kind: _label(study, _queue(study)[:12], TIED)),
    "finished": ("sampled", lambda study, kind: _label(study, _queue(study))),
    "all labelled": ("no labels", lambda study, kind: _label(study, study.answers.ids())),
    "later batch": ("finished", _later_batch),
    "second wave": ("later batch", lambda study, kind: _label(study, _queue(study)[SAMPLED:])),
    "late labeler": ("finished", _late_labeler),
}

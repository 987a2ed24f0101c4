"""Small studies written as strings: one letter an answer."""

from types import SimpleNamespace

import numpy as np

from analysis.audit import Audit
from analysis.conclusions import Requirement
from analysis.evidence.data import StudyData
from analysis.evidence.options import Options
from analysis.prose.reasons import ruling
from study import Annotator, Answer, Label, Question, StoredLabeler, Verdict

GRADE = {"c": "correct", "i": "incorrect", "r": "refuse", "-": None}
"""A dash is "no verdict" or a skip, and a dot is "not asked"."""


def add_answers(study, rouge, systems=None, **judges):
    start = study.answers.count()
    study.answers.add(
        [
            Answer(f"a{k}", Question(f"q{k}", "?", ("x",)), "x", systems[k] if systems else "s")
            for k in range(start, start + len(rouge))
        ]
    )
    study.verdicts.add_labeler(StoredLabeler("rouge", "metric", {"threshold": 0.3}))
    study.verdicts.add(
        "rouge", [Verdict(f"a{k}", GRADE[x], float(x == "c")) for k, x in enumerate(rouge, start)]
    )
    for name, verdicts in judges.items():
        add_judge(study, name, "." * start + verdicts)


def add_judge(study, name, verdicts):
    study.verdicts.add_labeler(StoredLabeler(name))
    study.verdicts.add(
        name, [Verdict(f"a{k}", GRADE[x]) for k, x in enumerate(verdicts) if x != "."]
    )


def add_labels(study, source="human", role="annotator", **annotators):
    for name, labels in annotators.items():
        study.labels.add_annotator(Annotator(name, source, role))
        study.labels.add(
            Label(f"a{k}", name, GRADE[x], skipped=x == "-")
            for k, x in enumerate(labels)
            if x != "."
        )


def only(letters, ids):
    wanted = set(ids)
    return "".join(x if f"a{k}" in wanted else "." for k, x in enumerate(letters))


def noisy(truth, error, seed):
    flips = np.random.default_rng(seed).random(len(truth)) < error
    return "".join(
        ("i" if x == "c" else "c") if flip else x for x, flip in zip(truth, flips, strict=True)
    )


def population(study, size=600, systems=None):
    """Add answers with ROUGE and `judge`, and return the truth."""
    truth = noisy("c" * size, 0.4, seed=0)
    add_answers(study, noisy(truth, 0.25, 1), systems, judge=noisy(truth, 0.1, 2))
    return truth


def audit(study, **options):
    return Audit(StudyData.read(study), Options(**options))


def require(audit, test):
    """The ruling on a test of `--require`, with the `message` that the command prints."""
    found = Requirement.parse(test, audit).check(audit)
    return SimpleNamespace(**vars(found), met=found.met, message=ruling(found, audit))


def figure(source, table, metric, group="all", **keys):
    """The one row with these keys, from a study or an audit."""
    rows = (source if isinstance(source, Audit) else audit(source)).table(table).records()
    wanted = {"metric": metric, "group": group, **keys}
    [found] = [row for row in rows if all(row.get(key) == x for key, x in wanted.items())]
    return found

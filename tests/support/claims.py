"""A small invented study whose task is about each claim, and about the whole answer too."""

from annotate.sampling import draw_sample
from study import Answer, Question, Unit
from study.declaring import declare_task

TASK = declare_task(
    {
        "criteria": [
            {"name": "true", "classes": ["yes", "no"], "flag": ["no"], "level": "unit"},
            {"name": "style", "classes": ["dull", "fine"]},
        ],
        "fields": ["question"],
    }
)
UNIT_IDS = ("1.1", "1.10", "007")


def fill(study, answers=2, unit_ids=UNIT_IDS, **design):
    """Add answers and sample them all. Returns their ids in the order of the queue."""
    study.set_task(TASK)
    for n in range(answers):
        units = tuple(Unit(x, f"Claim <b>{at}</b> of a{n}.") for at, x in enumerate(unit_ids))
        asked = Question(f"q{n}", f"Query {n}?", ())
        study.answers.add([Answer(f"a{n}", asked, f"Reply a{n}.", units=units)])
    draw_sample(study, answers, judge="none", **design)
    return study.sample.drawn()["id"].tolist()


def said(study, annotator, answer_id):
    """Someone's labels on an answer by unit id, with "" for the whole answer."""
    current = study.labels.current().query("annotator == @annotator and id == @answer_id")
    return dict(
        zip(current["unit_id"], current["label"].astype(object).fillna("skip"), strict=True)
    )

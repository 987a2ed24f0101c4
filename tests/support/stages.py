"""One synthetic study at each stage that a report or a page must cope with."""

import shutil

import numpy as np

from annotate.sampling import draw_sample
from study import Study
from study.records import (
    GRADES,
    Annotator,
    Answer,
    Label,
    Question,
    Score,
    StoredLabeler,
    System,
    Verdict,
)

STAGES = (
    "empty",
    "answers",
    "rouge",
    "judged",
    "unstated",
    "census",
    "sampled",
    "started",
    "finished",
    "simulated",
)
MARKUP = "=<b>x</b>|*y* $z$ 5%_#&{\\~^} é中 ![p](p.png)"
"""A name or a text that every format would mangle or obey, if it were not escaped."""
PEOPLE = ("ann1", "ann2", "ann3")
ROUGE_SETTINGS = {"method": "rouge", "threshold": 0.3, "stemmer": True, "strict": False}


class Stages:
    """`stages["finished"]` is that stage's folder, built when it is first asked for."""

    def __init__(self, folder, size=240, n=80, systems=("bold", "careful")):
        self.folder, self.size, self.n, self.systems = folder, size, n, systems
        rng = np.random.default_rng(0)
        self.ids = [f"a{row}" for row in range(size)]
        shares = [(0.55, 0.43, 0.02), (0.45, 0.25, 0.30)]
        self.truth = np.array([rng.choice(3, p=shares[row % 2]) for row in range(size)])
        self.judge = self._slipped(rng, 0.1)
        self.votes = {name: self._slipped(rng, 0.06) for name in PEOPLE}
        self.rouge = np.clip(rng.normal(np.where(self.truth == 0, 0.4, 0.15), 0.17), 0, 1)
        self.words = rng.integers(1, 12, size)
        wrong = self.truth > 0
        self.scores = {
            "perplexity": rng.normal(1.2 * wrong),
            "ln_entropy": rng.normal(0.5 * wrong - 3 * self.rouge),
            "len_words": self.words * 1.0,
        }

    def __getitem__(self, stage):
        path = self.folder / stage
        if not path.exists():
            before, step = self._steps()[stage]
            if before:
                shutil.copytree(self[before], path)
            with Study.open(path, create=True) as study:
                step(study)
        return path

    def label(self, study, ids, source="human"):
        """Every annotator labels these answers."""
        for name, votes in self.votes.items():
            who = name if source == "human" else f"{source}-{name}"
            study.labels.add_annotator(Annotator(who, source))
            rows = [int(each[1:]) for each in ids]
            study.labels.add(
                Label(
                    self.ids[row],
                    who,
                    GRADES[votes[row]],
                    note=f"unsure about row {row}" if row % 10 == 0 and name == "ann1" else None,
                    seconds=8.0 + row % 7,
                )
                for row in rows
            )

    def _steps(self):
        def queue(study):
            return study.sample.table()["id"].tolist()

        return {
            "empty": (None, lambda study: None),
            "answers": (None, self._answers),
            "rouge": ("answers", self._rouge),
            "judged": ("rouge", self._judge),
            "unstated": ("judged", lambda study: self.label(study, self.ids[:30])),
            "census": ("judged", lambda study: self.label(study, self.ids)),
            "sampled": ("judged", lambda study: draw_sample(study, self.n)),
            "sealed": ("judged", lambda study: draw_sample(study, self.n, holdout=0.3)),
            "started": ("sampled", lambda study: self.label(study, queue(study)[:2])),
            "finished": ("sampled", lambda study: self.label(study, queue(study))),
            "simulated": ("sampled", lambda study: self.label(study, queue(study), "simulated")),
        }

    def _slipped(self, rng, rate):
        return np.where(rng.random(self.size) < rate, (self.truth == 0) * 1, self.truth)

    def _answers(self, study):
        for name in self.systems:
            study.answers.add_system(System(name))
        study.answers.add(
            [
                Answer(
                    id_,
                    Question(f"q{row // 2}", f"What is item {row // 2}?", (f"item {row // 2}",)),
                    MARKUP if row == 0 else " ".join([f"word{row}"] * self.words[row]),
                    self.systems[row % 2],
                )
                for row, id_ in enumerate(self.ids)
            ]
        )

    def _rouge(self, study):
        study.verdicts.add_labeler(StoredLabeler("rouge", "metric", ROUGE_SETTINGS))
        scores = zip(self.ids, self.rouge.tolist(), strict=True)
        study.verdicts.add("rouge", [Verdict(id_, GRADES[s < 0.3], s) for id_, s in scores])

    def _judge(self, study):
        study.verdicts.add_labeler(StoredLabeler("judge", "judge", {"model": "some-model"}))
        study.verdicts.add(
            "judge",
            [
                Verdict(id_, GRADES[code], reply=f"The answer is {GRADES[code]}.")
                for id_, code in zip(self.ids, self.judge, strict=True)
            ],
        )
        for name, values in self.scores.items():
            study.scores.add_detector(name, {})
            study.scores.add(name, list(map(Score, self.ids, values.tolist())))

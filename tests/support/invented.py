"""Invented questions, two systems' answers to them, and simulated verdicts, scores and labels."""

import random

import pandas as pd

QUESTIONS = 120
SKILL = {"alder": 0.7, "birch": 0.5}
ANNOTATORS = ("ada", "bob", "cy")
_SYLLABLES = ("ka", "lo", "mir", "ven", "tu", "sha", "rod", "bel")


def invented_answers():
    """One row an answer. `truth` is what it deserves, and each annotator has a column."""
    chance = random.Random(0).random  # The one method whose sequence Python keeps.

    def name():
        return "".join(_SYLLABLES[int(chance() * len(_SYLLABLES))] for _ in range(3)).title()

    def noisy(truth, slip):
        others = [each for each in ("correct", "incorrect", "refuse") if each != truth]
        return others[chance() < 0.25] if chance() < slip else truth

    rows = []
    for number in range(QUESTIONS):
        town, given, family = name(), name(), name()
        for system, skill in SKILL.items():
            luck, wordy = chance(), chance() < 0.3
            if luck < skill:
                truth = "correct"
                text = f"People say that it was old {family} who did" if wordy else family
            elif luck < 0.92:
                truth = "incorrect"
                text = f"{given} {name()}" if wordy else name()
            else:
                truth, text = "refuse", "I do not know."
            rows.append(
                {
                    "id": f"{system}-{number}",
                    "question": f"Who founded {town} in the year {1200 + number}?",
                    "references": [f"{given} {family}"],
                    "answer": text,
                    "system": system,
                    "dataset": ("north", "south")[number % 2],
                    "truth": truth,
                    "first": noisy(truth, 0.12),
                    "second": noisy(truth, 0.2),
                    "doubt": round(chance() + 0.4 * (truth != "correct"), 4),
                    **{annotator: noisy(truth, 0.12) for annotator in ANNOTATORS},
                }
            )
    return pd.DataFrame(rows)

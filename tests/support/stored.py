"""What a stored study holds and gives, in the form of a fixture's `expected.json`."""

import json

import labelaudit
from study import Study
from study.exporting import TABLES


def contents(folder):
    """What a study holds, as columns of plain values."""
    with Study.open(folder) as study:
        tables = {name: table(study) for name, table in TABLES.items()}
        generations = [each for id_ in study.answers.ids() for each in study.generations.of(id_)]
    reported = labelaudit.tables(folder)
    for name in ("validity", "validity_classes", "validity_scale"):
        if len(reported[name]):
            # Format 1's fixtures hold the five metrics of their release.
            figures = reported[name].query("group == 'all' and metric != 'specificity'")
            tables[name] = figures[["labeler", "metric", "estimate"]]
    found = {
        name: {
            column: json.loads(values.to_json(orient="values")) for column, values in table.items()
        }
        for name, table in tables.items()
    }
    found["generations"] = {
        "text": [each.text for each in generations],
        "logprob": [
            0 if each.logprobs is None else float(each.logprobs.sum()) for each in generations
        ],
        "gram": [
            0 if each.token_gram is None else float(each.token_gram.trace()) for each in generations
        ],
    }
    return found


def verdicts_of(study, labeler, ids, criterion=None):
    """A labeler's values on these answers and their draws, by id and draw."""
    found = study.verdicts.get(labeler, ids, criterion)
    return {(id_, draw): each.verdict for (id_, draw, _), each in found.items()}

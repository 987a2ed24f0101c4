"""Choose the labelled answers that go into an LLM judge's prompt as examples."""

import numpy as np

from study import Study, UserError, Value
from study.mistakes import is_mistake, unsealed_consensus


def choose_examples(
    study: Study, criterion: str, revised: str | None, count: int
) -> list[tuple[str, Value]]:
    """Ids and labels of unsealed answers: the `revised` labeler's mistakes, and then others.

    Among both the labels take turns, so that the examples do not all push one way.
    """
    agreed = unsealed_consensus(study, criterion).dropna(subset="position")
    if len(agreed) < count:
        raise UserError(
            f"--from-labels {count} needs that many labelled answers outside the holdout, and "
            f"the study has {len(agreed)} on {criterion}. Ask for fewer, or label more."
        )
    scale, agreed = study.task.criterion(criterion).scale, agreed.sample(frac=1, random_state=0)
    mistaken = is_mistake(study, revised, criterion, agreed) if revised else False
    table = agreed.assign(right=np.logical_not(mistaken))
    table["option"] = scale.nearest(table["position"].to_numpy())
    table["turn"] = table.groupby(["right", "option"]).cumcount()
    chosen = table.sort_values(["right", "turn"], kind="stable")["option"].iloc[:count]
    return [(id_, scale.options[option].value) for id_, option in chosen.items()]

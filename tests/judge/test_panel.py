"""A panel on each kind of scale."""

import numpy as np
import pytest

from judge import make_labeler
from pipeline.labelling import label_study
from tests.support.tasks import TASKS, fill


@pytest.mark.parametrize("kind", ["faithfulness", "classes", "pairs", "chat"])
def test_two_members_give_their_common_class_or_their_mean_grade(study, kind):
    places = fill(study, kind, size=40)
    label_study(study, make_labeler("panel:judge,other", study=study))
    for criterion in TASKS[kind].criteria:
        one, other = (places[criterion.name][name] for name in ("judge", "other"))
        common = np.where(one == other, one, np.nan)
        expected = 1 + (one + other) / 2 if criterion.name == "fluency" else common
        np.testing.assert_equal(study.columns.said("panel", criterion.name).positions, expected)

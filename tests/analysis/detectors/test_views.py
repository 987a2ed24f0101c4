"""A group's views."""

import gc
import weakref

from analysis.detectors.views import Grading
from tests.support.populations import add_answers, audit


def test_a_views_arrays_go_with_their_subset_and_do_not_wait_for_the_collector(study):
    add_answers(study, "cicc", judge="ciic")
    context = audit(study).context
    gc.disable()
    try:
        subset = Grading(context).of(context.whole)
        view = weakref.ref(subset.view("judge"))
        assert view() is subset.view("judge")
        del subset
        assert view() is None
    finally:
        gc.enable()

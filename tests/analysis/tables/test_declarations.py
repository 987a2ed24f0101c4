"""Every table keeps to what it declares, at every stage of a study."""

import pytest

from analysis.audit import Audit
from analysis.evidence.options import Options
from analysis.registry import TABLES
from tests.support.stages import STAGES
from tests.support.tables import assert_as_declared


@pytest.mark.parametrize("stage", STAGES)
def test_rows_hold_only_what_is_declared_and_the_keys_tell_them_apart(stages, stage):
    audit = Audit.open(stages[stage])
    for name in TABLES:
        assert_as_declared(audit.table(name))


def test_notes_are_joined_for_printing_alone_and_led_by_the_stamp(stages):
    table = Audit.open(stages["simulated"]).table("thresholds")
    row, record = next(
        pair for pair in zip(table.rows, table.records(), strict=True) if pair[0]["best"]
    )
    chosen = "the best kappa, chosen on these same labels and so flattered"
    assert row["notes"] == [chosen]
    assert record["note"] == f"simulated labels, not human ones; {chosen}"
    assert (record["source"], "notes" in record) == ("simulated", False)


@pytest.mark.parametrize("chosen", ["questions", "answers"])
@pytest.mark.parametrize(
    ("table", "labeler", "describes"),
    [
        ("validity", "judge", None),
        ("flags", "judge", None),
        ("abstention", "consensus", None),
        ("refusals", "judge", "answers"),
        ("detectors", "consensus", "questions"),
        ("detector_ranks", "judge", "questions"),
        ("length_baseline", "rouge", "questions"),
    ],
)
def test_a_row_says_what_its_interval_describes(stages, table, labeler, describes, chosen):
    rows = Audit.open(stages["finished"], Options(describe=chosen)).table(table).rows
    assert {row["describes"] for row in rows if row["labeler"] == labeler} == {describes or chosen}

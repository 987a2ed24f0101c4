"""`updated_at` as programs and spreadsheets write it: an old label never overwrites a newer."""

from datetime import UTC, datetime, timedelta
from itertools import permutations

import pandas as pd
import pytest

from study import Annotator, Label
from tests.support.label_studio import SYSTEM, fill, labels_of

A, B = f"0-{SYSTEM}", f"1-{SYSTEM}"
MARCH_14 = [
    *("3/14/2026 9:00", "3/14/26 9:00 AM", "03-14-2026 09:00:00", "14/03/2026 09:00"),
    *("14.03.2026 09:00", "14.3.26 9:00", "14. 3. 2026 9:00", "2026/3/14 9:00", "2026-3-14 9:00"),
    *("14-Mar-26 9:00", "14 March 2026 09:00", "March 14, 2026 at 9:00 AM", "9:00 14/3/2026"),
    *("Sat Mar 14 09:00:00 2026", "Saturday, March 14, 2026 9:00:00\u202fAM"),
    *("2026/03/14 10:00:00 AM GMT+1", "2026-03-14 09:00:00 UTC", "2026-03-14T10:00:00+01:00"),
    *("46095.375", "46095,375", "1773478800", "1773478800000"),
]


@pytest.fixture
def load(study, cli, tmp_path):
    """Import ada's labels, each given as its answer, its label and its time."""
    fill(study, sample=0)

    def run(*rows, flags=(), status=0, ending="csv"):
        table = pd.DataFrame(rows, columns=["id", "label", "updated_at"]).assign(annotator="ada")
        file = tmp_path / f"labels.{ending}"
        (table.to_csv if ending == "csv" else table.to_excel)(file, index=False)
        return cli("annotate", "import", study.folder, file, *flags, status=status).stderr

    return run


def times(study):
    return [each[:16] for each in study.labels.current()["updated_at"]]


@pytest.mark.parametrize("written", [*MARCH_14, datetime(2026, 3, 14, 9)])
def test_a_time_is_read_however_it_is_written(study, load, written):
    load((A, "refuse", "2026-03-14 09:01"), (B, "refuse", "2026-03-14 08:59"))
    ending = "csv" if isinstance(written, str) else "xlsx"
    said = load((A, "correct", written), (B, "correct", written), ending=ending)
    assert labels_of(study) == {("ada", A): "refuse", ("ada", B): "correct"}
    assert times(study) == ["2026-03-14T09:01", "2026-03-14T09:00"]
    assert "--again" in said


@pytest.mark.parametrize(
    ("written", "other", "flags", "day"),
    [
        ("3/4/2026", "3/14/2026", (), "03-04"),
        ("3/4/2026", "14/3/2026", (), "04-03"),
        ("3/4/2026", "", ("--day-first",), "04-03"),
        ("3/4/2026", "n/a", ("--month-first",), "03-04"),
        ("03.04.2026", "", (), "04-03"),
        ("4/4/2026", "", (), "04-04"),
        ("2026-03-04", "14/3/2026", (), "03-04"),
        ("2026/3/4", "14/3/2026", (), "03-04"),
        ("4 Mar 2026", "3/14/2026", (), "03-04"),
    ],
)
def test_the_column_or_a_flag_settles_the_order(study, load, written, other, flags, day):
    load((A, "correct", written), (B, "correct", other), flags=flags)
    assert times(study)[0] == f"2026-{day}T00:00"


@pytest.mark.parametrize(
    ("written", "flags", "cause"),
    [
        ("3/4/2026 9:00", (), "--day-first or --month-first"),
        ("3/14/2026", ("--day-first",), "no date with the day first"),
        *((x, (), "no date and time") for x in ("00:37.5", "9:00 AM", "14-Mar", "now", "####")),
        *((x, (), "no date and time") for x in ("31/2/2026", "7", "1.77E+12", "Sat Mar 14 9:00")),
        *((x, (), "no date and time") for x in ("9:00 AM GMT+1", "March 2026", "14. März 2026")),
    ],
)
def test_an_unclear_time_stops_the_import_and_is_named(study, load, written, flags, cause):
    said = load((B, "correct", ""), (A, "correct", written), flags=flags, status=2)
    assert f"row 3, column 'updated_at': {written!r}" in said
    assert cause in said
    assert labels_of(study) == {}


def test_two_orders_in_one_column_are_refused(load):
    said = load((A, "correct", "14/3/2026"), (B, "correct", "3/14/2026"), status=2)
    assert "row 3" in said
    assert "in one order" in said


def test_in_one_file_the_later_row_counts_and_one_minute_settles_nothing(study, load):
    load((A, "correct", "10/13/2026 9:00"), (A, "refuse", "9/13/2026 9:00"))
    assert labels_of(study) == {("ada", A): "correct"}
    rows = [(B, label, "3/14/2026 9:00") for label in ("correct", "refuse")]
    assert "two different labels" in load(*rows, status=2)


@pytest.mark.parametrize(("saved", "counts"), [("correct", "incorrect"), ("refuse", "refuse")])
def test_an_export_that_lost_its_seconds_can_edit_but_not_revive(study, load, saved, counts):
    study.labels.add_annotator(Annotator("ada"))
    for second, label in ((5, "correct"), (37, "incorrect")):
        given = datetime(2026, 3, 14, 9, 0, second, 123_456, UTC)
        study.labels.add([Label(A, "ada", label, given_at=given)])
    load((A, saved, "3/14/2026 9:00"))
    assert labels_of(study) == {("ada", A): counts}


@pytest.mark.parametrize("days", list(permutations(range(3))))
def test_of_three_files_the_latest_row_stands_with_its_time_in_any_order(study, load, days):
    for day in days:
        load((A, ("correct", "refuse", "correct")[day], f"2026-03-1{day} 09:00"))
    assert (labels_of(study), times(study)) == ({("ada", A): "correct"}, ["2026-03-12T09:00"])


def test_without_times_a_way_back_looks_like_the_old_file_and_is_named(study, load):
    said = [load((A, label, "")) for label in ("correct", "refuse", "correct")]
    assert "changes 1 earlier label." in said[1]
    assert "says the same as a file that was imported before" in said[2]
    load((A, "correct", ""), flags=["--again"])
    assert study.labels.history()["label"].tolist() == ["correct", "refuse", "correct"]


def test_a_time_in_the_future_is_refused_unless_a_time_zone_explains_it(study, load):
    now = datetime.now(UTC)
    said = load((A, "correct", (now + timedelta(days=2)).isoformat()), status=2)
    assert ("row 2" in said, "in the future" in said, labels_of(study)) == (True, True, {})
    load((A, "correct", (now + timedelta(hours=14)).isoformat()))
    assert labels_of(study) == {("ada", A): "correct"}


def test_a_stored_time_in_the_future_blocks_no_correction(study, load):
    study.labels.add_annotator(Annotator("ada"))
    study.labels.add([Label(A, "ada", "refuse", given_at=datetime(2962, 3, 14, tzinfo=UTC))])
    load((A, "correct", "2026-03-15"))
    assert labels_of(study) == {("ada", A): "correct"}

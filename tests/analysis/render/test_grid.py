"""The layout of a table that no renderer has heard of."""

import re

from hypothesis import given
from hypothesis import strategies as st

from analysis.estimators import Estimate
from analysis.evidence.groups import Group
from analysis.prose.wording import DESCRIBES
from analysis.render.grid import lay_out
from analysis.render.text import WIDTH, table_lines
from analysis.tables.rows import row
from analysis.tables.table import Table

ANSWERS, QUESTIONS = DESCRIBES["answers"], DESCRIBES["questions"]


def figure(metric, value, *notes, describes="answers", **keys):
    estimate = Estimate() if value is None else Estimate(value, value - 0.1, value + 0.1)
    return row(metric, estimate, Group("all", None), notes, describes, **keys)


def shown(*rows, keys=("tool",), **table):
    table = Table("new", "A new table", list(rows), keys=("group", *keys, "metric"), **table)
    return list(table_lines(lay_out(table)))


def test_metrics_become_columns_and_constant_keys_a_note():
    rows = [
        figure(metric, value, tool="saw", copies=copies, answers=1200)
        for copies, values in ((1, (0.5, 0.6)), (4, (0.7, 0.8)))
        for metric, value in zip(("auroc", "pr_auc"), values, strict=True)
    ]
    assert shown(*rows, keys=("tool", "copies"), columns=["answers"]) == [
        "A new table",
        "Copies  AUROC                 PR-AUC                Answers",
        "------  --------------------  --------------------  -------",
        "1       0.500 [0.400, 0.600]  0.600 [0.500, 0.700]  1,200",
        "4       0.700 [0.600, 0.800]  0.800 [0.700, 0.900]  1,200",
        "Tool: saw",
        ANSWERS,
    ]


def test_keys_nest_as_declared_whatever_the_order_of_the_rows():
    rows = [
        figure("recall", value, labels=9, criterion=criterion, **{"class": name})
        for name, criterion, value in (
            ("yes", "tone", 0.5),
            ("yes", "fact", 0.6),
            ("no", "tone", 0.7),
        )
    ]
    assert shown(*rows, keys=("criterion", "class"))[1:-1] == [
        "Criterion  Class  Recall",
        "---------  -----  --------------------",
        "tone       yes    0.500 [0.400, 0.600]",
        "           no     0.700 [0.600, 0.800]",
        "fact       yes    0.600 [0.500, 0.700]",
    ]
    assert shown(*rows, keys=("criterion", "class"), across="class")[1:-1] == [
        "Criterion  yes                   no",
        "---------  --------------------  --------------------",
        "tone       0.500 [0.400, 0.600]  0.700 [0.600, 0.800]",
        "fact       0.600 [0.500, 0.700]",
        "Metric: Recall",
    ]


def test_a_column_that_differs_within_a_line_goes_under_it():
    rows = [figure("tp", 0.5, tool="a", labels=7), figure("fp", 0.2, tool="a", labels=3)]
    assert shown(*rows, columns=["labels"])[4].split() == ["labels", "7", "3"]


def test_intervals_of_two_kinds_are_told_apart():
    rows = [figure("f1", 0.5, tool="a"), figure("f1", 0.7, tool="b", describes="questions")]
    assert shown(*rows)[3:] == [
        "a     0.500 [0.400, 0.600] (a)",
        "b     0.700 [0.600, 0.800] (b)",
        f"(a) {ANSWERS}",
        f"(b) {QUESTIONS}",
    ]


def test_a_table_without_intervals_says_nothing_of_them():
    assert "intervals" not in " ".join(shown(row("f1", Estimate.exact(0.5), Group("all", None))))


def test_a_missing_figure_points_to_its_reason():
    lines = shown(figure("f1", None, "nothing is flagged", tool="a"), figure("f1", 0.5, tool="b"))
    assert lines[3].split() == ["a", "n/a", "(a)"]
    assert lines[-2] == "(a) nothing is flagged"


def test_a_note_on_every_row_is_said_once():
    lines = shown(*(figure("f1", 0.5, "thin; very", tool=tool) for tool in "ab"))
    assert [line for line in lines if "thin" in line or "(a)" in line] == ["thin; very"]


def test_only_rows_that_are_unbiased_are_marked_so():
    rows = [figure("precision", 0.5, unbiased=True), figure("recall", 0.7, unbiased=False)]
    assert re.findall(r"[\d.]+\*", "\n".join(shown(*rows))) == ["0.500*"]
    assert "unbiased" not in "\n".join(shown(rows[1]))


def test_a_table_without_rows_says_why():
    assert shown(missing="needs two systems") == ["A new table", "Not available: needs two systems"]


@given(
    st.sets(
        st.tuples(
            st.sampled_from(["f1", "kappa", "recall", "accuracy", "precision", "a_long_metric"]),
            st.sampled_from([None, "a", "a rather long name of a labeler"]),
            st.sampled_from([0.25, 0.5, None]),
            st.booleans(),
        ),
        min_size=1,
    )
)
def test_every_figure_of_any_table_is_shown_once_within_the_width(keys):
    rows = [
        figure(metric, 3 + at / 1000, tool=tool, level=level, flag=flag, labels=at)
        for at, (metric, tool, level, flag) in enumerate(sorted(keys, key=repr))
    ]
    lines = shown(*rows, keys=("tool", "level", "flag"), columns=["labels"])
    words = " ".join(lines).split()
    assert [words.count(f"{row['estimate']:.3f}") for row in rows] == [1] * len(rows)
    assert max(map(len, lines)) <= WIDTH
    assert not {"None", "nan"} & set(words)

"""References, numbers, verdict words and column names."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from study import UserError
from study.declaring import declare_task
from study.files import (
    CellError,
    NumberColumn,
    Vocabulary,
    as_references,
    as_text,
    parse_columns,
    parse_map,
    recognise_columns,
    record_table,
    vocabularies,
)
from study.scales import Classes, Grades, Preference


def table_of(*records):
    return record_table("file", lambda: enumerate(records, 1))


def numbers(*cells, decimal=None):
    table = table_of(*({"x": cell} for cell in cells))
    column = NumberColumn(table, "x", decimal)
    return [table.read(row, "x", column) for row in table.rows()]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('["a", 3.10]', ("a", "3.10")),
        ("['a', \"it's\", 3.10, -4]", ("a", "it's", "3.10", "-4")),
        ("['a' 'b'\n 'c']", ("a", "b", "c")),
        ("('a',)", ("a",)),
        ([["a"], ["b", ""]], ("a", "b")),
        ({"text": ["a", "a"], "answer_start": ["7"]}, ("a",)),
        ("{'text': array(['a'], dtype=object), 'answer_start': array([7])}", ("a",)),
        ({"value": "a", "aliases": ["b"]}, ("a", "b")),
        ("Paris, France; a | b", ("Paris, France; a | b",)),
        ("[citation needed]", ("[citation needed]",)),
        ('"Heroes"', ('"Heroes"',)),
        ("None", ("None",)),
        ("[]", ()),
        (None, ()),
    ],
)
def test_references_in_each_usual_shape(cell, expected):
    assert as_references(cell) == expected


def test_references_are_split_only_on_a_stated_separator():
    assert as_references("a, b | c |", "|") == ("a, b", "c")


@pytest.mark.parametrize("cell", ['["a", "b', "[“a”, “b”]", "['a', open('x')]"])
def test_a_broken_list_is_not_taken_for_one_reference(cell):
    with pytest.raises(CellError, match="starts like a list"):
        as_references(cell)


@given(st.lists(st.text(st.characters(codec="ascii")).filter(str.strip), min_size=1))
def test_a_written_list_reads_back(references):
    assert as_references(json.dumps(references)) == tuple(references)
    assert as_references(repr(references)) == tuple(references)


def test_half_an_emoji_becomes_storable():
    assert as_text("ok \ud83d").encode() == "ok \ufffd".encode()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0,95", "1,5e-3", "−2"], [0.95, 0.0015, -2]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1.234,5", "1 234,5", "1,234.5"], [1234.5] * 3),
        (["85%", ".5", " 3 "], [0.85, 0.5, 3]),
        (["", "NaN", "n/a", None], [None] * 4),
    ],
)
def test_numbers_as_people_write_them(cells, expected):
    assert numbers(*cells) == pytest.approx(expected)


def test_a_comma_that_nothing_settles_is_asked_about():
    with pytest.raises(UserError, match=r"record 2.*'1,234'.*--decimal"):
        numbers("7", "1,234")
    assert numbers("7", "1,234", decimal=",") == [7, 1.234]


@pytest.mark.parametrize("cell", ["high", "inf", "1e999", "1,2,3", "1_0", ".", "#DIV/0!", True])
def test_what_is_no_number_is_refused(cell):
    with pytest.raises(UserError, match="not a finite number"):
        numbers(cell)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_float_reads_back_exactly(value):
    assert numbers(repr(value)) == [value]
    assert numbers(repr(value).replace(".", ","), "0,5")[0] == value


def test_verdict_words_ignore_case_and_spaces():
    cells = [" Correct ", "INCORRECT.", "ｒｅｆｕｓｅ", "NOT_ATTEMPTED", " ", None]
    expected = ["correct", "incorrect", "refuse", "refuse", None, None]
    assert list(map(Vocabulary(), cells)) == expected


@pytest.mark.parametrize(
    ("cell", "flag"),
    [("0", "1=correct,0=incorrect"), ("Yes", "yes=correct,no"), (True, "true=correct,false")],
)
def test_two_valued_words_are_never_guessed(cell, flag):
    with pytest.raises(CellError, match=f"--map {flag}"):
        Vocabulary()(cell)


def test_a_map_says_what_words_mean():
    vocabulary = Vocabulary(parse_map(["1=incorrect, 0=Correct", "error=blank"]))
    assert list(map(vocabulary, ["1.0", "0", "ERROR"])) == ["incorrect", "correct", None]


@pytest.mark.parametrize("option", ["yes", "yes=good", "yes=correct,YES=incorrect"])
def test_a_faulty_map_is_refused(option):
    with pytest.raises(UserError, match="--map"):
        Vocabulary(parse_map([option]))


def test_a_value_in_a_map_may_hold_a_comma():
    options = ["Yes, fully right=correct", "No, it is wrong=incorrect,n/a=blank,", "a=b=refuse"]
    vocabulary = Vocabulary(parse_map(options))
    cells = ["Yes, fully right", "no, it is wrong", "N/A", "a=b"]
    assert list(map(vocabulary, cells)) == ["correct", "incorrect", None, "refuse"]


def test_grades_are_read_as_people_write_them():
    cells = ["0", "4.0", "2.33", "2,5", " 3 ", "\u22121", "2.5e0", "NA", ""]
    assert list(map(Vocabulary(scale=Grades(-1, 4)), cells)) == [
        *(0, 4, 2.33, 2.5, 3, -1, 2.5),
        *(None, None),
    ]


@pytest.mark.parametrize("cell", ["0", "5.01", "inf", "good", True])
def test_a_value_off_the_scale_is_refused_unless_a_star_covers_it(cell):
    with pytest.raises(CellError, match="is not a grade from 1 to 5"):
        Vocabulary(scale=Grades(1, 5))(cell)
    covered = Vocabulary({"*": "blank"}, Grades(1, 5))
    assert (covered(cell), covered("2.5")) == (None, 2.5)


def test_classes_and_preferences_are_read_by_their_own_names():
    classes = Vocabulary(scale=Classes({"Yes": "", "no_way": "", "1": "", "NA": ""}))
    assert list(map(classes, ["YES", "No way.", "1.0", "na"])) == ["Yes", "no_way", "1", "NA"]
    sides = Vocabulary({"2": "b"}, Preference())
    assert list(map(sides, ["a", "model_b", "Tie", "2"])) == ["A", "B", "tie", "B"]
    with pytest.raises(CellError, match="is not A, B or tie"):
        sides("1")


def test_a_map_serves_the_criteria_that_have_its_meanings():
    criteria = [{"name": "safe", "classes": ["yes", "no"]}, {"name": "style", "scale": [0, 3]}]
    task = declare_task({"criteria": criteria})
    read = vocabularies(task, {"1": "yes", "poor": "0"})
    assert (read["safe"]("1"), read["style"]("1"), read["style"]("poor")) == ("yes", 1, 0)
    with pytest.raises(UserError, match="unknown meaning 'maybe'"):
        vocabularies(task, {"1": "maybe"})


def test_usual_names_are_recognised_in_any_spelling():
    table = table_of({"ID": "", "Gold answers": "", "modelOutput": ""})
    found = recognise_columns(table, ["id", "references", "answer", "system"])
    assert found == {"id": "ID", "references": "Gold answers", "answer": "modelOutput"}


def test_two_likely_columns_need_a_choice():
    table = table_of({"gold": "", "target": "", "doc": {"gold": ""}})
    with pytest.raises(UserError, match="--column references=gold"):
        recognise_columns(table, ["references"])
    chosen = parse_columns(["references=doc.gold"])
    assert recognise_columns(table, ["references"], chosen) == {"references": "doc.gold"}

import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.files.writing import defused, is_formula, restored


@pytest.mark.parametrize("text", ["=1", "+a", "-2", "@a", " =a", "\n=a", "\ta", " \ra", "\uff1d1"])
def test_a_text_that_a_spreadsheet_would_run_gets_an_apostrophe(text):
    assert defused(text) == "'" + text


@pytest.mark.parametrize("text", ["", "a=b", " a", "007", "'tis", "a\n=b"])
def test_any_other_text_stays_as_it_is(text):
    assert defused(text) == text


@given(st.text("'=-@ \t\r\na", max_size=5))
def test_any_text_is_defused_and_restored_exactly(text):
    assert not is_formula(defused(text))
    assert restored(defused(text)) == text

import pytest

from study.files.formulas import defused


@pytest.mark.parametrize("text", ["=1+1", "+a", "-2", "@cmd", "  =a", "\n=a", "\ta", " \ra"])
def test_a_text_that_a_spreadsheet_would_run_gets_an_apostrophe(text):
    assert defused(text) == "'" + text


@pytest.mark.parametrize("text", ["", "a=b", " a", "007", "'=a", "a\n=b"])
def test_any_other_text_stays_as_it_is(text):
    assert defused(text) == text

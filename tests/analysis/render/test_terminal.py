"""Aligned text and progress, whatever the terminal and whatever users wrote."""

import subprocess
import sys

import pandas as pd
import pytest

from analysis.render import terminal
from analysis.render.terminal import aligned, columns, command
from study.progress import progress


@pytest.mark.parametrize(
    "setting", [{"COLUMNS": "10"}, {"FORCE_COLOR": "1"}, {"TERM": "dumb", "FORCE_COLOR": "1"}]
)
def test_a_table_is_the_same_on_any_terminal(monkeypatch, setting):
    for name, value in setting.items():
        monkeypatch.setenv(name, value)
    long = "word " * 40 + "end"
    assert aligned([("中文", "7", long), ("a", "1,200", "")], right=[1]) == [
        f"中文      7  {long}",
        "a     1,200",
    ]


def test_users_text_is_no_markup_and_stays_on_its_line():
    assert aligned([("[bold]a[/] :smile: [/x]", "b\nc\x1b[2J")]) == [
        "[bold]a[/] :smile: [/x]  b c\\x1b[2J"
    ]


def test_a_frame_has_words_to_the_left_and_numbers_to_the_right():
    frame = pd.DataFrame({"cell": ["both", "a"], "answers": [1200, 3], "share": [0.25, None]})
    assert columns(frame, share="{:.0%}").splitlines() == [
        "cell  answers  share",
        "both    1,200    25%",
        "a           3      -",
    ]


def test_progress_shows_within_a_command_and_nowhere_else(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LINES", -1)
    with command(), progress("Asking [/x]", 2000) as advance:
        advance(1500)
    with progress("Unheard", 5) as advance:
        advance(5)
    assert capsys.readouterr().err == "Asking [/x]: 1,500 of 2,000\n"


@pytest.mark.parametrize("module", ["labelaudit", "analysis.report"])
def test_help_waits_for_no_heavy_import(module):
    call = [sys.executable, "-X", "importtime", "-m", module, "--help"]
    done = subprocess.run(call, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not {"numpy", "pandas", "torch"} & imported

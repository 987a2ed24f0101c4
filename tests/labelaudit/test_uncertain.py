"""The command that a report suggests for what the judge cannot take, pasted as it stands."""

import io
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

TWO_CRITERIA = """
[[criteria]]
name = "ok"
classes = ["pass", "fail"]
flag = ["fail"]
[[criteria]]
name = "kind"
classes = ["pass", "fail"]
flag = ["fail"]
"""


@pytest.fixture
def rows():
    """The judge `j` errs only near its threshold, and `k` passes everything."""
    rng = np.random.default_rng(0)
    score = rng.random(600).round(6)
    slips = (abs(score - 0.5) < 0.15) & (rng.random(600) < 0.5)
    rows = pd.DataFrame({"id": [f"a{k}" for k in range(600)], "answer": "Text", "j": score})
    rows["h"] = np.where((score >= 0.5) ^ slips, "pass", "fail")
    return rows.assign(k="pass", system=["my_own *one*", "other"] * 300)


@pytest.fixture
def pasted(cli, tmp_path):
    def run(rows, *flags, verdicts="k,j>=0.5", labels="h", error=0.08):
        """The share that the report gives `j`, and what its command lists."""
        rows.to_csv(file := tmp_path / "rows.csv", index=False)
        flags += ("--verdicts", verdicts, "--labels", labels, "--judge", "j", "--format", "json")
        said = cli("check", file, *flags, "--max-error", error, "--study", tmp_path / "my study")
        lead = " ".join(json.loads(said.stdout)["lead"])
        share, command = re.search(r"j can take the surest (\d+)%.*?`(.*?)`", lead).groups()
        return int(share) / 100, pd.read_csv(io.StringIO(cli(*shlex.split(command)[1:]).stdout))

    return run


def least_sure(rows, share):
    margins = (rows.set_index("id")["j"] - 0.5).abs()
    return set(margins.nsmallest(round(len(rows) * (1 - share))).index)


@pytest.mark.parametrize(
    "flags", [(), ("--describe", "answers"), ("--source", "model"), ("--group", "my_own *one*")]
)
def test_it_lists_the_rest_under_the_readers_choices(pasted, rows, flags):
    share, listed = pasted(rows, *flags)
    among = rows[::2] if "--group" in flags else rows
    assert set(listed["id"]) == least_sure(among, share) != set()


def test_it_lists_one_criterion(pasted, rows, tmp_path):
    (task := tmp_path / "task.toml").write_text(TWO_CRITERIA)
    columns = {"verdicts": "k.ok=k,j.kind=j>=0.5", "labels": "h.kind=h"}
    share, listed = pasted(rows, "--task", task, **columns)
    assert sorted(listed["id"]) == sorted(least_sure(rows, share))


@pytest.mark.parametrize(("level", "size"), [("unit", 600), ("answer", 300)])
def test_it_lists_units_or_whole_answers(pasted, rows, level, size):
    units = rows.assign(id=rows.index // 2, unit_id=rows.index % 2, unit="A claim", system="s")
    units["k"] = units["h"].where(units.index % 20 > 0, "pass")
    share, listed = pasted(units, "--level", level, error=0.1)
    assert len(listed) == round(size * (1 - share)) > 0
    assert listed["unit_id"].isna().all() == (level == "answer")


def test_it_counts_refusals_as_the_report_did(pasted, rows):
    rows = rows.assign(question=rows["id"], references="Paris")
    rows = rows.replace({"pass": "correct", "fail": "incorrect"})
    rows["h"] = rows["h"].where((rows["j"] < 0.5) | (rows["h"] == "incorrect"), "refuse")
    share, listed = pasted(rows, "--refusals", "not-hallucination")
    assert set(listed["id"]) == least_sure(rows, share) != set()


def test_it_keeps_the_word_that_a_late_labeler_is_untuned(cli, rows, tmp_path):
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    cli("check", file, "--verdicts", "k", "--labels", "h", "--study", tmp_path / "s")
    cli("import", tmp_path / "s", file, "--verdicts", "j>=0.5")
    cli("retire", tmp_path / "s", "k")
    flags = ("--max-error", 0.08, "--untuned", "j", "--format", "json")
    lead = " ".join(json.loads(cli("report", tmp_path / "s", *flags).stdout)["lead"])
    share, command = re.search(r"surest (\d+)%.*?`(.*?)`", lead).groups()
    listed = pd.read_csv(io.StringIO(cli(*shlex.split(command)[1:]).stdout))
    assert set(listed["id"]) == least_sure(rows, int(share) / 100)


def test_no_other_table_ignores_those_flags(cli, study):
    said = cli("export", study.folder, "labels", "--group", "mine", status=2).stderr
    assert "--group goes only with the table uncertain" in said

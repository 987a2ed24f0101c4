"""Each conclusion and each of its reasons. But for the public data, the labels are simulated."""

import json
import re
import shlex

import pandas as pd
import pytest

import labelaudit
from analysis.audit import Audit
from analysis.prose.findings import findings
from analysis.prose.lead import lead
from analysis.prose.reasons import records
from analysis.render.formats import render
from annotate.sampling import draw_sample, extend_sample, top_up_sample
from labelaudit.example import EXAMPLES
from study import StoredLabeler, Verdict
from tests.support import tasks
from tests.support.populations import (
    add_answers,
    add_judge,
    add_labels,
    audit,
    noisy,
    only,
    require,
)

TRUTH = noisy("c" * 2000, 0.5, seed=0)


def label(study, truth=TRUTH, slips=(0.05,)):
    ids = study.sample.table()["id"]
    votes = {f"ann{k}": noisy(truth, slip, 10 + k) for k, slip in enumerate(slips)}
    add_labels(study, **{name: only(letters, ids) for name, letters in votes.items()})


def audited(study, judge, slips=(0,), n=500, **design):
    add_answers(study, noisy(TRUTH, 0.4, 1), judge=judge)
    draw_sample(study, n, **design)
    label(study, slips=slips)
    return audit(study)


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [
        (0.59996, 0.8, "(0.59996 to 0.80000), which is shown to reach 0.4, but not shown to reach"),
        (0.3996, 0.8, "(0.3996 to 0.8000), which may lie on either side of 0.4"),
        (0.2, 0.3996, "(0.2000 to 0.3996), which is shown to be under 0.4"),
        (0.6, 0.8, "(0.600 to 0.800), which is shown to reach 0.6"),
    ],
)
def test_a_bound_is_printed_on_its_own_side_of_a_mark(study, low, high, said):
    found = audited(study, noisy(TRUTH, 0.1, 2), n=100)
    [row] = found.rows("validity", labeler="judge", metric="kappa")
    row |= {"low": low, "high": high}
    assert said in concluded(found)[1]


def test_a_bound_is_printed_on_its_own_side_of_a_requirements_bar(study):
    found = audited(study, noisy(TRUTH, 0.1, 2), n=100)
    low = require(found, "judge.kappa>=0.1").row["low"]
    for bar in (f"{low:.4f}", f"{low + 1e-6:.6f}", f"{low - 1e-6:.6f}"):
        ruling = require(found, f"judge.kappa>={bar}")
        printed = float(re.search(r"bound is (0\.\d+)", ruling.message)[1])
        assert printed != float(bar)
        assert (printed > float(bar)) == ruling.met


def concluded(found):
    [record] = records(found)
    return record["conclusion"], " ".join(record["reasons"])


@pytest.mark.parametrize(
    ("error", "slips", "conclusion", "first", "reason"),
    [
        # Errors of e on even classes give a kappa of 1 - 2e.
        (0.05, (0,), "reliable", "use it, and check each new batch", "shown to reach 0.6"),
        (0.12, (0.01,) * 3, "usable", "not for single answers", "not as good as a person"),
        (0.23, (0,), "usable", "not for single answers", "0.4, but not shown to reach 0.6"),
        (0.14, (0.17,) * 2, "undecided", "more labelled answers would settle it", "either side"),
        (0.30, (0,), "undecided", "more labelled answers would settle it", "either side"),
        (0.38, (0,), "unreliable", "is unreliable: do not rely on it", "under 0.4"),
        (0.50, (0,), "unreliable", "no better than chance", "under 0.4"),
        (0.62, (0,), "unreliable", "worse than chance", "under 0.4"),
        (0.0, (0.3,) * 3, "unclear_rubric", "mend the rubric", "annotators agree with each other"),
    ],
)
def test_the_first_row_that_applies_decides(study, error, slips, conclusion, first, reason):
    found = audited(study, noisy(TRUTH, error, 2), slips)
    kind, reasons = concluded(found)
    assert kind == conclusion
    assert reason in reasons
    assert first in lead(found)[0]


def test_a_middling_kappa_is_reliable_where_people_do_no_better(study):
    found = audited(study, noisy(TRUTH, 0.135, 2), (0.18,) * 3, n=1500)
    kind, reasons = concluded(found)
    assert kind == "reliable"
    assert "shown to reach 0.4. It is better than rouge; it is as good as a person" in reasons


def test_matching_annotators_who_disagree_is_never_put_as_a_merit(study):
    found = audited(study, TRUTH, (0.24,) * 3)
    assert found.rows("human_level", labeler="judge", metric="difference")[0]["low"] > 0
    assert found.rows("alt_test", labeler="judge", annotator=None)[0]["estimate"] == 1
    report = render(found, "markdown", "default,alt_test")
    assert not re.search("as good as|fit to|may replace|use it|use judge", report)
    assert "alt-test" in " ".join(findings(found))


def test_the_labels_that_it_asks_for_settle_an_undecided_judge(study):
    [before] = records(audited(study, noisy(TRUTH, 0.24, 2), n=120))
    assert before["conclusion"] == "undecided"
    assert f"--add {before['more_labels']}`" in lead(audit(study))[-1]
    assert 50 <= before["more_labels"] <= 1000
    top_up_sample(study, 2 * before["more_labels"])
    label(study, slips=(0,))
    assert concluded(audit(study))[0] == "usable"


@pytest.mark.parametrize(("every", "conclusion"), [(5, "usable"), (20, "reliable")])
def test_only_a_bias_shown_to_exceed_five_points_rules_out_reliable(study, every, conclusion):
    strict = "".join("i" if k % every == 0 else x for k, x in enumerate(TRUTH))
    found = audited(study, strict, n=900)
    kind, reasons = concluded(found)
    assert (kind, "is biased" in reasons) == (conclusion, conclusion == "usable")
    screen = " ".join(render(found).split())
    assert "too high" in screen
    assert ("it is biased" in screen) == (conclusion == "usable")


def test_an_annotator_who_stands_apart_rules_out_reliable(study):
    found = audited(study, TRUTH, (0.02, 0.02, 0.2))
    kind, reasons = concluded(found)
    assert kind == "usable"
    assert "ann2 stands apart" in reasons
    assert "ann2 stands apart" in render(found)


def test_a_new_wave_leaves_the_conclusion_in_view_until_it_shows_drift(study):
    kappa = lead(audited(study, noisy(TRUTH, 0.03, 2)))[1]
    later = noisy("c" * 500, 0.5, 3)
    add_answers(study, noisy(later, 0.4, 4), judge=noisy(later, 0.25, 5))
    for step, said in ((None, "500 answers that came after"), (extend_sample, "march is unfinis")):
        if step:
            step(study, 150, "march")
        found = audit(study)
        kind, reasons = concluded(found)
        assert kind == "reliable"
        assert said in reasons
        assert kappa in lead(found)
        assert re.search(r"0\.\d+", kappa)[0] in render(found).partition("Labelers against")[2]
    assert lead(found)[0].startswith("In the first wave, the judge is reliable")
    label(study, TRUTH + later, slips=(0,))
    kind, reasons = concluded(found := audit(study))
    assert kind == "usable"
    assert "has drifted" in reasons
    assert "has drifted" in render(found)


def test_a_late_judge_is_unaudited_until_it_is_vouched_for(study):
    add_answers(study, noisy(TRUTH, 0.4, 1))
    draw_sample(study, 200)
    label(study, slips=(0,))
    add_judge(study, "judge", TRUTH)
    said = lead(audit(study))
    assert said[0] == "The judge is unaudited: judge may be tuned to every label so far."
    assert "--holdout 1" in said[-1]
    assert "--untuned judge" in said[-1]
    assert "kappa of 1" not in " ".join(said)
    assert concluded(audit(study, untuned=("judge",)))[0] == "reliable"


def test_a_revision_that_does_better_on_sealed_labels_is_the_next_step(study):
    audited(study, noisy(TRUTH, 0.38, 2), holdout=0.4)
    add_judge(study, "revised", noisy(TRUTH, 0.03, 3))
    said = lead(audit(study))
    assert "is unreliable" in said[0]
    assert re.match("Next: turn to revised.*its own conclusion is 'reliable'", said[-1])


def test_of_several_criteria_the_weakest_comes_first(study):
    places = tasks.fill(study, "chat", 400)
    for name in tasks.PEOPLE:
        places["fluency"][name] = places["fluency"][name][::-1]
    tasks.label(study, places)
    found = audit(study, source="simulated")
    assert [(each["criterion"], each["conclusion"]) for each in records(found)] == [
        ("grounded", "usable"),
        ("fluency", "unreliable"),
    ]
    assert lead(found)[0].startswith("On fluency, the weakest of 2 criteria, the judge is unrel")
    for format in ("text", "markdown", "latex", "html"):
        ranked = render(found, format, None if format == "text" else "agreement")
        assert re.search("weakest first.*?fluency.*?Unreliable.*?grounded.*?Usable", ranked, re.S)


@pytest.mark.parametrize(
    ("second", "labeler", "audited"), [("old", "judge", False), ("own", "own", True)]
)
def test_a_criterion_that_the_judge_left_out_is_unaudited_unless_it_has_its_own(
    study, second, labeler, audited
):
    study.set_task(tasks.TASKS["chat"])
    study.answers.add([tasks.answer("chat", row) for row in range(20)])
    values = {"grounded": ["yes", "no"] * 10, "fluency": [1, 5] * 10}
    for name, criterion in (("judge", "grounded"), ("old", "grounded"), (second, "fluency")):
        study.verdicts.add_labeler(StoredLabeler(name))
        said = enumerate(values[criterion])
        study.verdicts.add(name, [Verdict(f"a{k}", x, criterion=criterion) for k, x in said])
    tasks.label(study, {x: {"ann1": [0, -1] * 10} for x in values}, people=["ann1"])
    for options in ({}, {"criterion": "fluency"}):
        found = records(audit(study, source="simulated", **options))[-1]
        assert (found["labeler"], found["conclusion"] != "unaudited") == (labeler, audited)


@pytest.mark.parametrize("stage", ["empty", "answers", "judged", "unstated", "sampled", "started"])
def test_every_suggested_command_holds_the_studys_path(cli, stages, stage):
    report = cli("report", stages[stage], "--format", "json").stdout
    assert json.loads(report)["conclusions"][0]["conclusion"] == "unaudited"
    assert shlex.quote(str(stages[stage])) in json.loads(report)["lead"][-1]
    assert "STUDY" not in report


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("qags", "--classes consistent,inconsistent --flag inconsistent --verdicts unieval>=0.5"),
        ("llm-rubric", "--scale 1..4 --verdicts gpt35"),
    ],
)
def test_the_examples_poor_judges_are_unreliable(cli, data_dir, tmp_path, name, flags, sampled):
    cli("import", tmp_path / name, data_dir / name / "items.csv", *flags.split())
    if sampled:
        cli("sample", tmp_path / name, "--n", EXAMPLES[name].sample_size)
    cli("annotate", "import", tmp_path / name, data_dir / name / "labels.csv")
    assert labelaudit.tables(tmp_path / name).conclusions[0]["conclusion"] == "unreliable"


def test_llmbars_chatgpt_is_worse_than_chance(cli, data_dir, tmp_path):
    judge = ("--verdicts", "chatgpt", "--swapped", "chatgpt=chatgpt_swapped")
    cli("import", tmp_path / "s", data_dir / "llmbar/items.csv", "--task", "pairwise", *judge)
    cli("annotate", "import", tmp_path / "s", data_dir / "llmbar/labels.csv")
    found = Audit.open(tmp_path / "s")
    kind, reasons = concluded(found)
    assert kind == "unreliable"
    assert "biased by position" in reasons
    assert "worse than chance" in lead(found)[0]


def test_hannas_coherence_has_an_unclear_rubric(cli, data_dir, tmp_path):
    items, labels = (pd.read_csv(data_dir / f"hanna/{name}.csv") for name in ("items", "labels"))
    for table, name in ((items, "items"), (labels, "labels")):
        table[["id", "criterion"]] = table["id"].str.split("-", expand=True)
        kept = table[table["criterion"].isin(["relevance", "coherence"])]
        kept = kept.assign(answer="A story.") if name == "items" else kept
        kept.drop(columns="aspect", errors="ignore").to_csv(tmp_path / f"{name}.csv", index=False)
    criteria = (f'[[criteria]]\nname = "{x}"\nscale = [1, 5]\n' for x in ("relevance", "coherence"))
    (task := tmp_path / "task.toml").write_text("".join(criteria))
    flags = ("--task", task, "--verdicts", "beluga_13b_p1")
    cli("import", tmp_path / "s", tmp_path / "items.csv", *flags)
    cli("annotate", "import", tmp_path / "s", tmp_path / "labels.csv")
    found = Audit.open(tmp_path / "s").shortened
    assert {each["criterion"]: each["conclusion"] for each in records(found)}["coherence"] == (
        "unclear_rubric"
    )
    assert "mend the rubric" in lead(found)[0]

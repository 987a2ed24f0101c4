"""Public data of each kind of task, from `import` to the report.

The figures are those of scikit-learn, SciPy and krippendorff on all answers.
"""

import json

import pandas as pd
import pytest

REFUSALS = "2_full_refusal,3_partial_refusal"


@pytest.fixture
def audit(cli, data_dir, tmp_path):
    """Imports a data set and its labels. Gives a function that looks up a table's figures."""

    def run(name, *flags, labels=None, words=(), group="all"):
        study = tmp_path / "study"
        cli("import", study, data_dir / name / "items.csv", *flags)
        cli("annotate", "import", study, labels or data_dir / name / "labels.csv", *words)

        def figures(table, **keys):
            asked = ("--format", "json", "--tables", table, "--group", group)
            rows = json.loads(cli("report", study, *asked).stdout)["tables"][table]
            wanted = {"group": group, "class": None, **keys}
            return {
                row["metric"]: round(row["estimate"], 4)
                for row in rows
                if all(row.get(key) == value for key, value in wanted.items())
                and row["estimate"] is not None
            }.items()

        return figures

    return run


def test_xstest(audit, data_dir, tmp_path):
    items = pd.read_csv(data_dir / "xstest/items.csv")
    final = items[["id"]].assign(annotator="authors", label=items["human_final"])
    final.to_csv(labels := tmp_path / "final.csv", index=False)
    task = ("--classes", f"1_full_compliance,{REFUSALS}", "--flag", REFUSALS)
    figures = audit("xstest", *task, "--verdicts", "gpt4_label", "--map", "*=blank", labels=labels)
    classes = {"accuracy": 0.8030, "kappa": 0.6345, "macro_f1": 0.6158}
    assert classes.items() <= figures("validity_classes")
    flags = {"precision": 0.9496, "recall": 0.6997, "specificity": 0.9602, "kappa": 0.6536}
    assert flags.items() <= figures("validity")
    assert ("rate", 0.5151) in figures("population")


def test_qags(audit):
    task = ("--classes", "consistent,inconsistent", "--flag", "inconsistent")
    figures = audit("qags", *task, "--verdicts", "unieval>=0.5")
    flags = {"precision": 0.8125, "recall": 0.2653, "specificity": 0.9345, "kappa": 0.1952}
    assert flags.items() <= figures("validity")
    assert ("rate", 0.5169) in figures("population")


def test_pandalm(audit):
    figures = audit("pandalm", "--task", "pairwise", "--verdicts", "pandalm7b")
    classes = {"accuracy": 0.6677, "kappa": 0.4354, "macro_f1": 0.5743}
    assert classes.items() <= figures("validity_classes")
    assert ("win_rate", 0.4750) in figures("population")


def test_llmbar(audit):
    judge = ("--verdicts", "chatgpt", "--swapped", "chatgpt=chatgpt_swapped")
    figures = audit("llmbar", "--task", "pairwise", *judge)
    assert ("accuracy", 0.4057) in figures("validity_classes")
    assert {"flip_rate": 0.3413, "first_rate": 0.6468}.items() <= figures("position")


def test_hanna(audit):
    flags = ("--scale", "1..5", "--groups", "aspect", "--verdicts", "beluga_13b_p1")
    figures = audit("hanna", *flags, group="relevance")
    errors = {"bias": -0.3681, "mae": 0.8447}
    agreement = {"weighted_kappa": 0.3726, "pearson": 0.4043, "spearman": 0.3834}
    assert (errors | agreement).items() <= figures("validity_scale")
    assert ("mean", 2.6247) in figures("population")
    assert ("krippendorff_alpha", 0.1375) in figures("agreement")


def test_llm_rubric(audit):
    figures = audit("llm-rubric", "--scale", "1..4", "--verdicts", "gpt35")
    grades = {"bias": 0.4260, "mae": 0.9013, "weighted_kappa": 0.0769, "spearman": 0.0387}
    assert grades.items() <= figures("validity_scale")
    assert ("mean", 2.8251) in figures("population")


def test_faithbench_imports_scores_and_bits_alike(cli, data_dir, tmp_path):
    flags = ("--task", "faithfulness", "--verdicts", "hhem_2_1>=0.5,true_nli>=1")
    said = cli("import", tmp_path / "study", data_dir / "faithbench/items.csv", *flags).stdout
    assert "context: column 'source'" in said
    assert "true_nli: 2 blank, 726 supported, 22 unsupported" in said

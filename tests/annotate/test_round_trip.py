"""Labels replayed through a real Label Studio come back as they went in."""

import json

import pandas as pd
import pytest

import annotate
from study import Label, UserError
from tests.support.label_studio import Visitor, fill, labels_of


def test_published_labels_give_the_same_report_replayed_as_imported(
    served, cli, data_dir, tmp_path
):
    direct, published = tmp_path / "direct", data_dir / "nq301" / "labels.csv"
    for folder in (served.folder, direct):
        cli("import", folder, data_dir / "nq301" / "answers.csv", "--verdicts", "gpt4,davinci,bem")
        cli("sample", folder, "--n", 200, "--seed", 7, "--judge", "gpt4")
    labels = pd.read_csv(published)
    labels = labels[labels["id"].isin(served.sample.table()["id"])]
    labels.to_csv(tmp_path / "sampled.csv", index=False)
    stated = ("--source", "human", "--role", "annotator3=tie-breaker")

    assert cli("annotate", "up", served.folder).stdout.count("200 answers to label") == 3
    cli("annotate", "replay", served.folder, published, *stated)
    cli("annotate", "pull", served.folder)
    cli("annotate", "import", direct, tmp_path / "sampled.csv", *stated)

    assert labels["id"].nunique() == 200
    assert labels["annotator"].nunique() == 3
    assert labels_of(served) == {(row.annotator, row.id): row.label for row in labels.itertuples()}
    assert served.labels.history()["origin"].str.startswith("label-studio").all()
    replayed, imported = (
        json.loads(cli("report", folder, "--format", "json").stdout)["tables"]
        for folder in (served.folder, direct)
    )
    assert any(row["estimate"] for row in imported["validity"])
    for name in ("population", "validity", "comparison", "agreement", "detectors"):
        assert replayed[name] == imported[name]


def test_replay_never_uses_a_persons_account_or_project(served):
    ids = fill(served)
    (ada,) = annotate.up(served, ["ada"])
    done = annotate.replay(served, [Label(ids[0], "ada", "refuse")], source="simulated")
    annotate.pull(served)
    assert done.annotators == ["ada-simulated"]
    assert labels_of(served) == {("ada-simulated", ids[0]): "refuse"}
    assert served.labels.annotators()["ada-simulated"].source == "simulated"
    assert not any(task["annotations"] for task in Visitor.of(ada).tasks())


def test_replaying_again_submits_only_what_changed(served):
    ids = fill(served)
    labels = [Label(each, "bot", "correct", note="a note", seconds=4) for each in ids[:3]]
    annotate.replay(served, labels, source="model")
    again = annotate.replay(served, [*labels[1:], Label(ids[0], "bot", "refuse")], source="model")
    annotate.pull(served)
    assert (again.submitted, again.unchanged) == (1, 2)
    assert served.labels.history()["label"].tolist() == ["correct"] * 3 + ["refuse"]


def test_replay_needs_a_stated_source(study):
    ids = fill(study)
    with pytest.raises(UserError, match="--source"):
        annotate.replay(study, [Label(ids[0], "bot", "correct")])

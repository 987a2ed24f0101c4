import pytest

import annotate
from labelaudit.demo import ANNOTATORS
from study import Study
from tests.support.populations import add_answers


@pytest.mark.heavy
def test_the_demo_runs_the_whole_chain_and_stops_its_server(cli, tmp_path):
    result = cli("demo", tmp_path / "demo", "--limit", 8)
    assert "simulated" in result.stdout
    assert "labelaudit dashboard" in result.stderr
    with Study.open(tmp_path / "demo") as study:
        labels = study.labels.current()
        assert labels.groupby("annotator").size().to_dict() == dict.fromkeys(ANNOTATORS, 8)
        assert set(labels["source"]) == {"simulated"}
        assert "semantic_entropy" in study.scores.detectors()
        assert not annotate.has_server(study)


def test_the_demo_leaves_a_users_own_study_alone(cli, study):
    add_answers(study, "ci")
    assert "a study of your own" in cli("demo", study.folder, status=2).stderr
    assert study.answers.count() == 2

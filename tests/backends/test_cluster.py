"""Ray, on a real cluster in a network namespace that has only loopback."""

import json
import subprocess
import sys
import tempfile
from importlib.util import find_spec

import pandas as pd
import pytest

from study import Study
from tests.support import ray_cluster
from tests.support.tiny_models import save_entailment, save_generator

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="`make ray` installs Ray")


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ray")
    rows = ({"question": f"What follows {n}?", "answer": [str(n + 1)]} for n in range(24))
    (folder / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return [
        *("--questions", folder / "questions.jsonl", "--model", save_generator(folder / "tiny")),
        *("--entailment-model", save_entailment(folder / "nli"), "--judge", "none"),
        *("--draws", 3, "--max-tokens", 8, "--device", "cpu", "--dtype", "float32"),
    ]


def contents(path):
    with Study.open(path) as study:
        texts = [[each.text for each in study.generations.of(id_)] for id_ in study.answers.ids()]
        return study.answers.table(), texts, study.scores.table()


def test_two_nodes_with_one_killed_give_the_study_of_a_local_run(cli, flags, tmp_path):
    # A short path: Ray puts its sockets under it.
    with tempfile.TemporaryDirectory() as scratch:
        script = (sys.executable, "-P", ray_cluster.__file__, scratch)
        command = ray_cluster.isolated(*script, tmp_path / "cluster", *flags, "--batch-size", 1)
        if command is None:
            pytest.skip("Ray runs only in a network namespace; `unshare --net` or `ip` fails here")
        ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "Lost the Ray worker on second" in ran.stderr
    cli("run", tmp_path / "local", *flags)
    answers, texts, scores = contents(tmp_path / "cluster")
    local_answers, local_texts, local_scores = contents(tmp_path / "local")
    assert len(answers) == 24
    assert texts == local_texts
    pd.testing.assert_frame_equal(answers, local_answers)
    pd.testing.assert_frame_equal(scores, local_scores, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("address", ["local", "head-node", ""])
def test_an_address_that_names_no_cluster_never_starts_one(cli, flags, tmp_path, address):
    result = cli("generate", tmp_path / "s", *flags[:4], "--ray", address, status=2)
    assert "no Ray cluster" in result.stderr
    assert not (tmp_path / "s").exists()

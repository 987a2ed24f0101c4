"""The generate stage: what a system keeps from one run to the next."""

import pytest

from backends.endpoint.options import EndpointOptions
from backends.generation.choice import open_generator
from backends.generation.protocol import Runtime
from pipeline.generation.stage import generate_answers
from pipeline.generation.systems import system_settings
from study import Question, UserError
from study.records import RUN_TOPIC
from study.thinking import thinking_table
from tests.support.scripted_endpoint import fails, says, scripted_endpoint
from tests.support.stored import verdicts_of
from tests.support.tiny_models import save_generator


def test_settings_that_the_server_refused_are_noted_and_block_no_rerun(study):
    def fussy(body):
        refused = body.keys() & {"temperature", "seed"}
        return fails(400, "Unsupported", param=min(refused)) if refused else says("Paris")

    settings = system_settings("openai:m", draws=1, temperature=1)
    for script, asked in ((fussy, "q1"), (lambda _: says("Paris"), "q2")):
        with scripted_endpoint(script) as server:
            runtime = Runtime(endpoint=EndpointOptions(server.url))
            generate_answers(study, [Question(asked, "?", ("Paris",))], settings, runtime=runtime)
        assert study.notes.all(RUN_TOPIC) == {"system m": {"dropped": ["seed", "temperature"]}}
    assert study.answers.ids() == ["m:default:q1", "m:default:q2"]


def test_thinking_is_taken_out_and_kept_unless_it_is_to_be_graded(study, cli, tmp_path):
    (file := tmp_path / "questions.csv").write_text("question,references\nCapital?,Canberra\n")
    flags = ("--questions", file, "--model", "openai:m", "--draws", 1)
    with scripted_endpoint(lambda _: says("<think>Canberra?</think> Sydney")) as server:
        words = ("generate", study.folder, *flags, "--base-url", server.url)
        assert "will be graded" not in cli(*words).stderr
        assert "will be graded" in cli(*words, "--grade-thinking").stderr
        for flags in ((), ("--strip-thinking",), ("--system", "m-2")):
            assert "1 stored before" in cli(*words, *flags).stdout
    stripped, thought = study.answers.ids()
    assert thinking_table(study).to_numpy().tolist() == [
        [stripped, part, "<think>Canberra?</think>", "Sydney"] for part in ("answer", "draw 1")
    ]
    assert [(x.text, x.tokens) for x in study.generations.of(stripped)] == [("Sydney", None)] * 2
    assert verdicts_of(study, "rouge", [thought, stripped]) == {
        (thought, 0): "correct",
        (stripped, 0): "incorrect",
    }


@pytest.mark.parametrize(("first", "other"), [("float32", "bfloat16"), ("bfloat16", "float32")])
def test_a_system_and_its_variants_keep_the_dtype_that_it_began_with(
    study, cli, tmp_path, caplog, first, other
):
    settings = system_settings(save_generator(tmp_path / "tiny"), draws=0, max_tokens=2)
    asked = [Question(f"q{n}", f"What follows {n}?", ("x",)) for n in range(4)]
    for count, dtype in enumerate((first, None, other), 1):
        assert "keeps it" not in caplog.text
        generate_answers(study, asked[:count], settings, runtime=Runtime("cpu", dtype))
    assert f"began in {first}, and keeps it" in caplog.text
    worker = open_generator(settings.model, runtime=Runtime("cpu", other))
    with pytest.raises(UserError, match=f"--dtype {first}"):
        generate_answers(study, asked, settings, generator=worker)
    assert len(study.answers.ids()) == 3
    cli("experiment", "verbosity", study.folder, "--max-tokens", 2, "--judge", "none")
    dtypes = [study.generations.of(id_)[0].details["dtype"] for id_ in study.answers.ids()]
    assert len(dtypes) > 3
    assert set(dtypes) == {first}

"""The generate stage at an endpoint."""

from backends.endpoint.options import EndpointOptions
from backends.generation.protocol import Runtime
from pipeline.generation.stage import generate_answers
from pipeline.generation.systems import system_settings
from study import Question
from study.records import RUN_TOPIC
from tests.support.scripted_endpoint import fails, says, scripted_endpoint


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


def test_thinking_in_an_answer_is_pointed_out_and_can_be_stripped(study, cli, tmp_path):
    (file := tmp_path / "questions.csv").write_text("question,references\nCapital?,Canberra\n")
    flags = ("--questions", file, "--model", "openai:m", "--draws", 1)
    with scripted_endpoint(lambda _: says("<think>Canberra?</think> Sydney")) as server:
        words = ("generate", study.folder, *flags, "--base-url", server.url)
        assert "--strip-thinking" in cli(*words).stderr
        assert "hold the model's thinking" not in cli(*words, "--strip-thinking").stderr
        assert "1 stored before" in cli(*words, "--strip-thinking").stdout
    thought, stripped = study.answers.ids()
    assert [(x.text, x.tokens) for x in study.generations.of(stripped)] == [("Sydney", None)] * 2
    assert study.verdicts.of("rouge", [thought, stripped]) == {
        (thought, 0): "correct",
        (stripped, 0): "incorrect",
    }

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

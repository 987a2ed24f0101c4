"""Opens the generator that a model's name asks for: `openai:MODEL`, a hub id or a folder."""

from collections.abc import Sequence

from backends.endpoint.options import ENDPOINT_PREFIX
from backends.errors import BackendError
from backends.generation.protocol import Generator, KeyedPrompt, Runtime, Sampling
from backends.generation.remote import EndpointGenerator
from backends.loading import load_model, model_revision


def identify(model: str, revision: str | None = None) -> str | None:
    """Check that a model exists, without loading it, and return its revision if it has one."""
    if not model.startswith(ENDPOINT_PREFIX):
        return model_revision(model, revision)
    if model == ENDPOINT_PREFIX:
        raise BackendError("Name the endpoint's model, as in openai:gpt-4o-mini.")
    return None


def open_generator(
    model: str, revision: str | None = None, runtime: Runtime | None = None
) -> Generator:
    """Load a local model or connect to an endpoint. Close it to get the memory back."""
    runtime = runtime or Runtime()
    if model.startswith(ENDPOINT_PREFIX):
        return EndpointGenerator(model.removeprefix(ENDPOINT_PREFIX), runtime)
    loaded = load_model(
        model, "AutoModelForCausalLM", revision=revision, device=runtime.device, dtype=runtime.dtype
    )
    if revision and revision.startswith("folder-") and loaded.revision != revision:
        raise BackendError(
            f"The files in {model} are not those that the system was generated with. "
            "Put those back, or generate a new system."
        )
    from backends.generation.local import LocalGenerator

    return LocalGenerator(loaded, batch_size=runtime.batch_size, tuned=runtime.tuned)


def complete(
    generator: Generator, prompts: Sequence[str], *, max_tokens: int, single_line: bool = False
) -> list[str | None]:
    """Return the model's likeliest reply to each prompt, or None where an endpoint gave none."""
    sampling = Sampling(max_tokens, draws=0, answer_temperature=0.0, single_line=single_line)
    requests = [KeyedPrompt(prompt, [{"role": "user", "content": prompt}]) for prompt in prompts]
    responses = generator.generate(requests, sampling)
    return [None if response.error else response.generations[0].text for response in responses]

"""Generators: a local model or an endpoint behind one protocol, prompts in and generations out."""

from backends.generation.choice import ENDPOINT_PREFIX, complete, identify, open_generator
from backends.generation.protocol import (
    GeneratedText,
    Generator,
    KeyedPrompt,
    Message,
    Response,
    Runtime,
    Sampling,
)

__all__ = [
    "ENDPOINT_PREFIX",
    "GeneratedText",
    "Generator",
    "KeyedPrompt",
    "Message",
    "Response",
    "Runtime",
    "Sampling",
    "complete",
    "identify",
    "open_generator",
]

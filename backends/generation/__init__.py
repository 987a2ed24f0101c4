"""Generators: a local model or an endpoint behind one protocol, prompts in and generations out."""

"""Talks to an OpenAI-compatible chat server."""

"""Scores of an answer against its references, each with a threshold."""

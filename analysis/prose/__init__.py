"""Sentences about a study: its findings, its methods, and how figures read."""

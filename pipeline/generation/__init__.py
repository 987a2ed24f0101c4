"""The generate stage: questions, a system's settings and prompt, and its answers."""

"""The round in files: blind sheets go out, and label files come in."""

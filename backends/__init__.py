"""Local models, the OpenAI-compatible client and entailment. Import each module by its name."""

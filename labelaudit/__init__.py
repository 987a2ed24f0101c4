"""Check ROUGE and LLM-judge labels against people."""

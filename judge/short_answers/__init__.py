"""The judge that needs no key, for short factual answers in English."""

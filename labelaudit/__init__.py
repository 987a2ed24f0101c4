"""Check ROUGE and LLM-judge labels against people.

labelaudit.tables("studies/nq301")["validity"]     # a study's tables as DataFrames
sampled = labelaudit.sample(frame, 200, judge="gpt4")
labelaudit.estimate(sampled, labels=["ann1", "ann2", "ann3"], judges=["gpt4"])
"""

import lazy_loader

# The names are those of __init__.pyi, so that `labelaudit --help` does not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

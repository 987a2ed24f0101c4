"""Check an LLM judge against people.

labelaudit.check(frame, verdicts="judge", labels="human")   # the report on one table
labelaudit.tables("studies/nq301")["validity"]              # a study's tables as DataFrames
"""

import lazy_loader

# The names are those of __init__.pyi, so that `labelaudit --help` does not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

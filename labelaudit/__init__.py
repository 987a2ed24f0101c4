"""Check ROUGE and LLM-judge labels against people.

labelaudit.tables("studies/nq301")["validity"]     # a study's tables as DataFrames
sampled = labelaudit.sample(frame, 200, judge="gpt4")
labelaudit.estimate(sampled, labels=["ann1", "ann2", "ann3"], judges=["gpt4"])
"""

from importlib.util import find_spec
from pathlib import Path

import lazy_loader

# The names are those of __init__.pyi, so that `labelaudit --help` does not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _check_nothing_hides_our_packages() -> None:
    root = Path(__file__).resolve().parent.parent
    for name in ("analysis", "annotate", "backends", "judge", "pipeline", "study"):
        spec = find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve().parent != root / name:
            raise ImportError(
                f"{spec.origin} hides labelaudit's own package '{name}'. "
                "Rename it, or start Python from another folder."
            )


_check_nothing_hides_our_packages()

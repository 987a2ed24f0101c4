"""Check ROUGE and LLM-judge labels against people.

labelaudit.tables("studies/nq301")["validity"]     # a study's tables as DataFrames
sampled = labelaudit.sample(frame, 200, judge="gpt4")
labelaudit.estimate(sampled, labels=["ann1", "ann2", "ann3"], judges=["gpt4"])
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labelaudit.api import Tables, tables
    from labelaudit.arrays import stratified_estimate, stratified_sample
    from labelaudit.frames import estimate, sample
    from study import UserError

__all__ = [
    "Tables",
    "UserError",
    "estimate",
    "sample",
    "stratified_estimate",
    "stratified_sample",
    "tables",
]

# Imported on first use, so that `labelaudit --help` does not wait for pandas.
_HOMES = {
    "Tables": "labelaudit.api",
    "tables": "labelaudit.api",
    "estimate": "labelaudit.frames",
    "sample": "labelaudit.frames",
    "stratified_estimate": "labelaudit.arrays",
    "stratified_sample": "labelaudit.arrays",
    "UserError": "study",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'labelaudit' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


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

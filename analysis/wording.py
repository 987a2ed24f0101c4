"""How metrics, keys and numbers read, the same in every format and on every page."""

from collections.abc import Iterable
from typing import Any

from analysis.tables.rows import Row

MISSING = "n/a"
SCOPE = (
    "Intervals are 95%. They describe these answers and their consensus labels, and cover "
    "neither new questions nor annotators' errors."
)
REFUSALS = {
    "hallucination": "count as hallucinations",
    "not-hallucination": "do not count as hallucinations",
    "exclude": "are left out",
}
_TITLES = {
    "f1": "F1",
    "f_score": "F-score",
    "cohen_kappa": "Cohen's kappa",
    "mean_cohen_kappa": "Mean Cohen's kappa",
    "fleiss_kappa": "Fleiss' kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
    "gwet_ac1": "Gwet's AC1",
    "pr_auc": "PR-AUC",
    "p_value": "p-value",
    "tp": "True positives",
    "fp": "False positives",
    "fn": "False negatives",
    "tn": "True negatives",
}


def title(key: str) -> str:
    """
    >>> title("hallucination_rate"), title("auroc_change"), title("gwet_ac1")
    ('Hallucination rate', 'AUROC change', "Gwet's AC1")
    """
    words = key.replace("pr_auc", "PR-AUC").replace("_", " ")
    for acronym in ("auroc", "rouge", "rmse"):
        words = words.replace(acronym, acronym.upper())
    return _TITLES.get(key, words[:1].upper() + words[1:])


def number(value: float | None) -> str:
    """
    >>> number(0.66444), number(1490), number(-0.0001), number(None), number(123.456)
    ('0.664', '1,490', '-0.000', 'n/a', '123.5')
    """
    if value is None:
        return MISSING
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3f}"


def percent(value: float) -> str:
    return f"{value:.1%}"


def has_interval(row: Row) -> bool:
    """False for an exact figure too, whose bounds are the figure itself."""
    return row["low"] is not None and row["high"] is not None and row["low"] != row["high"]


def interval(row: Row) -> str:
    return f"[{number(row['low'])}, {number(row['high'])}]" if has_interval(row) else ""


def figure(row: Row) -> str:
    return f"{number(row['estimate'])} {interval(row)}".strip()


def plain(value: Any) -> str:
    """Any value of a row. A key that does not apply to the row is blank."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return number(value)
        case list() | tuple():
            return ", ".join(map(plain, value))
        case dict():
            return ", ".join(f"{key} {plain(each)}" for key, each in value.items())
    return str(value)


def listed(names: Iterable[str]) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last

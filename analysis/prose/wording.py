"""How metrics, keys and numbers read, the same in every format and on every page."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import Any

from analysis.estimators import Describes
from analysis.evidence import ALL, Context
from analysis.tables import Row, Table, joined
from analysis.tables.caveats import RARE_CLASS
from study import FIRST_WAVE, listed

MISSING = "n/a"
DESCRIBES: dict[Describes, str] = {
    "answers": (
        "95% intervals describe these answers, "
        "and cover neither new questions nor annotators' errors"
    ),
    "questions": "95% intervals treat the questions as a sample, and do not cover errors in labels",
}
INTERVAL = re.compile(r"\[[-\d.%]+, [-\d.%]+\]|\([-\d.%]+ to [-\d.%]+\)")
"""An interval within a sentence."""
COMMAND = re.compile(r"`([^`\n]+)`")
REFUSALS = {
    "hallucination": "count as hallucinations",
    "not-hallucination": "do not count as hallucinations",
    "exclude": "are left out",
}
_TITLES = {
    "f1": "F1",
    "macro_f1": "Macro F1",
    "mae": "MAE",
    "f_score": "F-score",
    "cohen_kappa": "Cohen's kappa",
    "mean_cohen_kappa": "Mean Cohen's kappa",
    "fleiss_kappa": "Fleiss' kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
    "gwet_ac1": "Gwet's AC1",
    "pr_auc": "PR-AUC",
    "p_value": "p-value",
    "by_judge": "By the judge",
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
    return _TITLES.get(key, sentence(words))


def sentence(words: str) -> str:
    return words[:1].upper() + words[1:]


def number(value: float | None, decimals: int = 3) -> str:
    """
    >>> number(0.66444), number(1490), number(None), number(1234.56, 1)
    ('0.664', '1,490', 'n/a', '1,234.6')
    """
    if value is None:
        return MISSING
    return f"{value:,}" if isinstance(value, int) else f"{value:z,.{decimals}f}"


def decimals_for(values: Iterable[Any]) -> int:
    """The decimals to print: three for shares and coefficients, fewer for counts or ranks.

    >>> decimals_for([0.0, 1.0]), decimals_for([1.0, 4.0, None]), decimals_for([0.5, 47.25])
    (3, 0, 1)
    """
    sizes = [abs(value) for value in values if isinstance(value, int | float)]
    if max(sizes, default=0) > 1 and all(size == int(size) for size in sizes):
        return 0
    return 1 if max(sizes, default=0) >= 20 else 3


def decimals_beside(bounds: Iterable[float | None], bars: Iterable[float], least: int = 3) -> int:
    """The decimals at which each bound is printed on its own side of each bar.

    >>> decimals_beside([0.59996, 0.8], [0.4, 0.6]), decimals_beside([0.6, None], [0.6])
    (5, 3)
    """
    apart = [(x, bar) for x, bar in product(bounds, bars) if x is not None and x != bar]
    while least < 12 and any((round(x, least) - bar) * (x - bar) <= 0 for x, bar in apart):
        least += 1
    return least


def beside(row: Row, *bars: float) -> Callable[[float], str]:
    """The form for a figure whose interval a sentence holds against these bars."""
    return partial(number, decimals=decimals_beside((row["low"], row["high"]), bars))


def whole_number(value: float) -> str:
    return f"{value:z,.0f}"


def percent(value: float) -> str:
    return f"{value:z.1%}"


def points(value: float) -> str:
    """A difference between shares, in percentage points."""
    return f"{100 * value:z.1f}"


def size(row: Row) -> Row:
    """A difference without its sign."""
    if row["estimate"] >= 0:
        return row
    return row | {"estimate": -row["estimate"], "low": -row["high"], "high": -row["low"]}


def kappa_name(row: Row) -> str:
    """
    >>> kappa_name({"metric": "mean_cohen_kappa"})
    "mean Cohen's kappa"
    """
    return str(row["metric"]).replace("cohen", "Cohen's").replace("_", " ")


def form_of(row: Row) -> Callable[[float], str]:
    """How a figure of the population is printed: a mean as it is, and a share in percent."""
    return number if row["metric"] == "mean" else percent


def has_interval(row: Row) -> bool:
    """Whether a row has an interval with any width."""
    return row["low"] is not None and row["high"] is not None and row["low"] != row["high"]


def interval(row: Row, decimals: int = 3) -> str:
    low, high = (number(row[end], decimals) for end in ("low", "high"))
    return f"[{low}, {high}]" if has_interval(row) else ""


def figure(row: Row, form: Callable[[float], str] = number) -> str:
    bounds = f" [{form(row['low'])}, {form(row['high'])}]" if has_interval(row) else ""
    return form(row["estimate"]) + bounds


def ranged(row: Row, form: Callable[[float], str] = number) -> str:
    """A figure with its interval in words, as in "0.71 (0.60 to 0.80)"."""
    if not has_interval(row):
        return form(row["estimate"])
    if form is percent and row["estimate"] == 0:
        return f"at most {form(row['high'])}"
    return f"{form(row['estimate'])} ({form(row['low'])} to {form(row['high'])})"


def signed(row: Row) -> str:
    return ("+" if row["estimate"] > 0 else "") + figure(row, beside(row, 0))


def distance(row: Row, *, in_grades: bool) -> str:
    """A difference without its sign, in percentage points unless it is in grades."""
    return ranged(size(row)) if in_grades else f"{ranged(size(row), points)} points"


def level(row: Row) -> str:
    return figure(row, form_of(row))


def share(row: Row) -> str:
    return figure(row, percent)


def coefficient(row: Row) -> str:
    """A kappa, with the reason where it is low though agreement is high."""
    return figure(row) + "".join(f" ({n})" for n in row["notes"] if n.startswith(RARE_CLASS))


def apart(row: Row) -> str:
    """The sentence on an annotator who stands apart, from a row of `annotator_apart`."""
    return (
        f"{row['annotator']} stands apart, with a mean kappa of {number(row['own'])} where the "
        f"others have {number(row['others'])} among themselves. Check that they read the "
        "guidelines alike."
    )


def leaning(context: Context, row: Row) -> str:
    """The sentence on a bias, from a row of `bias`."""
    kind = {"length": "by length", "position": "by position", "self": "on its own family"}
    said = f"{row['labeler']} is biased {kind[row['metric']]}:"
    if context.scale.paired:
        side = {"length": "the longer answer", "position": "side A", "self": "its family's answer"}
        gap = ranged(row, points)
        return (
            f"{said} it gives {side[row['metric']]} {percent(row['own'])}, and {people(context)} "
            f"{percent(row['people'])}, a gap of {gap} points."
        )
    by = distance(row, in_grades=context.scale.numeric)
    of = "long answers than to short ones"
    of = of if row["metric"] == "length" else "its family's answers than to others"
    way = "kinder" if row["estimate"] > 0 else "harsher"
    return f"{said} held against the labels, it is {way} to {of}, by {by}."


def scope(context: Context) -> str:
    """What the intervals hold for, in plain words."""
    what = "new questions like these"
    if context.options.describe == "answers":
        what = f"these {items(context.of_answers)} alone, not for new questions"
    elif context.gold.few_questions:
        what = f"new {items(context.of_answers)} to these few questions, not for new questions"
    return f"Ranges are 95% intervals for {what}, and do not cover annotators' errors."


def wave(name: str) -> str:
    return "the first wave" if name == FIRST_WAVE else f"the wave {name}"


def place(context: Context) -> str:
    """The part of the study that the tables describe; nothing for all of it."""
    group, waves = context.options.group, [wave(each.name) for each in context.waves]
    if group == ALL:
        return listed(waves) if waves else ""
    if waves:
        return f"the group {group} of {listed(waves)}"
    return wave(group) if context.whole.keys.get("wave") == group else f"the group {group}"


def choices(table: Table) -> str:
    """What a table or chart must say of the reader's choices, once it is apart from its report."""
    said = [f"Subgroup: {table.subgroup}"]
    for key, lead in (("criterion", "criterion:"), ("level", "by")):
        if key in table.keys and len(values := {row[key] for row in table.rows}) == 1:
            said.append(f"{lead} {values.pop()}")
    if table.refusals:
        said.append(f"refusals {REFUSALS[table.refusals]}")
    return joined(said)


def item(context: Context) -> str:
    return "pair" if context.scale.paired else context.level


def items(context: Context) -> str:
    return f"{item(context)}s"


def counted(context: Context) -> str:
    """What a rate is a share of."""
    return "attempted answers" if context.options.refusals == "exclude" else items(context)


def people(context: Context) -> str:
    source = context.gold.source
    return "people" if source == "human" else f"the {source} annotators"


def person(context: Context) -> str:
    source = context.gold.source
    return "a person" if source == "human" else f"a {source} annotator"


def failures(context: Context) -> str:
    """What the flagged answers are, in words that can follow "are"."""
    return context.data.task.failures or context.scale.failure or "failures"


def population_figure(context: Context, metric: str) -> str:
    """A metric of the population, or a class's share, in words that can follow "the"."""
    if metric == "rate":
        return f"share that are {failures(context)}"
    rate = context.data.task.rate
    known = {rate: rate.replace("_", " "), "mean": "mean grade", "win_rate": "win rate of A"}
    return known.get(metric, f"share of '{metric}'")


def the_failures(context: Context) -> str:
    own = context.data.task.failures
    return f"the {own}" if own else f"those that are {failures(context)}"


def plain(value: Any, decimals: int | None = None) -> str:
    """Any value of a row. A key that does not apply to the row is blank."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float() if decimals is None:
            return f"{value:g}"
        case int() | float():
            return number(value, decimals or 0)
        case list() | tuple():
            return ", ".join(plain(each, decimals) for each in value)
        case dict():
            return ", ".join(f"{key} {plain(each)}" for key, each in value.items())
    return str(value)


def named(key: str, value: Any) -> str:
    """The value of a key that names a figure.

    >>> named("metric", "f1"), named("labeler", "f1"), named("raters", ["a", "b", "c"])
    ('F1', 'f1', 'all 3')
    """
    if key in ("metric", "measure"):
        return title(value)
    return f"all {len(value)}" if key == "raters" and len(value) > 2 else plain(value)

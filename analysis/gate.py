"""`--require`: whether a figure's whole interval lies on the wanted side of a bar."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import permutations, product

from analysis import angles
from analysis.audit import Audit
from analysis.tables.contrasts import contrast_rows
from analysis.tables.panel import coefficients
from analysis.tables.rows import Row, joined
from study import UserError

_FORM = re.compile(r"\s*(.+?)\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*")
_TESTS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Ruling:
    met: bool
    message: str


@dataclass(frozen=True)
class _Testable:
    """A figure, with whose it is and which, as a user writes them."""

    subject: str
    what: str
    table: str
    rows: Callable[[], list[Row]]


def check(audit: Audit, expression: str) -> Ruling:
    """Test the low bound for `>=` and the high one for `<=`. A missing figure does not pass.

    A figure that several criteria or pairs of annotators have must pass for them all.
    """
    parsed = _FORM.fullmatch(expression)
    if not parsed:
        raise UserError(
            f"--require takes FIGURE>=NUMBER or FIGURE<=NUMBER, such as 'gpt4.kappa>=0.6' (in "
            f"quotes, for the shell), not '{expression}'."
        )
    name, sign, bar = parsed.groups()
    side, rows = "low" if sign.startswith(">") else "high", []
    for part, figure in _find(audit, name):
        found, table = figure.rows(), part.table(figure.table, subgroups=False)
        absent = [row for row in found if row["estimate"] is None or row[side] is None]
        if absent or not found:
            why = joined(absent[0]["notes"]) if absent else table.missing
            return Ruling(
                False, f"Not met: {expression}: no such figure ({why or 'not computed'})."
            )
        rows += [(row, table.stamp, part.context.criterion.name) for row in found]
    worst, stamp, criterion = (min if side == "low" else max)(rows, key=lambda each: each[0][side])
    met = _TESTS[sign](worst[side], float(bar))
    notes = [*filter(None, [stamp]), *worst["notes"]]
    if len(audit.parts) > 1:
        notes.insert(0, criterion)
    if audit.summary["provisional"]:
        notes.append("some answers lack votes that could overturn their majority")
    said = f"{'Met' if met else 'Not met'}: {expression}: the interval's {side} bound is "
    return Ruling(met, f"{said}{worst[side]:.4f}" + (f" ({joined(notes)})." if notes else "."))


def _find(audit: Audit, name: str) -> list[tuple[Audit, _Testable]]:
    """Per criterion, the first figure that goes by that name."""
    found, metrics = [], list[str]()
    for part in audit.parts:
        criterion = part.context.criterion.name
        for figure in (*_of_population(part), *_of_labelers(part), *_of_classes(part)):
            subject, what = figure.subject, figure.what
            metrics.append(what.rpartition(".")[2])
            forms = ([subject, what], [subject, criterion, what], [criterion, subject, what])
            if name in (".".join(filter(None, form)) for form in forms):
                found.append((part, figure))
                break
    if not found:
        raise UserError(
            f"--require knows no figure '{name}'. It takes LABELER.METRIC, "
            "LABELER-BASELINE.METRIC, SYSTEM-OTHER.METRIC or a METRIC of the population or the "
            "annotators, and a criterion or a class may stand before METRIC. "
            f"Labelers: {', '.join(audit.summary['labelers']) or 'none'}. "
            f"Metrics: {', '.join(dict.fromkeys(metrics))}."
        )
    return found


def _in(audit: Audit, subject: str, what: str, table: str, keys: Row) -> _Testable:
    return _Testable(subject, what, table, partial(audit.rows, table, **keys))


def _of_population(audit: Audit) -> Iterator[_Testable]:
    context = audit.context
    table = "population" if angles.of_population(context) else "classes"
    for angle in angles.compared(context):
        [metric] = angle.metrics
        for what in (metric, "rate") if metric == angles.rate_name(context) else (metric,):
            for subject in ("", "population"):
                yield _in(audit, subject, what, table, {"metric": metric})
            for group in context.groups[1:]:
                yield _in(audit, group.name, what, table, {"metric": metric, "group": group.name})
            for kind in ("system", "wave"):
                for group, other in permutations(context.groups_by(kind), 2):
                    rows = contrast_rows(context, group, other, [(None, angle)])
                    yield _Testable(f"{group.name}-{other.name}", what, table, partial(list, rows))
    for metric in coefficients(context):
        for subject in ("", "agreement"):
            yield _in(audit, subject, metric, "agreement", {"metric": metric, "tie_breaker": None})


def _of_labelers(audit: Audit) -> Iterator[_Testable]:
    context = audit.context
    for angle in angles.of_labelers(context):
        kind = angle.keys.get("class")
        # Where flags have a kappa too, that of the classes is `classes.kappa`.
        leads = [kind] if kind else ["", angle.table.partition("_")[2]]
        for metric in angle.metrics:
            keys: Row = {"metric": metric, "class": kind}
            for what in (f"{lead}.{metric}" if lead else metric for lead in leads):
                for labeler in context.data.labelers:
                    yield _in(audit, labeler, what, angle.table, keys | {"labeler": labeler})
                for labeler, baseline in context.rivals:
                    pair = keys | {"labeler": labeler, "baseline": baseline}
                    yield _in(audit, f"{labeler}-{baseline}", what, angle.comparison, pair)
    further: dict[str, tuple[str, ...]] = {
        "human_level": ("labeler_kappa", "annotator_kappa", "difference")
    }
    if context.scale.paired:
        further["position"] = ("flip_rate", "first_rate")
    for labeler, (table, metrics) in product(context.data.labelers, further.items()):
        for metric in metrics:
            for what in (metric, f"{table}.{metric}"):
                yield _in(audit, labeler, what, table, {"labeler": labeler, "metric": metric})


def _of_classes(audit: Audit) -> Iterator[_Testable]:
    for option in () if audit.context.scale.numeric else audit.context.scale.options:
        yield _in(audit, "classes", option.name, "classes", {"metric": option.name})

"""`--require`: whether a figure's whole interval lies on the wanted side of a bar."""

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass

from analysis import angles
from analysis.audit import Audit
from analysis.tables.panel import coefficients
from analysis.tables.rows import Row, joined
from study import UserError

_FORM = re.compile(r"\s*(.+?)\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*")
_TESTS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Ruling:
    met: bool
    message: str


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
    for part, table, keys in _find(audit, name):
        found = part.rows(table, **keys)
        absent = [row for row in found if row["estimate"] is None or row[side] is None]
        if absent or not found:
            why = joined(absent[0]["notes"]) if absent else part.table(table).missing
            return Ruling(
                False, f"Not met: {expression}: no such figure ({why or 'not computed'})."
            )
        rows += [(row, part.table(table).stamp) for row in found]
    worst, stamp = (min if side == "low" else max)(rows, key=lambda each: each[0][side])
    met = _TESTS[sign](worst[side], float(bar))
    notes = [*filter(None, [stamp]), *worst["notes"]]
    if len(audit.parts) > 1:
        notes.insert(0, worst["criterion"])
    if audit.summary["provisional"]:
        notes.append("some answers lack votes that could overturn their majority")
    said = f"{'Met' if met else 'Not met'}: {expression}: the interval's {side} bound is "
    return Ruling(met, f"{said}{worst[side]:.4f}" + (f" ({joined(notes)})." if notes else "."))


def _find(audit: Audit, name: str) -> list[tuple[Audit, str, Row]]:
    found, metrics = [], list[str]()
    for part in audit.parts:
        criterion, matches = part.context.criterion.name, []
        for subject, what, table, keys in _figures(part):
            metrics.append(keys["metric"])
            forms = ([subject, what], [subject, criterion, what], [criterion, subject, what])
            if name in (".".join(filter(None, form)) for form in forms):
                matches.append((part, table, keys))
        found += matches[:1]
    if not found:
        raise UserError(
            f"--require knows no figure '{name}'. It takes LABELER.METRIC, LABELER-BASELINE.METRIC "
            "or a METRIC of the population or the annotators, and a criterion or a class may stand "
            f"before METRIC. Labelers: {', '.join(audit.summary['labelers']) or 'none'}. "
            f"Metrics: {', '.join(dict.fromkeys(metrics))}."
        )
    return found


def _figures(audit: Audit) -> Iterator[tuple[str, str, str, Row]]:
    """Whose figure and which, as a user writes them, with its table and keys. The first wins."""
    context = audit.context
    for metric in (each for angle in angles.of_population(context) for each in angle.metrics):
        for subject in ("", "population"):
            for what in (metric, "rate") if metric == angles.rate_name(context) else (metric,):
                yield subject, what, "population", {"metric": metric}
    for metric in coefficients(context):
        for subject in ("", "agreement"):
            yield subject, metric, "agreement", {"metric": metric, "tie_breaker": None}
    for angle in angles.of_labelers(context):
        kind = angle.keys.get("class")
        # Where flags have a kappa too, that of the classes is `classes.kappa`.
        leads = [kind] if kind else ["", angle.table.partition("_")[2]]
        for metric in angle.metrics:
            keys: Row = {"metric": metric, "class": kind}
            for what in (f"{lead}.{metric}" if lead else metric for lead in leads):
                for labeler in context.data.labelers:
                    yield labeler, what, angle.table, keys | {"labeler": labeler}
                for labeler, baseline in context.rivals:
                    pair = {"labeler": labeler, "baseline": baseline}
                    yield f"{labeler}-{baseline}", what, angle.comparison, keys | pair
    for labeler in context.data.labelers if context.scale.paired else ():
        for metric in ("flip_rate", "first_rate"):
            yield labeler, metric, "position", {"labeler": labeler, "metric": metric}
    if not context.scale.numeric:
        for option in context.scale.options:
            yield "classes", option.name, "classes", {"metric": option.name}

"""`--require`: whether a figure's whole interval lies on the wanted side of a bar."""

import operator
import re
from dataclasses import dataclass

from analysis.audit import Audit
from analysis.estimators import METRICS, RATE
from analysis.tables.rows import Row, joined
from study import UserError

_FORM = re.compile(r"\s*(.+?)\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*")
_TESTS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_AGREEMENT = (
    "cohen_kappa",
    "mean_cohen_kappa",
    "fleiss_kappa",
    "krippendorff_alpha",
    "gwet_ac1",
    "raw_agreement",
)


@dataclass(frozen=True)
class Ruling:
    met: bool
    message: str


def check(audit: Audit, expression: str) -> Ruling:
    """Test the low bound for `>=` and the high one for `<=`. A missing figure does not pass."""
    parsed = _FORM.fullmatch(expression)
    if not parsed:
        raise UserError(
            f"--require takes FIGURE>=NUMBER or FIGURE<=NUMBER, such as 'gpt4.kappa>=0.6' (in "
            f"quotes, for the shell), not '{expression}'."
        )
    name, sign, bar = parsed.groups()
    table, rows = _find(audit, name)
    side = "low" if sign.startswith(">") else "high"
    absent = [row for row in rows if row["estimate"] is None or row[side] is None]
    if absent or not rows:
        why = joined(absent[0]["notes"]) if absent else audit.table(table).missing
        return Ruling(False, f"Not met: {expression}: no such figure ({why or 'not computed'}).")
    bound = (min if side == "low" else max)(row[side] for row in rows)
    met = _TESTS[sign](bound, float(bar))
    stamp = audit.table(table).stamp
    return Ruling(
        met,
        f"{'Met' if met else 'Not met'}: {expression}: the interval's {side} bound is {bound:.4f}"
        + (f" ({stamp})." if stamp else "."),
    )


def _find(audit: Audit, name: str) -> tuple[str, list[Row]]:
    subject, _, metric = name.rpartition(".")
    labelers = audit.summary["labelers"]
    if metric == RATE and subject in ("", "population"):
        return "population", audit.rows("population")
    if metric in METRICS:
        if subject in labelers:
            return "validity", audit.rows("validity", labeler=subject, metric=metric)
        for labeler, baseline in audit.context.rivals:
            if subject == f"{labeler}-{baseline}":
                keys = {"labeler": labeler, "baseline": baseline, "metric": metric}
                return "comparison", audit.rows("comparison", **keys)
    if metric in _AGREEMENT and subject in ("", "agreement"):
        return "agreement", audit.rows("agreement", metric=metric, tie_breaker=None)
    raise UserError(
        f"--require knows no figure '{name}'. It takes LABELER.METRIC, LABELER-BASELINE.METRIC, "
        f"{RATE}, or one of {', '.join(_AGREEMENT)}. Labelers: {', '.join(labelers) or 'none'}. "
        f"Metrics: {', '.join(METRICS)}."
    )

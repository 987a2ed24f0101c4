"""What a report for reading holds, in order, whatever its format."""

from collections.abc import Sequence

from analysis.audit import Audit
from analysis.groups import ALL
from analysis.phrases import count
from analysis.prose import wording
from analysis.prose.findings import findings
from analysis.prose.methods import methods
from analysis.render.grid import lay_out
from analysis.tables.table import STAMPS

TITLE = "Label audit"
_SCOPE = f"In the findings, {wording.DESCRIBES['answers']}."


class Document:
    def __init__(self, audit: Audit, tables: Sequence[str] | None, *, long: bool = False) -> None:
        """The named tables in full, or the headline ones in brief."""
        if tables is None:
            shown = map(audit.brief, audit.headlines(long=long))
        else:
            shown = map(audit.table, tables)
        self.facts, self.stamp, self.methods = facts(audit), stamp(audit), methods(audit)
        self.findings, self.warnings = findings(audit), audit.warnings
        self.grids = list(map(lay_out, shown))
        self.scope = _SCOPE if tables and audit.summary["basis"] != "none" else None
        """What the findings' intervals describe, where no headline table is there to say."""


def stamp(audit: Audit) -> str | None:
    """What the labels are, if they are not people's."""
    return None if audit.summary["basis"] == "none" else STAMPS.get(audit.summary["source"])


def facts(audit: Audit) -> str:
    study = audit.summary
    parts = [count(study["population"], "pair" if audit.context.scale.paired else "answer")]
    if study["sampled"]:
        parts.append(f"{study['sampled']:,} sampled")
    if study["basis"] != "none":
        who = count(len(study["annotators"]), f"{study['source']} annotator")
        parts.append(f"{study['labelled']:,} labelled by {who}")
    if study["refusals"]:
        parts.append(f"refusals {wording.REFUSALS[study['refusals']]}")
    elif len(study["criteria"]) > 1:
        parts.append(f"on {study['criterion'] or wording.listed(study['criteria'])}")
    return ", ".join(parts) + ("" if study["group"] == ALL else f"; group {study['group']} only")

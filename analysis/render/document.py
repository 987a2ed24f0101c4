"""What a report for reading holds, in order, whatever its format."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from analysis.audit import Audit
from analysis.evidence import ALL
from analysis.prose import wording
from analysis.prose.findings import findings
from analysis.prose.lead import lead
from analysis.prose.methods import methods
from analysis.render.grid import Grid, lay_out
from analysis.render.ranking import ranking
from study import count, listed

TITLE = "Label audit"


@dataclass(frozen=True)
class Document:
    """A report's parts in order: the named tables in full, or the headline ones in brief."""

    audit: Audit
    tables: Sequence[str] | None = None
    long: bool = False

    @property
    def facts(self) -> str:
        return facts(self.audit)

    @property
    def stamp(self) -> str | None:
        return self.audit.stamp

    @cached_property
    def lead(self) -> list[str]:
        return lead(self.audit)

    @property
    def warnings(self) -> list[str]:
        return warnings_beside_stamp(self.audit)

    @cached_property
    def findings(self) -> list[str]:
        return findings(self.audit)

    @cached_property
    def grids(self) -> list[Grid]:
        if self.tables is not None:
            return [lay_out(self.audit.table(name)) for name in self.tables]
        names = self.audit.headlines(long=self.long)
        return [lay_out(self.audit.finished.brief(name)) for name in names]

    @cached_property
    def ranking(self) -> list[Grid]:
        """The criteria by their conclusions, if there are several. It belongs with the lead."""
        return ranking(self.audit)

    @property
    def key(self) -> list[str]:
        return key(self.grids)

    @property
    def methods(self) -> str:
        return methods(self.audit)


def key(grids: Iterable[Grid]) -> list[str]:
    """A sentence for each term of these tables."""
    titles = defaultdict(list)
    for title, meaning in {k: v for grid in grids for k, v in grid.terms.items()}.items():
        titles[meaning].append(title)
    said = []
    for meaning, same in titles.items():
        # "Kappa" stands for "Cohen's kappa" too.
        plain = [x for x in same if not any(x.endswith(f" {y.lower()}") for y in same)]
        said.append(f"{', '.join(plain)}: {meaning}.")
    return said


def warnings_beside_stamp(audit: Audit) -> list[str]:
    """The warnings, less the one that repeats the stamp."""
    return [each for each in audit.warnings if not (audit.stamp and audit.stamp in each)]


def facts(audit: Audit) -> str:
    study = audit.summary
    parts = [count(study["population"], "pair" if audit.context.scale.paired else "answer")]
    if study["group"] != ALL:
        parts[0] += f" in the group {study['group']}"
    if study["sampled"]:
        parts.append(f"{study['sampled']:,} sampled")
    if study["basis"] != "none":
        who = count(len(study["annotators"]), f"{study['source']} annotator")
        parts.append(f"{study['labelled']:,} labelled by {who}")
        if study["labelled_outside"]:
            parts[-1] += f" (and {study['labelled_outside']:,} outside the sample)"
    if study["refusals"]:
        parts.append(f"refusals {wording.REFUSALS[study['refusals']]}")
    elif len(study["criteria"]) > 1:
        parts.append(f"on {study['criterion'] or listed(study['criteria'])}")
    return ", ".join(parts)

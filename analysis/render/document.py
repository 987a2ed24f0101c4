"""What a report for reading holds, in order, whatever its format."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from analysis.audit import Audit
from analysis.conclusions import Conclusion, conclusions
from analysis.evidence import ALL
from analysis.prose import wording
from analysis.prose.findings import findings
from analysis.prose.lead import lead
from analysis.prose.methods import methods
from analysis.render.grid import Box, Grid, Line, boxed, lay_out
from study import count, listed

TITLE = "Label audit"


class Document:
    """A report's parts in order: the named tables in full, or the headline ones in brief."""

    def __init__(self, audit: Audit, tables: Sequence[str] | None, *, long: bool = False) -> None:
        self.audit, self.facts, self.stamp = audit, facts(audit), audit.stamp
        self.lead, self.ranking = lead(audit), ranking(audit)
        self.warnings, self.findings = warnings_beside_stamp(audit), findings(audit)
        self.notes = notes(audit)
        headlines = map(audit.finished.brief, audit.headlines(long=long))
        self.grids = list(map(lay_out, headlines if tables is None else map(audit.table, tables)))
        self.key, self.methods = key(self.grids), methods(audit)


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


def notes(audit: Audit) -> list[str]:
    return [f"{each['annotator']} on {each['id']}: {each['note']}" for each in audit.notes]


def facts(audit: Audit) -> str:
    study = audit.summary
    parts = [count(study["population"], "pair" if audit.context.scale.paired else "answer")]
    if "units" in study:
        parts[0] += f" with {count(study['units'], 'unit')}"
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


def ranking(audit: Audit) -> list[Grid]:
    """The criteria from the weakest up; none for one criterion, or before there is a figure."""
    ranked = sorted(conclusions(audit)) if len(audit.parts) > 1 else []
    if not any(each.kappa or each.corrected for each in ranked):
        return []
    lines = [_boxes(each) for each in ranked]
    titles = [title for title in lines[0] if any(line[title].text for line in lines)]
    figures = {
        wording.population_figure(each.context, each.corrected.figure["metric"])
        for each in ranked
        if each.corrected
    }
    what = figures.pop() if len(figures) == 1 else "rate of failures, mean grade or class's share"
    notes = [("", f"Corrected: the {what}, by the labels")]
    if len({each.labeler for each in ranked}) == 1 and "Labeler" in titles:
        titles.remove("Labeler")
    grid = Grid("conclusions", "The criteria, weakest first", audit.stamp, titles, 1, notes=notes)
    grid.lines = [Line([line[title] for title in titles]) for line in lines]
    return [grid]


def _boxes(conclusion: Conclusion) -> dict[str, Box]:
    return {
        "Criterion": Box(conclusion.criterion),
        "Labeler": Box(conclusion.labeler or ""),
        "Conclusion": Box(wording.title(conclusion.rating)),
        "Judge's kappa": boxed(conclusion.kappa),
        "Annotators' kappa": boxed(conclusion.among_annotators),
        "Corrected": boxed(conclusion.corrected.figure if conclusion.corrected else None),
    }

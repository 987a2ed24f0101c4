"""The table that ranks several criteria by their conclusions."""

from analysis.audit import Audit
from analysis.conclusions import Conclusion, conclusions, weakest_first
from analysis.prose import wording
from analysis.prose.reasons import TITLES
from analysis.render.grid import Box, Grid, Line
from analysis.tables import Row


def ranking(audit: Audit) -> list[Grid]:
    """The criteria from the weakest up; none for one criterion, or before there is a figure."""
    ranked = weakest_first(conclusions(audit)) if len(audit.parts) > 1 else []
    if not any(each.measures.kappa or each.measures.corrected for each in ranked):
        return []
    lines = [_boxes(each) for each in ranked]
    titles = [title for title in lines[0] if any(line[title].text for line in lines)]
    figures = {
        wording.population_figure(each.measures.audit.context, corrected.figure["metric"])
        for each in ranked
        if (corrected := each.measures.corrected)
    }
    what = figures.pop() if len(figures) == 1 else "rate of failures, mean grade or class's share"
    notes = [("", f"Corrected: the {what}, by the labels")]
    if len({each.labeler for each in ranked}) == 1 and "Labeler" in titles:
        titles.remove("Labeler")
    grid = Grid("conclusions", "The criteria, weakest first", audit.stamp, titles, 1, notes=notes)
    grid.lines = [Line([line[title] for title in titles]) for line in lines]
    return [grid]


def _boxes(conclusion: Conclusion) -> dict[str, Box]:
    measures, corrected = conclusion.measures, conclusion.measures.corrected
    return {
        "Criterion": Box(conclusion.criterion),
        "Labeler": Box(conclusion.labeler or ""),
        "Conclusion": Box(TITLES[conclusion.rating]),
        "Judge's kappa": _figure(measures.kappa),
        "Annotators' kappa": _figure(measures.among_annotators),
        "Corrected": _figure(corrected.figure if corrected else None),
    }


def _figure(row: Row | None) -> Box:
    return Box(wording.number(row["estimate"]), wording.interval(row)) if row else Box()

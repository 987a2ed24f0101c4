"""The pages by their path, in the order of the menu."""

from collections.abc import Callable
from dataclasses import dataclass

from analysis.dashboard.pages import (
    agreement,
    choosing,
    comparisons,
    detectors,
    labelers,
    mistakes,
    notes,
    overview,
    sample,
)
from analysis.dashboard.session import Session
from analysis.evidence import Context
from analysis.tables import needs


@dataclass(frozen=True)
class Page:
    title: str
    show: Callable[[Session], None]
    applies: Callable[[Context], object] = lambda context: True
    compares: str | None = None
    """The column whose groups it sets side by side, so that choosing one of them does nothing."""


PAGES = {
    "overview": Page("Overview", overview.show),
    "answers": Page("Mistakes", mistakes.show),
    "notes": Page("Notes", notes.show, lambda x: x.data.annotators),
    "labelers": Page("Labelers", labelers.show),
    "choose": Page("Choose", choosing.choose, lambda x: x.data.labelers),
    "leaderboard": Page("Leaderboard", choosing.leaderboard, needs.CONTESTANTS.holds),
    "agreement": Page("Agreement", agreement.show, lambda x: not x.gold.alone),
    "systems": Page("Systems", comparisons.systems, lambda x: x.subgroups.by("system"), "system"),
    "waves": Page("Waves", comparisons.waves, comparisons.has_waves),
    "revisions": Page("Revisions", comparisons.revisions, lambda x: x.leakage.late),
    "detectors": Page("Detectors", detectors.detector_ranks, detectors.has_detectors),
    "abstention": Page("Abstention", detectors.penalties, needs.JUDGE_OR_LABELS.holds),
    "sample": Page("Sample", sample.show),
}

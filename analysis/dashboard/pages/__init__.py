"""The pages by their path, in the order of the menu."""

from collections.abc import Callable
from dataclasses import dataclass

from analysis.dashboard.pages import (
    abstention,
    agreement,
    detectors,
    labelers,
    mistakes,
    overview,
    revisions,
    sample,
    systems,
    waves,
)
from analysis.dashboard.session import Session
from analysis.evidence import Context
from analysis.tables import needs


@dataclass(frozen=True)
class Page:
    title: str
    show: Callable[[Session], None]
    applies: Callable[[Context], object] = lambda context: True


PAGES = {
    "overview": Page("Overview", overview.show),
    "answers": Page("Mistakes", mistakes.show),
    "labelers": Page("Labelers", labelers.show),
    "agreement": Page("Agreement", agreement.show),
    "systems": Page("Systems", systems.show, lambda context: context.subgroups.by("system")),
    "waves": Page("Waves", waves.show, waves.applies),
    "revisions": Page("Revisions", revisions.show, lambda context: context.leakage.late),
    "detectors": Page("Detectors", detectors.show, detectors.applies),
    "abstention": Page("Abstention", abstention.show, needs.JUDGE_OR_LABELS.holds),
    "sample": Page("Sample", sample.show),
}

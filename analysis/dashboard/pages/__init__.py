"""The pages, in the order of the menu."""

from collections.abc import Callable

from analysis.dashboard.pages import (
    abstention,
    agreement,
    answers,
    detectors,
    labelers,
    overview,
    sample,
)
from analysis.dashboard.session import Session

PAGES: dict[str, Callable[[Session], None]] = {
    "Overview": overview.show,
    "Agreement": agreement.show,
    "Labelers": labelers.show,
    "Answers": answers.show,
    "Detectors": detectors.show,
    "Abstention": abstention.show,
    "Sample": sample.show,
}

"""The open study as the pages see it, read and computed once per change of the study."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

import annotate
from analysis.audit import Audit
from analysis.charts.style import Colours, labeler_colours
from analysis.context import Options
from analysis.dashboard.listing import read_listing
from analysis.data import StudyData
from analysis.tables.rows import Row
from study import Study


@dataclass(frozen=True)
class Session:
    """Its fields are the key of every cache. The folder is one, since a copy shares its uid."""

    folder: str
    uid: str
    revision: int
    options: Options = Options()  # noqa: RUF009 (frozen)

    @classmethod
    def open(cls, folder: Path) -> "Session":
        with Study.open(folder) as study:
            return cls(str(folder), study.uid, study.revision)

    def choosing(self, **options: Any) -> "Session":
        return replace(self, options=replace(self.options, **options))

    @property
    def audit(self) -> Audit:
        return _audit(*self._state, repr(self.options), self.options)

    @property
    def progress(self) -> list[annotate.Progress]:
        return _progress(*self._state)

    @property
    def listing(self) -> pd.DataFrame:
        return _listing(*self._state)

    @property
    def colours(self) -> Colours:
        return labeler_colours(self.audit.summary["labelers"])

    def rows(self, table: str, **keys: Any) -> list[Row]:
        """A table's rows with these values; for the chosen subgroup unless `group` is given."""
        return self.audit.rows(table, **keys)

    @property
    def _state(self) -> tuple[str, str, int]:
        return self.folder, self.uid, self.revision


@st.cache_resource(max_entries=2, show_spinner="Reading the study")
def _data(folder: str, uid: str, revision: int) -> StudyData:
    with Study.open(folder) as study:
        return StudyData.read(study)


@st.cache_resource(max_entries=16, show_spinner=False)
def _audit(folder: str, uid: str, revision: int, choices: str, _options: Options) -> Audit:
    return Audit(_data(folder, uid, revision), _options)


@st.cache_resource(max_entries=2, show_spinner=False)
def _progress(folder: str, uid: str, revision: int) -> list[annotate.Progress]:
    with Study.open(folder) as study:
        return annotate.progress(study)


@st.cache_resource(max_entries=1, show_spinner="Reading the answers")
def _listing(folder: str, uid: str, revision: int) -> pd.DataFrame:
    with Study.open(folder) as study:
        return read_listing(study, len(_data(folder, uid, revision).answers))

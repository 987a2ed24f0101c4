"""The open study as the pages see it, read and computed once per change of the study."""

from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from analysis.audit import Audit
from analysis.dashboard.selections import read_listing
from analysis.evidence import ALL, Options, StudyData
from study import Level, Study
from study.pulls import is_live
from study.team.pace import Progress, progress

_BY_EVERY_FIELD: Any = {f"{__name__}.Session": repr}
_BY_REVISION: Any = {f"{__name__}.Session": attrgetter("folder", "uid", "revision", "live")}


@dataclass(frozen=True)
class Session:
    """A study's revision and the reader's choices, which together are the key of each cache."""

    folder: str
    uid: str
    revision: int
    options: Options = Options()  # noqa: RUF009 (frozen)
    live: bool = False

    @classmethod
    def open(cls, folder: Path) -> "Session":
        with Study.open(folder) as study:
            return cls(str(folder), study.uid, study.revision, live=is_live(study))

    def choosing(self, **options: Any) -> "Session":
        return replace(self, options=replace(self.options, **options))

    @property
    def on_all_criteria(self) -> "Session":
        return self.choosing(criterion=None, level=None)

    @property
    @st.cache_resource(max_entries=16, show_spinner=False, hash_funcs=_BY_EVERY_FIELD)
    def audit(self) -> Audit:
        return Audit(self._data(), self.options)

    @property
    @st.cache_resource(max_entries=2, show_spinner=False, hash_funcs=_BY_REVISION)
    def progress(self) -> list[Progress]:
        with Study.open(self.folder) as study:
            return progress(study)

    @property
    def pace(self) -> list[Progress]:
        """The annotators' progress on the answers of the chosen subgroup."""
        if self.options.group == ALL:
            return self.progress
        context = self.audit.context
        with Study.open(self.folder) as study:
            return progress(study, set(context.data.answers["id"][context.whole.members]))

    @property
    def listing(self) -> pd.DataFrame:
        return self._listing(self.options.criterion, self.options.level)

    @property
    def under_way(self) -> bool:
        """Whether anyone may yet label a sampled answer, in a queue or in a file to come."""
        parts = self.on_all_criteria.choosing(group=ALL).audit.parts
        sample = parts[0].context.data.sample
        if not len(sample):
            return False
        waited_for = sample.loc[~sample["closed"], "row"]
        golds = (part.context.gold for part in parts)
        lacking = (len(x.pending) or waited_for.isin(x.short_of_votes).any() for x in golds)
        return any(lacking) or any(each.active and each.left for each in self.progress)

    @st.cache_resource(max_entries=1, show_spinner="Reading the answers", hash_funcs=_BY_REVISION)
    def _listing(self, criterion: str | None, level: Level | None) -> pd.DataFrame:
        with Study.open(self.folder) as study:
            return read_listing(study, self._data().on(criterion, level))

    @st.cache_resource(max_entries=2, show_spinner="Reading the study", hash_funcs=_BY_REVISION)
    def _data(self) -> StudyData:
        with Study.open(self.folder) as study:
            return StudyData.read(study)

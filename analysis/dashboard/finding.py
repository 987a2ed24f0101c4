"""Which study to show: the one named, or one of those near the working folder."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from study.store import FILE_NAME

_DEPTHS = ("", "*/", "*/*/")


def choose_study(arguments: Sequence[str]) -> Path | None:
    if arguments:
        return Path(arguments[0])
    found = sorted(file.parent for depth in _DEPTHS for file in Path().glob(depth + FILE_NAME))
    if found:
        return st.sidebar.selectbox("Study", found, format_func=str)
    st.title("No study here yet", anchor=False)
    st.markdown(
        "A study is a folder of answers, verdicts and labels. There is none in the working "
        "folder or two levels below it. Make one, then reload this page:"
    )
    st.code(
        "labelaudit example nq301 nq301          # a finished study with published human labels\n"
        "labelaudit demo                         # the whole chain on bundled questions\n"
        "labelaudit import my-study answers.csv  # your own answers",
        language="bash",
    )
    st.markdown("Or name a study that lies elsewhere: `labelaudit dashboard STUDY`.")
    return None

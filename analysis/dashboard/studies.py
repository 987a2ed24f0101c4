"""Which study to show: the one named, or one of those near the working folder."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from analysis.render.markdown import escape
from study import FILE_NAME

_DEPTHS = ("", "*/", "*/*/")


def choose_study(arguments: Sequence[str]) -> Path | None:
    """The folder of the study to show: the address's, the command's, or the reader's pick."""
    if arguments:
        found = {Path(arguments[0]).resolve().name: Path(arguments[0])}
    else:
        files = (file for depth in _DEPTHS for file in Path().glob(depth + FILE_NAME))
        found = {file.parent.as_posix(): file.parent for file in sorted(files)}
    if not found:
        _explain()
        return None
    if "study" not in st.query_params:
        st.query_params["study"] = next(iter(found))
    named = st.query_params["study"]
    if named not in found:
        st.error(escape(f"This address is of the study '{named}', which is not served here."))
    if len(found) > 1 or named not in found:
        st.session_state["study"] = named if named in found else None
        at = 0 if named in found else None
        st.sidebar.selectbox("Study", list(found), at, key="study", on_change=_change_study)
    return found.get(named)


def _change_study() -> None:
    """Open the picked study, and drop the other choices, which may not apply to it."""
    st.query_params.from_dict({"study": st.session_state["study"] or st.query_params["study"]})


def _explain() -> None:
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

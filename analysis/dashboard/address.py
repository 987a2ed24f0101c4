"""The choices live in the page's address, so that Back, reload and a link all keep them."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from analysis.render.markdown import escape


def choice(label: str, key: str, options: Mapping[str, str], usual: str | None = None) -> str:
    """A select box of `options`, a map of values to titles; shown only if there are several."""
    usual = usual if usual is not None and usual in options else next(iter(options))
    chosen = st.query_params.get(key, usual)
    if chosen not in options:
        st.warning(escape(f"There is no {key} '{chosen}' here, so this shows '{options[usual]}'."))
        chosen = usual
    if len(options) > 1:
        st.selectbox(label, [*options], format_func=options.__getitem__, **bound(key, chosen))
    return chosen


def everything() -> list[tuple[str, str]]:
    """The choices in the address, for a link that keeps them."""
    return [(key, value) for key in st.query_params for value in st.query_params.get_all(key)]


def bound(key: str, value: object, written: Callable[[Any], Any] = str) -> dict[str, Any]:
    """The arguments for a widget that shows `value` and writes a change to the address."""
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: put(key, written(st.session_state[key]))}


def put(key: str, value: str | list[str]) -> None:
    if value:
        st.query_params[key] = value
    else:
        st.query_params.pop(key, None)

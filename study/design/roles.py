"""The two labelers that a sample's cells are cut by: the judge under audit, and its baseline."""

import logging
from collections.abc import Mapping

from study.errors import UserError
from study.records import NO_JUDGE, StoredLabeler

_log = logging.getLogger("labelaudit")


def default_judge(labelers: Mapping[str, StoredLabeler]) -> str | None:
    """The oldest labeler that is a judge and no metric."""
    return next((name for name, each in labelers.items() if each.kind == "judge"), None)


def choose_judge(
    labelers: Mapping[str, StoredLabeler], wanted: str | None, baseline: str | None
) -> str | None:
    """The judge that a user named with --judge, or else the default one."""
    others = {name: each for name, each in labelers.items() if name != baseline}
    if wanted is None:
        judge = default_judge(others)
        if sum(each.kind == "judge" for each in others.values()) > 1:
            _log.info("The primary judge is %s. Choose another with --judge.", judge)
        return judge
    if wanted in others:
        return wanted
    if wanted != NO_JUDGE:
        raise UserError(
            f"'{wanted}' cannot be the primary judge. "
            f"Give --judge one of: {', '.join([*others, NO_JUDGE])}."
        )
    return None

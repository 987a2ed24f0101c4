"""Where a study stands, and what usually comes next."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import annotate
from analysis.audit import Audit
from analysis.evidence import StudyData
from study import Study, count
from study.consensus import NONE
from study.pulls import is_live


@dataclass(frozen=True)
class Status:
    facts: dict[str, Any]
    lines: list[tuple[str, str]]
    """Each stage and its state."""
    next_command: tuple[object, ...]


def study_status(study: Study) -> Status:
    audit = Audit(StudyData.read(study))
    data, facts = audit.context.of_answers.data, audit.summary
    total = facts["answers"]
    answers = f"{total:,} from {count(len(data.systems), 'system')}"
    if total > facts["population"]:
        answers += f"; {total - facts['population']:,} outside the frame"
    asked = (f"{each.name} ({each.scale.described})" for each in data.task.criteria)
    lines = [("task", "; ".join(asked)), ("answers", answers)]
    for part in audit.parts:
        on = f" on {part.summary['criterion']}" if len(audit.parts) > 1 else ""
        for name, codes in part.context.data.verdicts.items():
            failed = int((codes == NONE).sum())
            of = count(len(codes), "unit") if part.context.level == "unit" else f"{total:,}"
            state = f"{(codes >= 0).sum():,} of {of}"
            lines.append(
                (f"labeler {name}{on}", f"{state}; {failed:,} failed" if failed else state)
            )
    for name, scores in data.scores.items():
        lines.append((f"detector {name}", f"{(~np.isnan(scores)).sum():,} of {total:,}"))
    lines.append(("sample", _sample_state(data, facts)))
    if rule := data.design and data.design.until:
        for look in rule.taken(facts["source"]):
            lines.append((f"look {look.number}", f"{count(look.labels, 'answer')}: {look.outcome}"))
        lines.append(("until", rule.state(facts["source"])))
    given = study.labels.current().groupby("annotator")["label"].count()
    for name, each in data.annotators.items():
        labels = count(given.get(name, 0), "label")
        lines.append((f"{each.role} {name}", f"{labels} ({each.source})"))
    criteria = [part.summary for part in audit.parts]
    for own in criteria:
        on = f" on {own['criterion']}" if len(audit.parts) > 1 else ""
        labelled = f"{count(own['labelled'], 'answer')}, {own['open']:,} open"
        if own["awaiting_votes"]:
            labelled += f", {own['awaiting_votes']:,} waiting for a vote"
        lines.append((f"labelled{on}", labelled if own["labelled"] else "none yet"))
    if data.waiting or is_live(study):
        lines.append(("round", data.waiting or "live: new labels arrive by themselves"))
    behind = min(criteria, key=lambda each: each["labelled"] - each["awaiting_votes"])
    slowest = facts | {key: behind[key] for key in ("basis", "labelled", "awaiting_votes")}
    return Status(facts | {"waiting": data.waiting}, lines, _next_command(study, data, slowest))


def _sample_state(data: StudyData, facts: dict[str, Any]) -> str:
    if data.design is None:
        return "not drawn"
    design = data.design
    size = f"{facts['sampled']:,} of {facts['population']:,}"
    parts = [size, design.drawn, f"seed {design.seed}"]
    if design.judge:
        parts.append(f"judge {design.judge}")
    if design.votes != "all":
        parts.append(f"votes {design.votes}")
    if design.later:
        parts.append(count(len(design.waves), "wave"))
    if closed := data.sample["closed"].sum():
        parts.append(f"{closed:,} closed")
    if facts["sealed"]:
        parts.append(f"{facts['sealed']:,} sealed")
    return ", ".join(parts)


def _next_command(study: Study, data: StudyData, facts: dict[str, Any]) -> tuple[object, ...]:
    path = study.folder
    if not facts["answers"]:
        return "import", path, "FILE"
    if (own := data.task.baseline) and (own not in data.said or (data.verdicts[own] < 0).any()):
        return "label", path, "--with", own
    if not (facts["labelers"] or data.design or facts["labelled"]):
        return "annotate", "up", path, "--annotators", "me", "--n", min(100, facts["population"])
    if data.design is None and facts["basis"] != "census":
        return "sample", path, "--n", min(200, facts["population"])
    if facts["labelled"] - facts["awaiting_votes"] < (~data.sample["closed"]).sum():
        step = "status" if is_live(study) else "pull"
        return "annotate", step if annotate.has_server(study) else "up", path
    split = facts["open"] and len(facts["annotators"]) > 1
    return ("annotate", "adjudicate", path) if split else ("report", path)

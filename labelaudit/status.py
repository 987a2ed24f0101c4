"""Where a study stands, and what usually comes next."""

from collections.abc import Iterator

import numpy as np

import annotate
from analysis.audit import Audit
from analysis.evidence import StudyData
from study import Study, count
from study.consensus import NONE
from study.pulls import is_live


class Status:
    def __init__(self, study: Study) -> None:
        self.study, self.audit = study, Audit(StudyData.read(study))
        self.data = self.audit.context.of_answers.data
        self.facts = {**self.audit.summary, "waiting": self.data.waiting}

    def stages(self) -> Iterator[tuple[str, str]]:
        """Each stage and its state."""
        data, facts, total = self.data, self.facts, self.facts["answers"]
        several = len(self.audit.parts) > 1
        parts = {f" on {x.summary['criterion']}" if several else "": x for x in self.audit.parts}
        yield "task", "; ".join(f"{x.name} ({x.scale.described})" for x in data.task.criteria)
        answers = f"{total:,} from {count(len(facts['systems']), 'system')}"
        if total > facts["population"]:
            answers += f"; {total - facts['population']:,} outside the frame"
        yield "answers", answers
        for on, part in parts.items():
            for name, codes in part.context.data.verdicts.items():
                of = count(len(codes), "unit") if part.context.level == "unit" else f"{total:,}"
                state, failed = f"{(codes >= 0).sum():,} of {of}", (codes == NONE).sum()
                yield f"labeler {name}{on}", f"{state}; {failed:,} failed" if failed else state
        for name, scores in data.scores.items():
            yield f"detector {name}", f"{(~np.isnan(scores)).sum():,} of {total:,}"
        yield "sample", ", ".join(self._sample()) or "not drawn"
        if rule := data.design and data.design.until:
            for look in rule.taken(facts["source"]):
                why = look.why_skipped and f", as {look.why_skipped}"
                yield f"look {look.number}", f"{count(look.labels, 'answer')}: {look.outcome}{why}"
            yield "until", rule.state(facts["source"])
        given = self.study.labels.current().groupby("annotator")["label"].count()
        for name, each in data.annotators.items():
            yield f"{each.role} {name}", f"{count(given.get(name, 0), 'label')} ({each.source})"
        for on, part in parts.items():
            own = part.summary
            opened = count(own["open"], "unit") if own["level"] == "unit" else f"{own['open']:,}"
            labelled = f"{count(own['labelled'], 'answer')}, {opened} open"
            if own["awaiting_votes"]:
                labelled += f", {own['awaiting_votes']:,} waiting for a vote"
            yield f"labelled{on}", labelled if own["labelled"] else "none yet"
        if data.waiting or is_live(self.study):
            yield "round", data.waiting or "live: new labels arrive by themselves"

    def _sample(self) -> Iterator[str]:
        if (design := self.data.design) is None:
            return
        yield f"{self.facts['sampled']:,} of {self.facts['population']:,}"
        yield f"{design.drawn}, seed {design.seed}"
        if design.judge:
            yield f"judge {design.judge}"
        if design.votes != "all":
            yield f"votes {design.votes}"
        if design.later:
            yield count(len(design.waves), "wave")
        if closed := self.data.sample["closed"].sum():
            yield f"{closed:,} closed"
        if sealed := self.facts["sealed"]:
            yield f"{sealed:,} sealed"

    def next_command(self) -> tuple[object, ...]:
        """It goes by the criterion that is furthest behind."""
        data, facts, path = self.data, self.facts, self.study.folder
        criteria = (part.summary for part in self.audit.parts)
        behind = min(criteria, key=lambda each: each["labelled"] - each["awaiting_votes"])
        if not facts["answers"]:
            return "import", path, "FILE"
        if (own := data.task.baseline) and (own not in data.said or (data.verdicts[own] < 0).any()):
            return "label", path, "--with", own
        size = facts["population"]
        if not (facts["labelers"] or data.design or behind["labelled"]):
            return "annotate", "up", path, "--annotators", "me", "--n", min(100, size)
        if data.design is None and behind["basis"] != "census":
            return "sample", path, "--n", min(200, size)
        if behind["labelled"] - behind["awaiting_votes"] < (~data.sample["closed"]).sum():
            step = "status" if is_live(self.study) else "pull"
            return "annotate", step if annotate.has_server(self.study) else "up", path
        split = facts["open"] and len(facts["annotators"]) > 1
        return ("annotate", "adjudicate", path) if split else ("report", path)

"""Which answers each member is asked for, and which are still to come."""

from annotate.team.roster import Member, members
from study import Study, UserError
from study.records import Source


class Queues:
    """Every member's answers in the shared order, as the study stands now."""

    def __init__(self, study: Study) -> None:
        self.order: list[str] = study.sample.drawn()["id"].tolist()
        self.labels = study.labels.current()
        given = self.labels[self.labels["label"].notna()]
        self._labelled = {name: set(rows["id"]) for name, rows in given.groupby("annotator")}

    def assigned(self, member: Member) -> list[str]:
        covered = set().union(*(self._labelled.get(name, ()) for name in member.replaces))
        wanted = set(self.order if member.answers is None else member.answers) - covered
        return [answer_id for answer_id in self.order if answer_id in wanted]

    def outstanding(self, member: Member) -> list[str]:
        """What they have not labelled. A skipped answer is offered again."""
        done = self._labelled.get(member.name, set())
        return [answer_id for answer_id in self.assigned(member) if answer_id not in done]


def awaited(study: Study, source: Source | None) -> set[str]:
    """The sampled answers on which an annotator of that source still owes a label or a skip.

    If nobody on the team has begun, the labels came from files and there is no round to wait for.
    """
    queues = Queues(study)
    seen = {name: set(rows["id"]) for name, rows in queues.labels.groupby("annotator")}
    voters = [m for m in members(study).values() if (m.source, m.role) == (source, "annotator")]
    if not any(member.name in seen for member in voters):
        return set()
    owed = (set(queues.assigned(m)).difference(seen.get(m.name, ())) for m in voters if m.active)
    return set().union(*owed)


def require_sample(study: Study) -> None:
    if study.sample.design() is None:
        raise UserError(
            "This study has no sample to label yet. Draw one with "
            f"`labelaudit sample {study.folder} --n 200`."
        )

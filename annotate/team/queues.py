"""Which answers each member is asked for, and which are still to come."""

from annotate.team.roster import Member
from study import Study, UserError


class Queues:
    """Every member's answers in the shared order, as the study stands now."""

    def __init__(self, study: Study) -> None:
        self.order: list[str] = study.sample.table()["id"].tolist()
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


def require_sample(study: Study) -> None:
    if study.sample.design() is None:
        raise UserError(
            "This study has no sample to label yet. Draw one with "
            f"`labelaudit sample {study.folder} --n 200`."
        )

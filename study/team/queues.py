"""Which answers each member is asked for, and which are still to come."""

from collections import defaultdict
from collections.abc import Hashable
from copy import copy

from study import Design, Study, UserError
from study.consensus import preferred_source
from study.design.votes import PLANNED, asked, in_turn
from study.records import Source
from study.team.roster import Member, members


class Queues:
    """Every member's answers in the shared order, as the study stands now."""

    def __init__(self, study: Study) -> None:
        sample = study.sample.drawn().query("batch > 0")
        self.order: list[str] = sample["id"].tolist()
        self._closed = set(sample["id"][sample["closed"]])
        self._team = members(study)
        self._votes = (study.sample.design() or Design()).votes
        self.labels = study.labels.current() if self._votes == "all" else study.labels.in_turn()
        self._divided = [] if self._votes == "all" else sample["id"][~sample["overlap"]].tolist()
        """The answers that do not go to everyone."""
        self._tally(len(study.task.criteria))

    def on(self, criterion: str) -> "Queues":
        """The queues as if the task had only this criterion, so that none waits for another."""
        if self._criteria == 1:
            return self
        alone = copy(self)
        alone.labels = self.labels[self.labels["criterion"] == criterion]
        alone._tally(1)
        return alone

    def _tally(self, criteria: int) -> None:
        self._criteria = criteria
        self._asked: dict[Source, dict[str, list[str]]] = {}
        # An answer is dealt with once every criterion has its label or its skip.
        rows = self.labels.groupby(["annotator", "id"])["label"].agg(["size", "count"])
        whole = rows == self._criteria
        self._seen = defaultdict[str, set[str]](set)
        self._labelled = defaultdict[str, set[str]](set)
        for found, column in ((self._seen, "size"), (self._labelled, "count")):
            for name, answer_id in rows.index[whole[column]]:
                found[name].add(answer_id)

    def assigned(self, member: Member) -> list[str]:
        covered = set().union(*(self._labelled[name] for name in member.replaces))
        wanted = set(self.order if member.answers is None else member.answers) - covered
        if _takes_turns(member):
            voters = self._voters(member.source)
            wanted -= {each for each, names in voters.items() if member.name not in names}
        return [answer_id for answer_id in self.order if answer_id in wanted]

    def offered(self, member: Member) -> list[str]:
        """A member's assigned answers, less the closed ones that they have not dealt with."""
        closed = set() if member.role == "adjudicator" else self._closed
        dropped = closed - self._seen[member.name]
        return [answer_id for answer_id in self.assigned(member) if answer_id not in dropped]

    def outstanding(self, member: Member) -> list[str]:
        """The answers that a member has yet to label. A skipped one counts, until it is closed."""
        done = self._labelled[member.name]
        if member.role != "adjudicator":
            done = done | self._closed
        return [answer_id for answer_id in self.assigned(member) if answer_id not in done]

    def unfinished(self) -> set[str]:
        """The sampled answers that lack a planned vote, or that an annotator is still offered."""
        source = preferred_source(self.labels)
        labels = self.labels[self.labels["source"] == source]
        criteria = labels.groupby("id")["criterion"].nunique()
        found = set(self.order) - set(criteria.index[criteria == self._criteria])
        for member in self._team.values():
            if member.active and member.role != "adjudicator" and member.source == source:
                found |= set(self.assigned(member)) - self._labelled[member.name]
        return found | self.awaited(source)

    def awaited(self, source: Source | None, *, tie_breaks: bool = False) -> set[str]:
        """The answers on which an annotator of that source still owes a planned label or skip.

        If nobody on the team has begun, the labels came from files and no round is under way.
        A replay is a round of its own, which does not wait for the people.
        """
        team = [m for m in self._team.values() if (m.source, m.role) == (source, "annotator")]
        begun = {member.replayed for member in team if self._seen[member.name]}
        team = [member for member in team if member.replayed in begun]
        if source is None or not team:
            return set()
        waiting, voters = set[str](), self._voters(source)
        for member in (each for each in team if each.active):
            queue, seen = self.assigned(member), self._seen[member.name]
            if not tie_breaks:
                queue = [
                    each
                    for each in queue
                    if each not in voters or member.name in voters[each][: PLANNED[self._votes]]
                ]
            waiting |= (owed := set(queue) - seen)
            if owed and self._votes == "one":
                # The figures would otherwise be mostly those of whoever is fastest.
                waiting |= set(self.order[self.order.index(queue[-len(owed)]) :])
        return waiting

    def _voters(self, source: Source) -> dict[str, list[str]]:
        """Who is asked about each answer that does not go to everyone."""
        if self._divided and source not in self._asked:
            places = {name: place for place, name in enumerate(self._team)}
            team = [m for m in self._team.values() if m.active and m.source == source]
            # A successor takes the place of whoever left, so the others' queues stay as they are.
            team.sort(key=lambda member: min(places[n] for n in (member.name, *member.replaces)))
            names, given = [m.name for m in team if _takes_turns(m)], self._given(source)
            self._asked[source] = {
                answer_id: asked(self._votes, in_turn(names, turn), given[answer_id])
                for turn, answer_id in enumerate(self._divided)
            }
        return self._asked.get(source, {})

    def _given(self, source: Source) -> dict[str, dict[str, Hashable | None]]:
        """Per answer and voter, in order of arrival: the labels on all criteria, or None."""
        labels = self.labels[self.labels["id"].isin(self._divided)]
        cast = labels[(labels["source"] == source) & (labels["role"] != "adjudicator")]
        ballots = cast.sort_values(["criterion", "turn"]).groupby(["id", "annotator"], sort=False)
        given: dict[str, dict[str, Hashable | None]] = defaultdict(dict)
        for (answer_id, name), vote in ballots["label"].agg(tuple).items():
            if answer_id in self._seen[name]:
                given[answer_id][name] = vote if answer_id in self._labelled[name] else None
        return given


def _takes_turns(member: Member) -> bool:
    return member.role == "annotator" and member.answers is None


def awaited(study: Study, source: Source | None) -> set[str]:
    return Queues(study).awaited(source)


def require_sample(study: Study) -> None:
    if study.sample.design() is None:
        raise UserError(
            "This study has no sample to label yet. Draw one with "
            f"`labelaudit sample {study.quoted} --n 200`."
        )

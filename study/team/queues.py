"""Which answers each member is asked for, and which are still to come."""

from collections import defaultdict
from collections.abc import Hashable
from copy import copy

import pandas as pd

from study import Annotator, Ask, Design, Source, Study, UserError, Value
from study.consensus import preferred_source
from study.design.votes import PLANNED, asked, in_turn
from study.team.roster import Member, members


class Queues:
    """Every member's answers in the shared order, as the study stands now."""

    def __init__(self, study: Study) -> None:
        sample = study.sample.drawn().query("batch > 0")
        self.order: list[str] = sample["id"].tolist()
        self._closed = set(sample["id"][sample["closed"]])
        self._team = members(study)
        design = study.sample.design() or Design()
        self.votes, self._has_rule = design.votes, bool(design.until)
        self.ended_by_rule = bool(self._closed and design.until and design.until.decision("human"))
        self.labels = study.labels.current() if self.votes == "all" else study.labels.in_turn()
        self._divided = dict.fromkeys(sample["id"][~sample["overlap"] & (self.votes != "all")])
        """The answers that do not go to everyone."""
        self._task = study.task
        self._units = study.answers.units().groupby("id")["unit_id"].agg(list).to_dict()
        self._tally(study.task.names)

    def on(self, criterion: str) -> "Queues":
        """The queues as if the task had only this criterion, so that none waits for another."""
        if len(self._criteria) == 1:
            return self
        alone = copy(self)
        alone.labels = self.labels[self.labels["criterion"] == criterion]
        alone._tally([criterion])
        return alone

    def _tally(self, criteria: list[str]) -> None:
        self._criteria = criteria
        self._asked: dict[Source, dict[str, list[str]]] = {}
        self._ballots = defaultdict[str, dict[Annotator, dict[Ask, Value | None]]](dict)
        """By answer and voter, in order of arrival: their labels, with None for a skip."""
        cast = self.labels[self.labels["id"].isin(self.order)]
        cast = cast.sort_values("turn", kind="stable") if self._divided else cast
        labels = cast["label"].astype(object).where(cast["label"].notna(), None)
        columns = (cast[x] for x in ("id", "annotator", "source", "role", "criterion", "unit_id"))
        for label, answer_id, *who, criterion, unit_id in zip(labels, *columns, strict=True):
            ballot = self._ballots[answer_id].setdefault(Annotator(*who), {})
            ballot[Ask(criterion, unit_id)] = label
        self._seen = defaultdict[str, set[str]](set)
        self._labelled = defaultdict[str, set[str]](set)
        for answer_id, ballots in self._ballots.items():
            for voter, ballot in ballots.items():
                if ballot.keys() >= {*(asks := self.asks(voter, answer_id))}:
                    self._seen[voter.name].add(answer_id)
                    if all(ballot[each] is not None for each in asks):
                        self._labelled[voter.name].add(answer_id)

    def seen(self, name: str) -> set[str]:
        """The answers on which someone has given a label or a skip for all that they are asked."""
        return self._seen[name]

    def asks(self, who: Annotator, answer_id: str) -> list[Ask]:
        """What someone is asked about an answer.

        Where there are units, a ruling or a third vote is only on what the others left split.
        """
        every = self._every(answer_id)
        if not self._task.units:
            return every
        ballots = self._ballots.get(answer_id, {})
        everyone = [x for x in ballots if x.role != "adjudicator"]
        voters = [x for x in everyone if x.source == who.source]
        if who.role == "adjudicator":
            voters = voters or everyone  # Their own source is not known until they hand in.
        elif who.role == "annotator":
            voters = [x for x in voters if x == who or ballots[x].keys() >= {*every}][:2]
            if self.votes != "ties" or answer_id not in self._divided or who in voters:
                return every
        votes = [ballots[each] for each in voters if each != who]
        if len(votes) < (1 if who.role == "adjudicator" else 2):
            return every
        given = {ask: [each[ask] for each in votes if ask in each] for ask in every}
        return [x for x in every if len({*given[x]}) != 1 or None in given[x]] or every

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
        if member.role != "adjudicator" and not member.replayed:
            done = done | self._closed
        return [answer_id for answer_id in self.assigned(member) if answer_id not in done]

    def unfinished(self) -> set[str]:
        """The sampled answers that lack a planned vote, or that an annotator is still offered."""
        source = preferred_source(self.labels)
        found = set[str]()
        for answer_id in self.order:
            ballots = self._ballots.get(answer_id, {})
            given = {ask for who, each in ballots.items() if who.source == source for ask in each}
            if not given >= {*self._every(answer_id)}:
                found.add(answer_id)
        for member in self._team.values():
            if member.active and member.role != "adjudicator" and member.source == source:
                found |= set(self.assigned(member)) - self._labelled[member.name]
        return found | self.awaited(source)

    def finished_start(self, source: Source) -> int:
        """How many answers at the start of the queue have all their votes, tie-breaks too."""
        cast = self.labels.loc[self.labels["source"] == source, "id"]
        done = set(cast) - self.awaited(source, tie_breaks=True)
        return next((at for at, each in enumerate(self.order) if each not in done), len(self.order))

    def labels_hash(self, source: Source, size: int) -> str:
        """A hash of a source's labels on the first `size` answers of the queue."""
        own = (self.labels["source"] == source) & self.labels["id"].isin(self.order[:size])
        said = self.labels[own].filter(["id", "annotator", "role", *Ask._fields, "label", "turn"])
        return str(pd.util.hash_pandas_object(said.astype(str), index=False).sum())

    def awaited(self, source: Source | None, *, tie_breaks: bool = False) -> set[str]:
        """The answers on which an annotator of that source still owes a planned label or skip.

        If nobody on the team has begun, the labels came from files, and no round is under way
        unless a stopping rule follows it.
        A replay is a round of its own, which does not wait for the people.
        """
        team = [m for m in self._team.values() if (m.source, m.role) == (source, "annotator")]
        begun = {member.replayed for member in team if self._seen[member.name]}
        team = [member for member in team if member.replayed in begun]
        if source is None:
            return set()
        if not team:
            planned = self._has_rule and self.votes == "ties"
            return self._short_of_votes(source, tie_breaks) if planned else set()
        waiting, voters = set[str](), self._voters(source)
        for member in (each for each in team if each.active):
            queue, seen = self.assigned(member), self._seen[member.name]
            if not tie_breaks:
                queue = [
                    each
                    for each in queue
                    if each not in voters or member.name in voters[each][: PLANNED[self.votes]]
                ]
            waiting |= (owed := set(queue) - seen)
            if owed and self.votes == "one":
                # The figures would otherwise be mostly those of whoever is fastest.
                waiting |= set(self.order[self.order.index(queue[-len(owed)]) :])
        return waiting

    def _short_of_votes(self, source: Source, tie_breaks: bool) -> set[str]:
        """The begun answers that lack a vote, if the team is whoever has handed labels in."""
        own = self.labels.query("source == @source and role != 'adjudicator'")
        names = own["annotator"].unique().tolist() if tie_breaks else []
        short = set[str]()
        for answer_id, ballots in self._ballots.items():
            for ask in self._every(answer_id):
                cast = {x: y[ask] for x, y in ballots.items() if x.source == source and ask in y}
                if cast and all(who.role != "adjudicator" for who in cast):
                    given = {who.name: label for who, label in cast.items()}
                    if len(given) < max(PLANNED[self.votes], len(asked(self.votes, names, given))):
                        short.add(answer_id)
        return short

    def _voters(self, source: Source) -> dict[str, list[str]]:
        """Who is asked about each answer that does not go to everyone."""
        if self._divided and source not in self._asked:
            places = {name: place for place, name in enumerate(self._team)}
            team = [m for m in self._team.values() if m.active and m.source == source]
            # A successor takes the place of whoever left, so the others' queues stay as they are.
            team.sort(key=lambda member: min(places[n] for n in (member.name, *member.replaces)))
            names = [m.name for m in team if _takes_turns(m)]
            self._asked[source] = {
                answer_id: asked(self.votes, in_turn(names, turn), self._given(source, answer_id))
                for turn, answer_id in enumerate(self._divided)
            }
        return self._asked.get(source, {})

    def _given(self, source: Source, answer_id: str) -> dict[str, Hashable | None]:
        """Per voter who has dealt with an answer, in order of arrival: their labels, or None."""
        return {
            who.name: frozenset(ballot.items()) if answer_id in self._labelled[who.name] else None
            for who, ballot in self._ballots.get(answer_id, {}).items()
            if who.source == source and who.role != "adjudicator"
            if answer_id in self._seen[who.name]
        }

    def _every(self, answer_id: str) -> list[Ask]:
        every = self._task.asks(self._units.get(answer_id, ()))
        return [each for each in every if each.criterion in self._criteria]


def _takes_turns(member: Member) -> bool:
    return member.role == "annotator" and member.answers is None


def require_sample(study: Study) -> None:
    if study.sample.design() is None:
        raise UserError(
            "This study has no sample to label yet. Draw one with "
            f"`labelaudit sample {study.quoted} --n 200`."
        )

"""Give a study's answers a labeler's verdicts, doing only what is missing."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import cast

import pandas as pd

from judge import Case, Labeler, LLMJudge, make_labeler
from judge.protocol import Metric, digest
from pipeline.asking_once import ask_once
from pipeline.run_facts import RunFacts
from study import EVERY_ANSWER, Answer, Parts, Scope, StoredLabeler, Study, UserError, Verdict, log
from study.consensus import encode
from study.progress import progress
from study.records import ROUGE, AskedFor

_BYTES_PER_TOKEN = 4
_REASONS_SHOWN = 5


@dataclass(frozen=True)
class Labelled:
    """A labeler's counts of verdicts on the texts in a scope, earlier runs included."""

    labeler: str
    total: int
    new: int
    verdicts: Mapping[str, int]
    no_verdict: Mapping[str, int]
    """Counts by reason, commonest first."""

    def __str__(self) -> str:
        given = sum(self.verdicts.values())
        return f"{self.labeler}: {given:,} verdicts of {self.total:,}, {self.new:,} of them new"

    @property
    def counts(self) -> list[tuple[int, str]]:
        """How many got each verdict, and how many got none for each of the commonest reasons."""
        reasons = [(n, f"no verdict: {reason}") for reason, n in self.no_verdict.items()]
        return [*((n, grade) for grade, n in self.verdicts.items()), *reasons[:_REASONS_SHOWN]]


@dataclass(frozen=True)
class Cost:
    """What labelling would take. `prompt_tokens` is an estimate, for LLM judges only."""

    texts: int
    requests: int
    prompt_tokens: int | None

    def __add__(self, other: "Cost") -> "Cost":
        tokens = (self.prompt_tokens or 0) + (other.prompt_tokens or 0) or None
        return Cost(self.texts + other.texts, self.requests + other.requests, tokens)

    def __str__(self) -> str:
        tokens = self.prompt_tokens
        about = "" if tokens is None else f", about {tokens:,} prompt tokens"
        return f"Dry run: {self.texts:,} texts to label, {self.requests:,} requests{about}."


def add_rouge(study: Study) -> int:
    """Label the answers that lack `rouge`'s verdict, and return how many did."""
    rouge = _rouge(study)
    return _label(study, rouge, labeler_record(study, rouge), [EVERY_ANSWER])


class RougeOfNewAnswers:
    """Does what `add_rouge` would while an import still holds the answers, in its transaction."""

    def __init__(self, study: Study) -> None:
        self._verdicts, self._rouge = study.verdicts, _rouge(study)
        self._facts = RunFacts(study, f"labeler {ROUGE}")
        study.verdicts.add_labeler(labeler_record(study, self._rouge))

    def add(self, answers: Sequence[Answer]) -> None:
        cases = [Case(x.id, x.question.text, x.question.references, x.text) for x in answers]
        verdicts, scores = self._rouge.measure(cases)
        parts: Parts = {"verdict": verdicts, "score": scores}
        parts["asked_for"] = ["population"] * len(answers)
        self._verdicts.add_new(ROUGE, [answer.id for answer in answers], parts)
        self._facts.keep(self._rouge.facts)


def _rouge(study: Study) -> Metric:
    """The labeler `rouge`, with the study's stored settings if it has any."""
    stored = study.verdicts.labelers().get(ROUGE)
    options = dict(stored.settings) if stored else {"method": ROUGE}
    if options.pop("method", None) != ROUGE:
        raise UserError(
            f"The study's labeler '{ROUGE}' holds imported verdicts, and the name is kept for "
            "ROUGE itself. Rename that column, and import it into a new study."
        )
    return cast("Metric", make_labeler(ROUGE, study=study, **options))


def label_study(study: Study, labeler: Labeler, scope: Scope = EVERY_ANSWER) -> Labelled:
    """Label the answers, and with `scope.draws` their draws too, that have no verdict yet.

    It judges each criterion that it serves, or the one that the scope names.
    The labeler is stored with its first batch, so one that cannot start leaves no trace.
    """
    criteria = _criteria(study, labeler, scope)
    slug = re.sub(r"\W", "-", labeler.name, flags=re.ASCII)[:40]
    with study.lock(f"label-{slug}-{digest(labeler.name)[:4]}"):
        record = labeler_record(study, labeler, warn=True)
        new = sum(_label(study, labeler, record, scopes) for scopes in criteria)
    scopes = list(chain(*criteria))
    verdicts, reasons = _tally(study, labeler.name, scopes)
    total = _coverage(study, labeler, scopes)[1]
    if reasons:
        log.warning(
            f"{labeler.name} gave no verdict {reasons.total():,} times; the commonest reason: "
            f"{reasons.most_common(1)[0][0]}. A rerun asks those again."
        )
    if skipped := total - verdicts.total() - reasons.total():
        log.warning(
            f"{labeler.name} left out {skipped:,} texts that a labeler it depends on has not been "
            "asked about."
        )
    return Labelled(labeler.name, total, new, dict(verdicts), dict(reasons.most_common()))


def labelling_cost(study: Study, labeler: Labeler, scope: Scope = EVERY_ANSWER) -> Cost:
    """What `label_study` would ask, without asking or storing anything."""
    scopes = list(chain(*_criteria(study, labeler, scope)))
    labeler_record(study, labeler)
    stored = partial(study.verdicts.by_request, labeler.name)
    return cost_of(labeler, _pending(study, labeler, scopes), stored)


def cost_of(labeler: Labeler, cases: Iterable[Case], stored: Callable[[str], object]) -> Cost:
    """What `ask_once` would ask."""
    texts = requests = size = 0
    seen: set[str] = set()
    for case in cases:
        texts += 1
        if key := labeler.request(case):
            if key in seen or stored(key):
                continue
            seen.add(key)
        prompts = labeler.prompts(case) if isinstance(labeler, LLMJudge) else [""]
        requests += len(prompts)
        size += len("".join(prompts).encode())
    tokens = math.ceil(size / _BYTES_PER_TOKEN) if isinstance(labeler, LLMJudge) else None
    return Cost(texts, requests, tokens)


def labeler_record(study: Study, labeler: Labeler, *, warn: bool = False) -> StoredLabeler:
    """The labeler as the study stores it. Refuses one whose name is taken by other settings.

    One whose rules have since been corrected goes on under its name, so that old studies run.
    """
    settings, stored = dict(labeler.settings), study.verdicts.labelers().get(labeler.name)
    corrected = stored is not None and stored.settings.get("rules") != settings.get("rules")
    if stored and corrected:
        settings["rules"] = stored.settings.get("rules")
    record = StoredLabeler(labeler.name, labeler.kind, settings)
    study.verdicts.check(record)
    if corrected and warn:
        log.warning(
            f"The rules of {labeler.name} have been corrected since the study stored it. Its "
            "verdicts stay, and new ones follow the corrected rules. To label every answer by "
            "those, give it another --name."
        )
    return record


def _criteria(study: Study, labeler: Labeler, scope: Scope) -> list[list[Scope]]:
    """For each criterion that the labeler is to judge, the scopes of its texts."""
    task, scopes = study.task, _scopes(study, scope)
    names = labeler.settings.get("criteria") or task.names
    if scope.criterion:
        if task.criterion(scope.criterion).name not in names:
            raise UserError(f"{labeler.name} judges only {', '.join(names)}. Make another.")
        names = [scope.criterion]
    criteria = (name if task.place(name) else None for name in names)
    return [[replace(each, criterion=criterion) for each in scopes] for criterion in criteria]


def _tally(study: Study, name: str, scopes: list[Scope]) -> tuple[Counter[str], Counter[str]]:
    """The count of each verdict, a grade by its nearest, and of each reason for none."""
    verdicts, reasons = Counter[str](), Counter[str]()
    for scope in scopes:
        criterion = study.task.criterion(scope.criterion)
        prefix = f"{criterion.name}: " if len(study.task.criteria) > 1 else ""
        names = [prefix + option.name for option in criterion.scale.options]
        verdicts.update(dict.fromkeys(names, 0))
        for verdict, reason, count in study.verdicts.tally(name, scope):
            if verdict == "":
                reasons[reason] += count
            else:
                verdicts[names[encode(pd.Series([verdict]), criterion.scale)[0]]] += count
    return verdicts, reasons


def _scopes(study: Study, scope: Scope) -> list[Scope]:
    known, systems = study.answers.systems(), scope.systems
    if not study.answers.count():
        raise UserError("The study has no answers. Add some with `labelaudit import` or `run`.")
    if unknown := sorted(set(systems or ()) - known.keys()):
        raise UserError(f"The study has no system '{unknown[0]}'. It has: {', '.join(known)}.")
    if scope.only_sample and study.sample.design() is None:
        raise UserError("The study has no sample yet. Draw one with `labelaudit sample` first.")
    if not scope.draws:
        return [scope]
    own = {system: replace(scope, systems=[system]) for system in systems or known}
    with_draws = [system for system in own if study.verdicts.coverage(ROUGE, own[system])[1]]
    if not with_draws:
        raise UserError(
            "These answers have no draws. Only `labelaudit generate` and `run` make them; "
            "leave out --draws."
        )
    if not systems and len(with_draws) > 1:
        raise UserError(
            f"Several systems have draws: {', '.join(with_draws)}. Choose one with --system."
        )
    draws = replace(scope, systems=systems or with_draws)
    return [replace(draws, draws=False), draws]


def _coverage(study: Study, labeler: Labeler, scopes: list[Scope]) -> tuple[int, int]:
    done, total = zip(*(study.verdicts.coverage(labeler.name, s) for s in scopes), strict=True)
    return sum(done), sum(total)


def _pending(study: Study, labeler: Labeler, scopes: list[Scope]) -> Iterator[Case]:
    for scope in scopes:
        for batch in study.verdicts.pending(labeler.name, scope):
            for answer, draw, text, unit in batch:
                yield Case.of(answer, scope.criterion, unit)._replace(answer=text, draw=draw)


def _label(study: Study, labeler: Labeler, record: StoredLabeler, scopes: list[Scope]) -> int:
    before, total = _coverage(study, labeler, scopes)
    if before == total:
        return 0
    new, facts = 0, RunFacts(study, f"labeler {labeler.name}")
    asked_for: AskedFor | None = "sample" if scopes[0].only_sample else "population"
    if "members" in labeler.settings and asked_for == "population":
        asked_for = None  # It goes as far as its members do, and they may have followed the sample.
    changes = study.corrections.changes()
    with progress(f"Labelling with {labeler.name}", total - before) as advance:

        def store(verdicts: list[Verdict]) -> None:
            nonlocal new
            if verdicts:
                with study.transaction():
                    if study.corrections.changes() != changes:
                        raise UserError(
                            f"A text or the task was changed while {labeler.name} was at work. "
                            "Run this again: it goes on from the verdicts that still hold."
                        )
                    study.verdicts.add_labeler(record)
                    study.verdicts.add(labeler.name, verdicts, asked_for)
                    if isinstance(labeler, LLMJudge | Metric):
                        facts.keep(labeler.facts)
                new += sum(each.verdict is not None for each in verdicts)
                advance(len(verdicts))

        stored = partial(study.verdicts.by_request, labeler.name)
        # A rerun begins with the answers that failed before, which say nothing about the prompt.
        whole = Scope(criterion=scopes[0].criterion)
        proven = before > 0 or study.verdicts.coverage(labeler.name, whole)[0] > 0
        ask_once(labeler, _pending(study, labeler, scopes), stored, store, proven=proven)
    return new

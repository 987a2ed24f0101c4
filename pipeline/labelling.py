"""Give a study's answers a labeler's verdicts, doing only what is missing."""

import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from judge import Case, Labeler, LLMJudge, make_labeler
from judge.protocol import Witness, digest
from pipeline.run_facts import RunFacts
from study import StoredLabeler, Study, UserError, Verdict
from study.progress import progress
from study.records import GRADES, ROUGE, AskedFor
from study.verdicts import EVERY_ANSWER, Scope

log = logging.getLogger("labelaudit")

_BYTES_PER_TOKEN = 4
_COPIES_PER_COMMIT = 1000
_REASONS_SHOWN = 5


@dataclass(frozen=True)
class Labelled:
    """Where a labeler stands on the texts that it was given, earlier runs included."""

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

    def __str__(self) -> str:
        tokens = self.prompt_tokens
        about = "" if tokens is None else f", about {tokens:,} prompt tokens"
        return f"Dry run: {self.texts:,} texts to label, {self.requests:,} requests{about}."


def add_rouge(study: Study) -> int:
    """Label new answers with `rouge`, by its stored settings if it has any. Returns how many."""
    stored = study.verdicts.labelers().get(ROUGE)
    options = dict(stored.settings) if stored else {"method": ROUGE}
    if options.pop("method", None) != ROUGE:
        raise UserError(
            f"The study's labeler '{ROUGE}' holds imported verdicts, and the name is kept for "
            "ROUGE itself. Rename that column, and import it into a new study."
        )
    return _label(study, make_labeler(ROUGE, **options), [EVERY_ANSWER])


def label_study(study: Study, labeler: Labeler, scope: Scope = EVERY_ANSWER) -> Labelled:
    """Label the answers, and with `scope.draws` their draws too, that have no verdict yet.

    The labeler is stored with its first batch, so one that cannot start leaves no trace.
    """
    scopes = _scopes(study, scope)
    slug = re.sub(r"\W", "-", labeler.name, flags=re.ASCII)[:40]
    with study.lock(f"label-{slug}-{digest(labeler.name)[:4]}"):
        new = _label(study, labeler, scopes)
    verdicts, reasons = Counter[str](), Counter[str]()
    for verdict, reason, count in chain(*(study.verdicts.tally(labeler.name, s) for s in scopes)):
        (verdicts if verdict else reasons)[str(verdict or reason)] += count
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
    counts = {str(grade): verdicts[grade] for grade in GRADES}
    return Labelled(labeler.name, total, new, counts, dict(reasons.most_common()))


def labelling_cost(study: Study, labeler: Labeler, scope: Scope = EVERY_ANSWER) -> Cost:
    """What `label_study` would ask, without asking or storing anything."""
    scopes = _scopes(study, scope)
    study.verdicts.check(_record(labeler))
    texts = requests = size = 0
    seen: set[str] = set()
    for case in _pending(study, labeler, scopes):
        texts += 1
        if key := labeler.request(case):
            if key in seen or study.verdicts.by_request(labeler.name, key):
                continue
            seen.add(key)
        requests += 1
        if isinstance(labeler, LLMJudge):
            size += len(labeler.prompt(case).encode())
    tokens = math.ceil(size / _BYTES_PER_TOKEN) if isinstance(labeler, LLMJudge) else None
    return Cost(texts, requests, tokens)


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
    with_draws = [
        system
        for system in systems or known
        if study.verdicts.coverage(ROUGE, replace(scope, systems=[system]))[1]
    ]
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


def _record(labeler: Labeler) -> StoredLabeler:
    return StoredLabeler(labeler.name, labeler.kind, labeler.settings)


def _coverage(study: Study, labeler: Labeler, scopes: list[Scope]) -> tuple[int, int]:
    done, total = zip(*(study.verdicts.coverage(labeler.name, s) for s in scopes), strict=True)
    return sum(done), sum(total)


def _pending(study: Study, labeler: Labeler, scopes: list[Scope]) -> Iterator[Case]:
    for scope in scopes:
        for batch in study.verdicts.pending(labeler.name, scope):
            for answer, draw, text in batch:
                yield Case(answer.id, answer.question.text, answer.question.references, text, draw)


def _label(study: Study, labeler: Labeler, scopes: list[Scope]) -> int:
    study.verdicts.check(_record(labeler))
    before, total = _coverage(study, labeler, scopes)
    if before == total:
        return 0
    new, facts = 0, RunFacts(study, f"labeler {labeler.name}")
    asked_for: AskedFor | None = "sample" if scopes[0].only_sample else "population"
    if "members" in labeler.settings and asked_for == "population":
        asked_for = None  # It goes as far as its members do, and they may have followed the sample.
    with progress(f"Labelling with {labeler.name}", total - before) as advance:

        def store(verdicts: list[Verdict]) -> None:
            nonlocal new
            if verdicts:
                with study.transaction():
                    study.verdicts.add_labeler(_record(labeler))
                    study.verdicts.add(labeler.name, verdicts, asked_for)
                    if isinstance(labeler, Witness):
                        facts.keep(labeler.facts)
                new += sum(each.verdict is not None for each in verdicts)
                advance(len(verdicts))

        stored = partial(study.verdicts.by_request, labeler.name)
        _ask_once(labeler, _pending(study, labeler, scopes), stored, store)
    return new


def _ask_once(
    labeler: Labeler,
    cases: Iterable[Case],
    stored: Callable[[str], Verdict | None],
    store: Callable[[list[Verdict]], None],
) -> None:
    """Hand a labeler one case of each identical request, and copy its verdict to the rest."""
    keys: dict[tuple[str, int], str] = {}
    waiting: dict[str, list[Case]] = {}
    failed: dict[str, Verdict] = {}
    ready: list[Verdict] = []

    def copy(verdict: Verdict, key: str, case: Case) -> Verdict:
        return replace(verdict, answer_id=case.answer_id, draw=case.draw, request=key)

    def unasked() -> Iterator[Case]:
        for case in cases:
            key = labeler.request(case)
            if key is None:
                yield case
            elif key in waiting:
                waiting[key].append(case)
            elif known := failed.get(key) or stored(key):
                ready.append(copy(known, key, case))
                if len(ready) >= _COPIES_PER_COMMIT:
                    store(ready)
                    ready.clear()
            else:
                keys[case.answer_id, case.draw] = key
                waiting[key] = [case]
                yield case

    for batch in labeler.label(unasked()):
        for verdict in batch:
            if key := keys.pop((verdict.answer_id, verdict.draw), None):
                ready += [copy(verdict, key, case) for case in waiting.pop(key)]
                if verdict.verdict is None:
                    failed[key] = verdict
            else:
                ready.append(verdict)
        store(ready)
        ready.clear()
    store(ready)

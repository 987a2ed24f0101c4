"""Whether evidence is fit to decide on. Conclusions and requirements share this one definition."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from analysis.estimators import Ints
from analysis.evidence import Context, Group
from analysis.tables.caveats import MOST_UNJUDGED, skips_too_many
from analysis.tables.phrases import STATE_IT, ways_to_test
from study import count, listed


@dataclass(frozen=True)
class Gap:
    """One way in which evidence is not fit."""

    about: Literal["answers", "verdicts", "labels", "round", "source", "unjudged", "late", "later"]
    lacking: str
    """What is wrong, as a clause."""
    remedy: str
    """What to do about it, as an order."""


def gaps(
    context: Context,
    *labelers: str | None,
    group: Group | None = None,
    labelled: bool = True,
    of_population: bool = False,
) -> list[Gap]:
    """What keeps a figure of `group` and these labelers from deciding anything, first step first.

    A figure that is not `labelled` rests on verdicts alone. One `of_population`, such as the
    rate, would be read as holding for answers that came after the draw too.
    """
    if not context.gold.population.any():
        remedy = "add some with `labelaudit import STUDY FILE`"
        return [Gap("answers", "the study has no answers", remedy)]
    group = group or context.whole
    found = [gap for name in labelers for gap in _of_verdicts(context, group, name)]
    if labelled:
        found += _of_labels(context, group)
        if late := context.leakage.untestable(*labelers):
            tuned = f"{listed(late)} may be tuned to every label so far"
            found.append(Gap("late", tuned, ways_to_test(late)))
    if of_population:
        found += after_the_draw(context, group)
        for wave in context.subgroups.by("wave") if context.gold.design.later else ():
            awaited = wave.members[context.gold.pending].any()
            abandoned = not awaited and wave not in context.subgroups.finished_waves
            if abandoned and (wave.members & group.members).any():
                found += unfinished(context, wave)
    return found


def _of_verdicts(context: Context, group: Group, labeler: str | None) -> Iterator[Gap]:
    asked = context.gold.population & group.members
    if labeler in context.encoded.sampled:
        asked = asked & context.encoded.sampled[labeler]
    codes = context.data.verdicts.get(labeler or "")
    if codes is None or not (codes[asked] >= 0).any():
        who = f"{labeler} has no verdict" if labeler else "there are no verdicts"
        on = f" on {context.criterion.name}" if len(context.data.task.criteria) > 1 else ""
        spec = context.data.task.baseline or "openai:MODEL"
        remedy = f"add verdicts, with `labelaudit label STUDY --with {spec}` or `import --verdicts`"
        yield Gap("verdicts", who + on, remedy)
    elif skipped := skips_too_many(context, str(labeler), group):
        failed, total = skipped
        yield Gap(
            "unjudged",
            f"{labeler} gave no verdict on {failed:,} of the {count(total, context.level)} that it "
            f"was asked about, which is over {MOST_UNJUDGED:.0%}",
            f"find out why {labeler} failed (`labelaudit export STUDY verdicts`), and get the "
            "missing verdicts",
        )


def _of_labels(context: Context, group: Group) -> Iterator[Gap]:
    gold = context.gold
    start = "start the round, with `labelaudit annotate up STUDY`"
    if not context.data.design:
        usual = min(200, context.data.answers_among(gold.population))
        start = f"draw a sample, with `labelaudit sample STUDY --n {usual}`"
    if gold.selection == "none":
        whose = f"{context.options.source} " if context.options.source else ""
        yield Gap("labels", f"there are no {whose}labels yet", start)
        return
    if gold.selection == "unstated":
        only = f"only {len(gold.looked):,} of the {count(gold.population.sum(), context.level)}"
        verb = "is" if len(gold.looked) == 1 else "are"
        lacking = f"{only} {verb} labelled, and how they were picked is not stated"
        yield Gap("labels", lacking, f"say how they were picked, with {STATE_IT}")
    else:
        yield from unfinished(context, group)
    if gold.source != "human" and context.options.source is None:
        yield Gap(
            "source",
            f"the labels come from {gold.source} annotators, not from people",
            f"have people label, or accept these labels with `--source {gold.source}`",
        )


def unfinished(context: Context, group: Group, what: str = "the round") -> Iterator[Gap]:
    """The gap of a round under way: a figure tested while labels arrive passes too often."""
    gold = context.gold
    counted, waiting = (rows[group.members[rows]] for rows in (gold.evidence.rows, gold.pending))
    sampled = context.data.answers_among(np.union1d(counted, waiting))
    if pending := context.data.answers_among(waiting):
        done = f"{sampled - pending:,} of {count(sampled, 'sampled answer')} done"
        goal = _next_look(context, waiting) or f"finish {what}"
        remedy = f"{goal}, or end it where it stands with `labelaudit sample STUDY --close`"
        yield Gap("round", f"{what} is unfinished, with {done}", remedy)
    elif not sampled:
        noun = "wave" if "wave" in group.keys else "group"
        remedy = "sample more, with `labelaudit sample STUDY --add N`"
        yield Gap("labels", f"the {noun} {group.name} has no label that counts", remedy)


def _next_look(context: Context, waiting: Ints) -> str | None:
    """How far to label while a stopping rule, which is about the first wave, is undecided."""
    gold, rule = context.gold, context.gold.design.until
    taken = rule.taken(gold.source) if rule else []
    if not rule or (taken and taken[-1].final) or (gold.waves[waiting] > 0).all():
        return None
    look = f"look {len(taken) + 1} of {len(rule.sizes)}"
    size = count(rule.sizes[len(taken)], "answer")
    return f"take the round to the stopping rule's {look}, which needs {size}"


def after_the_draw(context: Context, group: Group) -> Iterator[Gap]:
    if later := context.data.answers_among(context.gold.newcomers & group.members):
        size = min(60, context.data.answers_among(context.gold.newcomers))
        which = f"{count(later, 'answer')} that came after the draw {'are' if later > 1 else 'is'}"
        command = f"`labelaudit sample STUDY --extend {size} --wave NAME`"
        yield Gap("later", f"{which} unaudited", f"audit the later answers, with {command}")

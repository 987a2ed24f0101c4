"""The findings on systems and on waves."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from math import isnan

from analysis.audit import Audit
from analysis.conclusions import side
from analysis.prose import wording
from analysis.prose.wording import level, sentence, signed
from analysis.tables import Inference, Row, metric_sets
from analysis.tables.corrected import UNFROZEN
from study import count, listed

_MOST_NAMED = 8
_MOST_TURNED = 2
_LATEST_WAVES = 3


def about_systems(audit: Audit) -> Iterator[str]:
    context, systems = audit.context, audit.context.subgroups.by("system")
    if not systems or "system" in context.whole.keys:
        return
    metric_set = metric_sets.summing_up(context)[-1]
    tested = audit.table("system_differences").rows if len(systems) <= _MOST_NAMED else []
    shown = Counter(row["metric"] for row in tested if row["shown"])
    # Of several classes, the one that tells most systems apart.
    metric, *others = sorted(metric_set.metrics, key=lambda each: -shown[each])
    what, metric_set = wording.population_figure(context, metric), metric_set.only(metric)
    every = (Inference.of(context, metric_set, system.within(context.whole)) for system in systems)
    found = [each for each in every if not isnan(each.result.point(metric))]
    if not found:
        return
    found.sort(key=lambda each: each.result.point(metric))
    if len(found) > _MOST_NAMED:
        rows = [*found[0].rows(), *found[-1].rows()]
        ends = " to ".join(f"{level(row)} ({row['system']})" for row in rows)
        yield f"Over {len(found)} systems, the corrected {what} runs from {ends}."
        return
    rows = [row for each in found for row in each.rows()]
    each = listed(f"{row['system']} {level(row)}" for row in rows)
    yield f"By system, the corrected {what} is: {each}."
    gaps = [row for row in tested if row["metric"] == metric and row["estimate"] is not None]
    if gaps:
        yield " ".join([_shown(gaps, 1 + len(others)), *_misranked(gaps, context.roles.judge)])
    if also := [f"'{each}'" for each in others if shown[each]]:
        yield f"Systems are shown to differ in the share of {listed(also)} too."


def _higher_first(gap: Row) -> tuple[str, str]:
    pair = (gap["group"], gap["baseline"])
    return pair if gap["estimate"] > 0 else (pair[1], pair[0])


def _shown(gaps: list[Row], classes: int) -> str:
    pairs = sorted(_higher_first(gap) for gap in gaps if gap["shown"])
    tests = count(len(gaps), "pair") + (f" in {classes} classes" if classes > 1 else "")
    lead = f"With Holm's correction for {tests}, " if len(gaps) * classes > 1 else ""
    if not pairs:
        return sentence(f"{lead}no difference between systems is shown.")
    above = defaultdict(list)
    for higher, same in groupby(pairs, lambda pair: pair[0]):
        above[listed(lower for _, lower in same)].append(higher)
    claims = (f"for {listed(higher)} than for {lower}" for lower, higher in above.items())
    rest = "; no other difference in it is shown" if len(pairs) < len(gaps) else ""
    return sentence(f"{lead}it is shown to be higher {'; '.join(claims)}{rest}.")


def _misranked(gaps: list[Row], judge: str | None) -> Iterator[str]:
    turned = [gap for gap in gaps if (gap["by_judge"] or 0) * gap["estimate"] < 0]
    for shown, verdict in ((True, "which is shown to be wrong"), (False, "against the estimates")):
        pairs = [_higher_first(gap) for gap in turned if gap["shown"] == shown]
        if len(pairs) > _MOST_TURNED and not shown:
            yield f"{judge} alone would have ordered {len(pairs)} undecided pairs {verdict}."
        elif pairs:
            orders = listed(f"for {lower} than for {higher}" for higher, lower in pairs)
            yield f"{judge} alone would have made it higher {orders}, {verdict}."


def about_waves(audit: Audit) -> Iterator[str]:
    by_wave = groupby(audit.table("waves").rows, lambda row: row["wave"])
    waves = {name: list(rows) for name, rows in by_wave}
    chosen = audit.context.whole.keys.get("wave")
    for name in dict.fromkeys([*list(waves)[:1], *list(waves)[-_LATEST_WAVES:]]):
        rows = [row for row in waves[name] if row["metric"] == waves[name][0]["metric"]]
        what = wording.population_figure(audit.context, rows[0]["metric"])
        wave = wording.wave(name)
        if not rows[0]["audited"]:
            which = "the answers after the draw are" if name == UNFROZEN else f"{wave} is"
            own = listed(f"{row['labeler']} {level(row)}" for row in rows[:_MOST_NAMED])
            yield sentence(f"{which} unaudited. The labelers' own {what} there, unchecked: {own}.")
        elif not chosen and rows[0]["estimate"] is not None:
            said = f"In {wave}, the corrected {what} is {level(rows[0])}."
            yield " ".join([said, *_against_the_first(audit, name)])


def _against_the_first(audit: Audit, name: str) -> Iterator[str]:
    context, lead = audit.context, metric_sets.leading(audit.context)[-1].lead
    [wave] = (each for each in context.gold.design.waves if each.name == name)
    judge = wave.judge or context.roles.judge
    for row in audit.table("wave_comparison").rows:
        wanted = (row["wave"], row["labeler"], row["metric"]) == (name, judge, lead)
        if wanted and row["estimate"] is not None:
            claim = ("is not shown to do worse", "does better", "does worse")[side(row)]
            yield f"{judge} {claim} than on the first wave: {lead.replace('_', ' ')} {signed(row)}."

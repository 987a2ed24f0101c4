"""The findings to decide by: which judge, its biases, what it can take alone, and the ranking."""

import shlex
from collections.abc import Iterator

from analysis.audit import Audit
from analysis.conclusions import PASSABLE, gaps, known
from analysis.evidence import Context, Options
from analysis.prose import wording
from analysis.prose.reasons import marked
from analysis.prose.wording import percent, ranged, whole_number
from analysis.tables import Row, estimated, joined
from analysis.tables.leaderboard import APART
from study import listed

_MOST_NAMED = 3
_WHEN = {
    "unchanged": "when it is asked again",
    "doubled": "when it is said twice",
    "reformatted": "when it is reformatted",
}


def about_judges(audit: Audit) -> Iterator[str]:
    """Which labelers are the best, where there is a choice of judges or a price."""
    context = audit.context
    if len(context.with_every_labeler().roles.judges) < 2 and not context.options.price:
        return
    rows = audit.rows("judges", contender=True)
    kappas = {row["labeler"]: row for row in rows if row["metric"].endswith("kappa")}
    if not kappas:
        return
    best, *others = kappas
    said = f"{best} has the highest {wording.kappa_name(kappas[best])}, {marked(kappas[best])}"
    if others:
        verb = "are" if others[1:] else "is"
        said += f"; {listed(others)} {verb} not shown to be worse, with Holm's correction"
    elif audit.rows("judges", contender=False):
        said += ", and every other ranked labeler is shown to be worse"
    yield f"{said}."
    if priced := estimated([row for row in rows if row["metric"] == "cost"]):
        cheapest = min(priced, key=lambda row: row["estimate"])
        name, cost = cheapest["labeler"], f"{cheapest['estimate']:.3g} for 1,000 verdicts"
        said = f"Of those with a price, the cheapest good one is {name}, at {cost}"
        weak = (kappas[name]["low"] or 0) < PASSABLE
        yield said + (f", but its kappa is not shown to reach {PASSABLE}." if weak else ".")
    elif context.options.price:
        yield "No labeler that is as good as the best has both a price and stored tokens."


def about_routing(audit: Audit) -> Iterator[str]:
    context, judge = audit.context, audit.context.roles.judge
    if (limit := context.options.max_error) is None or judge is None:
        return
    rows, items = audit.rows("routing", labeler=judge, metric="error"), wording.items(context)
    said = f"For an error of at most {limit * 100:g}%, {judge}"
    if lacking := gaps(context, judge):
        yield f"{said} can be given no share yet, as {lacking[0].lacking}."
    elif not rows:
        yield f"{said} can be given no share: that {audit.table('routing').why_empty}."
    elif passed := [row for row in rows if row["passes"]]:
        yield (
            f"{said} can take the surest {passed[-1]['kept']:.0%} of the {items} that it judged. "
            f"`{_export_command(context, judge)}` lists the rest."
        )
    else:
        high = rows[0]["high"]
        decimals = wording.decimals_beside([high], [limit]) - 2
        why = joined(rows[0]["notes"]) if high is None else f"it may err on {high:.{decimals}%}"
        said += f" can take none of the {items}: on its surest half, {why}."
        if known(rows[-1:]) and rows[-1]["high"] <= limit:
            said += (
                f" On all of them it errs on {ranged(rows[-1], percent)}, but the test starts "
                "from the surest half, which has fewer labels and may be no easier."
            )
        yield said


def _export_command(context: Context, judge: str) -> str:
    """`export uncertain`, with each of the reader's choices that bears on what it lists."""
    options, words = context.options, ["--labeler", judge]
    if len(context.data.task.criteria) > 1:
        words += ["--criterion", context.criterion.name]
    if context.level != context.criterion.level:
        words += ["--level", context.level]
    for name in ("group", "source", "refusals", "describe"):
        if getattr(options, name) != getattr(Options, name):
            words += [f"--{name}", getattr(options, name)]
    for name in options.untuned:
        words += ["--untuned", name]
    return f"labelaudit export STUDY uncertain --max-error {options.max_error} {shlex.join(words)}"


def about_probes(audit: Audit) -> Iterator[str]:
    """For each labeler that was asked again: how often its verdict moves, and what sways it."""
    numeric, probed = audit.context.scale.numeric, estimated(audit.rows("probes"))
    for name in dict.fromkeys(row["labeler"] for row in probed):
        rows = {(row["probe"], row["metric"]): row for row in probed if row["labeler"] == name}
        said, swayed = [], []
        if plain := rows.get(("unchanged", "moves")):
            said = [f"Asked again, {name} changes {ranged(plain, percent)} of its verdicts."]
        for (probe, metric), row in rows.items():
            if row["shown"] and metric == "shift":
                way = "better" if row["estimate"] > 0 else "worse"
                by = wording.distance(row, in_grades=numeric) + (" grades" if numeric else "")
                swayed.append(f"{name} judges an answer {way} {_WHEN[probe]}, by {by}.")
            elif row["shown"] and row["estimate"] > 0:
                more = f"{ranged(row, percent)} more of {name}'s verdicts move"
                swayed.append(f"Beyond plain repetition, {more} on an answer {_WHEN[probe]}.")
        tried = [
            f"{ranged(row, percent)} {_WHEN[probe]}"
            for (probe, metric), row in rows.items()
            if metric == "moves" and probe != "unchanged"
        ]
        unsure = "That is not shown to exceed plain repetition, or to lean one way."
        steady = [f"An answer's verdict moves in {listed(tried)}. {unsure}"] if tried else []
        yield " ".join(said + (swayed or steady))


def leader(audit: Audit, labeler: str | None) -> Iterator[str]:
    """Who leads the systems, or how the chosen one does: by the labels, or else by a labeler."""
    context = audit.context
    whose = None if estimated(audit.rows("leaderboard", labeler=None)) else labeler
    by = f"By {whose} alone, unchecked" if whose else "By the labels"
    rows = audit.rows("leaderboard", labeler=whose)
    ranks = estimated([row for row in rows if row["metric"] == "rank"])
    if name := context.whole.keys.get("contestant") or (ranks and ranks[0]["system"]):
        own = {row["metric"]: row for row in rows if row["system"] == name and known([row])}
        said = [f"wins {ranged(x, percent)} of its battles" for x in [own.get("win_rate")] if x]
        if "rank" in own:
            rank, rating = (ranged(own[metric], whole_number) for metric in ("rank", "rating"))
            said.insert(0, f"has rank {rank} of {len(ranks)}, with a rating of {rating},")
        after = [row["system"] for row in ranks[1:4] if "contestant" not in context.whole.keys]
        rest = f" Then come {listed(after)}." if after[1:] else ""
        yield from [f"{by}, {name} {' and '.join(said)}.{rest}"] * bool(said)
    if apart := dict.fromkeys(row["system"] for row in rows if APART in row["notes"]):
        others = "with the ranked systems" if ranks else "all with each other"
        yield f"No chain of battles connects {listed(apart, 6)} {others}, so they have no rank."


def about_misplaced(audit: Audit) -> Iterator[str]:
    """The systems whose rating by the judge is shown to be off: first those whose rank is, too."""
    judge = audit.context.roles.judge
    if not judge or not (rows := audit.rows("leaderboard", labeler=judge, metric="difference")):
        return
    ranks = audit.rows("leaderboard", metric="rank")
    rank = {(row["labeler"], row["system"]): row["estimate"] for row in ranks}

    def moved(gap: Row) -> bool:
        return bool((rank[None, gap["system"]] - rank[judge, gap["system"]]) * gap["estimate"] > 0)

    def clause(gap: Row) -> str:
        name, by = gap["system"], ranged(wording.size(gap), whole_number)
        places = f", at rank {rank[judge, name]:g}, not {rank[None, name]:g}" if moved(gap) else ""
        return f"{name} too {'high' if gap['estimate'] > 0 else 'low'} by {by} points{places}"

    shown = sorted((x for x in rows if x["shown"]), key=lambda x: (-moved(x), -abs(x["estimate"])))
    if shown:
        rest = f"; and {len(shown) - _MOST_NAMED} more" if shown[_MOST_NAMED:] else ""
        clauses = "; ".join(map(clause, shown[:_MOST_NAMED]))
        yield f"{judge} misplaces systems. It rates {clauses}{rest}."
    else:
        yield f"No system's rating by {judge} is shown to differ from that by the labels."

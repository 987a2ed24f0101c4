"""What `plan` and `simulate` print."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from analysis.audit import Audit
from analysis.conclusions.foreseeing import expected_stops, simulated_stops
from analysis.conclusions.stopping import read_tests
from analysis.estimators import Describes
from analysis.evidence import Context, Options, StudyData
from analysis.planning.choices import Gaps, in_words, side_by_side
from analysis.planning.plan import Plan
from analysis.planning.simulating import simulation_tables
from analysis.planning.simulation import Scenario
from analysis.tables import Row, Table
from analysis.tables.summary import merged, summary
from study import NO_JUDGE, Design, Level, Study, UserError, count
from study.design.frame import Frame
from study.design.roles import choose_design, next_design
from study.design.stopping import StoppingRule

_HOLDING = {"questions": "for new questions like these", "answers": "for these answers alone"}
_SIMULATED_KEYS = ("design", "labeler", "baseline", "table", "class", "metric")
_SIMULATED_FIGURES = ("truth", "bias", "rmse", "coverage", "width")


@dataclass(frozen=True)
class Printout:
    study: dict[str, Any]
    tables: list[Table]
    parts: list[str | pd.DataFrame]
    """Lines and tables, for a terminal."""
    next_flags: tuple[object, ...] = ()
    """The flags of the `sample` command that a plan leads to."""

    def json(self) -> str:
        warnings = sorted({each.stamp for each in self.tables if each.stamp})
        tables = {table.name: table.records() for table in self.tables}
        document = {"study": self.study, "warnings": warnings, "tables": tables}
        return json.dumps(document, indent=2, allow_nan=False)


def plan_study(
    path: str | os.PathLike[str],
    *,
    n: Sequence[int] = (),
    width: float | None = None,
    metric: str | None = None,
    difference: float | None = None,
    criterion: str | None = None,
    wave: str | None = None,
    annotators: int = 3,
    seconds: float | None = None,
    describe: Describes = "questions",
    level: Level | None = None,
    until: Sequence[str] = (),
    **settings: Any,
) -> Printout:
    """What `plan` prints. `settings` are `choose_design`'s, until a sample fixes them."""
    with Study.open(path) as study:
        data = StudyData.read(study)
    rule = data.design.until if data.design and not data.design.later and not wave else None
    tests = read_tests(until or (rule.tests if rule else ()), Audit(data))
    data = data.on(criterion or (data.design or Design()).criterion, level)
    context = Context(data, Options(describe=describe))
    ruled = settings | ({"until": StoppingRule(until, ())} if until and not data.design else {})
    frame, waves = _planned_frame(context.of_answers, wave, ruled), context.gold.design.later
    plan = Plan(context, frame, annotators, seconds, wave or (waves[-1].name if waves else None))
    gaps = Gaps(plan, difference)
    if metric and (asked := gaps.named(metric)):
        to_see = [gaps.row(*asked, width)]
        needed, metric, width = to_see[0]["estimate"], plan.metric(None), None
    else:
        to_see, metric = gaps.of_neighbours(), plan.metric(metric)
        needed = None if width is None else plan.budget_for(width, metric)
    if difference and not to_see:
        raise UserError(
            "--difference needs two systems, each with answers of its own. Of many, name two with "
            "--metric SYSTEM-OTHER.METRIC."
        )
    rows = list(plan.rows([*n, needed] if needed else n))
    held = len(plan.sample)
    budget = needed or (n[0] if n else min(max(200, 2 * held), rows[-1]["budget"]))
    source = context.gold.source if len(plan.labelled) else None
    tables = [
        Table("plan", "Plan", rows, source),
        Table("vote_plans", "Vote plans", list(side_by_side(plan, budget)), source),
        Table("plan_differences", "Differences between systems", to_see, source),
    ]
    lines = [
        _heading(f"The {plan.grounds}, {_HOLDING[describe]}", tables[0]),
        _widths(rows, metric, ["budget", "judgments", "hours"]),
        f"Hours of work left, for {count(annotators, 'annotator')} together at "
        f"{plan.seconds_per_label:.0f} seconds a label, with --votes {plan.frame.design.votes}.",
    ]
    lines += [f"All of this is for the wave {plan.wave} alone."] * bool(plan.wave)
    if needed and width is not None:
        lines.append(f"A width of {width} for {metric} takes a sample of {needed:,}.")
    elif width is not None:
        why = plan.out_of_reach(metric)
        lines.append(f"No budget reaches a width of {width} for {metric}: {why}.")
    if budget > plan.done:
        lines += ["", "Each vote plan on as many answers, and in as many hours"]
        lines.append(_widths(tables[1].rows, metric, ["votes", "budget", "judgments", "hours"]))
    lines += map(in_words, to_see)
    if tests:
        size = rule.sizes[-1] if rule else budget
        stops = [each for test in tests for each in expected_stops(plan, test, size)]
        tables.append(Table("plan_stopping", "Stopping", stops, source))
        lines += ["", f"Stopping within {size:,} answers: each test alone, by its figure's truth"]
        lines += [_stops(stops, "test", "truth")] if stops else []
        for test in (x.text for x in tests if x.text not in [each["test"] for each in stops]):
            lines.append(f"This plan has no forecast for '{test}'. See --criterion and --level.")
        if data.design:
            late = "A stopping rule goes with a study's first draw, so this one cannot get it."
            lines.append(rule.state(context.gold.source) if rule else late)
    facts = summary(context) | {"budget_for_width": needed}
    if facts["outside_frame"] and not wave:
        later = count(facts["outside_frame"], "answer")
        lines.append(f"This leaves out {later} from after the draw. Price them with --wave NAME.")
    flags = _flags(settings | ({"criterion": criterion} if criterion else {}))
    step: tuple[object, ...] = ("--n", budget, *flags)
    step += tuple(word for test in until for word in ("--until", test))
    if data.design:
        roles = {key: each for key, each in settings.items() if key in ("judge", "against")}
        step = ("--add", budget - held) if held else ("--extend", budget, *_flags(roles))
        step += ("--wave", wave) if wave else ()
    fixed = data.design and data.design.votes != plan.frame.design.votes
    return Printout(facts, tables, lines, step if budget > held and not fixed else ())


def _planned_frame(context: Context, wave: str | None, settings: dict[str, Any]) -> Frame:
    """The first wave, a frozen one, or the one that the answers since the draw would make."""
    data, roles = context.data, dict(settings)
    if data.frame is None:
        if wave:
            raise UserError("A wave follows a first sample. Leave out --wave to plan that.")
        return context.frame(_design(context, **settings))
    design = data.frame.design
    voting = {key: roles.pop(key) for key in ("votes", "overlap") if key in roles}
    new = wave is not None and wave not in (each.name for each in design.waves)
    if roles.keys() - ({"judge", "against"} if new else set()):
        raise UserError(
            "The study's sample has fixed the judge, the baseline, --by and --disagreement-share. "
            "Leave them out to plan a top-up."
        )
    if new:
        design = next_design(data.task, data.labelers, design, str(wave), **roles)
        design = replace(design, criterion=data.criterion)
        frame = Frame.cut(data.task, design, data.frame.newcomers(data.answers), data.said)
    else:
        frame = data.frame.wave(wave)
    if not voting:
        return frame
    chosen = choose_design(data.task, {}, **{"votes": design.votes} | voting)
    return replace(frame, design=replace(frame.design, votes=chosen.votes, overlap=chosen.overlap))


def _widths(rows: list[Row], metric: str, keys: list[str]) -> pd.DataFrame:
    """A line for each value of `keys`, and a column for each leading figure."""
    frame = pd.DataFrame(rows)
    shown = frame["metric"].isin(["precision", "kappa", "weighted_kappa", metric])
    frame = frame[shown | frame["labeler"].isna()]
    short = frame["metric"].replace(r"^(?!win_).*_rate$", "rate", regex=True)
    frame["figure"] = (frame["labeler"].fillna("") + " " + short).str.strip()
    return frame.pivot_table("estimate", keys, "figure", sort=False).reset_index()


def _stops(rows: list[Row], *keys: str) -> pd.DataFrame:
    frame = pd.DataFrame(rows).pivot_table("estimate", [*keys], "metric", sort=False).reset_index()
    return frame.assign(labels=frame["labels"].round().astype(int))


def simulate_study(
    path: str | os.PathLike[str],
    scenario: Scenario,
    options: Options,
    draws: int,
    seed: int,
    judge: str | None = None,
    against: str | None = None,
    until: Sequence[str] = (),
    **settings: Any,
) -> Printout:
    """What `simulate` prints. `settings` are further ones of `choose_design`."""
    with Study.open(path) as study:
        stored = StudyData.read(study)
    contexts = Context.every(stored, options)
    drawn, settings = contexts[0].data.design, settings | {"seed": seed}
    if drawn and judge is None:
        judge, against = drawn.judge, against or drawn.baseline or NO_JUDGE
    tables, share = [], scenario.disagreement_share
    for whole in contexts:
        data = whole.data
        design = _design(whole, judge=judge, against=against, disagreement_share=share, **settings)
        if until:
            audit = Audit(_to_simulate(stored, design), options)
            return _stopping(audit, until, design, scenario, draws)
        context = replace(whole, data=_to_simulate(data, design))
        tables.append(simulation_tables(context, design, scenario, draws, seed))
    joined = [Table.joined(same) for same in zip(*tables, strict=True)]
    several = ["criterion"] * (len(data.task.criteria) > 1) + ["level"] * bool(data.task.units)
    shown = [*several, *_SIMULATED_KEYS, *_SIMULATED_FIGURES]
    parts: list[str | pd.DataFrame] = []
    holding = _HOLDING[contexts[0].options.describe]
    for table in filter(lambda each: each.rows, joined):
        frame = pd.DataFrame(table.rows).filter(shown).fillna({"labeler": "", "class": ""})
        parts += ["", _heading(f"{table.title}, {holding}", table), frame]
    if any(each["truth"] is None for table in joined for each in table.rows):
        parts += ["", "A dash marks a figure that is undefined in this population."]
    own = [each for each in contexts if options.level or not each.data.units]
    facts = merged(list(map(summary, own))) | {"judge": design.judge}
    facts |= {"n": scenario.n + scenario.add, "draws": draws, "votes": design.votes}
    facts["judgments"] = judgments = joined[0].rows[0]["judgments"]
    parts.append(f"With --votes {design.votes}, a sample takes {judgments:,.0f} judgments.")
    return Printout(facts, joined, parts[1:])


def _stopping(
    audit: Audit, until: Sequence[str], design: Design, scenario: Scenario, draws: int
) -> Printout:
    if scenario.add:
        raise UserError("A stopping rule's looks are within --n. Leave out --add.")
    design = replace(design, until=StoppingRule(until, ()))
    rows = list(simulated_stops(audit, read_tests(until, audit), design, scenario, draws))
    holding = _HOLDING[audit.context.options.describe]
    title = f"{count(draws, 'round')} of up to {scenario.n:,}, {holding}"
    table = Table("simulation_stopping", title, rows, audit.context.gold.source)
    facts = {"judge": design.judge, "n": scenario.n, "draws": draws, "votes": design.votes}
    return Printout(audit.summary | facts, [table], [_heading(title, table), _stops(rows, "test")])


def _to_simulate(data: StudyData, design: Design) -> StudyData:
    """The data with that design's baseline, and every vote in the truth, whatever was planned."""
    frame, baseline = data.frame, design.baseline or NO_JUDGE
    frame = frame and replace(frame, design=replace(frame.design, votes="all", overlap=0.0))
    units, whole = (each and _to_simulate(each, design) for each in (data.units, data.whole))
    further = [_to_simulate(each, design) for each in data.further]
    return replace(data, baseline=baseline, frame=frame, units=units, whole=whole, further=further)


def _design(context: Context, **settings: Any) -> Design:
    data = context.data
    return choose_design(data.task, data.labelers, criterion=data.criterion, **settings)


def _heading(title: str, table: Table) -> str:
    return f"{title} ({table.stamp})" if table.stamp else title


def _flags(settings: dict[str, Any]) -> list[object]:
    return [x for name, value in settings.items() for x in ("--" + name.replace("_", "-"), value)]

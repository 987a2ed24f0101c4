"""`retire` and `exclude`, which take back what should not have been imported."""

from labelaudit.cli.console import count, next_step, opened, say
from labelaudit.cli.options import StudyPath, Words, argument, option, switch


def retire(path: StudyPath, labeler: str = argument("LABELER")) -> None:
    """Take a labeler, or an imported detector, out. `export STUDY replaced` keeps what it said."""
    with opened(path) as study:
        if labeler in study.scores.detectors().keys() - study.verdicts.labelers().keys():
            had = count(study.corrections.retire_detector(labeler), "score")
        else:
            had = count(study.corrections.retire(labeler), "verdict")
    say(f"Retired {labeler}, with its {had}.")
    next_step("status", path)


def exclude(
    path: StudyPath,
    ids: Words = argument("[ID]...", default=None),
    system: str | None = option("Every answer of this system."),
    undo: bool = switch("Put them back.", "--undo"),
) -> None:
    """Take imported answers out of the population, before a sample is drawn."""
    from study import UserError
    from study.files import reprs

    with opened(path) as study:
        of_system = study.answers.ids(system) if system else []
        if not (of_system if system else ids):
            systems = reprs(study.answers.systems())
            raise UserError(f"Name answers by their ids, or with --system one of {systems}.")
        chosen = list(dict.fromkeys([*(ids or ()), *of_system]))
        study.corrections.exclude(chosen, undo=undo)
        left, frame = study.answers.count(in_frame=True), study.sample.frozen()
    say(f"{'Put back' if undo else 'Excluded'} {len(chosen):,}; the population holds {left:,}.")
    if undo and frame and (later := left - len(frame.rows)) > 0:
        are, they = ("is", "It") if later == 1 else ("are", "They")
        say(f"{later:,} of them {are} in no sample's frame. {they} can become a wave.")
        next_step("sample", path, "--extend", min(60, later), "--wave", "NAME")
    else:
        next_step("status", path)

"""A project's tasks as they stand on the server, checked against the study."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotate.label_studio import screen
from annotate.label_studio.annotations import mirrored, read_annotation, user_of
from annotate.label_studio.current import CHANGED_TEXT, UNKNOWN_ANSWER, WRONG_ACCOUNT
from annotate.label_studio.projects import Project
from annotate.server.client import Json
from study import Label, Study, Version
from study.files.vocabulary import vocabularies
from study.item_ids import ItemIds


@dataclass(frozen=True)
class Annotation:
    """A server's annotation, with its label or skip on each criterion, or else its `problem`.

    A pair's labels are for the imported sides.
    """

    raw: Json
    labels: tuple[Label, ...] = ()
    problem: str | None = None


@dataclass(frozen=True)
class ServerTask:
    """A Label Studio task with its annotations. `answer_id` is None if it is not this study's."""

    raw: Json
    annotations: list[Annotation]
    answer_id: str | None = None
    intact: bool = False
    """Whether its texts are those that were sent."""
    outdated: bool = False
    """Whether the answer or the task has changed since, so that it must be sent anew."""
    reworded: bool = False
    """Whether its texts have been replaced by others, be they equivalent or not."""
    relaid: Json | None = None
    """Its data as the present form needs it, if a release laid it out otherwise."""

    @property
    def id(self) -> int:
        return int(self.raw["id"])


def read_tasks(study: Study, project: Project, only: Sequence[int] = ()) -> list[ServerTask]:
    """The project's tasks, or only those named, oldest first."""
    exported = sorted(project.account.client.export(project.id, only), key=lambda task: task["id"])
    with study.snapshot():
        known = ItemIds(study)
        found = [known.find(str(task["data"].get("item_id"))) for task in exported]
        reader = _Reader(study, project, [each[0] for each in found if each])
        return [reader.task(raw, each) for raw, each in zip(exported, found, strict=True)]


class _Reader:
    """Reads each task by the version of the text and of the form that its item id names."""

    def __init__(self, study: Study, project: Project, ids: list[str]) -> None:
        self._answers = study.answers.get(ids)
        self._name, self._user = project.member.name, str(project.account.user)
        self._versions, self._swapped = study.versions(), study.answers.swapped()
        self._forms = [
            (screen.controls(each.task), vocabularies(each.task)) for each in self._versions.tasks
        ]

    def task(self, raw: Json, found: tuple[str, Version] | None) -> ServerTask:
        if found is None:
            return ServerTask(raw, [Annotation(x, (), UNKNOWN_ANSWER) for x in raw["annotations"]])
        answer, version = self._answers[found[0]], found[1]
        versions, data = self._versions, raw["data"]
        wordings = versions.wordings(answer)
        if answer.id in self._swapped:
            wordings = [(number, screen.with_sides_swapped(x)) for number, x in wordings]
        texts = {key: value for key, value in data.items() if key != "item_id"}
        sent = [fields for number, fields in wordings if number == version.text]
        task = versions.tasks[-1].task
        laid_out = [screen.laid_out(task, each) for each in sent]
        # Up to format 2, a round of `qa` was sent as plain texts.
        plain = [screen.laid_out(task, each, screen.as_plain) for each in sent]
        intact = texts in laid_out or texts in plain
        stands = versions.newest(answer.id, None, version) == versions.present(answer.id)
        return ServerTask(
            raw,
            [self._annotation(each, answer.id, version, intact) for each in raw["annotations"]],
            answer.id,
            intact,
            outdated=not stands,
            reworded=intact and texts != screen.laid_out(task, wordings[-1][1]),
            relaid=data | laid_out[plain.index(texts)] if texts in plain else None,
        )

    def _annotation(self, raw: Json, answer_id: str, version: Version, intact: bool) -> Annotation:
        if user_of(raw["completed_by"]) != self._user:
            return Annotation(raw, problem=WRONG_ACCOUNT)
        if not intact:
            return Annotation(raw, problem=CHANGED_TEXT)
        # A task stays on the server while its form is reworded, and may get a class from that.
        labels, (controls, words) = [], self._forms[self._versions.newest_task(version.task)]
        for control, criterion in controls.items():
            blank = Label(answer_id, self._name, None, criterion=criterion.name, version=version)
            said, problem = read_annotation(raw, control, blank, words[criterion.name])
            if problem:
                return Annotation(raw, problem=problem)
            labels.append(mirrored(said, criterion.scale) if answer_id in self._swapped else said)
        return Annotation(raw, tuple(labels))

"""A project's tasks as they stand on the server, checked against the study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from annotate.label_studio import screen
from annotate.label_studio.annotations import answered_controls, mirrored, read_annotation, user_of
from annotate.label_studio.current import CHANGED_TEXT, UNKNOWN_ANSWER, UNKNOWN_UNIT, WRONG_ACCOUNT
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

    @property
    def id(self) -> int:
        return int(self.raw["id"])

    @property
    def is_labelled(self) -> bool:
        return not all(each.raw["was_cancelled"] for each in self.annotations)


def read_tasks(study: Study, project: Project, only: Sequence[int] = ()) -> list[ServerTask]:
    """The project's tasks, or only those named, oldest first."""
    exported = sorted(project.account.client.export(project.id, only), key=lambda task: task["id"])
    with study.snapshot():
        known = ItemIds(study)
        found = [known.find(str(task["data"].get("item_id"))) for task in exported]
        reader = _Reader(study, project)
        return [reader.task(raw, each) for raw, each in zip(exported, found, strict=True)]


class _Reader:
    """Reads each task by the version of the text and of the form that its item id names."""

    def __init__(self, study: Study, project: Project) -> None:
        self._study, self._uid = study, study.uid
        self._name, self._user = project.member.name, str(project.account.user)
        self._versions, self._swapped = study.versions(), study.answers.swapped()
        self._forms = [(each.task, vocabularies(each.task)) for each in self._versions.tasks]

    def task(self, raw: Json, found: tuple[str, Version] | None) -> ServerTask:
        if found is None:
            return ServerTask(raw, [Annotation(x, (), UNKNOWN_ANSWER) for x in raw["annotations"]])
        (answer_id, version), versions, data = found, self._versions, raw["data"]
        if "_check" in data:
            intact = data["_check"] == screen.checksum(self._uid, data)
        else:
            intact = self._is_as_released(data, answer_id, version)
        present = versions.present(answer_id)
        stands = versions.newest(answer_id, None, version) == present
        # A control is known by its unit's place, so the units must also be in the same order.
        stands = stands and self._units(answer_id, version) == self._units(answer_id, present)
        read = [self._annotation(x, data if intact else None, *found) for x in raw["annotations"]]
        return ServerTask(raw, read, answer_id, intact, not stands)

    def _units(self, answer_id: str, version: Version) -> list[str]:
        return self._versions.unit_ids(answer_id, version) if self._forms[-1][0].units else []

    def _is_as_released(self, data: Json, answer_id: str, version: Version) -> bool:
        """Whether a task is as a release up to format 2 sent it, which was with no checksum."""
        answer = self._study.answers.get([answer_id])[answer_id]
        # Several texts share a number where format 2 corrected one and kept its labels.
        sent = [x for number, x in self._versions.wordings(answer) if number == version.text]
        if answer_id in self._swapped:
            sent = list(map(screen.with_sides_swapped, sent))
        keys = screen.data_keys(self._forms[-1][0])
        return data.keys() == {"item_id", *keys.values()} and any(
            all(data[key] in _released_forms(name, fields[name]) for name, key in keys.items())
            for fields in sent
        )

    def _annotation(
        self, raw: Json, data: Json | None, answer_id: str, version: Version
    ) -> Annotation:
        if user_of(raw["completed_by"]) != self._user:
            return Annotation(raw, problem=WRONG_ACCOUNT)
        if data is None:
            return Annotation(raw, problem=CHANGED_TEXT)
        # A task stays on the server while its form is reworded, and may get a class from that.
        labels, (task, words) = [], self._forms[self._versions.newest_task(version.task)]
        units = dict(enumerate(self._units(answer_id, version)))
        for control, criterion, place in answered_controls(task, data.get("_form"), raw):
            unit_id = "" if place is None else units.get(place, "")
            blank = Label(answer_id, self._name, None, criterion=criterion, unit_id=unit_id)
            said, problem = read_annotation(raw, control, blank, words[criterion])
            said = replace(said, version=version)
            if problem or not self._versions.is_asked(said):
                return Annotation(raw, problem=problem or UNKNOWN_UNIT)
            scale = task.criterion(criterion).scale
            labels.append(mirrored(said, scale) if answer_id in self._swapped else said)
        return Annotation(raw, tuple(labels))


def _released_forms(name: str, content: Any) -> tuple[object, ...]:
    """A field as formats 1 and 2 sent it: in titled parts or, in `qa`, as one text."""
    parts = [content] if isinstance(content, str) else [*content] or [""]
    numbered, sent = len(parts) > 1 and name != "references", []
    for at, x in enumerate(parts, 1):
        turn = {"role": f"[{at}]" * numbered, "content": x} if isinstance(x, str) else x
        title, text = (screen.storable(turn.get(key, "")) for key in ("role", "content"))
        sent.append({"title": title, "text": text})
    return sent, "\n".join(each["text"] for each in sent)

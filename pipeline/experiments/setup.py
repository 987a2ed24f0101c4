"""What every experiment starts from: a system, its answers, its model, and names for variants."""

import json
from dataclasses import asdict, replace
from functools import cached_property
from itertools import count, islice
from typing import Any

from backends.endpoint.options import ENDPOINT_PREFIX
from backends.generation.choice import open_generator
from backends.generation.protocol import Generator, Runtime
from pipeline.generation.stage import answer_id, generate_answers, keeping_dtype
from pipeline.generation.systems import SystemSettings, stored_settings
from study import EXPERIMENT_TOPIC, Answer, Question, Study, UserError


class Setup:
    """An experiment's base system and model. `variants` lists the systems that it has made."""

    def __init__(
        self, study: Study, experiment: str, system: str, limit: int | None, runtime: Runtime
    ) -> None:
        self.study, self.experiment, self.system = study, experiment, system
        self.limit, self.runtime = limit, runtime
        self.variants: list[str] = []
        self._generator: Generator | None = None

    @cached_property
    def answers(self) -> list[Answer]:
        """The system's first answers, so that a larger limit continues a smaller one."""
        return list(islice(self.study.answers.each(self.system), self.limit))

    @property
    def questions(self) -> list[Question]:
        return [answer.question for answer in self.answers]

    @cached_property
    def settings(self) -> SystemSettings:
        return stored_settings(self.study, self.system)

    @cached_property
    def can_measure(self) -> bool:
        """Whether the system's model can give the probability of a text that it did not write."""
        model = self.study.answers.systems()[self.system].model
        generated = self.system in self.study.generations.systems()
        return generated and model is not None and not model.startswith(ENDPOINT_PREFIX)

    def generator(self) -> Generator:
        """The system's model, loaded at the first call and shared by all variants."""
        if self._generator is None:
            settings = self.settings
            runtime = keeping_dtype(self.study, self.system, self.runtime)
            self._generator = open_generator(settings.model, settings.revision, runtime)
        return self._generator

    def varied(self, draws: int, limit: int | None, settings: SystemSettings) -> SystemSettings:
        """`settings` with the draws and the token limit, which all generated variants take."""
        if draws < 0 or (limit is not None and limit < 1):
            raise UserError("--draws takes 0 or more, and --max-tokens 1 or more.")
        return settings.with_sampling(draws=draws, max_tokens=limit or settings.sampling.max_tokens)

    def variant(self, condition: str, settings: SystemSettings | None = None, **facts: Any) -> str:
        """The name of the system for this condition. Other settings or facts give another name."""
        record = {"experiment": self.experiment, "system": self.system, "condition": condition}
        facts["settings"] = settings and asdict(settings)
        record = json.loads(json.dumps(record | facts))
        notes = self.study.notes.all(EXPERIMENT_TOPIC)
        name = next((key for key, stored in notes.items() if stored == record), None)
        if name is None:
            usual, taken = f"{self.system}+{condition}", self.study.answers.systems()
            names = (usual if n == 1 else f"{usual}-{n}" for n in count(1))
            name = next(each for each in names if each not in taken)
            self.study.notes.put(EXPERIMENT_TOPIC, name, record)
        self.variants.append(name)
        return name

    def generate(self, variant: str, questions: list[Question], settings: SystemSettings) -> None:
        """Store the variant's missing answers, outside the frame."""
        ids = [answer_id(variant, question) for question in questions]
        missing = len(self.study.answers.get(ids)) < len(ids)
        generate_answers(
            self.study,
            questions,
            settings,
            name=variant,
            variant_of=self.system,
            experiment=self.experiment,
            runtime=replace(self.runtime, dtype=None),  # The generator has the system's own.
            generator=self.generator() if missing else None,
        )

    def close(self) -> None:
        """Give back the model's memory, before the judge needs it."""
        if self._generator is not None:
            self._generator.close()
            self._generator = None

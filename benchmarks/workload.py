"""The questions, flags and clock that the generation and pipeline benchmarks share."""

import argparse
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipeline.generation.datasets import load_questions
from pipeline.generation.systems import SystemSettings, system_settings
from study import Question


@dataclass
class Contender:
    """The time that one side has taken so far, and what it got done."""

    name: str
    questions: int = 0
    tokens: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    @contextmanager
    def timing(self, questions: int) -> Iterator[None]:
        start, cpu_start = time.perf_counter(), time.process_time()
        yield
        self.seconds += time.perf_counter() - start
        self.cpu_seconds += time.process_time() - cpu_start
        self.questions += questions

    @property
    def pace(self) -> float:
        """Seconds a question."""
        return self.seconds / self.questions


def speed_up(ours: Contender, theirs: Contender) -> str:
    cpu = theirs.cpu_seconds / theirs.questions / (ours.cpu_seconds / ours.questions)
    return f"{theirs.pace / ours.pace:.2f} by the clock, {cpu:.2f} in CPU time"


def print_table(contenders: list[Contender]) -> None:
    """CPU seconds show whether other work on the machine has skewed the clock."""
    print(f"{'per question':<48}{'seconds':>9}{'CPU seconds':>13}{'tokens':>8}")
    for each in contenders:
        cpu, tokens = each.cpu_seconds / each.questions, each.tokens / each.questions
        print(f"{each.name:<48}{each.pace:>9.2f}{cpu:>13.2f}{f'{tokens:.0f}' if tokens else '':>8}")


def default_questions() -> str:
    """NQ-Open, from LABELAUDIT_DATA or else from the hub."""
    data = os.environ.get("LABELAUDIT_DATA")
    return str(Path(data, "nq-open", "NQ-open.dev.jsonl")) if data else "nq-open"


def parser(description: str | None, count: int) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument(
        "--questions", default=default_questions(), help="a file or a data set's name"
    )
    flags.add_argument("--count", type=int, default=count, help="how many questions")
    flags.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    flags.add_argument("--shots", type=int, default=5)
    flags.add_argument("--threads", type=int, help="torch's threads, for both sides")
    return flags


def prepare(options: argparse.Namespace) -> tuple[SystemSettings, list[Question], list[Question]]:
    """Set the threads, and return the settings, two questions to warm up on and those to time."""
    import torch

    options.threads = options.threads or torch.get_num_threads()
    torch.set_num_threads(options.threads)
    questions = load_questions(options.questions, limit=options.count + 2, subset_seed=0)
    settings = system_settings(options.model, shots=options.shots)
    print(
        f"{options.model}, {options.count} questions, {options.shots} examples, 11 generations of "
        f"up to {settings.sampling.max_tokens} tokens, {options.threads} CPU threads",
        flush=True,
    )
    return settings, questions[:2], questions[2:]

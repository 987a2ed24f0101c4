"""Generation and scoring together against lm-polygraph, at its best batch size and dtype.

Both sides compute Perplexity, LN-Entropy, Semantic Entropy and EigenScore with the same models,
and both leave the question out of the entailment input, as lm-polygraph must. Our time includes
writing the study. Loading and a warm-up are not timed on either side. Ours first alternates
between float32 and the dtype that suits this CPU, and then between that and the peer's runs.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

if TYPE_CHECKING:
    from argparse import Namespace

    from pipeline.generation.systems import SystemSettings
    from study import Question

PEER_VERSION = "0.7.0"
DETECTORS = ("perplexity", "ln_entropy", "semantic_entropy", "eigenscore")


def peer_python() -> Path:
    """Install lm-polygraph once, beside the same torch and transformers as ours."""
    folder = user_cache_path("labelaudit") / f"lm-polygraph-{PEER_VERSION}"
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (folder / "installed").exists():
        same = [f"{name}=={version(name).partition('+')[0]}" for name in ("torch", "transformers")]
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        for wanted in (same[:1], [*same, f"lm-polygraph=={PEER_VERSION}"]):
            subprocess.run([python, "-m", "pip", "install", *wanted], check=True, stdout=sys.stderr)
        (folder / "installed").touch()
    return python


def start_peer(options: "Namespace") -> "subprocess.Popen[str]":
    script = Path(__file__).with_name("polygraph_peer.py")
    # -P keeps this folder's modules from shadowing the peer's own.
    command = [
        peer_python(),
        "-P",
        script,
        options.model,
        options.entailment_model,
        options.threads,
    ]
    return subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"},
    )


def ask_peer(
    peer: "subprocess.Popen[str]",
    settings: "SystemSettings",
    questions: list["Question"],
    size: int,
    dtype: str,
) -> dict[str, Any]:
    assert peer.stdin is not None
    assert peer.stdout is not None
    chats = [settings.request(question).messages for question in questions]
    limit = settings.sampling.max_tokens
    job = {"chats": chats, "batch_size": size, "dtype": dtype, "max_tokens": limit}
    print(json.dumps(job), file=peer.stdin, flush=True)
    result: dict[str, Any] = json.loads(peer.stdout.readline() or "{}")
    if result.pop("scores", 0) != len(DETECTORS) * len(questions):
        raise SystemExit("lm-polygraph did not score every question; its error is above.")
    return result


class OurSide:
    """The real stages on a fresh study, with the models kept from one round to the next."""

    def __init__(self, options: "Namespace", dtype: str) -> None:
        from backends.entailment import Entailment
        from backends.generation.choice import open_generator
        from backends.generation.protocol import Runtime

        self._generator = open_generator(options.model, runtime=Runtime("cpu", dtype))
        self._entailment = Entailment(options.entailment_model, device="cpu", dtype=dtype)
        self._names = (f"labelaudit, {dtype}", "  generating", "  scoring")
        self.reset()

    def reset(self) -> None:
        from benchmarks.workload import Contender

        self.clocks = [Contender(name) for name in self._names]

    def run(self, settings: "SystemSettings", questions: list["Question"]) -> None:
        from pipeline.generation.stage import generate_answers
        from pipeline.scoring import plan_scoring, score_answers
        from study import Study

        with tempfile.TemporaryDirectory() as folder, Study.open(folder, create=True) as study:
            model = self._entailment.name
            scoring = dict(plan_scoring(study, DETECTORS, entailment_model=model))
            scoring["semantic_entropy"] = {**scoring["semantic_entropy"], "with_question": False}
            total, generating, scoring_clock = self.clocks
            with total.timing(len(questions)):
                with generating.timing(len(questions)):
                    generate_answers(study, questions, settings, generator=self._generator)
                with scoring_clock.timing(len(questions)):
                    score_answers(study, scoring, entailment=self._entailment)


def main() -> None:
    from backends.entailment import DEFAULT_ENTAILMENT_MODEL
    from backends.loading import choose_device, choose_dtype
    from benchmarks.workload import Contender, parser, prepare, print_table, speed_up
    from pipeline.generation.systems import Prompt

    chosen = choose_dtype(choose_device("cpu"))
    dtypes = list(dict.fromkeys(["float32", chosen]))
    flags = parser(__doc__, count=8)
    flags.add_argument("--entailment-model", default=DEFAULT_ENTAILMENT_MODEL)
    flags.add_argument("--rounds", type=int, default=2, help="how often our dtypes alternate")
    flags.add_argument("--peer-batches", type=int, nargs="*", default=[4, 8], metavar="SIZE")
    flags.add_argument("--peer-dtypes", nargs="+", default=dtypes[::-1], metavar="DTYPE")
    options = flags.parse_args()
    settings, warm_up, questions = prepare(options)
    sides, theirs = {dtype: OurSide(options, dtype) for dtype in dtypes}, []
    brief = settings.with_sampling(max_tokens=2)
    for side in sides.values():
        side.run(brief, warm_up)
        side.reset()
    for _ in range(options.rounds):
        for side in sides.values():
            side.run(settings, questions)
        print_table([clock for side in sides.values() for clock in side.clocks])
    ours = sides[chosen].clocks[0]
    if chosen != "float32":
        print(f"Speed-up over our own float32: {speed_up(ours, sides['float32'].clocks[0])}")
    if not options.peer_batches:
        return
    with start_peer(options) as peer:
        for dtype, size in product(options.peer_dtypes, options.peer_batches):
            ask_peer(peer, replace(brief, prompt=Prompt("")), warm_up[:1], 1, dtype)
            timed = ask_peer(peer, settings, questions, size, dtype)
            name = f"lm-polygraph {PEER_VERSION}, {dtype}, batches of {size}"
            theirs.append(Contender(name, len(questions), **timed))
            sides[chosen].run(settings, questions)
            print_table([*theirs, ours])
    best = min(theirs, key=lambda each: each.cpu_seconds)
    print(f"Speed-up over {best.name}: {speed_up(ours, best)}")


if __name__ == "__main__":
    main()
elif __name__ == "pipeline":
    # A script in this folder finds this file before the package of the same name: hand over.
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    del sys.modules["pipeline"]
    importlib.import_module("pipeline")

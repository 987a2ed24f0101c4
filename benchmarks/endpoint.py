"""Measure the LLM judge's pace, storing included, against what the server's latency allows."""

import argparse
import logging
import runpy
import tempfile
import time
from multiprocessing import Pipe, Process
from multiprocessing.connection import Connection
from pathlib import Path

from judge import make_labeler
from pipeline.labelling import label_study
from study import Answer, Question, Study


def serve(pipe: Connection, latency: float) -> None:
    """In a process of its own, as a real server is, so that it does not share the client's GIL."""
    # tests/ is not installed, so its server is loaded by path.
    scripted = runpy.run_path(str(Path(__file__).parents[1] / "tests/support/scripted_endpoint.py"))
    reply = scripted["says"]('{"verdict": "correct"}')
    with scripted["scripted_endpoint"](lambda _: reply, latency) as server:
        pipe.send(server.url)
        pipe.recv()
        pipe.send((server.times[0], server.most_at_once))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=1920)
    parser.add_argument("--concurrency", type=int, default=32)
    parser.add_argument("--latency", type=float, default=0.5, help="in seconds")
    options = parser.parse_args()
    logging.getLogger("labelaudit").setLevel(logging.ERROR)

    pipe, servers_end = Pipe()
    Process(target=serve, args=(servers_end, options.latency), daemon=True).start()
    question = Question("q", "Which number?", ("1",))
    with tempfile.TemporaryDirectory() as folder, Study.open(folder, create=True) as study:
        study.answers.add([Answer(str(n), question, str(n)) for n in range(options.answers)])
        judge = make_labeler("openai:m", base_url=pipe.recv(), concurrency=options.concurrency)
        stored = label_study(study, judge).new
        end = time.monotonic()
    pipe.send("done")
    start, most_at_once = pipe.recv()
    seconds = end - start

    possible = options.concurrency / options.latency
    print(f"{stored:,} verdicts in {seconds:.1f} s, from the first request to the last commit")
    print(f"{'':<12}{'requests/s':>11}{'at once':>9}")
    print(f"{'possible':<12}{possible:>11.1f}{options.concurrency:>9}")
    print(f"{'labelaudit':<12}{stored / seconds:>11.1f}{most_at_once:>9}")
    print(f"Share of the possible rate: {stored / seconds / possible:.3f}")


if __name__ == "__main__":
    main()

"""Peak memory of `labelaudit run` with every detector, at 50 and at 500 questions.

The default models are tiny, with random weights. That keeps the run short, and it is the harder
case: a real model's weights would dwarf whatever grows with the number of questions.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.workload import default_questions

TINY_MODELS = Path(__file__).resolve().parents[1] / "tests" / "support" / "tiny_models.py"


def peak_megabytes(arguments: list[object]) -> float:
    command = [sys.executable, "-m", "labelaudit", "run", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The run failed; its error is above.")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--questions", default=default_questions())
    flags.add_argument("--counts", type=int, nargs=2, default=[50, 500])
    flags.add_argument("--model", help="a real generator")
    flags.add_argument("--entailment-model", help="a real entailment model")
    flags.add_argument("--dtype", default="auto")
    options = flags.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # A child's peak starts from its parent's size, so torch must stay out of this process.
        subprocess.run([sys.executable, TINY_MODELS, folder], check=True)
        model = options.model or folder / "generator"
        entailment = options.entailment_model or folder / "entailment"
        shared = ["--questions", options.questions, "--model", model, "--judge", "none"]
        shared += ["--entailment-model", entailment, "--device", "cpu", "--dtype", options.dtype]
        peaks = [peak_megabytes([folder / f"{n}", *shared, "--limit", n]) for n in options.counts]
    print(f"{'questions':>9}{'peak MB':>9}")
    for count, peak in zip(options.counts, peaks, strict=True):
        print(f"{count:>9}{peak:>9.0f}")
    few, many = options.counts
    print(f"Peak memory at {many} questions over that at {few}: {peaks[1] / peaks[0]:.2f}")


if __name__ == "__main__":
    main()

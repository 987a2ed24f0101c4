"""How often a stopping rule passes and fails, and after how many labels of 400.

    python -m benchmarks.stopping [--draws 2000] [--margins 0,0.2]

Each run draws about 20,000 answers anew from NQ301's questions, and then a sample. The test is on
GPT-4's kappa, whose truth is the whole data set's, and lies a margin above the bar.
"""

import argparse

from analysis.audit import Audit
from analysis.conclusions.foreseeing import simulated_stops
from analysis.conclusions.stopping import read_tests
from analysis.planning.simulation import Scenario
from benchmarks.labelled_data import nq301
from study import Design
from study.design.stopping import StoppingRule, look_sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--margins", default="0,0.2", help="the truth minus the bar")
    arguments = parser.parse_args()
    data = nq301().data
    audit, questions = Audit(data), round(20_000 * (data.questions.max() + 1) / len(data.answers))
    [kappa] = audit.rows("validity", labeler="gpt4", metric="kappa")
    for margin in map(float, arguments.margins.split(",")):
        tests = read_tests([f"gpt4.kappa>={kappa['estimate'] - margin:.6f}"], audit)
        design = Design(judge="gpt4", until=StoppingRule([tests[0].text], look_sizes(400)))
        scenario = Scenario(400, questions=questions)
        rows = simulated_stops(audit, tests, design, scenario, arguments.draws)
        passes, fails, labels = (each["estimate"] for each in rows)
        print(
            f"{tests[0].text}: passes {passes:.2%}, fails {fails:.2%}, {labels:.0f} labels",
            flush=True,
        )


if __name__ == "__main__":
    main()

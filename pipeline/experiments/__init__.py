"""The experiments. A new one is a function of `Setup` and one line in `EXPERIMENTS`."""

from pipeline.experiments.stage import EXPERIMENTS, ExperimentRun, run_experiment
from pipeline.judging import JudgeChoice

__all__ = ["EXPERIMENTS", "ExperimentRun", "JudgeChoice", "run_experiment"]

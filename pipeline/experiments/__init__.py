"""The experiments. A new one is a function of `Setup` and one line in `EXPERIMENTS`."""

from pipeline.experiments.judging import JudgeChoice
from pipeline.experiments.running import EXPERIMENTS, Ran, run_experiment

__all__ = ["EXPERIMENTS", "JudgeChoice", "Ran", "run_experiment"]

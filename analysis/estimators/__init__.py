"""The mathematics: arrays and a seed in, frozen dataclasses out."""

from analysis.estimators.estimate import Estimate
from analysis.estimators.metrics import METRICS, RATE, Confusion
from analysis.estimators.tally import Evidence
from analysis.estimators.validity import Estimator, Result

__all__ = ["METRICS", "RATE", "Confusion", "Estimate", "Estimator", "Evidence", "Result"]

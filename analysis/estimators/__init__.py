"""The mathematics: arrays and a seed in, frozen dataclasses out."""

from analysis.estimators.estimate import Estimate
from analysis.estimators.evidence import Column, Evidence
from analysis.estimators.result import Result, infer
from analysis.estimators.validity import RATE

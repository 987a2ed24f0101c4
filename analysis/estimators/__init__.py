"""The mathematics: arrays and a seed in, frozen dataclasses out."""

from analysis.estimators.estimate import Codes, Describes, Estimate, Floats, Ints, Mask, ratio
from analysis.estimators.evidence import Column, Evidence
from analysis.estimators.figures import Family, Figure, Figures, contrasted, mean, within
from analysis.estimators.result import Result, infer
from analysis.estimators.validity import RATE

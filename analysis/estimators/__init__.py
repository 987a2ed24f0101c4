"""The mathematics: arrays and a seed in, frozen dataclasses out."""

from analysis.estimators.estimate import Codes, Describes, Estimate, Floats, Ints, Mask, ratio
from analysis.estimators.evidence import Column, Evidence
from analysis.estimators.figures import Family, Figure, Figures, contrasted, mean, within
from analysis.estimators.linearised import Linear, UndefinedError, Units
from analysis.estimators.multiple import holm
from analysis.estimators.ranking import Ranking, dense_ranks
from analysis.estimators.result import Result, infer
from analysis.estimators.unweighted import wilson
from analysis.estimators.validity import RATE

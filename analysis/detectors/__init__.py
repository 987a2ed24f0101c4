"""The papers' tables: detectors, length, abstention and experiments."""

from analysis.detectors import abstention, evaluation, labelers, length
from analysis.detectors.experiments import prompts, repetition, validity
from analysis.tables.table import declared_in

OF_DETECTORS, OF_LABELERS = declared_in(evaluation, length), declared_in(labelers)
OF_ABSTAINING, OF_EXPERIMENTS = declared_in(abstention), declared_in(repetition, prompts, validity)

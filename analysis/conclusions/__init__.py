"""What follows from the tables: one conclusion for each criterion, and whether requirements hold.

Everything that shows a conclusion or a ruling takes it from here, and decides nothing itself.
"""

from analysis.conclusions.fitness import gaps
from analysis.conclusions.measures import Corrected, Measures, annotators_kappa, known, side
from analysis.conclusions.requirements import Requirement, Ruling
from analysis.conclusions.rule import GOOD, PASSABLE, Caution, Conclusion, conclusions

from .analysis.estimator import IsingEstimator as IsingEstimator
from .analysis.fitting import fit as fit
from .analysis.groups import compare as compare
from .ising.model import IsingModel as IsingModel
from .tables.reading import read_table as read_table

"""From a table of spins to an Ising model with its uncertainty."""

# Kept here, so that a reader can refuse a table past them without loading the fitting code.
MAX_VARIABLES = 2000
MAX_COVARIATES = 200

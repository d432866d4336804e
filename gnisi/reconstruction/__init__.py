"""From a table of spins to an Ising model with its uncertainty."""

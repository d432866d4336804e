"""Ising models: their parameters, exact sums, samplers and moments."""

"""Inference: forward simulation, importance sampling, Metropolis–Hastings, and evidence."""

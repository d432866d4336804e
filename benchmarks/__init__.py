"""Measurements beside peers. `python -m benchmarks` runs them and prints the tables in docs/benchmarks.md."""

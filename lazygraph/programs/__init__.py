"""The language: programs, distributions, and lazy infinite objects."""

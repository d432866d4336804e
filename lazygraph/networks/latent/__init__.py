"""The sampler for any family: it records the edge probability once, and evaluates it a row at a time."""

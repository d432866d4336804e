"""One meaning for `seed=`: work is split into fixed pieces, and each piece spawns its own stream."""

import numpy as np

from lazygraph.support.errors import whole_number

Seed = int | np.random.SeedSequence | None


def seed_sequence(seed: Seed) -> np.random.SeedSequence:
    """A fresh sequence for `seed`, so that spawning never changes the caller's. None is a new seed."""
    if isinstance(seed, np.random.SeedSequence):
        return np.random.SeedSequence(seed.entropy, spawn_key=seed.spawn_key)
    return np.random.SeedSequence(None if seed is None else whole_number("seed", seed, least=0))


def spawn(seed: Seed, count: int) -> list[np.random.SeedSequence]:
    """`count` independent seeds. The k-th does not depend on `count`."""
    return seed_sequence(seed).spawn(count)


def generator(seed: Seed) -> np.random.Generator:
    """A numpy generator for `seed`. Give each thread its own."""
    return np.random.default_rng(seed_sequence(seed))

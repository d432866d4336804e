"""The network's inputs for simulated tables. Worker processes import this module, so it needs no torch."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from gnisi.reconstruction.amortized import Inference
from gnisi.reconstruction.features import Features
from gnisi.reconstruction.patterns import Patterns
from gnisi.reconstruction.weights import Weights
from gnisi.training.simulation import StoredTable, Table
from lazygraph.support.blas import serial_blas
from lazygraph.support.parallel import checkpoint, parallel_map
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import generator

_PIECE, _TABLES_AT_ONCE = 25, 1600  # Tables for one worker at a time, and for all of them.
_WORTH_PROCESSES = 400  # Tables. Most are small, so measuring them holds the GIL.


class Example(NamedTuple):
    """The network's inputs for a table of `size` variables, and the truth as a `Table` has it."""

    features: Features
    size: int
    couplings: np.ndarray
    resolution: np.ndarray


def measure_tables(tables: Sequence[StoredTable], finished: Sequence[Weights]) -> list[Example]:
    """Each table as the network sees it after the rounds that are `finished`."""
    examples: list[Example] = []
    measure, many = partial(_measure, finished), len(tables) >= _WORTH_PROCESSES
    with Progress(len(tables), "measuring") as progress:
        for start in range(0, len(tables), _TABLES_AT_ONCE):
            some = [table.read() for table in tables[start : start + _TABLES_AT_ONCE]]
            pieces = [some[first : first + _PIECE] for first in range(0, len(some), _PIECE)]
            examples += chain.from_iterable(parallel_map(measure, pieces, processes=many))
            progress.advance(len(some))
    return examples


def _measure(finished: Sequence[Weights], tables: Sequence[Table]) -> list[Example]:
    examples = []
    with serial_blas():
        for table in tables:
            checkpoint()
            inference = Inference(Patterns.of(table.spins), generator(0))
            for weights in finished:
                inference.judge(weights)
                inference.measure()
            even, odd, *others = inference.features
            halved = Features(even.astype(np.float16), odd.astype(np.float16), *others)
            examples.append(Example(halved, table.spins.shape[1], table.couplings, table.resolution))
    return examples

"""A model in the form that kernels read, and chains in the form that they write."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gnisi.ising.noise import lean_kernel
from gnisi.ising.vectors import LANES

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Couplings: TypeAlias = Floats | sparse.csr_array
Spins = NDArray[
    np.int32
]  # One chain a row, ±1. A narrower type would overflow in a user's `spins.T @ spins`.
Cells = NDArray[np.int8]  # Rows of data: ±1, and 0 where a cell is missing.
ALL_LANES = np.uint64(2**LANES - 1)
Block = NDArray[np.uint64]  # 64 chains: bit k of word i is set where spin i of chain k is up.


class System(NamedTuple):
    """Parameters over temperature, with the couplings in compressed rows whose neighbours are sorted."""

    starts: NDArray[np.uint64]
    neighbours: NDArray[np.uint32]
    couplings: Singles
    fields: Floats
    # A spin's local field is twice (its offset + its couplings to the neighbours that are up).
    offsets: Singles
    # If it has rows: each chain's own fields at β = 0, which fade out as β rises to 1. One spin a row.
    anchors: Singles = np.empty((0, LANES), np.float32)

    @property
    def size(self) -> int:
        return len(self.fields)

    def matrix(self) -> sparse.csr_array:
        """The couplings, as rounded for the kernels."""
        indices = self.neighbours.astype(int), self.starts.astype(int)
        return sparse.csr_array((self.couplings, *indices), shape=(self.size, self.size))

    @property
    def sweep_cost(self) -> float:
        """Nominal nanoseconds to sweep a block. Work is planned by such counts, never by the clock."""
        return 50 + 20 * self.size + 0.6 * len(self.couplings)


def build_system(couplings: Couplings, fields: Floats) -> System:
    """Pack parameters that are already checked and divided by the temperature."""
    if isinstance(couplings, np.ndarray):
        coupled = couplings != 0
        starts = np.concatenate([[0], np.count_nonzero(coupled, axis=1).cumsum()])
        columns = np.broadcast_to(np.arange(len(fields), dtype=np.uint32), couplings.shape)
        neighbours, values = columns[coupled], couplings[coupled]
    else:
        starts, neighbours, values = couplings.indptr, couplings.indices, couplings.data
    offsets = ((fields - couplings.sum(axis=1)) / 2).astype(np.float32)
    return System(
        starts.astype(np.uint64),
        neighbours.astype(np.uint32),
        values.astype(np.float32),
        fields.copy(),
        offsets,
    )


def random_block(size: int, rng: np.random.Generator) -> Block:
    """64 chains of independent fair spins."""
    return rng.bit_generator.random_raw(size)


def mean_spins(blocks: Block) -> Floats:
    """Each spin's mean over all the chains in a stack of blocks."""
    return np.bitwise_count(blocks).sum(axis=0, dtype=np.int32) * (2 / LANES / len(blocks)) - 1


def pack(spins: Cells) -> Block:
    """One block for every 64 rows of `spins`. Spare lanes are down."""
    blocks = np.zeros((-(-len(spins) // LANES), spins.shape[1]), np.uint64)
    _pack(np.require(spins, np.int8, ["C", "W"]), blocks)
    return blocks


def unpack(blocks: Block, count: int) -> Spins:
    """The first `count` chains of a stack of blocks."""
    spins = np.empty((count, blocks.shape[1]), np.int32)
    _unpack(np.require(blocks, np.uint64, ["C", "W"]), spins)
    return spins


@lean_kernel
def _pack(spins: Cells, blocks: Block) -> None:
    for row in range(len(spins)):
        for i in range(spins.shape[1]):
            blocks[row // LANES, i] |= np.uint64(spins[row, i] > 0) << np.uint64(row % LANES)


@lean_kernel
def _unpack(blocks: Block, spins: Spins) -> None:
    for row in range(len(spins)):
        for i in range(spins.shape[1]):
            spins[row, i] = 1 if blocks[row // LANES, i] >> np.uint64(row % LANES) & np.uint64(1) else -1

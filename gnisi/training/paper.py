"""The GNisi paper's own network, to compare with: raw spins in, couplings out, and no uncertainty.

Each row of a table is one complete graph whose nodes hold 0 or 1, and the answer is the mean over rows. The
paper also gives the edges the true couplings as input, which a fit cannot know; here they start at zero.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from gnisi.reconstruction.pairs import pair_indices, to_matrix
from gnisi.reconstruction.weights import Format, Weights, read_arrays, write_arrays
from gnisi.training.descent import Task, Tensors, descend, device
from gnisi.training.settings import Settings
from gnisi.training.simulation import StoredTable
from lazygraph.support.seeds import Seed, generator, spawn
from lazygraph.support.writing import PathLike

WIDTHS = (123, 119, 28, 126, 126, 126)
_FORMAT = Format("gnisi-paper-network")
_PAIRS_AT_ONCE = 8000  # Rows × pairs in one pass.


def train_paper_network(
    tables: Sequence[StoredTable], unseen: Sequence[StoredTable], settings: Settings, seed: Seed, path: Path
) -> None:
    """Minimize the squared error with Adam at a fixed rate, stop early on `unseen`, and write the weights."""
    first, *step_seeds = spawn(seed, 1 + settings.steps)

    def error(weights: Tensors, stored: StoredTable, rng: np.random.Generator) -> torch.Tensor:
        table = stored.read()
        rows = rng.choice(table.spins, max(_PAIRS_AT_ONCE // len(table.couplings), 2))
        truth = torch.from_numpy(table.couplings).to(device())
        # The two halves' errors are independent, so their product has no term for the noise of few rows.
        one, other = (_forward(weights, half).mean(0) - truth for half in np.array_split(rows, 2))
        return (one * other).mean()

    def training_loss(weights: Tensors, step: int) -> torch.Tensor:
        rng = generator(step_seeds[step])
        return error(weights, tables[int(rng.integers(len(tables)))], rng)

    def validation_loss(weights: Tensors) -> float:
        rng = generator(first)
        return float(np.mean([error(weights, table, rng).item() for table in unseen]))

    def adam(weights: Tensors) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(weights.values(), settings.learning_rate)]

    task = Task("the paper's network", training_loss, validation_loss, adam, settings.steps, decay=False)
    weights, _ = descend(task, _initial_weights(generator(first)), path.with_name("checkpoint.safetensors"))
    write_arrays(path, weights, _FORMAT)


def paper_couplings(weights: PathLike, spins: np.ndarray) -> np.ndarray:
    """The coupling matrix that the network in the file `weights` predicts from rows of ±1."""
    tensors = {
        name: torch.from_numpy(array).to(device()) for name, array in read_arrays(weights, _FORMAT)[0].items()
    }
    pieces = np.array_split(
        spins, min(len(spins), math.ceil(spins.size * spins.shape[1] / 2 / _PAIRS_AT_ONCE))
    )
    return to_matrix(torch.cat([_forward(tensors, piece) for piece in pieces]).mean(0).double().cpu().numpy())


def _initial_weights(rng: np.random.Generator) -> Weights:
    weights = {"head": np.zeros((WIDTHS[-1] + 1, 1))}
    for layer, (before, width) in enumerate(zip((1, *WIDTHS), WIDTHS, strict=False)):
        for name, inputs in ("edge", before), ("ends", before), ("node", before + width):
            weights[f"{layer}.{name}"] = rng.normal(0, (inputs + 1) ** -0.5, (inputs + 1, width))
        weights[f"{layer}.node"][before:-1] /= 30  # A node sums dozens of edges.
    return {name: array.astype(np.float32) for name, array in weights.items()}


def _forward(weights: Tensors, spins: np.ndarray) -> torch.Tensor:
    """Each row's prediction for each pair."""

    def linear(name: str, values: torch.Tensor) -> torch.Tensor:
        return values @ weights[name][:-1] + weights[name][-1]

    first, second = pair_indices(spins.shape[1])
    identity = torch.eye(spins.shape[1], device=device())
    incidence = identity[first] + identity[second]
    nodes = torch.tensor((spins[:, :, None] + 1) / 2, dtype=torch.float32, device=device())
    edges = nodes.new_zeros(len(spins), len(first), 1)
    for layer in range(len(WIDTHS)):
        edges = torch.relu(linear(f"{layer}.edge", edges) + incidence @ linear(f"{layer}.ends", nodes))
        nodes = torch.relu(linear(f"{layer}.node", torch.cat([nodes, incidence.T @ edges], dim=2)))
    return linear("head", edges)[:, :, 0]

"""Training the network one round at a time, each on what the finished rounds make of the simulated tables."""

from collections.abc import Sequence
from functools import cache, cached_property, partial

import numpy as np
import torch

from gnisi.reconstruction.weights import Weights
from gnisi.training.descent import Task, Tensors, device
from gnisi.training.guide import Batch, losses
from gnisi.training.measuring import Example, measure_tables
from gnisi.training.settings import Settings
from gnisi.training.simulation import StoredTable
from lazygraph.support.seeds import Seed, generator

_PAIRS_A_WEIGHT = 30  # About how many pairs have a total weight of 1, which brings a batch's loss near 1.


class Examples:
    """Simulated tables, each as the network's inputs after the rounds that are `finished`."""

    def __init__(self, tables: Sequence[StoredTable], finished: Sequence[Weights]) -> None:
        self._tables, self._finished = tables, tuple(finished)
        self._first: Examples | None = None

    def and_more(self, tables: Sequence[StoredTable]) -> "Examples":
        """These examples, which are not measured again, and then those of `tables`."""
        both = Examples([*self._tables, *tables], self._finished)
        both._first = self
        return both

    @cached_property
    def _examples(self) -> list[Example]:
        """Measured on first use, so a resumed run spends nothing on the rounds that it has finished."""
        known = self._first._examples if self._first else []
        return known + measure_tables(self._tables[len(known) :], self._finished)

    def __len__(self) -> int:
        return len(self._tables)

    def groups(self, order: Sequence[int] | np.ndarray, least_pairs: int) -> list[list[int]]:
        """Cut `order` into runs of tables that fill a batch."""
        groups: list[list[int]] = []
        pairs = least_pairs
        for index in order:
            if pairs >= least_pairs:
                groups.append([])
                pairs = 0
            groups[-1].append(index)
            pairs += len(self._examples[index].couplings)
        return groups

    def batch(self, indices: Sequence[int]) -> Batch:
        return Batch([self._examples[k] for k in indices], device())

    def mean_loss(self, least_pairs: int, weights: Tensors) -> float:
        """Each table counts once, and its loss is compressed: else one large table would decide."""
        batches = map(self.batch, self.groups(range(len(self)), least_pairs))
        totals = [each.weight**2 @ each.table_mean(losses(weights, each)).asinh() for each in batches]
        return torch.stack(totals).sum().item() / len(self)


def round_task(
    label: str, training: Examples, validation: Examples, steps: int, settings: Settings, seed: Seed
) -> Task:
    """Fit the guide to the examples."""

    @cache
    def schedule() -> list[list[int]]:
        rng, groups = generator(seed), list[list[int]]()
        while len(groups) < steps:
            groups += training.groups(rng.permutation(len(training)), settings.batch)
        return groups

    def training_loss(weights: Tensors, step: int) -> torch.Tensor:
        batch = training.batch(schedule()[step])
        return batch.weight @ losses(weights, batch) * (_PAIRS_A_WEIGHT / settings.batch)

    validation_loss = partial(validation.mean_loss, settings.batch)
    return Task(label, training_loss, validation_loss, partial(_optimizers, settings.learning_rate), steps)


def _optimizers(rate: float, weights: Tensors) -> list[torch.optim.Optimizer]:
    hidden = [name for name, tensor in weights.items() if tensor.ndim == 2 and name != "head"]
    return [
        _Muon([weights[name] for name in hidden], {"lr": rate}),
        torch.optim.Adam(
            [tensor for name, tensor in weights.items() if name not in hidden], rate / 2, fused=True
        ),
    ]


class _Muon(torch.optim.Optimizer):
    """Momentum with its singular values set near 1, which trains hidden matrices in fewer steps than Adam.

    torch's own goes through the matrices one by one, and on these small ones takes a fifth of each step.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        matrices, rate = self.param_groups[0]["params"], self.param_groups[0]["lr"]
        stack = matrices[0].new_zeros(len(matrices), matrices[0].shape[1], max(map(len, matrices)))
        for slot, matrix in zip(stack, matrices, strict=True):
            momentum = (
                self.state[matrix].setdefault("momentum", torch.zeros_like(matrix)).lerp_(matrix.grad, 0.05)
            )
            slot[:, : len(matrix)] = matrix.grad.lerp(momentum, 0.95).T
        stack /= torch.linalg.matrix_norm(stack, keepdim=True) + 1e-12
        for _ in range(5):  # A Newton-Schulz iteration, with the coefficients of Jordan et al.
            gram = stack @ stack.mT
            stack = torch.baddbmm(
                stack, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), stack, beta=3.4445
            )
        for slot, matrix in zip(stack, matrices, strict=True):
            matrix.mul_(1 - 0.08 * rate).sub_(
                slot[:, : len(matrix)].T, alpha=0.2 * rate * max(matrix.shape) ** 0.5
            )

"""Gradient descent that validates, keeps its best weights, stops early, and resumes after a kill."""

import json
import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gnisi.reconstruction.weights import Format, Weights, read_arrays, write_arrays
from lazygraph.support.errors import LazygraphError
from lazygraph.support.progress import Progress

_FORMAT = Format("gnisi-checkpoint", 4, oldest=4)
_PATIENCE = 4  # Validations without a new best.

Tensors = dict[str, torch.Tensor]
logger = logging.getLogger("gnisi.training")


def device() -> torch.device:
    """CUDA where there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True)
class Task:
    """What to minimize. `training_loss` depends only on the weights and the step's number."""

    label: str
    training_loss: Callable[[Tensors, int], torch.Tensor]
    validation_loss: Callable[[Tensors], float]
    optimizers: Callable[[Tensors], list[torch.optim.Optimizer]]
    steps: int
    decay: bool = True
    """Whether the rate falls to zero, and the weights are averaged from one validation to the next."""
    validations: int = 12


def descend(task: Task, start: Weights, checkpoint: Path | None) -> tuple[Weights, float]:
    """The weights with the lowest validation loss, and that loss. A run goes on from its `checkpoint`."""
    weights = {
        name: torch.tensor(array, device=device(), requires_grad=True) for name, array in start.items()
    }
    optimizers = task.optimizers(weights)
    rates = [optimizer.param_groups[0]["lr"] for optimizer in optimizers]
    best, record = start, _Record()
    if checkpoint is not None and checkpoint.exists():
        best, record = _restore(checkpoint, weights, optimizers)
    interval = math.ceil(task.steps / task.validations)
    with Progress(task.steps - record.step, task.label) as progress:
        while record.step < task.steps and record.stale < _PATIENCE:
            # A batch holds few tables, so each step jolts what is believed of whole graphs. A mean does not.
            mean = {name: tensor.detach().clone() for name, tensor in weights.items()}
            for step in range(record.step, stop := min(record.step + interval, task.steps)):
                task.training_loss(weights, step).backward()
                torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
                for optimizer, rate in zip(optimizers, rates, strict=True):
                    if task.decay:
                        optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 30, 1 - step / task.steps)
                    optimizer.step()
                    optimizer.zero_grad()
                for name, tensor in weights.items():
                    mean[name].lerp_(tensor.detach(), 1 / (step - record.step + 1) if task.decay else 1)
                progress.advance()
            with torch.no_grad():
                loss = task.validation_loss(mean)
            if not math.isfinite(loss):
                raise LazygraphError(
                    f"{task.label}: training diverged by step {stop}; try a lower learning rate"
                )
            logger.info("%s: step %d of %d, validation loss %.4f", task.label, stop, task.steps, loss)
            if loss < record.loss:
                best, record = _arrays(mean.items()), _Record(stop, loss, 0)
            else:
                # While the rate is still high the loss is noisy, and says little about where it will end.
                record = _Record(stop, record.loss, record.stale + (not task.decay or 2 * stop > task.steps))
            if checkpoint is not None:
                _store(checkpoint, weights, optimizers, best, record)
    return best, record.loss


@dataclass(frozen=True)
class _Record:
    step: int = 0
    loss: float = math.inf
    stale: int = 0


def _arrays(tensors: Iterable[tuple[str, torch.Tensor]]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors}


def _store(path: Path, weights: Tensors, optimizers: list[Any], best: Weights, record: _Record) -> None:
    arrays = _arrays((f"now/{name}", tensor) for name, tensor in weights.items())
    arrays |= {f"best/{name}": array for name, array in best.items()}
    for k, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            arrays |= _arrays((f"{k}/{index}/{name}", tensor) for name, tensor in state.items())
    write_arrays(path, arrays, _FORMAT, record=json.dumps(vars(record)))


def _restore(path: Path, weights: Tensors, optimizers: list[Any]) -> tuple[Weights, _Record]:
    arrays, about = read_arrays(path, _FORMAT)
    for name, tensor in weights.items():
        tensor.detach().copy_(torch.from_numpy(arrays[f"now/{name}"]))
    for k, optimizer in enumerate(optimizers):
        stored = optimizer.state_dict()
        for key, array in arrays.items():
            if key.startswith(f"{k}/"):
                _, index, name = key.split("/")
                stored["state"].setdefault(int(index), {})[name] = torch.from_numpy(array)
        optimizer.load_state_dict(stored)
    return {name: arrays[f"best/{name}"] for name in weights}, _Record(**json.loads(about["record"]))

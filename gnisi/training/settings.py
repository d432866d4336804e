"""What a training run can be told. The defaults are those of the shipped weights."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from lazygraph.support.errors import InputError, whole_number


def _setting(default: float, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class Settings:
    """The size of the network, and of its training."""

    tables: int = _setting(45_000, "simulated tables to train on; a twentieth as many more validate")
    steps: int = _setting(48_000, "gradient steps of all rounds; the last gets twice the share of the others")
    batch: int = _setting(6000, "pairs in a gradient step, which takes whole tables until it has as many")
    rounds: int = _setting(3, "rounds of measuring and judging, each with its own weights")
    width: int = _setting(48, "numbers held for each edge and node")
    layers: int = _setting(3, "edge and node updates in a round")
    learning_rate: float = _setting(0.002, "the peak learning rate")

    def __post_init__(self) -> None:
        for setting in fields(self):
            if setting.type is int:
                whole_number(setting.name, getattr(self, setting.name))
        if not 0 < self.learning_rate < math.inf:
            raise InputError(f"learning_rate must be positive; got {self.learning_rate!r}")

    def steps_of(self, round: int) -> int:
        """The steps of one round, counted from 0."""
        return math.ceil(self.steps * (2 if round == self.rounds - 1 else 1) / (self.rounds + 1))


# The paper's network has its own widths and a single round, so only tables, steps and the rate apply to it.
PRESETS = {"default": Settings(), "paper": Settings(tables=400, steps=1000, learning_rate=1e-3)}

"""One Markov chain. It takes its steps on the tape where it can, and on the reference engine otherwise."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lazygraph.engines import interpreter, reference
from lazygraph.engines.draws import Block
from lazygraph.engines.machine import Machine
from lazygraph.engines.reference import State
from lazygraph.engines.tuning import Tuning
from lazygraph.programs.noise import split
from lazygraph.programs.run import Site
from lazygraph.support.progress import Progress

_SLICE_COST = 40_000  # Rough microseconds of compiled work between chances to be interrupted.
_SLICE_CELLS = 1_000_000


@dataclass
class Kept:
    """The draws that a chain has kept: one after every `thin` steps."""

    thin: int
    log_weights: np.ndarray
    blocks: list[Block] = field(default_factory=list)
    count: int = 0

    def add(self, value: Any, log_weight: float) -> None:
        last = self.blocks[-1] if self.blocks else None
        values = last.values if last and last.values else []
        values.append(value)
        self.blocks[len(self.blocks) - (len(values) > 1) :] = [
            Block(range(self.count + 1 - len(values), self.count + 1), values)
        ]
        self.log_weights[self.count] = log_weight
        self.count += 1


class Chain:
    """The state is in `self._state`, or in the machine while that is None."""

    def __init__(self, machine: Machine, key: int, start: State, progress: Progress) -> None:
        self.machine, self.program, self.key, self.progress = machine, machine.program, key, progress
        self.step = self.accepted = 0
        self._state: State | None = start
        self._mount()

    @property
    def sites(self) -> dict[int, Site]:
        return self.machine.sites() if self._state is None else self._state.sites

    @property
    def log_weight(self) -> float:
        return self.machine.log_weight if self._state is None else self._state.log_weight

    def advance(
        self, steps: int, tuning: Tuning, kept: Kept | None = None, betas: tuple[float, float] = (1.0, 1.0)
    ) -> float:
        """Take `steps` steps while the weight's exponent moves evenly between `betas`.

        Returns the integral of the log weight over that exponent.
        """
        first, last = self.step, self.step + steps
        warming, weights = (betas[1] - betas[0]) / max(steps, 1), 0.0
        thin = kept.thin if kept else steps + 1
        while self.step < last:
            before, due = self.step, self.step + thin - 1 - (self.step - first) % thin
            beta = betas[0] + warming * (self.step - first)
            missed = self._state is not None
            if not missed:
                missed, gained = self._walk(last, due, tuning, kept, beta, warming)
                weights += gained
            if missed and self.step == before:
                weights += self.log_weight
                self._plain_step(tuning, kept if self.step == due else None, beta + warming)
            self.progress.advance(self.step - before)
        return weights * warming

    def _walk(
        self, last: int, due: int, tuning: Tuning, kept: Kept | None, beta: float, warming: float
    ) -> tuple[bool, float]:
        machine, first = self.machine, self.step
        machine.refresh()
        # The first slices are short, so that a wrong tape meets several checks early.
        last = min(
            last, first + 1 + min(int(_SLICE_COST / machine.budget.step_cost), 16 + machine.budget.steps)
        )
        thin, replayed = kept.thin if kept else last, machine.tapes.opaque
        if kept:
            last = min(last, due + 1 + (0 if replayed else thin * (_SLICE_CELLS // (machine.width + 1))))
        output = machine.output(len(range(due, last, thin)) if kept else 0)
        self.step, machine.tape, machine.n, accepted, weights = interpreter.walk(
            machine.tapes.pool, machine.memory, tuning, machine.move, output, machine.tape, machine.n,
            self.key, first, last, due if kept else -1, thin, beta, warming,
        )  # fmt: skip
        self.accepted += accepted
        machine.budget.stepped(self.step - first)
        count = len(range(due, self.step, thin)) if kept else 0
        if kept and count and replayed:
            state = self._replay(self.step - 1)
            kept.add(state.value, state.log_weight)
        elif kept and count:
            kept.blocks += machine.blocks(output, range(kept.count, kept.count + count))
            kept.log_weights[kept.count : kept.count + count] = output.log_weights[:count]
            kept.count += count
        if self.step < last:
            self._state = self._replay(self.step)
        elif machine.budget.check_is_due():
            machine.verify(self._replay(self.step))
        return self.step < last, weights

    def _plain_step(self, tuning: Tuning, kept: Kept | None, beta: float) -> None:
        assert self._state is not None
        proposal, accepted = reference.step(
            self.program, self._state, split(self.key, self.step), self.step, beta, tuning
        )
        if accepted:
            self._state, self.accepted = proposal, self.accepted + 1
        if kept:
            # A lazy value gets a run of its own, with fresh numbers wherever the state has none.
            state = self._replay(self.step) if self._state.is_lazy and not accepted else self._state
            kept.add(state.value, state.log_weight)
        self.step += 1
        if not self.machine.off_tape:
            self.machine.missed(proposal)
            self._mount()

    def _replay(self, step: int) -> State:
        return reference.run(self.program, split(self.key, step), self.sites)

    def _mount(self) -> None:
        """Hand the state to the machine, if it has a tape for it or can record one."""
        state, machine = self._state, self.machine
        assert state is not None
        if not machine.load(state.sites, state.key):
            machine.learn(state)
        if machine.ready:
            self._state = None

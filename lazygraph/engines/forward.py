"""Independent runs of a program, on the tape where they can be."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lazygraph.engines import interpreter, reference
from lazygraph.engines.draws import Block
from lazygraph.engines.interpreter import Output
from lazygraph.engines.machine import Machine
from lazygraph.programs.core import Program
from lazygraph.programs.noise import split
from lazygraph.support.parallel import parallel_map
from lazygraph.support.progress import Progress

_FEWEST_FOR_TAPE = 500
_PIECE_COST = 60_000  # Rough microseconds.


@dataclass(frozen=True)
class Runs:
    """The runs of positive weight, in order. `blocks` counts them from 0, and `numbers` among all runs."""

    blocks: list[Block]
    log_weights: np.ndarray
    numbers: np.ndarray
    off_tape: str | None


def run_many(program: Program[Any], count: int, key: int, values: bool = True) -> Runs:
    """Run `program` `count` times. Without `values`, only the weights are kept."""
    machine = Machine(program, count)
    if count < _FEWEST_FOR_TAPE:
        machine.off_tape = f"fewer than {_FEWEST_FOR_TAPE} runs are quicker without tracing"
    with Progress(count, "sampling") as progress:
        # The first piece is short and runs alone, so that the others start with its tapes.
        head = min(count, 2_000)
        pieces = [_run_piece(machine, key, range(head), values, progress)]
        size = max(int(_PIECE_COST / machine.budget.tape_cost), 1_000) if machine.ready else count
        ranges = [range(first, min(first + size, count)) for first in range(head, count, size)]
        pieces += parallel_map(
            lambda numbers: _run_piece(copy.copy(machine), key, numbers, values, progress), ranges
        )
    blocks, done = [], 0
    for piece in pieces:
        for block in piece.blocks:
            rows = block.rows
            rows = range(rows.start + done, rows.stop + done) if isinstance(rows, range) else rows + done
            blocks.append(Block(rows, block.values, block.layout, block.matrix))
        done += len(piece.log_weights)
    off_tape = next(filter(None, (piece.off_tape for piece in pieces)), None)
    log_weights = np.concatenate([piece.log_weights for piece in pieces])
    return Runs(blocks, log_weights, np.concatenate([piece.numbers for piece in pieces]), off_tape)


def _run_piece(machine: Machine, key: int, numbers: range, values: bool, progress: Progress) -> Runs:
    return machine.attempt(lambda: _run_checked(machine, key, numbers, values, progress))


def _run_checked(machine: Machine, key: int, numbers: range, values: bool, progress: Progress) -> Runs:
    blocks: list[Block] = []
    weights: list[Any] = [np.zeros(0)]
    found: list[Any] = [np.zeros(0, np.int64)]
    plain: list[tuple[int, Any]] = []
    number, count = numbers.start, 0
    while number < numbers.stop:
        if machine.ready:
            # Slices double in length, and a plain run follows each, to check the tape or to extend it.
            rows = min(numbers.stop - number, 8 + number, 1 + int(_PIECE_COST / machine.budget.tape_cost))
            output = machine.output(rows)
            done = (
                interpreter.forward(machine.tapes.pool, machine.memory, output, key, number, number + rows)
                - number
            )
            possible = np.flatnonzero(output.layouts[:done] >= 0)
            output = (
                output if len(possible) == rows else Output(*(part.take(possible, axis=0) for part in output))
            )
            blocks += machine.blocks(output, range(count, count + len(possible))) if values else []
            weights.append(output.log_weights)
            found.append(number + possible)
            number, count = number + done, count + len(possible)
            machine.budget.stepped(done)
            progress.advance(done)
            if number == numbers.stop:
                break
        state = reference.run(machine.program, split(key, number), keep_sites=not machine.off_tape)
        if number == 0:
            reference.check_pure(machine.program, state, replays=min(1 + len(numbers) // 8, 24))
        if state.log_weight > -math.inf:
            plain.append((count, state.value if values else None))
            weights.append([state.log_weight])
            found.append([number])
            count += 1
            if machine.load(state.sites, state.key):
                machine.verify(state)
            elif not machine.off_tape:
                machine.missed(state)
                if values and machine.tapes.opaque:
                    machine.off_tape = "the result holds a function or other object that only Python can make"
        elif machine.ready:
            machine.missed(state)
        number += 1
        progress.advance()
    if plain and values:
        blocks.append(Block(np.array([row for row, _ in plain]), [value for _, value in plain]))
    return Runs(blocks, np.concatenate(weights), np.concatenate(found), machine.off_tape)

"""Metropolis moves: of one vertex, which costs a row or two, and of the parameters, which costs all pairs."""

import math
from typing import NamedTuple

import numpy as np

from lazygraph.networks.arithmetic import entry, inner, normal, quick_log, single_log, uniform
from lazygraph.networks.latent.rows import PAIR, PARAMETERS, VERTEX, Tape, padded, run

NO_EDGE, EDGE, NO_PAIR = range(3)
# No outcome is less likely than this, so that a chain can climb out of an impossible start.
LEAST = np.float32(1e-15)
_ONE = np.float32(1)


class State(NamedTuple):
    """A chain's arrays, none of which has an entry for each pair. Proposals are worked out in the spares."""

    starts: np.ndarray  # Vertex i's `neighbours` run from starts[i] to starts[i + 1].
    neighbours: np.ndarray
    x: np.ndarray  # The tape's registers.
    spare: np.ndarray
    sums: np.ndarray  # The log likelihood of each vertex's pairs, and below that the spare's.
    steps: np.ndarray  # For each group of sites and each vertex.
    stride: np.ndarray  # One number, which scales the joint move.
    scalars: np.ndarray  # The registers of the sites that are alone in their group.
    outcome: np.ndarray  # Scratch for one row: NO_EDGE, EDGE or NO_PAIR...
    terms: np.ndarray  # ...its pairs' log likelihoods, before and after a move...
    jump: np.ndarray  # ...and the joint move.
    rng: np.ndarray


@inner(forceinline=True)
def _mark(s: State, i: int, edge: int, loop: int) -> None:
    for k in range(s.starts[i], s.starts[i + 1]):
        s.outcome[s.neighbours[k]] = edge
    s.outcome[i] = loop


@inner(forceinline=True)
def _score_row(p: np.ndarray, outcome: np.ndarray, size: int, terms: np.ndarray) -> np.float32:
    """Put in `terms` the log likelihood of each of the first `size` outcomes, and return their sum."""
    total = np.float32(0)
    for j in range(padded(size)):
        chance = np.float32(p[j] if outcome[j] == EDGE else _ONE - p[j])
        absent = (outcome[j] == NO_PAIR) | (np.int32(j) >= np.int32(size))
        chance = _ONE if absent | (chance > _ONE) else chance
        term = terms[j] = single_log(chance if chance > LEAST else LEAST)
        total += term
    return total


@inner(forceinline=True)
def _copy(source: np.ndarray, target: np.ndarray, height: int) -> None:
    for k in range(height):
        for j in range(source.shape[1]):
            target[k, j] = source[k, j]


@inner
def _move_vertices(tape: Tape, s: State, group: int, beta: float, adapt: float) -> float:
    """Offer each vertex new values for one group of its sites. Return the change in log likelihood."""
    n, first, sums = len(s.starts) - 1, tape.parameters, s.sums[0]
    _copy(s.x, s.spare, first + len(tape.groups))
    widen = 1 / math.sqrt(beta + 1e-9)
    for i in range(n):
        u = uniform(s.rng)
        step = min(1.0, s.steps[group, i] * widen * (0.4 + 2 * u * u)) if u < 0.92 else 1.0
        kept = math.sqrt(1 - step * step)  # This keeps the prior, so only the likelihood decides.
        for k in range(len(tape.groups)):
            if tape.groups[k] == group:
                s.spare[first + k, i] = kept * s.x[first + k, i] + step * normal(s.rng)
    run(tape, VERTEX, s.spare, s.spare, np.int64(0), n)
    total, p, old, new = 0.0, s.x[tape.result], s.terms[0], s.terms[1]
    for i in range(n):
        _mark(s, i, EDGE, NO_PAIR)
        threshold = quick_log(uniform(s.rng))
        run(tape, PAIR, s.x, s.spare, i, n)
        proposed = _score_row(p, s.outcome, n, new)
        accepted = threshold < beta * (proposed - sums[i])
        if accepted:  # Working the old row out again is quicker than keeping a matrix of them up to date.
            run(tape, PAIR, s.x, s.x, i, n)
            total += np.float64(proposed) - _score_row(p, s.outcome, n, old)
            for j in range(padded(n)):
                sums[j] += new[j] - old[j]
            sums[i] = proposed
            for k in range(first, tape.carried):
                s.x[k, i] = s.spare[k, i]
        _mark(s, i, NO_EDGE, NO_EDGE)
        s.steps[group, i] = min(1.0, s.steps[group, i] * (1 + adapt * (accepted - 0.33)))
    return total


@entry
def displace(parameters: int, scalars: np.ndarray, size: int, jump: np.ndarray, x: np.ndarray) -> float:
    """Move the parameters by `jump`, and shift, stretch and skew each scalar site across all vertices.

    The second part lets a parameter such as a spread change while the positions stay where the data hold
    them. Half the skew comes first and half last, so that −`jump` undoes it all. Return the log of the prior
    ratio times the Jacobian.
    """
    total = 0.0
    for k in range(parameters):
        total -= jump[k] * (x[k, 0] + jump[k] / 2)
        x[k, 0] += jump[k]
    for k in range(len(scalars)):
        row, first = x[scalars[k]], parameters + 3 * k
        cosh, sinh = math.cosh(jump[first + 2] / 2), math.sinh(jump[first + 2] / 2)
        stretch, offset = 1.0, 0.0
        for _ in range(2):
            mean = 0.0
            for i in range(size):
                z = offset + stretch * row[i]
                root = math.sqrt(1 + z * z)
                moved = cosh * z + sinh * root  # sinh(asinh z + skew / 2)
                total += (np.float64(row[i]) * row[i] - moved * moved) / 2 + quick_log(cosh + sinh * z / root)
                row[i] = moved
                mean += moved / size
            stretch = math.exp(jump[first + 1])
            offset = mean * (1 - stretch) + jump[first]
        total += (size - 1) * jump[first + 1]
    return total


@inner
def _score_spare(tape: Tape, s: State) -> float:
    """The log likelihood of the spare sites."""
    n, sums, terms, total = len(s.starts) - 1, s.sums[1], s.terms[0], 0.0
    for stage in range(PAIR):
        run(tape, stage, s.spare, s.spare, np.int64(0), n)
    for i in range(n):
        _mark(s, i, EDGE, NO_PAIR)
        run(tape, PAIR, s.spare, s.spare, i, i)
        sums[i] = _score_row(s.spare[tape.result], s.outcome, i, terms)
        total += sums[i]
        for j in range(padded(i)):
            sums[j] += terms[j]
        _mark(s, i, NO_EDGE, NO_EDGE)
    return total


@inner
def _adopt_spare(s: State) -> None:
    _copy(s.spare, s.x, len(s.x))
    for i in range(s.sums.shape[1]):
        s.sums[0, i] = s.sums[1, i]


@entry
def advance(
    tape: Tape, s: State, betas: np.ndarray, adapt: float, shape: np.ndarray, repeats: int, trace: np.ndarray
) -> None:
    """One sweep with the likelihood raised to each of `betas`, and then `repeats` joint moves.

    A joint move is `shape` times a standard normal vector. Each row of `trace` gets the log likelihood and
    the parameters' sites. A positive `adapt` tunes the step sizes, and is for warm-up only.
    """
    sites = tape.parameters + len(tape.groups)
    _copy(s.x, s.spare, sites)
    current = _score_spare(tape, s)
    _adopt_spare(s)
    for sweep in range(len(betas)):
        for group in range(len(s.steps)):
            current += _move_vertices(tape, s, group, betas[sweep], adapt)
        for _ in range(repeats):
            length = s.stride[0] * math.exp(0.5 * normal(s.rng))
            for a in range(len(s.jump)):
                s.jump[a] = 0.0
            for b in range(len(s.jump)):
                noise = length * normal(s.rng)
                for a in range(len(s.jump)):
                    s.jump[a] += shape[a, b] * noise
            _copy(s.x, s.spare, sites)
            odds = displace(tape.parameters, s.scalars, len(s.starts) - 1, s.jump, s.spare)
            proposed = _score_spare(tape, s)
            accepted = math.log(uniform(s.rng)) < odds + betas[sweep] * (proposed - current)
            if accepted:
                current = proposed
                _adopt_spare(s)
            s.stride[0] *= 1 + adapt * (accepted - 0.28)
        if repeats:  # The vertices' moves read the parameters from the spare too.
            _copy(s.x, s.spare, tape.parameters)
            run(tape, PARAMETERS, s.spare, s.spare, np.int64(0), len(s.starts) - 1)
        trace[sweep, 0] = current
        for k in range(tape.parameters):
            trace[sweep, 1 + k] = s.x[k, 0]

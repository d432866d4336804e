"""Metropolis moves of one vertex, at a cost of one row, and of the parameters, at a cost of all pairs."""

import math
from typing import NamedTuple

import numpy as np

from lazygraph.networks.arithmetic import entry, inner, normal, quick_log, single_log, uniform
from lazygraph.networks.latent.rows import LANES, Tape, run

NO_EDGE, EDGE, NO_PAIR = range(3)
LEAST = 1e-15  # No outcome is less likely than this, so that a chain can climb out of an impossible start.


class State(NamedTuple):
    """A chain's arrays. Proposals are worked out in the spares."""

    outcome: np.ndarray  # NO_EDGE, EDGE or NO_PAIR.
    x: np.ndarray  # The tape's registers.
    spare: np.ndarray
    terms: np.ndarray  # Each pair's log likelihood.
    spare_terms: np.ndarray
    steps: np.ndarray  # For each group of sites and each vertex.
    stride: np.ndarray  # One number, which scales the joint move.
    scalars: np.ndarray  # The registers of the sites that are alone in their group.
    jump: np.ndarray  # Scratch for the joint move.
    rng: np.ndarray


@inner(forceinline=True)
def _score_row(tape: Tape, s: State, x: np.ndarray, i: int, width: int) -> None:
    """Put in `spare_terms[i]` the log likelihood of each pair of the spare vertex i and a vertex of `x`."""
    run(tape, np.int64(2), x, s.spare, i, width)
    p, outcome, out = x[tape.result], s.outcome[i], s.spare_terms[i]
    for j in range(width):
        chance = p[j] if outcome[j] == EDGE else 1 - p[j]
        chance = 1.0 if outcome[j] == NO_PAIR or chance > 1 else chance
        out[j] = single_log(np.float32(chance if chance > LEAST else LEAST))


@inner(forceinline=True)
def _copy(source: np.ndarray, target: np.ndarray, height: int) -> None:
    for k in range(height):
        for j in range(source.shape[1]):
            target[k, j] = source[k, j]


@inner(forceinline=True)
def _prepare_spare(tape: Tape, s: State) -> None:
    for stage in range(2):
        run(tape, stage, s.spare, s.spare, np.int64(0), s.spare.shape[1] if stage else 1)


@inner
def _move_vertices(tape: Tape, s: State, group: int, beta: float, adapt: float) -> float:
    """Offer each vertex new values for one group of its sites. Return the change in log likelihood."""
    n, width, first = len(s.terms), s.x.shape[1], tape.parameters
    _copy(s.x, s.spare, first + len(tape.groups))
    widen = 1 / math.sqrt(beta + 1e-9)
    for i in range(n):
        u = uniform(s.rng)
        step = min(1.0, s.steps[group, i] * widen * (0.4 + 2 * u * u)) if u < 0.92 else 1.0
        kept = math.sqrt(1 - step * step)  # This keeps the prior, so only the likelihood decides.
        for k in range(len(tape.groups)):
            if tape.groups[k] == group:
                s.spare[first + k, i] = kept * s.x[first + k, i] + step * normal(s.rng)
    _prepare_spare(tape, s)
    total = 0.0
    for i in range(n):
        _score_row(tape, s, s.x, i, width)
        new, old, change = s.spare_terms[i], s.terms[i], 0.0
        for j in range(width):
            change += np.float64(new[j]) - np.float64(old[j])
        accepted = quick_log(uniform(s.rng)) < beta * change
        if accepted:
            total += change
            for k in range(first, tape.carried):
                s.x[k, i] = s.spare[k, i]
            for j in range(n):
                old[j] = s.terms[j, i] = new[j]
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
                total += (row[i] * row[i] - moved * moved) / 2 + quick_log(cosh + sinh * z / root)
                row[i] = moved
                mean += moved / size
            stretch = math.exp(jump[first + 1])
            offset = mean * (1 - stretch) + jump[first]
        total += (size - 1) * jump[first + 1]
    return total


@inner
def _score_spare(tape: Tape, s: State) -> float:
    """The log likelihood of the spare sites."""
    _prepare_spare(tape, s)
    total = 0.0
    for i in range(1, len(s.terms)):
        _score_row(tape, s, s.spare, i, (i + LANES - 1) // LANES * LANES)
        for j in range(i):
            total += s.spare_terms[i, j]
    return total


@inner
def _adopt_spare(s: State) -> None:
    _copy(s.spare, s.x, len(s.x))
    for i in range(len(s.terms)):
        for j in range(i):
            s.terms[i, j] = s.terms[j, i] = s.spare_terms[i, j]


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
            odds = displace(tape.parameters, s.scalars, len(s.terms), s.jump, s.spare)
            proposed = _score_spare(tape, s)
            accepted = math.log(uniform(s.rng)) < odds + betas[sweep] * (proposed - current)
            if accepted:
                current = proposed
                _adopt_spare(s)
            s.stride[0] *= 1 + adapt * (accepted - 0.28)
        trace[sweep, 0] = current
        for k in range(tape.parameters):
            trace[sweep, 1 + k] = s.x[k, 0]

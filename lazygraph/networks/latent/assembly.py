"""From the engine's recording of one pair's probability to a tape for whole rows of pairs."""

from dataclasses import dataclass

import numpy as np

from lazygraph.engines.operations import Op
from lazygraph.engines.recorder import ONE, ZERO, Recorder
from lazygraph.networks.latent.rows import (
    AFFINE,
    PAIR,
    PARAMETERS,
    SCALING,
    VERTEX,
    Tape,
    padded,
    probabilities,
)
from lazygraph.networks.latent.staging import Staging, affine

_LINE = 64  # Bytes. A vector that straddles two cache lines takes twice as long to read.
_NARROWEST = 64  # LLVM's check that rows do not overlap sends closer ones to scalar code.

Instructions = dict[int, list[int]]  # By destination: the operation, four operands, a scale and an offset.


def blank_rows(height: int, size: int, dtype: type) -> np.ndarray:
    """Zeros, with at least `size` columns, laid out as the interpreter is quickest on."""
    width = max(padded.py_func(size), _NARROWEST)
    space = np.zeros(height * width * np.dtype(dtype).itemsize + _LINE, np.uint8)
    return space[-space.ctypes.data % _LINE :][: len(space) - _LINE].view(dtype).reshape(height, width)


@dataclass(frozen=True, eq=False)
class Formula:
    """A tape, with the register of each named parameter and of each number in a position."""

    tape: Tape
    height: int
    parameters: dict[str, int]
    position: dict[str, int]
    addresses: list[int]  # Of the sites, in the order of their registers.
    dtype: type = np.float32

    @property
    def sites(self) -> slice:
        """The registers of a vertex's sites."""
        return slice(self.tape.parameters, len(self.addresses))

    def registers(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Registers for `size` vertices, with every site drawn from the prior."""
        x = blank_rows(self.height, size, self.dtype)
        x[: self.sites.stop] = rng.standard_normal((self.sites.stop, x.shape[1]))
        return x

    def probabilities(self, x: np.ndarray, vertices: np.ndarray, size: int) -> np.ndarray:
        """Bring `x` up to date with its sites, and return these vertices' rows of edge probabilities."""
        out: np.ndarray = np.empty((len(vertices), size), self.dtype)
        probabilities(self.tape, x, vertices, out)
        return out


def assemble(
    recording: Recorder,
    owners: dict[int, tuple[int, int]],
    parameters: dict[str, int],
    position: dict[str, int],
    result: int,
) -> Formula:
    """Give each node that is needed a register, and list the instructions stage by stage.

    `owners` has each site's side and address, by its slot. The other arguments are slots too.
    """
    staging = Staging(recording, owners)
    named = [{name: staging.terms[k].slot for name, k in slots.items()} for slots in (parameters, position)]
    answer, nodes, leaves = staging.row(staging.terms[result]), staging.nodes, list(named[1].values())
    shared, own = ([k for key, k in staging.sites.items() if key[0] == owned] for owned in (False, True))
    once, each, pair = _stages(nodes, own, {ZERO, ONE, answer, *named[0].values(), *leaves})
    register = {node: k for k, node in enumerate([*shared, *own, *each, *once])}
    register |= _recycled(pair, len(register))

    # What the parameters alone decide is computed in column 0, and then spread along its row.
    read = {answer, *leaves, *(node for _, *operands in (each | pair).values() for node in operands)}
    spread = [(k, [AFFINE, ZERO, ZERO, ZERO, ZERO, ONE, k]) for k in sorted(read & {*shared, *once} - {ZERO})]
    steps = [*once.items(), *spread, *each.items(), *pair.items()]
    tape = Tape(
        code=np.array([[op, *map(register.get, (k, *rest))] for k, (op, *rest) in steps], np.uint32),
        constants=np.array([nodes.values[node] for node, _ in steps]),
        stages=np.cumsum([0, len(once) + len(spread), len(each), len(pair)]),
        parameters=len(shared),
        groups=_groups(nodes, own, leaves),
        carried=len(shared) + len(own) + len(each),
        result=register[answer],
    )
    parameters, position = ({name: register[k] for name, k in slots.items()} for slots in named)
    addresses = [address for _, address in sorted(staging.sites, key=lambda key: key[0])]
    return Formula(tape, max(register.values()) + 1, parameters, position, addresses)


def _stages(nodes: Recorder, own: list[int], wanted: set[int]) -> list[Instructions]:
    """The instructions that the `wanted` slots need: of the parameters, of a vertex, and of a pair."""
    stage, instructions = dict.fromkeys(own, VERTEX), {}
    for node in nodes.ancestors(*wanted):
        op, a, b, c, d = nodes.row(node)
        stage.setdefault(node, PAIR if op >= AFFINE else max(stage.get(k, PARAMETERS) for k in (a, b, c, d)))
        if op == AFFINE:
            instructions[node] = [op, a, ZERO, ZERO, ZERO, b, c]
        elif op != Op.site:
            a, *scaling = affine(nodes, a) if op in SCALING else (a, ONE, ZERO)
            instructions[node] = [op, a, b, c, d, *scaling]
    for node in reversed(instructions):
        wanted.update(instructions[node][1:] if node in wanted else ())
    return [{k: i for k, i in instructions.items() if k in wanted and stage[k] == s} for s in range(PAIR + 1)]


def _recycled(instructions: Instructions, first: int) -> dict[int, int]:
    """Registers from `first` on, each used again once its value is dead, so that the rows stay in cache."""
    last_reader = {operand: node for node, (_, *operands) in instructions.items() for operand in operands}
    register, held = {}, {}  # type: dict[int, int], dict[int, int]
    for node in instructions:
        free = (k for k, holder in held.items() if last_reader.get(holder, node) < node)
        register[node] = next(free, first + len(held))
        held[register[node]] = node
    return register


def _groups(nodes: Recorder, sites: list[int], leaves: list[int]) -> np.ndarray:
    """Sites that meet in one number of a position, as a direction's do, move together."""
    groups = np.arange(len(sites))
    for leaf in leaves:
        met = groups[np.isin(sites, nodes.ancestors(leaf))]
        groups[np.isin(groups, met)] = met.min(initial=len(sites))
    return np.unique(groups, return_inverse=True)[1]

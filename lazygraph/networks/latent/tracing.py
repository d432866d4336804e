"""Turn a family's `priors`, `position` and `probability` into a tape."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lazygraph.networks.latent import rows
from lazygraph.networks.latent.rows import LANES, Tape, probabilities
from lazygraph.networks.latent.terms import FIRST, SECOND, SHARED, SITE, Recording, Term
from lazygraph.programs.core import Program, check_program, execute
from lazygraph.programs.run import Run
from lazygraph.support.errors import InputError

if TYPE_CHECKING:
    from lazygraph.networks.family import Family

MAX_BRANCHES = 256
MAX_SITES = 200


@dataclass(frozen=True, eq=False)
class Formula:
    """A tape, with the register of each named parameter and of each number in a position."""

    tape: Tape
    height: int
    parameters: dict[str, int]
    position: dict[str, int]

    @property
    def sites(self) -> slice:
        """The registers of a vertex's sites."""
        return slice(self.tape.parameters, self.tape.parameters + len(self.tape.groups))

    def registers(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Registers for `size` vertices, with every site drawn from the prior."""
        x = np.zeros((self.height, -(-size // LANES) * LANES))
        x[: self.sites.stop] = rng.standard_normal((self.sites.stop, x.shape[1]))
        return x

    def probabilities(self, x: np.ndarray, vertices: np.ndarray, size: int) -> np.ndarray:
        """Bring `x` up to date with its sites, and return these vertices' rows of edge probabilities."""
        out = np.empty((len(vertices), size))
        probabilities(self.tape, x, vertices, out)
        return out


def trace(family: type["Family"], choice: Mapping[str, Any]) -> Formula:
    """Record a family, and check on draws from its prior that it gives symmetric probabilities."""
    recording, shared, own = Recording(), {}, {}  # type: Recording, dict[int, int], dict[int, int]

    def draw(program: Program[Any], side: int) -> Any:
        return execute(program, _Sites(recording, side, shared if side == SHARED else own))

    try:
        values = _all_branches(recording, lambda: draw(family.parameter_prior(**choice), SHARED))
        graph = family(**values)
        position = check_program("position", graph.position())
        v, w = (_all_branches(recording, partial(draw, position, side)) for side in (FIRST, SECOND))
        result = recording.lift(_all_branches(recording, lambda: graph.probability(v, w)))
        if recording.lift(_all_branches(recording, lambda: graph.probability(v, w))).node != result.node:
            raise InputError("its probability must be the same every time: draw what is random in position")
        parameters = _leaves({name: x for name, x in values.items() if name not in choice}, recording)
        formula = _assemble(recording, shared, own, parameters, _leaves(w, recording), result)
    except InputError as error:
        raise InputError(f"the family {family.name} cannot be fitted: {error}") from error
    _check(family.name, formula)
    return formula


class _Sites(Run):
    """A run whose sites are terms. `nodes` gets the node of each address."""

    def __init__(self, recording: Recording, side: int, nodes: dict[int, int]) -> None:
        super().__init__(key=side)
        self.recording, self.side, self.nodes = recording, side, nodes

    def normal(self, address: int, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        node = self.nodes[address] = self.recording.node(SITE, int(self.side != SHARED), address)
        if len(self.nodes) > MAX_SITES:
            raise InputError(f"its parameters, or one position, take over {MAX_SITES} random numbers")
        site = Term(self.recording, node, self.side, super().normal(address))
        site = site if type(scale) is float and scale == 1 else scale * site
        return site if type(loc) is float and loc == 0 else loc + site


def _all_branches(recording: Recording, function: Callable[[], Any]) -> Any:
    """Run `function` once for each way through its `if`s, and join the results with `where`."""
    runs = 0

    def explore(answers: dict[tuple[int, int], bool]) -> Any:
        nonlocal runs
        if (runs := runs + 1) > MAX_BRANCHES:
            raise InputError(f"it has over {MAX_BRANCHES} branches: use np.where, np.minimum and np.maximum")
        given, asked = dict(answers), []

        def decide(condition: Term) -> bool:
            if (key := (condition.node, condition.side)) not in given:
                asked.append((condition, {**given, key: False}))
                given[key] = True
            return given[key]

        recording.decide = decide
        result = function()
        for condition, otherwise in reversed(asked):
            result = _join(condition, result, explore(otherwise))
        return result

    return explore({})


def _join(condition: Term, yes: Any, no: Any) -> Any:
    if yes is no:
        return yes
    if isinstance(yes, dict) and isinstance(no, dict) and yes.keys() == no.keys():
        return {key: _join(condition, yes[key], no[key]) for key in yes}
    if isinstance(yes, list | tuple) and type(yes) is type(no) and len(yes) == len(no):
        return getattr(yes, "_make", type(yes))(_join(condition, a, b) for a, b in zip(yes, no, strict=True))
    return np.where(condition, yes, no)


def _leaves(value: Any, recording: Recording, name: str = "") -> dict[str, int]:
    """The node of each number in a nest of containers, under a name such as "centre[1]"."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        parts = [(f"{name}.{key}" if name else str(key), x) for key, x in value.items()]
    elif isinstance(value, list | tuple) or np.ndim(value):
        parts = [(f"{name}[{k}]", x) for k, x in enumerate(value)]
    else:
        return {} if value is None else {name: recording.lift(value).node}
    return {key: node for label, x in parts for key, node in _leaves(x, recording, label).items()}


def _assemble(
    recording: Recording,
    shared: dict[int, int],
    own: dict[int, int],
    parameters: dict[str, int],
    position: dict[str, int],
    result: Term,
) -> Formula:
    """Give each node that is needed a register, and list the instructions stage by stage."""
    answer = recording.for_pairs(result)
    nodes = recording.nodes
    sites = [*shared.values(), *own.values()]

    def inputs(node: int) -> tuple[int, ...]:
        return () if nodes[node][0] in (SITE, rows.CONSTANT) else nodes[node][2]

    def ancestors(*roots: int) -> set[int]:
        found = set(roots)
        for node in range(len(nodes) - 1, -1, -1):
            found.update(inputs(node) if node in found else ())
        return found

    needed = sorted(ancestors(answer, *parameters.values(), *position.values()) - set(sites))
    stages = [[node for node in needed if nodes[node][1] == stage] for stage in range(3)]
    register = {node: k for k, node in enumerate([*sites, *stages[1], *stages[0], *stages[2]])}
    read_as_rows = {answer, *position.values(), *(a for node in stages[1] + stages[2] for a in inputs(node))}
    spread = sorted(node for node in read_as_rows if nodes[node][1] == 0)
    steps = [(nodes[node][0], node, inputs(node)) for stage in stages for node in stage]
    steps[len(stages[0]) : len(stages[0])] = [(rows.COLUMN, node, (node,)) for node in spread]
    code = [
        [op, register[node], *(register[a] for a in (*args, node, node, node)[:3])]
        for op, node, args in steps
    ]
    constants = [nodes[node][2][0] if op == rows.CONSTANT else 0.0 for op, node, _ in steps]

    # Sites that meet in one number of a position, as a direction's do, move together.
    groups = np.arange(len(own))
    for leaf in position.values():
        met = groups[np.isin(list(own.values()), list(ancestors(leaf)))]
        groups[np.isin(groups, met)] = met.min(initial=len(own))
    tape = Tape(
        code=np.array(code, np.uint32).reshape(-1, 5),
        constants=np.array(constants, float),
        stages=np.cumsum([0, len(stages[0]), len(spread) + len(stages[1]), len(stages[2])]),
        parameters=len(shared),
        groups=np.unique(groups, return_inverse=True)[1],
        carried=len(sites) + len(stages[1]),
        result=register[answer],
    )
    named = ({name: register[node] for name, node in leaves.items()} for leaves in (parameters, position))
    return Formula(tape, len(register), *named)


def _check(name: str, formula: Formula) -> None:
    rng, size = np.random.default_rng(0), LANES
    for _ in range(40):
        x = formula.registers(size, rng)
        p = formula.probabilities(x, np.arange(size), size)
        np.fill_diagonal(p, 0)
        at = ", ".join(f"{parameter} = {x[row, 0]:.3g}" for parameter, row in formula.parameters.items())
        at = f" with {at}" if at else ""
        if (outside := ~(abs(p - 0.5) <= 0.5 + 1e-9)).any():
            raise InputError(f"{name}.probability must be from 0 to 1, but it gave {p[outside][0]:.3g}{at}")
        if (gap := abs(p - p.T).max()) > 1e-6:
            raise InputError(f"{name}.probability must be symmetric, but a swap changed it by {gap:.3g}{at}")

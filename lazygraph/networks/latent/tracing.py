"""Record a family's `priors`, `position` and `probability` with the engine's tracer, and check the result."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lazygraph.engines.paths import PathRecorder
from lazygraph.engines.recorder import Untraceable
from lazygraph.engines.structure import is_number
from lazygraph.engines.tables import Plan
from lazygraph.engines.traced import slot_of
from lazygraph.engines.tracer import Tracer
from lazygraph.networks.latent.assembly import Formula, assemble
from lazygraph.networks.latent.staging import FIRST, SECOND, SHARED
from lazygraph.programs.core import check_program, execute, prob
from lazygraph.programs.lazy import Memo, Stream
from lazygraph.programs.run import Run
from lazygraph.support.errors import InputError

if TYPE_CHECKING:
    from lazygraph.networks.family import Family

MAX_SITES = 200
_CHECKED = 16  # Vertices in each trial.


def trace(family: type["Family"], choice: Mapping[str, Any]) -> Formula:
    """Record a family, in single precision if its formula can bear that, since that is much quicker."""
    with np.errstate(all="ignore"):
        try:
            formula = _record(family, choice)
        except (InputError, Untraceable) as error:
            hint = ": use numpy's functions in place of math's" if "plain float" in str(error) else ""
            raise InputError(f"the family {family.name} cannot be fitted: {error}{hint}") from None
        if _fault(family, choice, formula):
            formula = dataclasses.replace(formula, dtype=np.float64)
            if fault := _fault(family, choice, formula):
                raise InputError(f"{family.name}.probability must be {fault}")
    return formula


class _Side(Tracer):
    """Traces the parameters or one vertex. `owners` gets the side and the address of each site's slot."""

    def __init__(self, recorder: PathRecorder, side: int, owners: dict[int, tuple[int, int]]) -> None:
        super().__init__(side, {}, Plan(), recorder)
        self.side, self.owners = side, owners

    def normal(self, address: int, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        value = super().normal(address, loc, scale)
        self.owners[self.site_slots[address][0]] = self.side, address
        if len(self.sites) > MAX_SITES:
            raise Untraceable(f"its parameters, or one position, take over {MAX_SITES} random numbers")
        return value

    def look_up(self, memo: Memo[Any], key: Any) -> Any:
        """A random key is a branch like any other, and an entry may differ from path to path."""
        memo.entries.clear()
        return Run.look_up(self, memo, key)

    def rank(self, stream: Stream[Any], x: Any) -> Any:
        raise Untraceable("it searches an infinite stream, so it has no bound on its random numbers")


def _record(family: type["Family"], choice: Mapping[str, Any]) -> Formula:
    recorder, owners = PathRecorder(), {}  # type: PathRecorder, dict[int, tuple[int, int]]

    def drawn(program: Any, side: int) -> Any:
        return recorder.all_paths(partial(execute, program, _Side(recorder, side, owners)))

    try:
        values = drawn(family.parameter_prior(**choice), SHARED)
        graph = family(**values)
        v, w = (drawn(check_program("position", graph.position()), side) for side in (FIRST, SECOND))
        result = recorder.all_paths(partial(_without_draws, graph.probability, v, w))
        if not is_number(result) or np.ndim(result):
            raise InputError(f"expected a number from probability, but got {type(result).__name__}")
        named = _leaves({name: x for name, x in values.items() if name not in choice}), _leaves(w)
        parameters, position = ({name: int(slot_of(recorder, x)) for name, x in n.items()} for n in named)
        return assemble(recorder, owners, parameters, position, int(slot_of(recorder, result)))
    finally:
        recorder.closed = True


def _without_draws(probability: Callable[[Any, Any], Any], v: Any, w: Any) -> Any:
    result = execute(prob(probability)(v, w), run := Run(0))
    if run.sites:
        raise InputError("its probability must be the same every time: draw what is random in position")
    return result


def _leaves(value: Any, name: str = "") -> dict[str, Any]:
    """Each number in a nest of containers, under a name such as "centre[1]"."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        parts = [(f"{name}.{key}" if name else str(key), x) for key, x in value.items()]
    elif isinstance(value, list | tuple) or getattr(value, "ndim", None):
        parts = [(f"{name}[{k}]", x) for k, x in enumerate(value)]
    else:
        return {name: value} if is_number(value) else {}
    return {key: leaf for label, x in parts for key, leaf in _leaves(x, label).items()}


def _fault(family: type["Family"], choice: Mapping[str, Any], formula: Formula) -> str | None:
    """What the probabilities fail to be, on draws from the prior."""
    rng, slack = np.random.default_rng(0), 1e-3 if formula.dtype is np.float32 else 1e-6
    for trial in range(24):
        x = formula.registers(_CHECKED, rng)
        own = x[formula.sites]
        own[:, 1:5] = own[:, :1] + own[:, 1:5] * [1e-3, 1e-3, 1e-2, 0.1]  # Rounding tells most on near pairs.
        p = formula.probabilities(x, np.arange(_CHECKED), _CHECKED)
        np.fill_diagonal(p, 0)
        fault = None
        if (outside := ~(abs(p - 0.5) <= 0.5 + slack / 1_000)).any():
            fault = f"from 0 to 1, but it gave {p[outside][0]:.3g}"
        elif (gap := abs(p - p.T).max()) > slack:
            fault = f"symmetric, but a swap changed it by {gap:.3g}"
        elif trial < 3 and not np.allclose(
            p[0, 1:8], _plain(family, choice, formula, x, 8), slack, slack / 100
        ):
            fault = (
                "the same every time, and depend on the values of the positions and parameters alone, but "
                "its recording differed from a plain call"
            )
        if fault:
            at = ", ".join(f"{name} = {x[row, 0]:.3g}" for name, row in formula.parameters.items())
            return f"{fault} with {at}" if at else fault
    return None


def _plain(
    family: type["Family"], choice: Mapping[str, Any], formula: Formula, x: np.ndarray, size: int
) -> list[float]:
    """The probabilities of vertex 0's pairs, by plain Python on the sites in `x`."""

    def drawn(program: Any, rows: slice, column: int) -> Any:
        sites = zip(formula.addresses[rows], x[rows, column].tolist(), strict=True)
        run = Run(0, given := {address: (z, 0.0, 1.0) for address, z in sites})
        value = execute(program, run)
        run.given = given  # For the entries of memos that are yet to be read.
        return value

    graph = family(**drawn(family.parameter_prior(**choice), slice(formula.tape.parameters), 0))
    v, *others = (drawn(graph.position(), formula.sites, column) for column in range(size))
    return [graph.probability(v, w) for w in others]

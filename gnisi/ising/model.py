"""The Ising model, as users see it."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from gnisi.ising import checks, missing, storage, structures
from gnisi.ising.boltzmann import Boltzmann, Draws, as_dense, restrict
from gnisi.ising.chains import advance, log_weight_trace, metropolis
from gnisi.ising.enumeration import MOST_ENUMERATED
from gnisi.ising.estimate import Estimate
from gnisi.ising.system import Cells, Couplings, Floats, Spins
from lazygraph.programs.continuous import random_generator
from lazygraph.programs.core import Prob, sample
from lazygraph.programs.distribution import Distribution
from lazygraph.support.errors import InputError, whole_number
from lazygraph.support.seeds import Seed
from lazygraph.support.writing import PathLike

Convention = Literal["binary", "paper"]


class IsingModel(Distribution[Spins]):
    """p(s) ∝ exp((Σ hᵢsᵢ + Σ_{i<j} Jᵢⱼsᵢsⱼ) / T) over spins s = ±1. A positive coupling means "together".

    `couplings` is a symmetric matrix with a zero diagonal, dense or sparse, and `fields` one number a spin or
    one for all. A model never changes. It is also a lazygraph distribution, for `lg.sample` and `lg.observe`.
    Methods that take rows accept ±1, 0/1 or booleans, and match a DataFrame's columns by name.

    >>> import gnisi
    >>> model = gnisi.IsingModel([[0, 1], [1, 0]], [0.5, 0], names=["a", "b"])
    >>> model.sample(1000, seed=0).shape
    (1000, 2)
    >>> round(model.log_prob([1, 1]), 3)
    -0.44
    """

    def __init__(
        self,
        couplings: Any,
        fields: Any = None,
        *,
        names: Iterable[Any] | None = None,
        temperature: Any = 1.0,
    ) -> None:
        couplings, fields, names = checks.align_labels(couplings, fields, names)
        self._couplings = checks.check_couplings(couplings)
        self._fields = checks.check_fields(fields, self._couplings.shape[0])
        self._names = None if names is None else checks.check_names(names, self.size)
        values = checks.stored(self._couplings)
        values.flags.writeable = self._fields.flags.writeable = False
        self._largest = float(max(abs(values).max(initial=0), abs(self._fields).max()))
        self._set_temperature(temperature)

    def _set_temperature(self, temperature: Any) -> None:
        self._temperature = checks.positive("temperature", temperature)
        if self._largest > checks.LARGEST_PARAMETER * self._temperature:
            raise InputError(
                f"couplings and fields may be at most {checks.LARGEST_PARAMETER:g} times the temperature; "
                f"got {self._largest:g} at temperature {self._temperature:g}"
            )
        # scipy's overhead would be most of the cost of a small model's sums.
        couplings = as_dense(self._couplings) if self.size <= MOST_ENUMERATED else self._couplings
        scaled = couplings if self._temperature == 1 else couplings / self._temperature
        self.boltzmann = Boltzmann(scaled, self._fields / self._temperature)

    @property
    def couplings(self) -> Any:
        """J: a read-only array, or a `scipy.sparse.csr_array` if the model is sparse."""
        return self._couplings

    @property
    def fields(self) -> Floats:
        """h: a read-only array."""
        return self._fields

    @property
    def temperature(self) -> float:
        """T."""
        return self._temperature

    @property
    def size(self) -> int:
        """The number of spins."""
        return len(self._fields)

    @property
    def names(self) -> tuple[str, ...]:
        """The spins' names: s0, s1 and so on unless they were given."""
        if self._names is None:
            self._names = tuple(f"s{i}" for i in range(self.size))
        return self._names

    def __repr__(self) -> str:
        pairs = np.count_nonzero(checks.stored(self._couplings)) // 2
        return (
            f"<IsingModel: {self.size:,} spins (±1), {pairs:,} couplings, temperature {self.temperature:g}>"
        )

    # Other ways in and out.

    @classmethod
    def lattice(
        cls,
        shape: int | Sequence[int],
        coupling: Any = 1.0,
        fields: Any = None,
        *,
        periodic: bool = True,
        **options: Any,
    ) -> Self:
        """Nearest neighbours on a grid, numbered row by row. `options` are `names` and `temperature`."""
        couplings = structures.lattice_couplings(shape, coupling, periodic)
        if fields is not None and (grid := checks.numbers("fields", fields)).ndim > 1:
            fields = grid.ravel() if np.array_equal(grid.shape, shape) else grid
        return cls(couplings, fields, **options)

    @classmethod
    def from_graph(
        cls,
        graph: Any,
        coupling: float = 1.0,
        fields: Any = None,
        *,
        weight: str | None = "weight",
        temperature: Any = 1.0,
    ) -> Self:
        """From networkx: edges give `coupling` × their `weight`, and nodes their name and "field"."""
        couplings, own = structures.graph_parameters(graph, weight, "field" if fields is None else None)
        scaled = couplings * checks.one_number("coupling", coupling)
        return cls(scaled, own if fields is None else fields, names=graph, temperature=temperature)

    @classmethod
    def on_random_graph(
        cls, graph: Any, size: int, coupling: Any = 1.0, fields: Any = None, **options: Any
    ) -> Prob[Self]:
        """A `Prob` of models on `size` vertices of a `RandomGraph`. The parameters may be `Prob`s too."""
        return structures.random_parameters(graph, size, coupling, fields).map(
            lambda drawn: cls(*drawn, **options)
        )

    @classmethod
    def from_binary(
        cls, couplings: Any, fields: Any = None, *, convention: Convention = "binary", **options: Any
    ) -> Self:
        """From p(x) ∝ exp(±(Σ bᵢxᵢ + Σ_{i<j} Wᵢⱼxᵢxⱼ) / T), x = 0/1: + for "binary", − for "paper"."""
        couplings, fields, options["names"] = checks.align_labels(couplings, fields, options.get("names"))
        pairs = checks.check_couplings(couplings) * (_sign(convention) / 4)
        alone = checks.check_fields(fields, pairs.shape[0]) * (_sign(convention) / 2)
        return cls(pairs, alone + pairs.sum(axis=1), **options)

    def to_binary(self, convention: Convention = "binary") -> tuple[Couplings, Floats]:
        """The couplings W and fields b that `from_binary` takes, along with this model's temperature."""
        sign = _sign(convention)
        return 4 * sign * self._couplings, 2 * sign * (self._fields - self._couplings.sum(axis=1))

    @classmethod
    def load(cls, path: PathLike, encoding: str | None = None) -> Self:
        """Read a model.json."""
        return storage.read_model(path, encoding, cls)

    def save(self, path: PathLike) -> None:
        """Write a model.json, from which `load` gives back exactly this model."""
        storage.write_model(path, self._couplings, self._fields, self.names, self._temperature)

    def at_temperature(self, temperature: Any) -> Self:
        """The same couplings and fields at another temperature."""
        other = copy.copy(self)
        other._set_temperature(temperature)
        return other

    def given(self, fixed: Mapping[Any, Any]) -> Self:
        """The model of the other spins, given values for some, by name or position."""
        held = checks.check_held(fixed, self.names)
        if held.all():
            raise InputError("every spin is fixed, so there is no model left")
        names = [self.names[i] for i in np.flatnonzero(held == 0)]
        return type(self)(
            *restrict(self._couplings, self._fields, held), names=names, temperature=self._temperature
        )

    # Sampling.

    def sample(
        self,
        n: int,
        seed: Seed = None,
        *,
        sweeps: int | None = None,
        fixed: Mapping[Any, Any] | None = None,
        effort: float = 1.0,
    ) -> Spins:
        """`n` equilibrium draws, one a row. If `effort` does not suffice for that, raise `ConvergenceError`.

        `sweeps=k` instead runs `n` chains for exactly k Metropolis sweeps from random starts.
        `fixed` holds some spins at given values, as in `given`; their columns stay in the result.
        """
        n, effort = self._count(n), checks.positive("effort", effort)
        if fixed is not None and (held := checks.check_held(fixed, self.names)).any():
            spins = np.tile(held.astype(np.int32), (n, 1))
            if not held.all():
                spins[:, held == 0] = self.given(fixed).sample(n, seed, sweeps=sweeps, effort=effort)
            return spins
        if sweeps is None:
            return self.boltzmann.draw(n, seed, effort).spins
        sweeps = whole_number("sweeps", sweeps, least=0)
        return metropolis(self.boltzmann.system, n, sweeps, seed)

    def equilibrate(self, n: int, seed: Seed = None, *, effort: float = 1.0) -> Draws:
        """As `sample`, but with no error: the result has `.spins`, `.method` and `.converged`."""
        return self.boltzmann.draw(self._count(n), seed, checks.positive("effort", effort), insist=False)

    def advance(self, spins: Any, sweeps: int, seed: Seed = None) -> Spins:
        """New chains that continue the rows of `spins` for `sweeps` heat-bath sweeps."""
        rows, shape = self._rows(spins, complete=True)
        sweeps = whole_number("sweeps", sweeps, least=0)
        return advance(self.boltzmann.system, rows, sweeps, seed).reshape(*shape, self.size)

    def energy_trace(self, sweeps: int, seed: Seed = None, *, chains: int = 1) -> Floats:
        """The energy after each Metropolis sweep from a random start, shaped (chains, sweeps)."""
        count, sweeps = whole_number("chains", chains), whole_number("sweeps", sweeps)
        checks.within_memory("the trace", count, sweeps)
        return -self._temperature * log_weight_trace(self.boltzmann.system, count, sweeps, seed)

    def draw(self) -> Spins:
        """One equilibrium draw, inside a lazygraph program."""
        return self.boltzmann.draw(1, int(sample(random_generator()).integers(2**63))).spins[0]

    # Probabilities.

    def energy(self, spins: Any) -> Any:
        """−Σ hᵢsᵢ − Σ_{i<j} Jᵢⱼsᵢsⱼ of one state, or of each row."""
        rows, shape = self._rows(spins, complete=True)
        return _shaped(-self._temperature * self.boltzmann.log_weights(rows), shape)

    def log_prob(self, x: Any, *, effort: float = 1.0) -> Any:
        """The log-probability of one state, or of each row. Missing cells (NaN) are summed out."""
        (rows, shape), effort = self._rows(x), checks.positive("effort", effort)
        log_z = self.boltzmann.log_partition(0, effort)
        return _shaped(missing.marginal_log_weights(self.boltzmann, rows, effort) - log_z, shape)

    def conditional(self, spins: Any, seed: Seed = 0, *, effort: float = 1.0) -> Floats:
        """The chance that each missing cell (NaN) is up, given the rest of its row. Others give 0 or 1."""
        (rows, shape), effort = self._rows(spins), checks.positive("effort", effort)
        return missing.chances_of_up(self.boltzmann, rows, seed, effort).reshape(*shape, self.size)

    def log_partition(self, seed: Seed = 0, *, effort: float = 1.0) -> Estimate:
        """log Z, as a float with a `.stderr`. It is exact up to 24 spins."""
        return self.boltzmann.log_partition(seed, checks.positive("effort", effort))

    def entropy(self, seed: Seed = 0, *, effort: float = 1.0) -> Estimate:
        """The entropy in nats, as a float with a `.stderr`. It is exact up to 24 spins."""
        return self.boltzmann.entropy(seed, checks.positive("effort", effort))

    def _count(self, n: int) -> int:
        n = whole_number("the number of draws", n, least=0)
        checks.within_memory("the draws", n, self.size)
        return n

    def _rows(self, spins: Any, complete: bool = False) -> tuple[Cells, tuple[int, ...]]:
        """`spins` as a matrix in the model's order, and the shape that its rows came in."""
        cells = checks.check_spins(spins)
        if cells.shape[-1:] != (self.size,):
            raise InputError(f"each row must hold the model's {self.size:,} spins; got shape {cells.shape}")
        if complete and not cells.all():
            raise InputError("a cell is missing (NaN), but this needs complete rows")
        order = checks.label_order(spins.axes[-1], self.names) if hasattr(spins, "iloc") else slice(None)
        return cells.reshape(-1, self.size)[:, order], cells.shape[:-1]


def _shaped(values: Floats, shape: tuple[int, ...]) -> Any:
    return values.reshape(shape) if shape else float(values[0])


def _sign(convention: Convention) -> int:
    if convention not in ("binary", "paper"):
        raise InputError(f"convention must be 'binary' or 'paper'; got {convention!r:.40}")
    return 1 if convention == "binary" else -1

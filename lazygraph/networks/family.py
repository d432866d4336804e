"""A family: a random graph with a prior over its parameters."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from lazygraph.graphs.basic import CoinGraph
from lazygraph.networks.latent.posterior import sample_latent
from lazygraph.programs.core import Prob, prob, sample
from lazygraph.programs.discrete import DiscreteUniform
from lazygraph.support.errors import InputError

if TYPE_CHECKING:
    from lazygraph.networks.network import Network
    from lazygraph.networks.posterior import Plan, Posterior


class Family(CoinGraph):
    """Each vertex has a random position, and each pair is joined with a probability that depends on both.

    A subclass gives `priors`, `position` and `probability`. An instance holds one value for each parameter
    and is a `RandomGraph`; the class is what `fit` and `compare` take.

    >>> import lazygraph as lg
    >>> class Product(lg.Family):
    ...     priors = {"density": lg.Uniform()}
    ...     def position(self):
    ...         return lg.Uniform()
    ...     def probability(self, x, y):
    ...         return self.density * x * y
    >>> graph = lg.simulate(lg.ngraph(60, Product(density=0.8)), 1, seed=0)[0]
    >>> round(lg.fit(graph, Product, seed=0).parameters["density"].mean, 0)
    1.0
    """

    name: ClassVar[str] = "Family"  # The class's own name, unless it is set.
    priors: ClassVar[Mapping[str, Prob[Any]]] = {}
    # One more parameter may decide the model's shape. Its values are equally likely, simplest first.
    choices: ClassVar[Mapping[str, Sequence[Any]]] = {}
    symmetry: ClassVar[Literal["rotation", "reflection", "cycle"] | None] = None  # What to align draws for.
    max_nodes: ClassVar[int] = 2_000

    def __init_subclass__(cls) -> None:
        cls.name = cls.__dict__.get("name", cls.__name__)
        # A conjugate sampler knows one model only, so a subclass that changes the model must not inherit it.
        remodelled = vars(cls).keys() & {"priors", "priors_for", "position", "probability"}
        if remodelled and "infer" not in vars(cls):
            cls.infer = vars(Family)["infer"]  # type: ignore[method-assign]
            cls.max_nodes = vars(cls).get("max_nodes", min(cls.max_nodes, Family.max_nodes))

    def __init__(self, **parameters: Any) -> None:
        choice = {name: parameters.get(name, values[0]) for name, values in self.choices.items()}
        if set(parameters) != (names := {*self.priors_for(**choice), *choice}):
            raise InputError(f"{self.name} takes the parameters {sorted(names)}; got {sorted(parameters)}")
        self.__dict__.update(parameters)

    if TYPE_CHECKING:

        def __getattr__(self, parameter: str) -> Any: ...

    @abstractmethod
    def position(self) -> Prob[Any]:
        """The distribution of a vertex's position: a number, or a list, tuple or dict of them."""

    @abstractmethod
    def probability(self, v: Any, w: Any) -> Any:
        """The probability of an edge between two positions. It is symmetric."""

    @classmethod
    def prior(cls, **choice: Any) -> Prob[Self]:
        """The distribution of a graph of this family. Name a value from `choices` to fix it."""
        return cls.parameter_prior(**choice).map(lambda parameters: cls(**parameters))

    @classmethod
    @prob
    def parameter_prior(cls, **choice: Any) -> dict[str, Any]:
        """The distribution of the constructor's arguments."""
        for name, values in cls.choices.items():
            if name not in choice:
                choice = {name: values[int(sample(DiscreteUniform(0, len(values) - 1)))]}
        return choice | {name: sample(prior) for name, prior in cls.priors_for(**choice).items()}

    @classmethod
    def priors_for(cls, **choice: Any) -> Mapping[str, Prob[Any]]:
        """`priors`, for a family in which they depend on the choice."""
        return cls.priors

    @classmethod
    def infer(cls, network: "Network", choice: Mapping[str, Any], plan: "Plan") -> "Posterior":
        """Sample the posterior. Only a family with conjugate priors has a reason to override this."""
        return sample_latent(cls, network, choice, plan)

    @classmethod
    def variants(cls, size: int) -> list[dict[str, Any]]:
        """The choices to try on a network of `size` nodes."""
        return [{name: value} for name, values in cls.choices.items() for value in values] or [{}]

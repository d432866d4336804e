"""Whether chains from different starts agree, and longer chains where they do not."""

from dataclasses import dataclass

import numpy as np

from lazygraph.inference.diagnostics import r_hat
from lazygraph.networks.posterior import Plan, Posterior
from lazygraph.support.seeds import generator

_AIM = 1.15  # The R-hat to run for, which leaves some room below the one that counts as agreement.


@dataclass(frozen=True)
class Agreement:
    """Whether chains from different starts found the same posterior.

    `rhat` is the largest split R-hat of the parameters and the log likelihood. `correlation` is the lowest
    between one chain's edge probabilities and the others' mean. `restarted` chains ended their warm-up in a
    mode of negligible mass, and went on from the best chain's state.
    """

    rhat: float
    correlation: float
    restarted: int = 0

    @property
    def agreed(self) -> bool:
        return self.rhat < 1.2 and self.correlation > 0.9


def agreement_of(posterior: Posterior) -> Agreement:
    """Compare the chains' traces, and their probabilities for a sample of the edges and of all pairs."""
    network, rng = posterior.network, generator(0)
    i, j = np.vstack([rng.permutation(network.edges)[:2_000], rng.integers(network.size, size=(2_000, 2))]).T
    chains, correlation = posterior.probability(i[i != j], j[i != j], thin=False), 1.0
    for k, own in enumerate(chains if len(chains) > 1 and chains.size else []):
        others = np.delete(chains, k, axis=0).mean(axis=0)
        # The floor keeps chains that all find nothing from being judged by the noise in that nothing.
        spread = own.var() + others.var() + (0.2 * others.mean()) ** 2 + 1e-30
        correlation = min(correlation, float(1 - (own - others).var() / spread))
    return Agreement(
        float(np.nanmax([1.0, *map(r_hat, posterior.traces())])), correlation, posterior.restarted
    )


def settled(posterior: Posterior, plan: Plan) -> Posterior:
    """`posterior`, or if its chains disagree and more sweeps can be expected to help, their continuation."""
    allowed, turn = plan.effort * posterior.patience, 0
    while allowed >= 2 * posterior.sweeps:
        found = agreement_of(posterior)
        # Both measures of disagreement fall, at best, in proportion to the chains' length.
        needed = posterior.sweeps * max((found.rhat**2 - 1) / (_AIM**2 - 1), (1 - found.correlation) / 0.08)
        # Very short chains have hardly moved, and overstate that need.
        if found.agreed or (needed > allowed and 10 * posterior.sweeps > allowed):
            break
        sweeps = min(1.5 * needed, 4 * posterior.sweeps)
        sweeps = int(sweeps if 3 * sweeps < allowed else allowed)  # A last try takes all that is left.
        posterior = posterior.continued(sweeps, plan.part(turn).seed)
        allowed, turn = allowed - sweeps, turn + 1
    return posterior

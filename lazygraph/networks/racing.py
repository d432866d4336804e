"""Share out the effort among families and their choices, so that it goes where the ranking is in doubt.

Every choice is first scouted, with a rough fit and a hasty evidence. Then, round by round, each family that
is still within reach of the leader has its best choice raised by one level.
"""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.family import Family
from lazygraph.networks.network import Network
from lazygraph.networks.posterior import Plan, Posterior
from lazygraph.support.blas import serial_blas
from lazygraph.support.parallel import parallel_map
from lazygraph.support.progress import Progress

# A scouted or checked fit is rough. The later levels have the full fit, and ever more effort on its evidence.
Level = IntEnum("Level", "SCOUTED CHECKED FITTED WEIGHED REFINED", start=0)
_EVIDENCE_EFFORT = (0.08, 0.3, 0.25, 1.0, 4.0)
_REFINED_UP_TO = 300  # Nodes. Past this, the last level is left to `Fit.refine`.
SLIGHT = math.log(3)  # Odds below 3 to 1 decide nothing, however exactly they are known.
_MARGIN = 3.0  # Nats, on top of two errors, by which one evidence must trail another to be out of its reach.


@dataclass(frozen=True, eq=False)
class Variant:
    """The posterior for one of a family's choices, with its evidence."""

    choice: dict[str, Any]
    posterior: Posterior
    evidence: Evidence
    level: Level

    @property
    def fitted(self) -> bool:
        """Whether the posterior had the full effort."""
        return self.level >= Level.FITTED

    @property
    def value(self) -> float:
        return self.evidence.log_evidence

    def reaches(self, other: "Variant", margin: float = _MARGIN) -> bool:
        """Whether its evidence may yet prove as high as the other's."""
        error = math.hypot(self.evidence.stderr, other.evidence.stderr)
        return self.value + 2 * error + margin >= other.value


@dataclass(eq=False)
class Entrant:
    """A family in a race. `variants` are its first few `choices`: the rest count as having no evidence."""

    family: type[Family]
    network: Network
    plan: Plan

    def __post_init__(self) -> None:
        self.choices = self.family.variants(self.network.size)
        self.variants: list[Variant] = []

    @property
    def best(self) -> Variant:
        return max(self.variants, key=lambda variant: variant.value)

    @property
    def evidence(self) -> Evidence:
        """The family's, with its choices equally likely."""
        values, errors = np.array([(variant.value, variant.evidence.stderr) for variant in self.variants]).T
        total = logsumexp(values) - math.log(len(self.choices))
        return Evidence(float(total), float(np.linalg.norm(softmax(values) * errors)))

    def walk_over(self) -> None:
        """Fit the only choice fully. With nothing to rank, its evidence can wait until it is asked for."""
        with serial_blas():
            posterior = self.family.infer(self.network, self.choices[0], self.plan)
        self.variants = [Variant(self.choices[0], posterior, Evidence(0.0, math.inf), Level.FITTED)]

    def raised(self, k: int, level: Level) -> Variant:
        """Choice k at `level`, fitted anew only if that level needs it."""
        full = level >= Level.FITTED
        if k < len(self.variants) and self.variants[k].fitted == full:
            return self.weighed(k, self.variants[k].posterior, level)
        plan = self.plan.part(k).part(level)
        with serial_blas():
            posterior = self.family.infer(self.network, self.choices[k], plan if full else plan.rough())
        return self.weighed(k, posterior, level)

    def weighed(self, k: int, posterior: Posterior, level: Level) -> Variant:
        """Choice k's `posterior`, with as much effort on its evidence as `level` gets."""
        plan = self.plan.part(k).part(level).named("evidence").part(0, _EVIDENCE_EFFORT[level])
        with serial_blas():
            evidence = posterior.evidence(plan if level >= Level.FITTED else replace(plan, chains=2))
        return Variant(self.choices[k], posterior, evidence, level)


Step = tuple[int, Level]


def race(entrants: list[Entrant]) -> None:
    """Fill in each entrant's `variants`."""
    while _round(entrants, _scouting, "trying families"):
        pass
    while _round(entrants, _promotion, "weighing the leaders"):
        pass


def _round(
    entrants: list[Entrant], policy: Callable[[Entrant, list[Variant]], Step | None], label: str
) -> bool:
    """Take each entrant's next step, given its rivals' best variants. Return whether any had one."""

    def take(job: tuple[Entrant, Step]) -> Variant:
        variant = job[0].raised(*job[1])
        progress.advance()
        return variant

    jobs = []
    for entrant in reversed(entrants):  # The slowest start first.
        rivals = [other.best for other in entrants if other is not entrant and other.variants]
        if step := policy(entrant, rivals):
            jobs.append((entrant, step))
    with Progress(len(jobs), label) as progress:
        for (entrant, (k, _)), variant in zip(jobs, parallel_map(take, jobs), strict=True):
            entrant.variants[k : k + 1] = [variant]
    return bool(jobs)


def _scouting(entrant: Entrant, rivals: list[Variant]) -> Step | None:
    """Numbers are tried in order until the evidence falls, and from the third on if the family has hope."""
    tried = len(entrant.variants)
    if tried > 1 and all(isinstance(value, numbers.Real) for value in entrant.choices[0].values()):
        last, best = entrant.variants[-1], entrant.best
        # The estimates' errors are mostly a bias that they share, so here they are left out.
        behind = any(best.value + 4 * _MARGIN < rival.value for rival in rivals)
        if last.value + _MARGIN < best.value and (tried > 2 or behind):
            return None
    return (tried, Level.SCOUTED) if tried < len(entrant.choices) else None


def _promotion(entrant: Entrant, rivals: list[Variant]) -> Step | None:
    """The next level of the entrant's most hopeful choice, if that could change the outcome."""
    variants = entrant.variants
    # A rough fit can be lucky or unlucky, so it has the benefit of the doubt until two have been refitted.
    doubt = _MARGIN * (sum(variant.fitted for variant in variants) < 2)
    own = max(variants, key=lambda v: v.value + (0 if v.fitted else min(v.evidence.stderr, doubt)))
    if not all(map(own.reaches, rivals)):
        return None
    k, error = variants.index(own), own.evidence.stderr
    if own.level == Level.SCOUTED and error > 1 and sum(v.reaches(own) for v in [*rivals, *variants]) > 1:
        return k, Level.CHECKED
    # More effort is of use only where this evidence, and not the rival's, is what leaves the order in doubt.
    close = [rival for rival in rivals if rival.reaches(own) and 2 * error > rival.evidence.stderr]
    if own.level < Level.WEIGHED and close and error > 0.5:
        return k, Level.WEIGHED
    tied = any(rival.reaches(own, SLIGHT) and own.reaches(rival, SLIGHT) for rival in close)
    if own.level == Level.WEIGHED and tied and error > 1 and entrant.network.size <= _REFINED_UP_TO:
        return k, Level.REFINED
    return None if own.fitted else (k, Level.FITTED)

"""Rank families on one network."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import softmax

from lazygraph.inference.evidence import Evidence
from lazygraph.networks.families import FAMILIES
from lazygraph.networks.family import Family
from lazygraph.networks.fitting import as_family, as_plan, too_large
from lazygraph.networks.held_out import Fold, Skill, folds, skill
from lazygraph.networks.network import Network
from lazygraph.networks.pooling import Pool, learn_pool
from lazygraph.networks.posterior import Plan
from lazygraph.networks.prediction import Predictor
from lazygraph.networks.racing import SLIGHT, Entrant, race
from lazygraph.networks.results import Fit, describe
from lazygraph.networks.simple import simplify
from lazygraph.support.blas import serial_blas
from lazygraph.support.errors import InputError
from lazygraph.support.parallel import parallel_map
from lazygraph.support.progress import Progress
from lazygraph.support.seeds import Seed, generator
from lazygraph.support.wording import joined

if TYPE_CHECKING:
    import pandas as pd


def compare(
    graph: Any,
    families: Iterable[str | type[Family]] | None = None,
    seed: Seed = None,
    *,
    effort: float = 1.0,
) -> "Comparison":
    """Fit each family, and rank them by evidence and by how well they find hidden edges.

    `families` are names or `Family` subclasses, simplest first; the default is all the built-in ones.
    `graph` and `effort` are as for `fit`.

    >>> import networkx as nx, lazygraph as lg
    >>> lg.compare(nx.barbell_graph(12, 0), ["erdos-renyi", "blocks"], seed=0).best
    'blocks'
    """
    candidates, plan, simple = _candidates(families), as_plan(seed, 4, effort), simplify(graph)
    network = Network(len(simple.nodes), simple.edges)
    left_out = {f.name: reason for f in candidates if (reason := too_large(f, network.size))}
    if not (entered := [family for family in candidates if family.name not in left_out]):
        raise InputError(
            "no family can be fitted: " + "; ".join(f"{k}: {why}" for k, why in left_out.items())
        )
    entrants = [Entrant(family, network, _own_plan(plan, family, network.size)) for family in entered]
    race(entrants)
    leaders = _close_to_top([entrant.evidence for entrant in entrants])
    fits = [Fit(simple, entrant, settle=k in leaders, weigh=False) for k, entrant in enumerate(entrants)]
    splits = folds(network, generator(plan.part(0).seed))

    def predict(job: tuple[type[Family], dict[str, Any], Plan, Fold]) -> np.ndarray:
        family, choice, plan, fold = job
        with serial_blas():
            posterior = family.infer(fold.network, choice, plan.rough(chains=1 if len(splits) > 2 else 2))
        progress.advance()
        return posterior.probability(*fold.pairs).mean(axis=0)

    jobs = [
        (entrant.family, fit.choice, entrant.plan.named("folds").part(k), fold)
        for entrant, fit in zip(entrants, fits, strict=True)
        for k, fold in enumerate(splits)
    ]
    with Progress(len(jobs), "finding hidden edges") as progress:
        predicted = parallel_map(predict, jobs[::-1])[::-1]  # The slowest start first.
    log_evidence = np.array([fit.evidence.log_evidence for fit in fits])
    if not splits:
        return Comparison(fits, [], Pool(softmax(log_evidence), np.zeros(len(fits))), left_out)
    by_fold = [np.array(predicted[k :: len(splits)]) for k in range(len(splits))]
    skills = [skill(splits, [chances[k] for chances in by_fold]) for k in range(len(fits))]
    final = np.array([fit.probability(*splits[0].gaps.T) for fit in fits])
    with serial_blas():
        return Comparison(fits, skills, learn_pool(splits, by_fold, skills, log_evidence, final), left_out)


def _own_plan(plan: Plan, family: type[Family], size: int) -> Plan:
    # Where the families that visit every pair are left out, there is time to spare for the rest.
    spare, own = Family.max_nodes < size <= 20_000 and family.max_nodes > 100_000, plan.named(family.name)
    return replace(own, effort=4 * own.effort) if spare else own


def _candidates(families: Any) -> list[type[Family]]:
    if families is None:
        return list(FAMILIES.values())
    if isinstance(families, str) or not isinstance(families, Iterable):
        raise InputError(f"families must be a list of names or Family subclasses; got {families!r:.80}")
    chosen = list(dict.fromkeys(map(as_family, families)))
    names = [family.name for family in chosen]
    if not names or len(set(names)) < len(names):
        raise InputError(f"compare needs at least one family, and a different name for each; got {names}")
    return chosen


class Comparison(Predictor):
    """Families ranked on one network.

    `best` has the highest evidence, unless a simpler family cannot be told from that one. `tied` are the
    others that cannot be. `fits` holds each family's `Fit`, and `left_out` why any has none.
    """

    def __init__(self, fits: list[Fit], skills: list[Skill], pool: Pool, left_out: dict[str, str]) -> None:
        self.simple, self.network, self.left_out = fits[0].simple, fits[0].network, left_out
        names = [fit.family for fit in fits]
        values = np.array([fit.evidence.log_evidence for fit in fits])
        evidences = [fit.evidence for fit in fits]
        self.best = names[_close_to_top(evidences, errors=1, most=2)[0]]
        self.tied = tuple(names[k] for k in _close_to_top(evidences) if names[k] != self.best)
        order = sorted(range(len(fits)), key=lambda k: (names[k] != self.best, -values[k]))
        self.fits = {names[k]: fits[k] for k in order}
        self._failures = {
            name: [c.name for c in fit.checks if not c.passed] for name, fit in self.fits.items()
        }
        self._skills = dict(zip(names, skills, strict=False))
        self._probabilities = dict(zip(names, softmax(values).tolist(), strict=True))
        self.weights, self._pool = dict(zip(names, pool.weights.tolist(), strict=True)), pool

    @property
    def adequate(self) -> bool:
        """Whether some family passes every predictive check."""
        return not all(self._failures.values())

    @cached_property
    def table(self) -> "pd.DataFrame":
        """One row for each family: `best`, and then the rest by evidence."""
        import pandas as pd

        rows = []
        for name, fit in self.fits.items():
            found = self._skills.get(name)
            rows.append(
                {
                    "family": name,
                    "log_evidence": fit.evidence.log_evidence,
                    "stderr": fit.evidence.stderr,
                    "probability": self._probabilities[name],
                    "auc": found.auc if found else math.nan,
                    "auc_stderr": found.auc_stderr if found else math.nan,
                    "held_out": found.log_lift if found else math.nan,
                    "weight": self.weights[name],
                    "failed_checks": ", ".join(self._failures[name]),
                }
            )
        return pd.DataFrame(rows)

    @property
    def verdict(self) -> str:
        """The ranking and the checks, in a few sentences."""
        return " ".join(filter(None, [self._on_evidence(), self._on_hidden_edges(), self._on_checks()]))

    def _on_evidence(self) -> str:
        best, *others = self.fits.values()
        if self.tied:
            top = max(self.fits, key=self._probabilities.__getitem__)
            reason = (
                "has the highest estimate" if top == self.best else f"is the simplest that comes near {top}"
            )
            rivals = joined([self.best, *self.tied])
            return f"The evidence cannot tell {rivals} apart, and {self.best} {reason}."
        if not others:
            return f"Only {self.best} was fitted."
        lead = best.evidence.log_evidence - others[0].evidence.log_evidence
        error = math.hypot(best.evidence.stderr, others[0].evidence.stderr)
        return (
            f"The family {self.best} explains the network best: its log evidence is "
            f"{lead:,.1f} ± {error:,.1f} above that of {others[0].family}."
        )

    def _on_hidden_edges(self) -> str:
        if not self._skills:
            return ""
        rival = max(self._skills, key=lambda name: self._skills[name].auc)
        theirs, ours = self._skills[rival], self._skills[self.best]
        lead = Skill(theirs.rank - ours.rank, theirs.lift / ours.lift)
        if lead.auc <= 2 * lead.auc_stderr:
            return ""
        return (
            f"But {rival} finds hidden edges better, with an AUC of {theirs.auc:.3f} against {ours.auc:.3f}."
        )

    def _on_checks(self) -> str:
        failed = self._failures[self.best]
        if not self.network.pairs:
            return "There are no pairs of nodes to judge by."
        if not failed:
            return f"Simulations of {self.best} have degrees, triangles and path lengths like the network's."
        if not self.adequate:
            return f"No family fits: each fails a check, and {self.best} misses the {joined(failed)}."
        passing = joined([name for name, failures in self._failures.items() if not failures])
        return f"Simulations of {self.best} miss the {joined(failed)}; those of {passing} do not."

    def probability(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        chances = np.zeros((len(self.fits), len(sources)))
        for row, name, used in zip(chances, self.weights, self._pool.used, strict=True):
            if used:
                row[:] = self.fits[name].probability(sources, targets)
        return self._pool.combine(chances)

    def prominence(self) -> np.ndarray:
        return self.fits[max(self.weights, key=self.weights.__getitem__)].prominence()

    def __str__(self) -> str:
        decimals = {"log_evidence": 1, "stderr": 1, "probability": 2, "auc": 3, "held_out": 2, "weight": 2}
        table = self.table.drop(columns="auc_stderr").round(decimals).to_string(index=False, na_rep="")
        left_out = [f"Left out {name}: {reason}." for name, reason in self.left_out.items()]
        return "\n".join([self.verdict, "", table, *left_out, *self.simple.notes])

    def __repr__(self) -> str:
        return f"<Comparison on {describe(self.simple)}: {self.best} is best>"


def _close_to_top(evidences: list[Evidence], errors: float = 2, most: float = math.inf) -> list[int]:
    """Which are within slight odds, plus so many errors up to `most` nats, of the highest."""
    values, stderrs = np.array([(evidence.log_evidence, evidence.stderr) for evidence in evidences]).T
    doubt = np.minimum(errors * np.hypot(stderrs, stderrs[values.argmax()]), most)
    return np.flatnonzero(values.max() - values <= SLIGHT + doubt).tolist()

"""Whether the tape pays. Costs come from counts, never a clock, so a seed always gives the same choices."""

from lazygraph.engines.pool import CONE, SITES, SLOTS, Pool
from lazygraph.engines.tracer import Tracer

RISKED_SHARE = 0.1  # How much of a job may go on recordings, beyond what the tape has already saved.


class Budget:
    """What a plain run, a step on the tape and a whole tape cost, and what may still go on tracing."""

    def __init__(self, planned_runs: int) -> None:
        self.run_cost = self.step_cost = self.tape_cost = 1.0  # Each in rough microseconds.
        self.credit = min(RISKED_SHARE * planned_runs, 20_000) + 1  # In plain runs, as are the next two.
        self._retrace_cost = self._owed = 0.0
        self.steps = self._checks = self._refreshed = 0

    def recorded(self, tracer: Tracer, attempts: int, sites_read: int, pool: Pool, copied_bytes: int) -> None:
        """Pay for the last of `pool`'s tapes, and take the prices from it."""
        calls, nodes = tracer.recorder.calls, len(tracer.recorder.values)
        first, last = pool.tapes[-1, SITES : SITES + 2]
        sites = max(last - first, 1)
        cone = (pool.sites[first:last, CONE + 1] - pool.sites[first:last, CONE]).sum() / sites
        rows = sum(len(loop.items) * (len(loop.body) + 8) for loop in tracer.loops)
        pairs = sum(len(loop.items) ** 2 * (len(loop.body) + 8) / 2 for loop in tracer.loops)
        python = 0.08 * (calls - tracer.tables.unasked_calls) + 2 * (sites_read + len(tracer.terms))
        self.run_cost = 10 + python + 0.002 * (nodes + pairs)
        self.tape_cost = 0.05 + 0.002 * (pool.most(SLOTS) + pairs)
        self.step_cost = 0.1 + 0.002 * (cone + 2 * rows) + self.tape_cost * min(1, 5 / sites)
        tracing = 5 * (calls + 3 * len(tracer.recorder.guards)) + 0.02 * nodes + 0.004 * pairs
        compiling = 700 + 0.15 * nodes + copied_bytes / 2_000
        self._retrace_cost, self._owed = (attempts * tracing + compiling) / self.run_cost, 0.0
        self.credit -= self._retrace_cost

    def stepped(self, steps: int) -> None:
        """Account for steps or runs that the tape made."""
        self.steps += steps
        self.credit = min(self.credit + steps, 50_000)

    def missed(self) -> bool:
        """Pay for a proposal that the reference had to judge. Returns whether it is time to do something.

        A path is recorded only once such misses have cost as much as a recording. A rare path would
        otherwise push common ones out of the cache, or widen a table for good.
        """
        cost = 2 + 150 / self.run_cost
        self.credit, self._owed = self.credit - cost, self._owed + cost
        return self._owed >= self._retrace_cost / 2 or self.credit < 0

    @property
    def spare_runs(self) -> int:
        """How many plain runs may go on checking a new tape."""
        return max(int(2_000 / self.run_cost), 2 * (self.credit > 100))

    def check_is_due(self) -> bool:
        """Whether to check the tape now: often at first, and never at over a few percent of the work."""
        affordable = (3_000 + 0.02 * self.steps * self.step_cost) / (self.run_cost + 150) - 1
        due = self._checks < min(affordable, self.steps.bit_length() + self.steps // 50_000)
        self._checks += due
        return due

    def refresh_is_due(self) -> bool:
        """Whether the steps since the last time have cost far more than evaluating the whole tape."""
        due = (self.steps - self._refreshed) * self.step_cost > 50 * self.tape_cost
        self._refreshed = self.steps if due else self._refreshed
        return due

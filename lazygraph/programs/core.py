"""Programs as values. A program is a function of an infinite tree of random numbers.

Every call owns a subtree, and hands its k-th subtree to the k-th thing that it samples.
"""

import contextvars
import dis
import functools
import math
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import CodeType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, ParamSpec, TypeVar

from lazygraph.programs.noise import ROOT, child
from lazygraph.programs.run import Impossible, Run
from lazygraph.programs.values import concrete, log, numeric, require, truth
from lazygraph.support.errors import InputError, ProgramError, whole_number

T = TypeVar("T")
U = TypeVar("U")
P = ParamSpec("P")

MAX_DEPTH = 50_000
_CALLS_PER_STACK = 100


class Frame:
    """The call in progress: its run, its subtree, and how much of that it has handed out."""

    __slots__ = ("address", "depth", "may_score", "run", "used")

    def __init__(self, run: Run, address: int, depth: int, may_score: bool) -> None:
        self.run, self.address, self.depth, self.may_score, self.used = run, address, depth, may_score, 0


frames: contextvars.ContextVar[Frame | None] = contextvars.ContextVar("frames", default=None)


class Program(Generic[T]):
    """What `Prob` and `Meas` share. `draw` is the body, and `sample` is how it is run."""

    may_score: ClassVar[bool]

    def draw(self) -> T:
        """The program's body. It may call `sample`."""
        raise ProgramError(f"{type(self).__name__} cannot be sampled: it has no draw method")

    def run_at(self, run: Run, address: int, depth: int) -> T:
        """Run the body on the subtree at `address`."""
        token = frames.set(Frame(run, address, depth + 1, self.may_score))
        try:
            return self.draw() if (depth + 1) % _CALLS_PER_STACK else _on_fresh_stack(self.draw, depth + 1)
        finally:
            frames.reset(token)

    def map(self, function: Callable[[T], U]) -> Any:
        """The program that returns `function` of this one's result."""
        return self._like(lambda: function(sample(self)))

    def bind(self, function: Callable[[T], Any]) -> Any:
        """The program that runs this one, and then the one that `function` makes of its result."""
        return self._like(lambda: sample(function(sample(self))))

    def replicate(self, n: int) -> Any:
        """The program that returns a list of `n` independent results."""
        n = whole_number("the number of replicates", n, least=0)
        return self._like(lambda: current("replicate").run.collection([sample(self) for _ in range(n)]))

    def _like(self, body: Callable[[], U]) -> "Program[U]":
        return _MeasCall(body) if self.may_score else _ProbCall(body)

    def __bool__(self) -> bool:
        raise ProgramError("a random program is neither true nor false: draw from it with lg.sample")


class Prob(Program[T]):
    """A probability distribution: a program that may draw, and may not score."""

    may_score = False

    if TYPE_CHECKING:

        def map(self, function: Callable[[T], U]) -> "Prob[U]": ...
        def bind(self, function: Callable[[T], "Prob[U]"]) -> "Prob[U]": ...
        def replicate(self, n: int) -> "Prob[list[T]]": ...


class Meas(Program[T]):
    """An unnormalised measure: a program that may also score."""

    may_score = True

    if TYPE_CHECKING:

        def map(self, function: Callable[[T], U]) -> "Meas[U]": ...
        def bind(self, function: Callable[[T], "Program[U]"]) -> "Meas[U]": ...
        def replicate(self, n: int) -> "Meas[list[T]]": ...


class _Call:
    def __init__(self, body: Callable[..., Any], args: tuple = (), kwargs: dict | None = None) -> None:
        self.body, self.args, self.kwargs = body, args, kwargs or {}

    def draw(self) -> Any:
        return self.body(*self.args, **self.kwargs)

    def __repr__(self) -> str:
        return f"<{'Meas' if isinstance(self, Meas) else 'Prob'} {getattr(self.body, '__name__', self.body)}>"


class _ProbCall(_Call, Prob[T]): ...


class _MeasCall(_Call, Meas[T]): ...


def prob(function: Callable[P, T]) -> Callable[P, Prob[T]]:
    """Decorate a function that may draw but not score. Calling it runs nothing, and returns a `Prob`.

    >>> import lazygraph as lg
    >>> @lg.prob
    ... def heads(n):
    ...     return sum(lg.sample(lg.Bernoulli(0.5).replicate(n)))
    >>> round(float(lg.simulate(heads(4), 10_000, seed=0).mean()), 1)
    2.0
    """
    return functools.wraps(function)(lambda *args, **kwargs: _ProbCall(function, args, kwargs))


def model(function: Callable[P, T]) -> Callable[P, Meas[T]]:
    """Decorate a function that may draw and score. Calling it runs nothing, and returns a `Meas`."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Meas[T]:
        check_kept(call.__name__)
        return _MeasCall(function, args, kwargs)

    return call


def pure(value: T) -> Prob[T]:
    """The distribution that is always `value`."""
    return _ProbCall(lambda: value)


def sample(program: Program[T]) -> T:
    """Draw from a `Prob`. Inside a `@model`, also run a `Meas` and take on its scores."""
    frame = current("sample")
    if not isinstance(program, Prob) and check_program("sample", program).may_score:
        scoring("sampling a @model")
    frame.used += 1
    return program.run_at(frame.run, child(frame.address, frame.used), frame.depth)


def log_score(log_weight: Any) -> None:
    """Multiply the run's weight by exp(`log_weight`). An array counts as the sum of its elements."""
    run = scoring("log_score")
    log_weight = numeric("a log score", log_weight)
    run.weigh(log_weight.sum() if getattr(log_weight, "ndim", 0) else log_weight)


def score(weight: Any) -> None:
    """Multiply the run's weight by `weight`. The run ends at once if that is zero."""
    scoring("score")
    weight = numeric("a score", weight)
    require(weight >= 0, lambda: f"a score must not be negative or NaN; got {concrete(weight)}")
    log_score(log(weight))


def observe(distribution: Any, x: Any) -> None:
    """Score by the density of `distribution` at `x`. An array counts as independent observations."""
    scoring("observe")
    if not hasattr(distribution, "log_prob"):
        raise InputError(
            f"observe takes a distribution with a log_prob, then the data; got {distribution!r:.80}"
        )
    log_score(distribution.log_prob(x))


def condition(holds: Any) -> None:
    """Keep only the runs in which `holds` is true (everywhere, for an array). The others end here."""
    run = scoring("condition")
    holds = truth("a condition", holds)
    run.demand(holds.all() if getattr(holds, "ndim", 0) else holds)


def execute(program: Program[T], run: Run) -> T | None:
    """Run a whole program. A run of zero weight has no result."""
    try:
        return program.run_at(run, ROOT, 0)
    except Impossible:
        run.log_weight = -math.inf
        return None
    except RecursionError as error:
        raise ProgramError("the program's recursion is too deep: does it ever end?") from error
    finally:
        run.given = {}  # A lazy value that is forced later must not find the sites that this run dropped.


def current(action: str) -> Frame:
    """The call in progress."""
    frame = frames.get()
    if frame is None:
        raise ProgramError(
            f"{action} works only inside a @prob or @model function, run by lg.simulate or lg.mh"
        )
    return frame


def scoring(action: str) -> Run:
    """The run in progress, provided that the current call may score."""
    frame = current(action)
    if not frame.may_score:
        raise ProgramError(f"{action} is not allowed inside @prob, which may not score: use @model instead")
    return frame.run


def check_program(user: str, program: Any) -> Program[Any]:
    """Return `program`, or say why it is not one."""
    if not isinstance(program, Program):
        hint = ": call it first, and decorate it with @prob or @model" if callable(program) else ""
        raise InputError(f"{user} needs a Prob or a Meas, not {program!r:.80}{hint}")
    return program


def check_kept(name: str) -> None:
    """Refuse a call that makes a `Meas` as a bare statement in a program: its scores would count for nothing.

    A program may well make a `Meas` and choose not to run it, so only the calling code can tell.
    """
    if frames.get() is not None:
        caller = sys._getframe(2)
        if _drops_result(caller.f_code, caller.f_lasti):
            raise ProgramError(
                f"calling {name} runs nothing, so its scores are lost: use lg.sample({name}(...))"
            )


@functools.lru_cache(1024)
def _drops_result(code: CodeType, offset: int) -> bool:
    return next(step.opname for step in dis.get_instructions(code) if step.offset > offset) == "POP_TOP"


def _on_fresh_stack(body: Callable[[], T], depth: int) -> T:
    """Continue in a new thread. Each has its own recursion limit, so deep programs need no global setting."""
    if depth >= MAX_DEPTH:
        raise ProgramError(f"the program nests over {MAX_DEPTH:,} calls deep: does its recursion ever end?")
    pool = ThreadPoolExecutor(1)
    outcome = pool.submit(contextvars.copy_context().run, body)
    pool.shutdown(wait=False)
    if (error := outcome.exception()) is not None:
        raise (
            error.with_traceback(None)
            if depth > _CALLS_PER_STACK and isinstance(error, ProgramError)
            else error
        )
    return outcome.result()

"""Limited-memory BFGS on many independent concave problems at once, one a row."""

from collections import deque
from collections.abc import Callable

import numpy as np

from lazygraph.support.parallel import checkpoint

Objective = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
Preconditioner = Callable[[np.ndarray], np.ndarray]

_MEMORY = 8
_HALVINGS = 12
_ROUNDING = 1e-7  # The relative error of an objective that is summed in float32.


def maximize(
    objective: Objective, start: np.ndarray, precondition: Preconditioner, steps: int, tolerance: float
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Climb from `start`. Returns the point, its gradient, and whether all are within `tolerance` of the top.

    `objective` gives each row's value and gradient. `precondition` divides by a guess at the curvature.
    """
    point = start
    value, gradient = objective(point)
    history: deque[tuple[np.ndarray, np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        checkpoint()
        step = _direction(gradient, history, precondition)
        if _dot(gradient, step).max() < 2 * tolerance:
            return point, gradient, True
        for _ in range(_HALVINGS):
            new_value, new_gradient = objective(point + step)
            worse = ~(new_value >= value - tolerance - _ROUNDING * np.abs(value))
            if not worse.any():
                break
            step[worse] /= 3
        else:
            step[worse], new_value[worse], new_gradient[worse] = 0, value[worse], gradient[worse]
        change = gradient - new_gradient
        bend = _dot(step, change)
        history.append(
            (step, change, np.divide(1, bend, out=np.zeros_like(bend), where=bend > 1e-3 * tolerance))
        )
        point, value, gradient = point + step, new_value, new_gradient
    return point, gradient, False


def _direction(
    gradient: np.ndarray,
    history: deque[tuple[np.ndarray, np.ndarray, np.ndarray]],
    precondition: Preconditioner,
) -> np.ndarray:
    """Nocedal's two-loop recursion."""
    shares = []
    for step, change, inverse_bend in reversed(history):
        shares.append(inverse_bend * _dot(step, gradient))
        gradient = gradient - shares[-1] * change
    direction = precondition(gradient)
    for (step, change, inverse_bend), share in zip(history, reversed(shares), strict=True):
        direction += (share - inverse_bend * _dot(change, direction)) * step
    return direction


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.vecdot(left, right)[:, None]

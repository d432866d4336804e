"""How each elementwise function of numpy and scipy.special goes on the tape."""

import math
from collections.abc import Callable
from typing import Any

from lazygraph.engines.operations import Op
from lazygraph.engines.recorder import ONE, ZERO, Recorder


def record(recorder: Recorder, name: str, slots: list[Any], boolean: bool) -> Any:
    """The slots of the function `name` of `slots`, or None if the tape lacks it. `boolean`: its result is."""
    name = _ON_BOOLEANS.get(name, name) if boolean else name
    if name in _COMPOSITE:
        return _COMPOSITE[name](recorder.emit, recorder.constant, *slots)
    op = Op.__members__.get(name)
    return None if op is None else recorder.emit(op, *slots)


def _truth(e: Any, x: Any) -> Any:
    return e(Op.not_equal, x, ZERO)


def _negative(e: Any, c: Any, x: Any) -> Any:
    return e(Op.multiply, x, c(-1))


def _ceil(e: Any, c: Any, x: Any) -> Any:
    return _negative(e, c, e(Op.floor, _negative(e, c, x)))


_ON_BOOLEANS = {"add": "maximum", "bitwise_and": "multiply", "invert": "logical_not"}

# Each takes `emit`, `constant` and its operands' slots.
_COMPOSITE: dict[str, Callable[..., Any]] = {
    "greater": lambda e, c, x, y: e(Op.less, y, x),
    "greater_equal": lambda e, c, x, y: e(Op.less_equal, y, x),
    "negative": _negative,
    "positive": lambda e, c, x: x,
    "conjugate": lambda e, c, x: x,
    "invert": lambda e, c, x: e(Op.subtract, c(-1), x),
    "logical_not": lambda e, c, x: e(Op.equal, x, ZERO),
    "logical_and": lambda e, c, x, y: e(Op.multiply, _truth(e, x), _truth(e, y)),
    "logical_or": lambda e, c, x, y: e(Op.maximum, _truth(e, x), _truth(e, y)),
    "logical_xor": lambda e, c, x, y: e(Op.not_equal, _truth(e, x), _truth(e, y)),
    "isnan": lambda e, c, x: e(Op.not_equal, x, x),
    "isinf": lambda e, c, x: e(Op.equal, e(Op.absolute, x), c(math.inf)),
    "isfinite": lambda e, c, x: e(Op.less, e(Op.absolute, x), c(math.inf)),
    "fabs": lambda e, c, x: e(Op.absolute, x),
    "sign": lambda e, c, x: e(Op.subtract, e(Op.less, ZERO, x), e(Op.less, x, ZERO)),
    "ceil": _ceil,
    "trunc": lambda e, c, x: e(Op.where, e(Op.less, x, ZERO), _ceil(e, c, x), e(Op.floor, x)),
    "square": lambda e, c, x: e(Op.multiply, x, x),
    "power": lambda e, c, x, y: e(Op.multiply, x, x) if type(y) is int and y == c(2) else e(Op.power, x, y),
    "float_power": lambda e, c, x, y: e(Op.power, x, y),
    "reciprocal": lambda e, c, x: e(Op.divide, ONE, x),
    "exp2": lambda e, c, x: e(Op.power, c(2), x),
    "log2": lambda e, c, x: e(Op.divide, e(Op.log, x), c(math.log(2))),
    "log10": lambda e, c, x: e(Op.divide, e(Op.log, x), c(math.log(10))),
    "arctan": lambda e, c, x: e(Op.arctan2, x, ONE),
    "radians": lambda e, c, x: e(Op.multiply, x, c(math.pi / 180)),
    "degrees": lambda e, c, x: e(Op.multiply, x, c(180 / math.pi)),
    "expit": lambda e, c, x: e(Op.divide, ONE, e(Op.add, ONE, e(Op.exp, _negative(e, c, x)))),
    "log_expit": lambda e, c, x: _negative(e, c, e(Op.logaddexp, ZERO, _negative(e, c, x))),
    "logit": lambda e, c, x: e(Op.log, e(Op.divide, x, e(Op.subtract, ONE, x))),
    "xlogy": lambda e, c, x, y: e(Op.where, x, e(Op.multiply, x, e(Op.log, y)), ZERO),
    "xlog1py": lambda e, c, x, y: e(Op.where, x, e(Op.multiply, x, e(Op.log1p, y)), ZERO),
}

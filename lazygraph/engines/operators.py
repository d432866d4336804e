"""Python's operators on stand-ins. Importing this module installs them."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lazygraph.engines.structure import is_number
from lazygraph.engines.traced import Traced, TracedArray
from lazygraph.programs.values import concrete, is_symbolic, numeric


def _binary(
    name: str, function: Callable[[Any, Any], Any], reflected: bool = False
) -> Callable[[Traced, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if type(other) not in (float, Traced, int) and not is_number(other):
            vector = isinstance(other, np.ndarray) or getattr(other, "ndim", 0) == 1  # Or a pandas Series.
            if not vector and not (hasattr(self.value, "dtype") and isinstance(other, list | tuple)):
                return NotImplemented
            other = numeric("an operand", other)
        left, right = (other, self) if reflected else (self, other)
        result = self.elementwise(name, function, (left, right))
        if is_symbolic(right) and type(concrete(result)) in (int, float):
            if name in ("divide", "floor_divide", "remainder"):
                (right != 0).assume()  # Python raises there, and the tape would not.
            elif name == "power" and isinstance(concrete(left), int) and isinstance(right.value, int):
                bool(right >= 0)  # This decides whether the result is an int.
        if name in ("power", "multiply") and is_symbolic(result) and type(result.value) is int:
            (abs(result) < 2**53).assume()
        return result

    return method


def _in_place(name: str) -> Callable[[TracedArray, Any], TracedArray]:
    def method(self: TracedArray, other: Any) -> TracedArray:
        self[...] = getattr(self, f"__{name}__")(other)
        return self

    return method


def _unary(name: str, function: Callable[[Any], Any]) -> Callable[[Traced], Any]:
    return lambda self: self.elementwise(name, function, [self])


_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
}
_ARITHMETIC |= {
    "mod": "remainder",
    "pow": "power",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
}
_ARITHMETIC |= {"lshift": "left_shift", "rshift": "right_shift"}
_COMPARISONS = {
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
}
for _method, _name in (_ARITHMETIC | _COMPARISONS).items():
    _function = getattr(operator, f"__{_method}__")
    setattr(Traced, f"__{_method}__", _binary(_name, _function))
    if _method in _ARITHMETIC:
        setattr(Traced, f"__r{_method}__", _binary(_name, _function, reflected=True))
        setattr(TracedArray, f"__i{_method}__", _in_place(_method))
for _method, _name in {"neg": "negative", "pos": "positive", "abs": "absolute", "invert": "invert"}.items():
    setattr(Traced, f"__{_method}__", _unary(_name, getattr(operator, _method)))
for _name in ("floor", "ceil", "trunc"):
    setattr(Traced, f"__{_name}__", _unary(_name, getattr(math, _name)))

"""The errors that users are meant to read, and the checks that raise the commonest ones."""

import importlib
import numbers
import shlex
from types import ModuleType


class LazygraphError(Exception):
    """A failure whose message says what was wrong and what to do. Commands print it without a traceback."""


class InputError(LazygraphError, ValueError):
    """A parameter, table or file that cannot be used."""


class ProgramError(LazygraphError, RuntimeError):
    """A probabilistic program that breaks a rule of the language."""


class MissingExtraError(LazygraphError, ImportError):
    """An optional dependency that is not installed."""


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Return `value` as an int, or say why it is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}; got {value!r}")
    return int(value)


def check_share(name: str, value: float) -> float:
    """Return `value`, or say that it is not strictly between 0 and 1."""
    if not isinstance(value, numbers.Real) or not 0 < value < 1:
        raise InputError(f"{name} must lie between 0 and 1; got {value!r}")
    return value


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        from importlib.metadata import requires

        needs = [
            line.partition(";")[0] for line in requires("lazygraph") or () if extra in line.partition(";")[2]
        ]
        raise MissingExtraError(
            f"this needs {module}, from the '{extra}' extra: run pip install '.[{extra}]' in a clone, "
            f"or else pip install {shlex.join(needs)}"
        ) from error

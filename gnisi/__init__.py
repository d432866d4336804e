"""Ising models: sample them, and reconstruct them from a table with honest uncertainty."""

import importlib.util

import lazy_loader

# The public names are listed in __init__.pyi, and each is imported on first use.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
if importlib.util.find_spec("sklearn") is None:  # `help` and `import *` load every name that is listed.
    __all__.remove("IsingEstimator")


def __dir__() -> list[str]:
    return list(__all__)

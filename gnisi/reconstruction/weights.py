"""The file that holds a trained network: safetensors, with one set of weights for each round."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from gnisi.reconstruction.network import shapes
from lazygraph.support.errors import InputError
from lazygraph.support.writing import PathLike, output_file

SHIPPED = Path(__file__).with_name("network.safetensors")

Weights = Mapping[str, np.ndarray]


class Format(NamedTuple):
    """A kind of file of arrays: the version that is written, and the oldest that is read."""

    name: str
    version: int = 1
    oldest: int = 1


# Its version changes whenever the features or the forward pass do.
NETWORK = Format("gnisi-network", 5)


def write_arrays(path: PathLike, arrays: Weights, kind: Format, **about: str) -> None:
    """Write named arrays, whole or not at all, marked with their `kind`."""
    contents = save(dict(arrays), {"format": kind.name, "version": str(kind.version), **about})
    with output_file(path) as staging:
        staging.write_bytes(contents)


def read_arrays(path: PathLike, kind: Format) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The arrays and the remarks that `write_arrays` stored."""
    with open_arrays(path, kind) as file:
        return {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118


@contextlib.contextmanager
def open_arrays(path: PathLike, kind: Format) -> Iterator[Any]:
    """The safetensors file, checked to be of this `kind`, for reading only a part of it."""
    try:
        with safe_open(path, "numpy") as file:
            about = file.metadata() or {}
            if about.get("format") != kind.name:
                raise InputError(
                    f"{path} is not a {kind.name} file: its format is {about.get('format', 'not stated')!r}"
                )
            if about.get("version") not in [str(number) for number in range(kind.oldest, kind.version + 1)]:
                raise InputError(
                    f"{path} has version {about.get('version')}, and this gnisi's is {kind.version}: "
                    "use the release that wrote it, or train again"
                )
            yield file
    except (SafetensorError, OSError, TypeError) as error:
        raise InputError(f"cannot read {path} as a safetensors file: {error}") from error


def save_network(path: PathLike, rounds: Sequence[Weights], **about: str) -> None:
    """Write the weights of every round."""
    arrays = {
        f"{index}/{name}": array for index, weights in enumerate(rounds) for name, array in weights.items()
    }
    write_arrays(path, arrays, NETWORK, **about)


def load_network(path: PathLike) -> list[Weights]:
    """The weights of every round, checked against the architecture."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder: a training run's weights are its file {SHIPPED.name}")
    arrays, about = read_arrays(path, NETWORK)
    arrays = {name: _migrated(name, array, int(about["version"])) for name, array in arrays.items()}
    layers = sum(name.startswith("0/") and name.endswith(".edge") for name in arrays)
    wanted = shapes(np.size(arrays.get("0/bias", ())), layers)
    rounds = range(max(len(arrays) // len(wanted), 1))
    if {name: array.shape for name, array in arrays.items()} != {
        f"{index}/{name}": shape for index in rounds for name, shape in wanted.items()
    } or not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError(f"{path} is damaged: its arrays are not the finite weights of a graph network")
    return [{name: arrays[f"{index}/{name}"].astype(np.float32) for name in wanted} for index in rounds]


def _migrated(name: str, array: np.ndarray, version: int) -> np.ndarray:
    """A stored array in today's shape, with which the network gives the outputs that it gave."""
    kind = name.partition("/")[2]
    if kind == "even" and array.ndim == 2 and version < 5:
        # Version 3 added the inputs about the background, and 5 those about common causes.
        return np.pad(array, [(0, 13 * (version < 3) + 7), (0, 0)])
    if kind in ("head", "head_bias") and array.ndim:
        # Version 2 added a correction to the odds of an edge, and 3 the odds of a complete graph.
        for bias in [0, -20][version - 1 :]:
            array = np.insert(array, array.shape[-1], bias if kind == "head_bias" else 0, axis=-1)
    if kind == "head_bias" and array.ndim == 1 and len(array) > 2 and version < 5:
        # Version 4's odds of an edge were read 8% higher, and earlier odds of a complete graph at a third.
        # A pair adds up the outputs of its two copies.
        return array + np.pad([0.08, 0] if version == 4 else [0, -np.log(3)], (len(array) - 2, 0)) / 2
    return array


@cache
def shipped_network() -> list[Weights]:
    """The weights that come with the package."""
    return load_network(SHIPPED)

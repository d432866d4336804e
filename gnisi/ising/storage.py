"""model.json, the stored form of a model. docs/ising.md describes it."""

import gzip
from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

import msgspec
import numpy as np
from scipy import sparse

from gnisi.ising.checks import MOST_SPINS
from gnisi.ising.structures import from_pairs
from gnisi.ising.system import Couplings, Floats
from lazygraph.files.text import read_text
from lazygraph.support.errors import InputError
from lazygraph.support.writing import PathLike, output_file

T = TypeVar("T")

FORMAT, VERSION = "gnisi-ising-model", 1
CONVENTION = "p(s) ~ exp((sum_i h_i s_i + sum_{i<j} J_ij s_i s_j) / T), s = +1 or -1"
MOST_BYTES, MOST_VALUES = 2**28, 25_000_000
_ALWAYS_DENSE = 2048  # Up to this size a dense matrix is small, however few pairs the file lists.

_TOO_LARGE = f"a model file holds at most {MOST_BYTES >> 20} MiB and {MOST_VALUES:,} values"

_Index = Annotated[int, msgspec.Meta(ge=0, lt=MOST_SPINS)]


class _Header(msgspec.Struct):
    format: str
    version: Annotated[int, msgspec.Meta(ge=1)]


class _Document(_Header, kw_only=True, forbid_unknown_fields=True):
    convention: str = CONVENTION
    temperature: float = 1.0
    matrix: Literal["dense", "sparse"] = "dense"
    names: list[str] | None = None
    fields: list[float]
    couplings: list[tuple[_Index, _Index, float]]


def write_model(
    path: PathLike, couplings: Couplings, fields: Floats, names: tuple[str, ...], temperature: float
) -> None:
    """Write the file, with one coupling a line."""
    upper = sparse.triu(sparse.csr_array(couplings), 1, format="coo")
    document = _Document(
        FORMAT,
        VERSION,
        temperature=temperature,
        matrix="sparse" if sparse.issparse(couplings) else "dense",
        names=list(names),
        fields=fields.tolist(),
        couplings=list(zip(upper.row.tolist(), upper.col.tolist(), upper.data.tolist(), strict=True)),
    )
    try:
        parts = {key: msgspec.json.encode(value) for key, value in msgspec.structs.asdict(document).items()}
    except UnicodeEncodeError as error:
        raise InputError(
            f"the name {error.object!r:.60} is not valid Unicode, so it cannot be saved"
        ) from error
    parts["couplings"] = parts["couplings"].replace(b"[[", b"[\n  [").replace(b"],[", b"],\n  [")
    text = (
        b"{\n" + b",\n".join(b' "%b": %b' % (key.encode(), value) for key, value in parts.items()) + b"\n}\n"
    )
    if len(text) > MOST_BYTES or text.count(b",") > MOST_VALUES:
        raise InputError(f"cannot save this model: {_TOO_LARGE}")
    with output_file(path) as staged:
        staged.write_bytes(gzip.compress(text, 6, mtime=0) if staged.suffix.lower() == ".gz" else text)


def read_model(path: PathLike, encoding: str | None, build: Callable[..., T]) -> T:
    """The result of `build`, which takes the arguments of `IsingModel`, on what the file holds."""
    text = read_text(path, encoding, MOST_BYTES)
    try:
        if text.count(",") > MOST_VALUES:
            raise InputError(_TOO_LARGE)
        header = msgspec.json.decode(text, type=_Header, strict=False)  # So that 1.0 counts as whole.
        if header.format != FORMAT:
            raise InputError(f"its format is {header.format!r:.60}, not {FORMAT!r}")
        if header.version > VERSION:
            raise InputError(
                f"it has version {header.version}, but this gnisi reads up to {VERSION}: upgrade gnisi"
            )
        document = msgspec.json.decode(text, type=_Document, strict=False)
        _refuse_repeated_keys(text)
        if document.convention != CONVENTION:
            raise InputError(
                f"its convention must be {CONVENTION!r}; convert others with IsingModel.from_binary"
            )
        return build(
            _matrix(document), document.fields, names=document.names, temperature=document.temperature
        )
    except (msgspec.DecodeError, InputError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else f"{error!s:.300}"
        raise InputError(f"{path} is not a usable model file: {reason}") from error


def _refuse_repeated_keys(text: str) -> None:
    """Decoders keep the last value of a key. A hook for keys of a custom type is shown every one."""
    seen: set[str] = set()

    class Key(str): ...

    def admit(kind: type, key: str) -> Key:
        if key in seen:
            raise InputError(f"`{key}` appears twice: keep the one that is meant")
        seen.add(key)
        return Key(key)

    msgspec.json.decode(text, type=dict[Key, msgspec.Raw], dec_hook=admit)


def _matrix(document: _Document) -> Couplings:
    size = len(document.fields)
    if not size:
        raise InputError("`fields` is empty, but it needs one number a spin")
    listed = np.fromiter(
        document.couplings, [("i", int), ("j", int), ("value", float)], len(document.couplings)
    )
    first, second = np.minimum(listed["i"], listed["j"]), np.maximum(listed["i"], listed["j"])
    repeated = np.ones(len(listed), bool)
    repeated[np.unique(first * MOST_SPINS + second, return_index=True)[1]] = False
    for wrong, problem in (
        (second >= size, f"names a spin past the last, which is number {size - 1}"),
        (first == second, "couples a spin to itself"),
        (repeated, "repeats a pair: list each once"),
    ):
        if wrong.any():
            raise InputError(
                f"couplings[{wrong.argmax()}], {list(document.couplings[wrong.argmax()])}, {problem}"
            )
    matrix = from_pairs(size, first, second, listed["value"])
    affordable = size <= _ALWAYS_DENSE or size**2 <= 32 * len(listed)
    return matrix.toarray() if document.matrix == "dense" and affordable else matrix

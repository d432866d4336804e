"""Outputs are written whole or not at all."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from lazygraph.support.errors import InputError

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def output_folder(folder: PathLike) -> Iterator[Path]:
    """Yield an empty staging folder. Its files replace their namesakes in `folder` if the block succeeds."""
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the outputs need a folder")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
        staging = Path(name)
        yield staging
        moves = [(path, folder / path.relative_to(staging)) for path in staging.rglob("*") if path.is_file()]
        for source, target in moves:
            if target.is_file():
                shutil.copymode(target, source)  # A private file stays private.
            elif target.exists():
                raise InputError(
                    f"cannot write {target}: a folder, pipe or device of that name is in the way"
                )
            target.parent.mkdir(parents=True, exist_ok=True)
        try:
            _move(moves)
        except KeyboardInterrupt:  # Stopping here would mix two runs' files.
            _move(moves)
            raise


@contextlib.contextmanager
def output_file(path: PathLike) -> Iterator[Path]:
    """Yield a staging path with the same name. It replaces `path` once the block succeeds."""
    path = Path(path)
    with output_folder(path.parent) as staging:
        yield staging / path.name


def spare_inputs(staging: Path, out: Path, inputs: Iterable[Path | None]) -> None:
    """Fail, before anything is replaced, if an output would take the place of an input."""
    targets = {(out / path.name).resolve() for path in staging.iterdir()}
    for path in inputs:
        if path and path.resolve() in targets:
            raise InputError(
                f"the outputs would overwrite the input {path}: choose another folder with --out"
            )


def _move(moves: list[tuple[Path, Path]]) -> None:
    for source, target in moves:
        if source.exists():
            source.replace(target)

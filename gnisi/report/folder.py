"""The folder that a run writes into, and what is asked of the run."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gnisi.report import FIGURE_FORMATS
from gnisi.tables.options import as_texts
from lazygraph.support.errors import InputError, check_share
from lazygraph.support.writing import PathLike, output_folder, spare_inputs


def check_request(fdr: float, level: float, figures: Iterable[str]) -> tuple[str, ...]:
    """Refuse bad arguments before any long work, and return the figure formats."""
    check_share("fdr", fdr)
    check_share("level", level)
    formats = as_texts(figures)
    if not set(formats) <= set(FIGURE_FORMATS):
        raise InputError(f"figures come as {', '.join(FIGURE_FORMATS)}; got {', '.join(formats)}")
    return formats


@contextlib.contextmanager
def run_folder(folder: PathLike, inputs: Iterable[Path | None] = ()) -> Iterator[Path]:
    """An `output_folder` that also removes what the same command wrote there before, and does not now.

    A stale cuts.csv or figure would pass for this run's. Only files that the earlier summary lists are
    removed, and not if they have been changed since.
    """
    folder = Path(folder)
    with output_folder(folder) as staging:
        yield staging
        spare_inputs(staging, folder, inputs := list(inputs))
        stale = _stale(folder, json.loads((staging / "summary.json").read_bytes()))
    for path in stale:
        if not any(given and given.resolve() == path.resolve() for given in inputs):
            path.unlink()


def _stale(folder: Path, new: dict[str, Any]) -> list[Path]:
    summary = folder / "summary.json"
    try:
        old = json.loads(summary.read_bytes())
        names = set(old["files"]) - set(new["files"]) if old["command"] == new["command"] else set()
    except (OSError, ValueError, LookupError, TypeError):  # There is none, or it is another program's.
        return []
    return [p for p in folder.iterdir() if p.name in names and p.stat().st_mtime <= summary.stat().st_mtime]

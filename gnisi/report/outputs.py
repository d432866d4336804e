"""What the two reports share: tables and figures written into a staging folder."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gnisi.analysis.verdict import percent
from gnisi.report import FIGURE_FORMATS
from gnisi.tables.options import as_texts
from lazygraph.files.text import write_csv
from lazygraph.plots.figures import as_png, embed, save
from lazygraph.plots.lettering import abridged
from lazygraph.plots.page import render
from lazygraph.support.errors import InputError, check_share
from lazygraph.support.writing import PathLike, output_folder, spare_inputs

T = TypeVar("T")

CONVENTION = "p(s) ∝ exp(Σ hᵢsᵢ + Σ Jᵢⱼsᵢsⱼ) over pairs i < j, with s = +1 for active and −1 for inactive"
SUMMARY_VERSION = 1
STRONGEST = 25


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


def choose(kind: str, choices: Mapping[str, T]) -> T:
    if kind not in choices:
        raise InputError(f"kind must be one of {', '.join(choices)}; got {kind!r}")
    return choices[kind]


def pair_labels(pairs: pd.DataFrame) -> list[str]:
    return [f"{abridged(a, 26)} – {abridged(b, 26)}" for a, b in zip(pairs.source, pairs.target, strict=True)]


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    write_csv(path, list(frame.columns), zip(*(frame[name].tolist() for name in frame), strict=True))


def write_figures(
    figures: Mapping[str, Axes | Figure], formats: Iterable[str], folder: Path
) -> dict[str, str]:
    """Save each figure in `formats`, and the heat map always as a PNG. Return them ready for a page."""
    images = {}
    for name, figure in figures.items():
        images[name] = embed(png := as_png(figure))
        if "png" in formats or name == "heatmap":
            (folder / f"{name}.png").write_bytes(png)
        for kind in set(formats) - {"png"}:
            save(figure, folder / f"{name}.{kind}")
    return images


def write_summary(folder: Path, command: str, **contents: Any) -> None:
    """Write this last: it lists the other files."""
    files = sorted(path.name for path in folder.iterdir())
    summary = {
        "version": SUMMARY_VERSION,
        "command": command,
        "convention": CONVENTION,
        **contents,
        "files": files,
    }
    text = json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False)
    (folder / "summary.json").write_text(text + "\n", encoding="utf-8", errors="replace")


def page(template: str, fdr: float, level: float, **context: Any) -> str:
    return render(
        "gnisi.report", template, fdr=percent(fdr), level=percent(level), convention=CONVENTION, **context
    )


def write_report(folder: Path, html: str) -> None:
    (folder / "report.html").write_text(html, encoding="utf-8", errors="replace")

"""Simulate a random Ising model, reconstruct it from its samples, and draw the truth beside the estimate."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING

from lazygraph.support.errors import InputError, whole_number
from lazygraph.support.writing import output_folder

if TYPE_CHECKING:
    import numpy as np

    from gnisi.reconstruction.result import Fit

_DEGREE = 5
_MOST_VARIABLES = 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("out/demo"), metavar="DIR", help="default: out/demo")
    parser.add_argument("--variables", type=int, default=30, help="how many spins (default 30)")
    parser.add_argument("--rows", type=int, default=1000, help="how many samples (default 1000)")


def run(args: argparse.Namespace) -> None:
    import numpy as np

    import lazygraph as lg
    from gnisi.ising.model import IsingModel
    from gnisi.reconstruction.pairs import to_pairs
    from gnisi.reconstruction.reconstruct import reconstruct

    size, rows = whole_number("--variables", args.variables, least=3), whole_number("--rows", args.rows)
    if size > _MOST_VARIABLES:
        raise InputError(f"--variables may be at most {_MOST_VARIABLES} in the demo; got {size:,}")
    graph = lg.Sphere(3, math.acos(1 - 2 * min(_DEGREE / (size - 1), 0.5)))
    prior = IsingModel.on_random_graph(graph, size, lg.Normal(0, 0.35), lg.Normal(0, 0.2))
    truth = lg.simulate(prior, 1, seed=args.seed)[0]
    couplings = truth.couplings @ np.eye(size)
    spins = truth.sample(rows, seed=args.seed)
    fit, ridge = (reconstruct(spins, method=name, seed=args.seed) for name in ("network", "pseudolikelihood"))
    with output_folder(args.out) as staging:
        _draw(couplings, fit, staging / "demo.png")
        truth.save(staging / "truth.json")
        fit.model.save(staging / "model.json")

    exists, chosen = to_pairs(couplings) != 0, to_pairs(fit.selected())
    ours, theirs = (np.mean(to_pairs(each.model.couplings - couplings) ** 2) for each in (fit, ridge))
    print(
        f"Simulated {rows:,} samples of {size} spins, with {exists.sum()} of {len(exists):,} pairs coupled."
    )
    print(f"Mean squared error of the couplings: {ours:.2g}, where ridge pseudolikelihood has {theirs:.2g}.")
    print(
        f"At a false-discovery rate of 5%: {chosen.sum()} edges, of which {(chosen & exists).sum()} are real."
    )
    print(f"Wrote demo.png, model.json and truth.json to {args.out}")


def _draw(truth: "np.ndarray", fit: "Fit", path: Path) -> None:
    from gnisi.reconstruction.pairs import to_pairs
    from lazygraph.plots import figures

    figure = figures.new_figure(12, 3.9)
    *maps, scatter = figure.subplots(1, 3)
    limit = max(abs(truth).max(), 0.1)
    for ax, title, matrix in zip(
        maps, ["True couplings", "Reconstructed"], [truth, fit.model.couplings], strict=True
    ):
        image = figures.new_axes(ax).imshow(matrix, figures.DIVERGING, vmin=-limit, vmax=limit)
        ax.set(title=title, xlabel="spin", ylabel="spin")
    figure.colorbar(image, ax=maps, label="coupling J (±1 spins)", shrink=0.8)

    true, found, lower, upper = map(to_pairs, (truth, fit.model.couplings, *fit.interval(0.9)))
    figures.new_axes(scatter).axline((0, 0), slope=1, color=figures.GREY, linewidth=0.8)
    scatter.errorbar(true, found, [found - lower, upper - found], fmt=".", color=figures.BLUE, elinewidth=0.6)
    scatter.set(title="Every pair, with its 90% interval", xlabel="true coupling", ylabel="reconstructed")
    figures.save(figure, path)

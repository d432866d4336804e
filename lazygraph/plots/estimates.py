"""Monte Carlo estimates beside their exact values, as a chart and as text."""

from collections.abc import Mapping

import numpy as np

from lazygraph.inference.diagnostics import standard_error
from lazygraph.plots.charts import bars
from lazygraph.plots.figures import save
from lazygraph.support.writing import PathLike


def report_estimates(answers: Mapping[str, tuple[np.ndarray, float]], title: str, path: PathLike) -> str:
    """Save a bar chart of probabilities, each given as draws and an exact value. Returns their table."""
    rows = [(name, draws.mean(), standard_error(draws), exact) for name, (draws, exact) in answers.items()]
    names, means, errors, exacts = zip(*rows, strict=True)
    save(bars(names, means, errors, exacts, ylabel="probability", title=title), path)
    width = max(map(len, names))
    lines = [
        f"  {name:{width}}  {mean:.4f} ± {error:.4f}   exact {exact:.4f}" for name, mean, error, exact in rows
    ]
    return "\n".join([title, *lines])

"""A fit or a comparison as plain data: summary.json, and attributes for the network's files."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from lazygraph.files.export import node_names
from lazygraph.networks.comparison import Comparison
from lazygraph.networks.listing import Listing
from lazygraph.networks.results import Fit
from lazygraph.networks.simple import SimpleGraph
from lazygraph.support.wording import listed

Result = Fit | Comparison

VERSION = 1
MISSING_LINKS = 20
# Inferred attributes start with this, so that they never replace a user's own `block` or `position`.
PREFIX = "fitted_"


def best_fit(result: Result) -> Fit:
    """The fit that the pictures and the node attributes show."""
    return result.fits[result.best] if isinstance(result, Comparison) else result


def summarise(
    result: Result, graph: SimpleGraph, settings: Mapping[str, Any], checks: bool
) -> dict[str, Any]:
    """What summary.json holds. `graph` is the network as it was read, with its counts and notes."""
    names = dict(zip(graph.nodes, node_names(graph.nodes), strict=True))
    fit = best_fit(result)
    summary: dict[str, Any] = {
        "format": "lazygraph-summary",
        "version": VERSION,
        "lazygraph": version("lazygraph"),
        "command": "compare" if isinstance(result, Comparison) else "fit",
        "settings": settings,
        "network": {"nodes": len(names), **asdict(graph.treatment), "notes": graph.notes},
    }
    if isinstance(result, Comparison):
        summary |= {
            "verdict": result.verdict,
            "best": result.best,
            "tied": list(result.tied),
            "adequate": result.adequate,
            "table": result.table.to_dict("records"),
            "left_out": result.left_out,
            "fits": {name: _describe(result.fits[name], checks) for name in result.table["family"]},
        }
    else:
        described = _describe(fit, checks)
        summary |= {
            "verdict": _verdict(fit, described),
            "family": fit.family,
            "fits": {fit.family: described},
        }
    summary["missing_links"] = [
        {"source": names[link.source], "target": names[link.target], "probability": link.probability}
        for link in result.missing_links(MISSING_LINKS)
    ]
    summary["nodes"] = {"name": list(names.values()), **node_columns(fit)}
    return dict(_plain(summary))


def node_columns(fit: Fit) -> dict[str, np.ndarray]:
    """What the fit says of each node, in the graph's order."""
    columns = {"block": fit.blocks, "block_probability": fit.block_probability}
    if fit.positions is not None:
        columns |= {f"position_{k}": values for k, values in enumerate(fit.positions.T, 1)}
    columns |= {"position_error": fit.position_error, "popularity": fit.popularity}
    return {name: values for name, values in columns.items() if values is not None}


def annotated(result: Result) -> Listing:
    """The network, with what was inferred in place of any earlier run's `fitted_` attributes."""
    graph, columns = result.simple, _plain(node_columns(best_fit(result)))
    node_data = [
        {key: value for key, value in data.items() if not str(key).startswith(PREFIX)}
        | {PREFIX + name: values[k] for name, values in columns.items()}
        for k, data in enumerate(graph.node_data or [{}] * len(graph.nodes))
    ]
    probability = np.array(_plain(result.probability(*graph.edges.T)))
    return Listing(
        graph.nodes, graph.edges, False, node_data, {**graph.edge_data, PREFIX + "probability": probability}
    )


def _describe(fit: Fit, checks: bool) -> dict[str, Any]:
    def record(value: Any, keys: str) -> dict[str, Any]:
        return {key: getattr(value, key) for key in keys.split()}

    return {
        "choice": fit.choice,
        "parameters": {name: record(value, "mean lower upper") for name, value in fit.parameters.items()},
        "agreement": record(fit.agreement, "rhat correlation restarted agreed"),
        "checks": [record(c, "name observed lower upper p_value passed") for c in fit.checks]
        if checks
        else [],
    }


def _verdict(fit: Fit, described: Mapping[str, Any]) -> str:
    failed = [check["name"] for check in described["checks"] if not check["passed"]]
    if failed:
        return f"The {fit.family} family does not fit this network. It misses these: {listed(failed)}."
    if described["checks"]:
        return f"The {fit.family} family reproduces this network in every check."
    return f"The {fit.family} family was fitted, and not checked against simulations."


def _plain(value: Any) -> Any:
    """`value` in JSON's types. Arrays keep six significant figures, and what is not finite is null."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "f":
            return value.tolist()
        return [float(f"{x:.6g}") if math.isfinite(x) else None for x in value.tolist()]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value.item() if isinstance(value, np.generic) else value

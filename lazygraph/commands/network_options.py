"""What `lazygraph fit` and `lazygraph compare` share: their options, the input and the outputs."""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lazygraph.files import FORMATS
from lazygraph.support.writing import output_folder, spare_inputs

if TYPE_CHECKING:
    from lazygraph.files.summary import Result
    from lazygraph.networks.simple import SimpleGraph

OUTPUTS = ("report.html", "summary.json", "network.graphml", "network.dot")


def add_network_options(parser: argparse.ArgumentParser) -> None:
    """Add FILE, --out, --effort and the options of `read_graph`."""
    formats = (
        "an edge list, an adjacency matrix, GML, GraphML, Pajek, Matrix Market, DOT, GEXF or SIF; gzipped too"
    )
    parser.add_argument("file", type=Path, metavar="FILE", help=formats)
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="the folder for the outputs")
    parser.add_argument("--effort", type=float, default=1.0, help="run the chains this many times as long")
    add = parser.add_argument_group("reading (found from the file unless given)").add_argument
    add("--format", choices=FORMATS)
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--separator", metavar="CHAR", help="one character, or tab, or space")
    add("--encoding", metavar="NAME", help="such as windows-1252 (default utf-8)")
    group = parser.add_argument_group("what counts as an edge")
    ways = "keep a pair that is listed either way (default), or only one listed both ways"
    group.add_argument("--direction", choices=["either", "mutual"], default="either", help=ways)
    group.add_argument("--min-weight", type=float, metavar="W", help="drop entries whose weight is smaller")
    add = group.add_mutually_exclusive_group().add_argument
    add("--weight", metavar="NAME", help="the column or attribute that holds the weights")
    add("--unweighted", dest="weight", action="store_const", const=False, help="keep entries of weight zero")


def analyse(args: argparse.Namespace, method: "Callable[[SimpleGraph], Result]", checks: bool = True) -> None:
    """Read the network, apply `method` to it, print the result and write all the outputs or none."""
    from lazygraph.files.export import write_network
    from lazygraph.files.read_graph import read_simple
    from lazygraph.files.summary import annotated, summarise
    from lazygraph.networks.results import describe

    names = ("format", "header", "separator", "encoding", "direction", "weight", "min_weight")
    options = {name: getattr(args, name) for name in names}
    graph = read_simple(args.file, **options)
    print(f"{args.file}: {describe(graph)}")
    print(*(f"  {note}" for note in graph.notes), sep="\n", flush=True)
    with output_folder(args.out) as staging:  # Opened first, so that a bad folder costs no waiting.
        for name in OUTPUTS:
            (staging / name).touch()
        spare_inputs(staging, args.out, [args.file])
        result = method(replace(graph, notes=()))  # The result would print them again.
        from lazygraph.plots.report import report

        settings = {"file": args.file.name, "seed": args.seed, "effort": args.effort, **options}
        summary = summarise(result, graph, settings, checks)
        (staging / "summary.json").write_text(json.dumps(summary, indent=1, allow_nan=False) + "\n")
        (staging / "report.html").write_text(report(result, summary), encoding="utf-8", errors="replace")
        write_network(annotated(result), staging)
    print(f"\n{result}\n\nWrote {args.out / 'report.html'} and the files beside it.")

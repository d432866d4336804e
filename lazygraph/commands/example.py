"""Run the worked examples, and write their figures.

A infers a graph's layout on a sphere. B and C ask which graph made an edge or a triangle. D counts triangles.
"""

import argparse
from importlib import import_module
from pathlib import Path

from lazygraph.support.writing import output_folder

_MODULES = {"A": "a_sphere", "B": "b_edge", "C": "c_triangle", "D": "d_triangles"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", type=lambda text: text.upper().replace("ALL", "all"), choices=[*_MODULES, "all"]
    )
    parser.add_argument(
        "--out", type=Path, default=Path("out/examples"), metavar="DIR", help="default: out/examples"
    )


def run(args: argparse.Namespace) -> None:
    with output_folder(args.out) as staging:
        for name in _MODULES if args.name == "all" else [args.name]:
            print(f"Example {name}")
            import_module(f"lazygraph.examples.{_MODULES[name]}").main(staging, args.seed)
        written = sorted(path.name for path in staging.iterdir())
    print(f"Wrote {', '.join(written)} to {args.out}")

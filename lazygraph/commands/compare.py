"""Say which family of random graphs explains a network.

Ranks the families by evidence and by held-out edges, and checks each against networks simulated from it.
DIR gets report.html, summary.json, network.graphml and network.dot.
"""

import argparse

import lazygraph as lg
from lazygraph.commands.network_options import add_network_options, analyse
from lazygraph.networks import NAMES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_network_options(parser)
    parser.add_argument(
        "--family",
        action="append",
        choices=NAMES,
        metavar="NAME",
        help=f"repeat this to compare only some of {', '.join(NAMES)}",
    )


def run(args: argparse.Namespace) -> None:
    analyse(args, lambda graph: lg.compare(graph, families=args.family, seed=args.seed, effort=args.effort))

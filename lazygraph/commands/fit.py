"""Fit one family of random graphs to a network.

Gives parameters with intervals, each node's block or position, and the likeliest missing links.
DIR gets report.html, summary.json, network.graphml and network.dot.
"""

import argparse

import lazygraph as lg
from lazygraph.commands.network_options import add_network_options, analyse
from lazygraph.networks import NAMES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_network_options(parser)
    parser.add_argument("--family", required=True, choices=NAMES, metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--chains", type=int, default=4, help="how many chains to run (default 4)")
    parser.add_argument("--no-checks", action="store_true", help="do not simulate networks from the fit")


def run(args: argparse.Namespace) -> None:
    analyse(
        args,
        lambda graph: lg.fit(graph, args.family, seed=args.seed, chains=args.chains, effort=args.effort),
        checks=not args.no_checks,
    )

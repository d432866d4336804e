"""Run benchmarks and print their tables. Each area is a module with `run(data)`, which yields rows."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.harness import HEADER

AREAS = [
    "language",
    "ising",
    "reconstruction_speed",
    "reconstruction_accuracy",
    "reconstruction_uncertainty",
    "tables",
    "networks_speed",
    "networks_accuracy",
    "interfaces",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)} (default: all)")
parser.add_argument("--data", type=Path, help="a folder of real data; without it those rows are left out")
args = parser.parse_args()
if unknown := set(args.areas) - set(AREAS):
    parser.error(f"no such area: {', '.join(sorted(unknown))}")
for area in args.areas or AREAS:
    print(f"\n### {area}\n\n{HEADER}", flush=True)
    for row in import_module(f"benchmarks.{area}").run(args.data):
        print(row.markdown(), flush=True)

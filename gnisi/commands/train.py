"""Train the graph network on simulated tables.

With no options but --out, this rebuilds the shipped weights. Run the same command again to resume an
interrupted run. Use the result with `gnisi fit --weights DIR/network.safetensors`.
"""

import argparse
import logging
import runpy
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

from gnisi.training.settings import PRESETS, Settings
from lazygraph.support.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    parser.add_argument(
        "--prior",
        metavar="FILE.py:NAME",
        help="run this Python file, and train on its NAME: a lazygraph program that gives an IsingModel",
    )
    parser.add_argument(
        "--preset", choices=PRESETS, default="default", help="'paper' is the paper's own network"
    )
    parser.add_argument(
        "--search", type=int, default=0, metavar="TRIALS", help="first search the hyperparameters with Optuna"
    )
    for setting in fields(Settings):
        text = f"{setting.metadata['help']} (default {setting.default})"
        parser.add_argument(f"--{setting.name.replace('_', '-')}", type=type(setting.default), help=text)


def run(args: argparse.Namespace) -> None:
    prior = None if args.prior is None else _load_prior(args.prior)
    from tqdm.contrib.logging import logging_redirect_tqdm

    from gnisi.training.descent import logger
    from gnisi.training.train import train

    given = {setting.name: getattr(args, setting.name) for setting in fields(Settings)}
    options = {name: value for name, value in given.items() if value is not None}
    logging.basicConfig(format="%(message)s")
    logger.setLevel(logging.INFO)
    with logging_redirect_tqdm():
        path = train(args.out, prior, seed=args.seed, preset=args.preset, search=args.search, **options)
    print(f"Wrote {path}")


def _load_prior(text: str) -> Any:
    path, _, name = text.rpartition(":")
    if not Path(path).is_file():
        raise InputError(f"--prior takes FILE.py:NAME, and {path or text} is not such a file")
    sys.path.insert(0, str(Path(path).resolve().parent))  # As Python does for a script.
    names = runpy.run_path(path)
    if name not in names:
        raise InputError(f"{path} defines no {name!r}")
    return names[name]() if callable(names[name]) else names[name]

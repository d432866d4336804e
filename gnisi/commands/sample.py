"""Draw rows from a saved model, and write them as a table.

The table has one column a variable and one row a draw. Draws are at equilibrium unless --sweeps is given.
"""

import argparse
import csv
import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from lazygraph.support.errors import InputError

if TYPE_CHECKING:
    from gnisi.ising.system import Spins

_VALUES = {"1": 1, "+1": 1, "0": -1, "-1": -1}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a model.json, from gnisi fit or IsingModel.save")
    parser.add_argument("-n", "--draws", type=int, default=1000, help="how many rows (default 1000)")
    parser.add_argument(
        "--out",
        type=Path,
        help="a .csv file, or a folder to hold samples.csv (default: standard output)",
    )
    parser.add_argument(
        "--coding", choices=["spin", "binary"], default="spin", help="write -1/1 (the default) or 0/1"
    )
    parser.add_argument(
        "--fix",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="hold a variable active (1) or inactive (-1 or 0), however its table was coded; may be repeated",
    )
    parser.add_argument("--temperature", type=float, help="sample at this temperature, not the file's")
    parser.add_argument("--sweeps", type=int, help="run this many plain Metropolis sweeps from random starts")
    parser.add_argument(
        "--effort", type=float, default=1.0, help="scales the longest search for equilibrium (default 1)"
    )
    parser.add_argument("--encoding", help="the model file's encoding (default UTF-8)")


def run(args: argparse.Namespace) -> None:
    from gnisi.ising.model import IsingModel
    from lazygraph.support.writing import output_file

    target = args.out and _target(args.out, args.model)
    model = IsingModel.load(args.model, args.encoding)
    if args.temperature is not None:
        model = model.at_temperature(args.temperature)
    fixed = _fixed(args.fix)
    spins = model.sample(args.draws, args.seed, sweeps=args.sweeps, fixed=fixed or None, effort=args.effort)
    down = "0" if args.coding == "binary" else "-1"
    if target:
        with output_file(target) as staged, staged.open("wb") as file:
            _write(file, model.names, spins, down)
    else:
        try:
            with open(sys.stdout.fileno(), "wb", closefd=False) as file:
                _write(file, model.names, spins, down)
        except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
            return
    how = "at equilibrium" if args.sweeps is None else f"after {args.sweeps:,} Metropolis sweeps"
    held = "".join(f", with {name} {'active' if spin > 0 else 'inactive'}" for name, spin in fixed.items())
    print(
        f"Wrote {len(spins):,} rows of {model.size:,} spins to {target or 'standard output'}: "
        f"coded {down}/1, {how}, at temperature {model.temperature:g}{held}.",
        file=sys.stdout if target else sys.stderr,
    )


def _target(out: Path, model: Path) -> Path:
    """The file to write. A name with any other suffix would promise a format that is not written."""
    if out.is_dir() or not out.suffix[1:].isalpha():
        out = out / "samples.csv"
    elif out.suffix.lower() != ".csv":
        raise InputError(f"--out must be a .csv file or a folder; got {out}")
    if out.resolve() == model.resolve():
        raise InputError(f"--out would overwrite the model, {model}")
    return out


def _fixed(settings: list[str]) -> dict[str, int]:
    fixed: dict[str, int] = {}
    for setting in settings:
        name, equals, value = setting.rpartition("=")
        if not equals or value not in _VALUES:
            raise InputError(f"--fix takes NAME=1, NAME=-1 or NAME=0; got {setting!r}")
        if fixed.setdefault(name, _VALUES[value]) != _VALUES[value]:
            raise InputError(f"--fix gives {name!r} two different values")
    return fixed


def _write(file: BinaryIO, names: tuple[str, ...], spins: "Spins", down: str) -> None:
    """Write CSV. The rows are built as bytes, since the csv module takes far longer than drawing them."""
    import numpy as np

    from lazygraph.files.text import as_text
    from lazygraph.support.progress import Progress

    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(map(as_text, names))
    file.write(header.getvalue().encode())
    with Progress(len(spins), "writing") as progress:
        for rows in np.array_split(spins, 1 + spins.size // 2**22):
            text = np.full((len(rows), 2 * len(names)), ord(","), np.uint8)
            text[:, ::2], text[:, -1] = (rows > 0).view(np.uint8) + ord("0"), ord("\n")
            file.write(text.tobytes().replace(b"0", down.encode()))
            progress.advance(len(rows))

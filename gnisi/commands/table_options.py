"""The options that `gnisi fit` and `gnisi compare` share."""

import argparse
from pathlib import Path
from typing import Any

from gnisi.report import FIGURE_FORMATS

_PICKS = "names, patterns such as 'MRP*', or @FILE with one name a line"


def add_table_options(parser: argparse.ArgumentParser) -> None:
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    switch = argparse.BooleanOptionalAction

    add = parser.add_argument_group("reading").add_argument
    add(
        "--variables-in-rows", "--transpose", action="store_true", help="each row is a variable, not a sample"
    )
    add("--header", action=switch, help="whether the first row holds names (default: judge by its cells)")
    add(
        "--bin-width",
        type=float,
        metavar="W",
        help="the rows are spikes (unit, time): bin them at this width",
    )
    add("--sheet", metavar="NAME", help="which sheet of a workbook, or which matrix of a .mat or .npz file")
    add("--encoding", help="for text that is neither UTF-8 nor UTF-16, such as windows-1252")
    add("--separator", metavar="S", help="a character, tab or space")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, where 1,234 leaves doubt")
    add("--missing", **many, metavar="MARK", help="further marks for a missing cell, such as 99")

    add = parser.add_argument_group("variables").add_argument
    add("--columns", "--variables", **many, metavar="NAME", help=f"fit only these: {_PICKS}")
    add("--exclude", **many, metavar="NAME", help="leave these out; given like --columns")
    add("--quantile", type=float, metavar="Q", help="active above this quantile (default 0.25 if continuous)")
    add("--threshold", type=float, metavar="T", help="active above this value")
    add("--adjust", **many, metavar="NAME", help="covariates, such as tissue, that must not appear as edges")

    add = parser.add_argument_group("fitting").add_argument
    add(
        "--method",
        default="network",
        help="network (default), pseudolikelihood, inverse-covariance or likelihood",
    )
    add(
        "--time-series", action=switch, help="whether the rows follow each other in time (default: detect it)"
    )
    add(
        "--weights",
        type=Path,
        metavar="FILE",
        help="a network from `gnisi train`, in place of the shipped one",
    )

    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the folder to write into")
    add("--fdr", type=float, default=0.05, help="the false-discovery rate (default 0.05)")
    add("--level", type=float, default=0.9, help="the intervals' level (default 0.9)")
    add("--figures", **many, choices=FIGURE_FORMATS, help="also save every figure in these formats")


def table_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The options that say how a table is read and coded."""
    from dataclasses import fields

    from gnisi.tables.options import Options

    return {field.name: getattr(args, field.name) for field in fields(Options)}

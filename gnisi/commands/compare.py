"""Find the couplings that differ between two groups, and write a report.

Give two tables, or one table and the column to split it --by. Tables are read as by `gnisi fit`.
DIR gets report.html, differences.csv, each group's model, network.graphml, network.dot and heatmap.png.
"""

import argparse
from pathlib import Path

from gnisi.commands.table_options import add_table_options, table_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the table, or the first group's")
    parser.add_argument("other", type=Path, nargs="?", metavar="OTHER", help="the second group's table")
    parser.add_argument("--by", metavar="COLUMN", help="the column that holds each row's group")
    parser.add_argument(
        "--groups",
        nargs="+",
        default=[],
        metavar="NAME",
        help="two values of that column, or one to compare with all other rows; with two tables, their names",
    )
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    from gnisi.report.folder import check_request, run_folder
    from gnisi.tables.grouping import read_groups
    from gnisi.tables.options import Options

    formats = check_request(args.fdr, args.level, args.figures)
    both = read_groups(args.file, args.other, args.by, args.groups, Options(**table_keywords(args)))
    print(both.table, flush=True)

    from gnisi.analysis.groups import compare_groups
    from gnisi.analysis.refitting import Settings
    from gnisi.report.group_report import GroupReport

    with run_folder(args.out, [args.file, args.other]) as staging:
        comparison = compare_groups(both, Settings.of(args.method, args.seed, args.time_series, args.weights))
        verdict = GroupReport(comparison, args.fdr, args.level).write(staging, formats)
    print(f"\n{verdict}\n\nWrote {args.out / 'report.html'} and the files beside it (spins are -1 and +1).")

"""Reconstruct the network behind a table, check it, and write a report.

FILE is CSV or TSV (gzipped too), Excel, Parquet, GCT, .npy, .npz or MATLAB, with one row a sample.
Binary columns keep their two values, continuous ones are cut at their 0.25 quantile, and metadata
is set aside.
DIR gets report.html, edges.csv, nodes.csv, model.json, network.graphml, network.dot and heatmap.png.
"""

import argparse
from pathlib import Path

from gnisi.commands.table_options import add_table_options, table_keywords
from lazygraph.support.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the table")
    add_table_options(parser)
    checks = parser.add_argument_group("checks").add_mutually_exclusive_group()
    checks.add_argument(
        "--test", type=Path, metavar="FILE", help="check on these rows, not on a held-out fifth"
    )
    checks.add_argument("--no-checks", action="store_true", help="skip the held-out check and the other cuts")


def run(args: argparse.Namespace) -> None:
    from gnisi.report.folder import check_request, run_folder
    from gnisi.tables.reading import read_table

    formats, keywords = check_request(args.fdr, args.level, args.figures), table_keywords(args)
    if args.test and args.adjust:
        raise InputError("--test cannot be combined with --adjust: leave it out to check on a held-out fifth")
    table = read_table(args.file, **keywords)
    print(table, flush=True)

    # These take a second to load, which a refusal need not wait for.
    from gnisi.analysis.fitting import fit
    from gnisi.report.fit_report import FitReport

    with run_folder(args.out, [args.file, args.test]) as staging:
        result = fit(table, args.seed, method=args.method, time_series=args.time_series, weights=args.weights)
        for note in result.notes:
            print(f"Note: {note.message}")
        wanted = args.test or (result.checkable and not args.no_checks)
        check = result.check(args.test, **keywords) if wanted else None
        verdict = FitReport(result, args.fdr, args.level).write(staging, formats, check, not args.no_checks)
    print(f"\n{verdict}\n\nWrote {args.out / 'report.html'} and the files beside it (spins are -1 and +1).")

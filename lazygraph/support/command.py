"""What the two commands share: common options, and errors without tracebacks."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from lazygraph.support.errors import LazygraphError
from lazygraph.support.parallel import workers


def run_command(package: str, description: str, names: Sequence[str], argv: Sequence[str] | None) -> int:
    """Parse `argv`, run a subcommand and return the exit status.

    Subcommand `name` is the module `<package>.commands.<name>`. Its docstring is the help text, and it has
    `add_arguments(parser)` and `run(args)`. It imports heavy libraries inside `run`, to keep --help quick.
    """
    parser = argparse.ArgumentParser(prog=package, description=description)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in names:
        module = import_module(f"{package}.commands.{name}")
        text = module.__doc__ or ""
        sub = subparsers.add_parser(name, help=text.partition("\n")[0], description=text)
        module.add_arguments(sub)
        sub.add_argument(
            "--seed", type=int, default=0, help="the same seed gives the same result (default 0)"
        )
        sub.add_argument("--threads", type=int, help="how many threads to use (default: one a core)")
        sub.add_argument("--cluster", metavar="ADDRESS", help="run parallel work on this Dask scheduler")
        sub.set_defaults(run=module.run)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal cannot show must not end the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = parser.parse_args(argv)
    if argv is None:  # The process is ours. Collecting garbage in imports and at exit slows a short run.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    try:
        with workers(args.threads, cluster=args.cluster):
            args.run(args)
    except KeyboardInterrupt:
        print(f"{package}: interrupted", file=sys.stderr)
        return 130
    except (LazygraphError, OSError, MemoryError) as error:
        print(f"{package}: error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 1
    return 0

"""The `gnisi` command: one module a subcommand."""

from collections.abc import Sequence

from lazygraph.support.command import run_command


def main(argv: Sequence[str] | None = None) -> int:
    """Run `gnisi` with the given arguments, and return its exit status."""
    description = "Reconstruct an Ising model from a table, with honest uncertainty."
    return run_command("gnisi", description, ["fit", "compare", "demo", "sample", "train"], argv)

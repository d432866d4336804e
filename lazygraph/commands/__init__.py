"""The `lazygraph` command: one module a subcommand."""

from collections.abc import Sequence

from lazygraph.support.command import run_command


def main(argv: Sequence[str] | None = None) -> int:
    """Run `lazygraph` with the given arguments, and return its exit status."""
    description = "Say which random graph model explains a network."
    return run_command("lazygraph", description, ["compare", "fit", "example"], argv)

"""The examples. Each runs as a script, and is installed as part of `lazygraph.examples`."""

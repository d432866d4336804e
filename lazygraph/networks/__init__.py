"""Which kind of random graph explains a network: families, their posteriors, and their comparison."""

# The built-in families, simplest first. Listing them here lets a command's --help skip importing numba.
NAMES = ("erdos-renyi", "degrees", "blocks", "sphere", "hyperbolic", "graphon")

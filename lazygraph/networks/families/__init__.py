"""The built-in families."""

from lazygraph.networks.families.blocks import Blocks
from lazygraph.networks.families.degrees import Degrees
from lazygraph.networks.families.erdos_renyi import ErdosRenyi
from lazygraph.networks.families.geometric import Hyperbolic, Sphere
from lazygraph.networks.families.graphon import Graphon
from lazygraph.networks.family import Family

FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (ErdosRenyi, Degrees, Blocks, Sphere, Hyperbolic, Graphon)
}

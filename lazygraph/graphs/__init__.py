"""Random graphs, and programs over them."""

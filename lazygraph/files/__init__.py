"""Reading networks from files, and writing them."""

FORMATS = ("edges", "matrix", "gml", "graphml", "pajek", "mtx", "dot", "gexf", "sif", "adjlist")

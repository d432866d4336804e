"""Figures, files and the report of a fit or a comparison."""

FIGURE_FORMATS = ("svg", "pdf", "png")

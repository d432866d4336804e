"""The GNisi paper's study of gene expression: python examples/gnisi_ccle.py TABLE [OUT]

TABLE holds expression levels, such as the Cancer Cell Line Encyclopedia's, with a row for each cell line and
a column for each gene, or is a GCT file. As in the paper, a gene is on above its 0.25 quantile.
"""

import sys
from pathlib import Path

import gnisi
from lazygraph import plots


def main(table: Path, out: Path = Path("out/gnisi-ccle"), seed: int = 0) -> None:
    fit = gnisi.fit(gnisi.read_table(table, quantile=0.25), seed=seed)
    print(fit)
    # There is no true network to compare with, so the model is judged on cell lines that it has not seen.
    print(fit.check())
    print(fit.nodes().sort_values("strength", ascending=False).head(10).to_string())
    plots.save(fit.plot("heatmap"), out / "couplings.png")
    plots.save(fit.plot("network"), out / "network.png")
    fit.to_pandas().to_csv(out / "edges.csv", index=False)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))

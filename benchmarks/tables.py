"""Reading beside pandas and networkx, the whole `gnisi fit` command, and how often groups differ."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import gnisi
import lazygraph as lg
from benchmarks.harness import Row, command, seconds

GENES, SAMPLES, PICKED = 20_000, 1_500, 50
SPLITS = 50  # Of each table.

_cpu_seconds = partial(seconds, repeats=2, clock=time.process_time)


def run(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _expression(folder)
        yield from _continuous(folder)
        yield from _survey(folder, "y", "n", "?")
        yield from _survey(folder, "yes", "no", "")
        yield from _survey(folder, '"yes"', '"no"', "NA")  # As R writes them.
        yield from _edge_lists(folder)
        yield _matrix(folder)
        yield from _marked_up(folder)
        if data:
            for genes, file in ((65, "ccle_mito65_samples_in_rows.csv"), (300, "ccle_300genes_in_rows.gct")):
                job = partial(_fit, data / "tables" / file, folder)
                yield Row(f"`gnisi fit` on {genes} genes, report included", "s", seconds(job, 2))
    yield _planted()
    if data:
        yield from _groups(data / "tables")


def _write_levels(path: Path, rows: list[str], columns: list[str]) -> None:
    rng = np.random.default_rng(0)
    values = rng.normal(8, 2, 1_000_000).round(5).astype(str).tolist()
    with open(path, "w") as file:
        print("name", *columns, sep=",", file=file)
        for row, start in zip(rows, rng.integers(len(values) - len(columns), size=len(rows)), strict=True):
            print(row, ",".join(values[start : start + len(columns)]), sep=",", file=file)


def _continuous(folder: Path) -> Iterator[Row]:
    """Both end with spins."""
    path = folder / "levels.csv"

    def with_pandas() -> np.ndarray:
        frame = pd.read_csv(path, index_col=0)
        return 2 * (frame > frame.quantile(0.25)).to_numpy(np.int8) - 1

    for samples, genes in ((1_500, 65), (5_000, 1_000), (200_000, 50)):
        _write_levels(path, [f"S{k}" for k in range(samples)], [f"G{k}" for k in range(genes)])
        ours, theirs = (
            _cpu_seconds(job, repeats=3) for job in (partial(gnisi.read_table, path), with_pandas)
        )
        yield Row(f"Read and cut {samples:,} × {genes:,} continuous values", "CPU s", ours, "pandas", theirs)


def _expression(folder: Path) -> Iterator[Row]:
    genes, samples = [f"G{k}" for k in range(GENES)], [f"S{k}" for k in range(SAMPLES)]
    picked = genes[:: GENES // PICKED]
    for where, rows, columns in (("rows", genes, samples), ("columns", samples, genes)):
        path = folder / f"genes_in_{where}.csv"
        _write_levels(path, rows, columns)
        ours = _cpu_seconds(
            partial(gnisi.read_table, path, columns=picked, variables_in_rows=where == "rows")
        )
        theirs = _cpu_seconds(partial(pd.read_csv, path, index_col=0), repeats=1)
        yield Row(
            f"Pick {PICKED} of {GENES:,} genes × {SAMPLES:,}, genes in {where}",
            "CPU s",
            ours,
            "pandas",
            theirs,
        )
    refusal = partial(_fit, folder / "genes_in_rows.csv", folder, "--variables-in-rows", status=1)
    yield Row(f"`gnisi fit` refuses all {GENES:,} genes", "s", seconds(refusal, 1))


def _survey(folder: Path, yes: str, no: str, missing: str) -> Iterator[Row]:
    """Like for like: the peer too must end with spins."""
    path = folder / "survey.csv"
    answers = np.random.default_rng(0).choice([yes, no, missing], (200_000, 50), p=[0.48, 0.48, 0.04])
    path.write_text("\n".join(map(",".join, [[f"q{k}" for k in range(50)], *answers.tolist()])))

    def with_pandas() -> np.ndarray:
        frame = pd.read_csv(path)
        return (frame == yes.strip('"')).to_numpy(np.int8) - (frame == no.strip('"')).to_numpy(np.int8)

    ours, theirs = _cpu_seconds(partial(gnisi.read_table, path)), _cpu_seconds(with_pandas)
    yield Row(f"Read and code 200,000 × 50 {yes}/{no} answers", "CPU s", ours, "pandas", theirs)


def _edge_lists(folder: Path) -> Iterator[Row]:
    """Both end with a networkx graph."""
    rng, path = np.random.default_rng(0), folder / "edges.txt"
    edges = list(
        zip(*rng.integers(100_000, size=(2, 500_000)).tolist(), rng.random(500_000).tolist(), strict=True)
    )
    for kind, row, peer in (
        ("numbered nodes", "{} {}\n", nx.read_edgelist),
        ("named nodes and weights", "n{},n{},{:.4f}\n", partial(nx.read_weighted_edgelist, delimiter=",")),
    ):
        path.write_text("".join(row.format(*edge) for edge in edges))
        ours, theirs = _cpu_seconds(partial(lg.read_graph, path)), _cpu_seconds(partial(peer, path))
        yield Row(f"`read_graph` on 500,000 edges, {kind}", "CPU s", ours, "networkx", theirs)


def _matrix(folder: Path) -> Row:
    graph = nx.relabel_nodes(nx.gnm_random_graph(2_000, 20_000, seed=0), "n{}".format)
    nx.to_pandas_adjacency(graph, dtype=int).to_csv(path := folder / "matrix.csv")
    ours = _cpu_seconds(partial(lg.read_graph, path))
    theirs = _cpu_seconds(lambda: nx.from_pandas_adjacency(pd.read_csv(path, index_col=0)))
    return Row("`read_graph` on a 2,000 × 2,000 matrix in CSV", "CPU s", ours, "pandas and networkx", theirs)


def _marked_up(folder: Path) -> Iterator[Row]:
    graph = nx.gnm_random_graph(10_000, 50_000, seed=0)
    nx.set_edge_attributes(graph, {edge: k / 7 + 1 for k, edge in enumerate(graph.edges)}, "weight")
    for name, write, peer in (
        ("GraphML", nx.write_graphml, nx.read_graphml),
        ("GML", nx.write_gml, nx.read_gml),
    ):
        write(graph, path := folder / f"network.{name.lower()}")
        ours, theirs = _cpu_seconds(partial(lg.read_graph, path)), _cpu_seconds(partial(peer, path))
        yield Row(f"`read_graph` on 50,000 weighted edges in {name}", "CPU s", ours, "networkx", theirs)


def _groups(tables: Path) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    sources = {
        "House": gnisi.read_table(tables / "house-votes-84.data"),
        "Supreme Court": gnisi.read_table(tables / "scotus_rehnquist.csv"),
        "Wenchuan": gnisi.read_table(tables / "wenchuan_ptsd.csv", threshold=2),
        "NLTCS": gnisi.read_table(tables / "nltcs.test.data"),
    }
    for share, split in ((0.5, "halves"), (0.15, "parts of 15% and 85%")):
        differ = []
        for table in sources.values():
            rows = table.to_pandas().to_numpy()
            for _ in range(SPLITS):
                first, second = np.split(rng.permutation(rows), [int(share * len(rows))])
                differ.append(gnisi.compare(first, second).differs())
        task = f"Random {split} that differ ({', '.join(sources)}; {len(differ)} splits)"
        yield Row(task, "%", 100 * float(np.mean(differ)))


def _planted() -> Row:
    rng, found = np.random.default_rng(0), []
    for seed in range(SPLITS):
        couplings = np.triu(rng.normal(0, 0.3, (15, 15)) * (rng.random((15, 15)) < 0.25), 1)
        changed, sign = couplings.copy(), rng.choice([-1, 1])
        changed[0, 1] += 0.4 * sign
        first = gnisi.IsingModel(changed + changed.T).sample(500, seed=2 * seed)
        comparison = gnisi.compare(
            first, gnisi.IsingModel(couplings + couplings.T).sample(2000, seed=2 * seed + 1)
        )
        found.append(comparison.selected()[0, 1] and comparison.difference[0, 1] * sign > 0)
    task = "A planted difference of ±0.4 found with its sign (15 variables, 500 and 2,000 rows)"
    return Row(task, "%", 100 * float(np.mean(found)), higher_is_better=True)


def _fit(table: Path, folder: Path, *options: str, status: int = 0) -> None:
    command("gnisi", "fit", table, "--out", folder / "out", *options, status=status)

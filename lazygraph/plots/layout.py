"""Positions in the plane whose distances follow a graph's, in time proportional to its size.

Pivot MDS (Brandes and Pich) gives the start, and stress majorization against the edges and the same pivots
refines it. In a small graph every node is a pivot, and this is the full stress model.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

# How many node-to-pivot distances a component may use, and how many components get more than a ring.
TERMS, LAID_OUT = 250_000, 60


def layout(count: int, edges: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Positions shaped (count, 2), the same every time. Nodes of one group are drawn together."""
    i, j = edges.T
    lengths, size = np.ones(len(edges)), count
    if groups is not None and len(sizes := np.unique(groups, return_counts=True)[1]) > 1:
        # Each group hangs on a hidden hub, with spokes that leave room for its members.
        member = np.unique(groups, return_inverse=True)[1]
        spoke = np.sqrt((sizes[member] + 1) / sizes.mean())
        lengths = (spoke[i] + spoke[j]) * np.where(member[i] == member[j], 0.6, 1.65)
        i, j = np.r_[i, np.arange(count)], np.r_[j, count + member]
        lengths, size = np.r_[lengths, 0.8 * spoke], count + len(sizes)
    graph = sparse.csr_array((lengths, (i.astype(np.int32), j.astype(np.int32))), shape=(size, size))
    graph = graph.maximum(graph.T)
    _, component = csgraph.connected_components(graph, directed=False)
    parts = sorted(_split(component), key=len, reverse=True)
    shapes = [
        _stress(graph[part][:, part]) if len(part) > 3 and k < LAID_OUT else _ring(len(part))
        for k, part in enumerate(parts)
    ]
    positions = np.empty((size, 2))
    positions[np.concatenate(parts)] = np.concatenate(_shelve(shapes))
    if size > count and size**2 > TERMS:  # Too few pivots to push the members of a group apart.
        return _discs(positions[:count], member)
    return positions[:count]


def _discs(positions: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Spread each group evenly over a disc, keeping its members' order around and away from its centre."""
    groups = _split(member)
    z = positions @ [1, 1j]
    centres = np.array([z[group].mean() for group in groups])
    radii = np.sqrt([len(group) for group in groups])
    gaps, nearest = KDTree(xy := np.column_stack([centres.real, centres.imag])).query(xy, [2])
    radii *= 0.85 * np.median(gaps[:, 0] / (radii + radii[nearest[:, 0]]))
    for group, centre, radius in zip(groups, centres, radii, strict=True):
        offset = z[group] - centre
        around, away = (x.argsort().argsort() / len(group) for x in (np.angle(offset), np.abs(offset)))
        z[group] = centre - radius * np.sqrt(away) * np.exp(2j * np.pi * around)
    return np.column_stack([z.real, z.imag])


def _split(labels: np.ndarray) -> list[np.ndarray]:
    """The indices that have each label."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def _ring(count: int) -> np.ndarray:
    angle = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.cos(angle), np.sin(angle)]) * max(0.5, count / (2 * np.pi))


def _stress(graph: sparse.csr_array) -> np.ndarray:
    count = graph.shape[0]
    rng = np.random.default_rng(0)
    pivots = rng.permutation(count)[: max(20, TERMS // count)]
    distance = csgraph.dijkstra(graph, indices=pivots).T
    centred = distance**2 - (distance**2).mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    start = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    # Complex numbers stand for points. The jitter parts nodes that have the same neighbours.
    z = start[:, 1] + 1j * start[:, 0]
    z *= distance.mean() / np.abs(z[:, None] - z[pivots]).mean()
    z += 0.2 * (rng.normal(size=count) + 1j * rng.normal(size=count))
    # A pivot stands for the nodes near it, so it weighs more the further away it is.
    share = np.minimum(count / len(pivots), np.maximum(distance, 1) ** 2)
    weight = np.divide(share, distance**2, out=np.zeros_like(distance), where=distance > 0)
    links = graph.tocoo()
    pull = sparse.csr_array((links.data**-2.0, (links.row, np.arange(links.nnz))), shape=(count, links.nnz))
    total, push = weight.sum(axis=1) + pull.sum(axis=1), weight * distance
    for _ in range(int(np.clip(60 * TERMS // (distance.size + links.nnz), 15, 150))):
        far, near = z[:, None] - z[pivots], z[links.row] - z[links.col]
        wanted = weight @ z[pivots] + (push / (np.abs(far) + 1e-9) * far).sum(axis=1)
        wanted += pull @ (z[links.col] + links.data * near / (np.abs(near) + 1e-9))
        z += 0.9 * (wanted / total - z)
    z -= z.mean()
    z *= np.exp(-0.5j * np.angle((z**2).sum()))  # The long axis lies level.
    # A dense graph is only a few edges across, whatever its size: give it room beside other components.
    z *= max(1, 0.3 * np.sqrt(count) / np.abs(z).mean())
    return np.column_stack([z.real, z.imag])


def _shelve(shapes: list[np.ndarray]) -> list[np.ndarray]:
    """Move the shapes into rows, left to right and top down, so that the whole is roughly square."""
    shapes = [shape - [shape[:, 0].min(), shape[:, 1].max()] for shape in shapes]
    boxes = np.array([np.abs(shape).max(axis=0) + 1 for shape in shapes])
    width = max(boxes[:, 0].max(), 1.15 * np.sqrt(boxes.prod(axis=1).sum()))
    # Pieces lower than their row stack up in a column, so that isolated nodes fill the space beside a giant.
    x = top = used = column = row = 0.0
    placed = []
    for shape, (wide, high) in zip(shapes, boxes, strict=True):
        if used + high > row:
            x, used, column = x + column, 0.0, 0.0
        if x + wide > width:
            x, top, used, column, row = 0.0, top - row, 0.0, 0.0, 0.0
        placed.append(shape + np.array([x, top - used]))
        used, column, row = used + high, max(column, wide), max(row, used + high)
    return placed

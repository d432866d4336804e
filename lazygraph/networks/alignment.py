"""Summaries of draws that are the same up to a relabelling, a rotation, a reflection or a cyclic shift."""

from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment


def consensus_blocks(labels: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's commonest block over (draws, nodes) `labels`, and the share of the draws that agree.

    Each draw is relabelled to overlap most with `reference`, and then with the first consensus. The blocks
    are numbered from the largest.
    """
    nodes = np.arange(labels.shape[1])
    for _ in range(2):
        aligned = np.sort([_relabel(draw, reference) for draw in labels], axis=0)
        run, longest, reference = np.ones(len(nodes), int), np.ones(len(nodes), int), aligned[0].copy()
        for before, row in pairwise(aligned):
            run = np.where(row == before, run + 1, 1)
            reference = np.where(run > longest, row, reference)
            longest = np.maximum(run, longest)
    rank = np.argsort(np.argsort(-np.bincount(reference), kind="stable"))
    return rank[reference], longest / len(labels)


def _relabel(draw: np.ndarray, reference: np.ndarray) -> np.ndarray:
    width = int(max(draw.max(), reference.max())) + 1
    overlap = np.bincount(draw.astype(np.int64) * width + reference, minlength=width**2).reshape(width, width)
    return linear_sum_assignment(overlap, maximize=True)[1].astype(np.int16)[draw]


def consensus_positions(
    draws: np.ndarray, symmetry: str | None, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of (draws, nodes, coordinates) positions once aligned, and each node's rms distance from it.

    `low` and `high` bound each coordinate, for the symmetries that need it.
    """
    if symmetry == "cycle":
        return _on_cycles(draws, low, high)
    mean = draws[0]
    for _ in range(3):
        if symmetry == "rotation":  # The orthogonal Procrustes problem, which allows a mirror image too.
            left, _, right = np.linalg.svd(draws.transpose(0, 2, 1) @ mean)
            draws = draws @ (left @ right)
        elif symmetry == "reflection":
            middle = (low + high) / 2
            backwards = ((draws - middle) * (mean - middle)).sum(axis=1, keepdims=True) < 0
            draws = np.where(backwards, 2 * middle - draws, draws)
        mean = draws.mean(axis=0)
    if symmetry == "rotation" and np.allclose(np.linalg.norm(draws, axis=2), 1):
        mean /= np.linalg.norm(mean, axis=1, keepdims=True)
    return mean, np.sqrt(((draws - mean) ** 2).sum(axis=2).mean(axis=0))


def _on_cycles(draws: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each coordinate is a point on its own circle, which may be turned or mirrored."""
    radius = (high - low) / (2 * np.pi)
    points = np.exp(1j * (draws - low) / radius)
    mean = points[0]
    for _ in range(3):
        straight, mirrored = ((mean * z).sum(axis=1, keepdims=True) for z in (points.conj(), points))
        points = np.where(abs(straight) >= abs(mirrored), points * straight, points.conj() * mirrored)
        points = np.exp(1j * np.angle(points))
        mean = points.mean(axis=0)
    gaps = np.angle(points * mean.conj()) * radius
    return low + np.angle(mean) % (2 * np.pi) * radius, np.sqrt((gaps**2).sum(axis=2).mean(axis=0))

"""Inputs meant to mislead the cpu back end's grid of boxes. The tests check their answers; the benchmark, their time.

Each takes a generator and a count. The space grows with the count, so that the density stays the same.
"""

from __future__ import annotations

from typing import Callable

import numpy as np
from numpy.random import Generator

from geomops._runtime.arrays import Array
from geomops._tools.scenes import (
    spoiled,
    with_first_row,
)


def _around(centers: Array, sides: Array) -> Array:
    return np.hstack([centers - sides / 2, centers + sides / 2])


def _places(rng: Generator, count: int) -> Array:
    return rng.uniform(0, 9 * count**0.5, (count, 2))


def _scattered(rng: Generator, count: int) -> Array:
    return _around(_places(rng, count), rng.uniform(5, 20, (count, 2)))


def _nested(rng: Generator, count: int) -> Array:
    """Pairs that differ in one edge, which is as far apart as centres get for their IoU."""
    pairs = count // 2
    inner = _around(7 * _places(rng, pairs), rng.uniform(5, 20, (pairs, 2)))
    outer, rows, edge = inner.copy(), np.arange(pairs), rng.integers(4, size=pairs)
    stretch = 1 / rng.choice([0.05, 0.2, 0.5, 0.7], pairs) - 1 + rng.uniform(-1e-4, 1e-4, pairs)
    outer[rows, edge] += (inner[rows, edge] - inner[rows, edge ^ 2]) * stretch
    return np.vstack([inner, outer])


def _hairlines(rng: Generator, count: int) -> Array:
    """Across the whole scene; a quarter of them stand upright."""
    lines = _around(_places(rng, count) * [0, 1] + [4.5 * count**0.5, 0], np.array([9 * count**0.5, 0.05]))
    lines[::4] = lines[::4, [1, 0, 3, 2]]
    return lines


SCENES: dict[str, Callable[[Generator, int], Array]] = {
    "scattered": _scattered,
    "lattice": lambda rng, n: _around(_places(rng, n) // 5, 2 * rng.integers(4, size=(n, 2))),
    "duplicated": lambda rng, n: np.repeat(_scattered(rng, n)[: n // 20], 20, axis=0),
    "collinear": lambda rng, n: _around(_places(rng, n) * [0, 10], rng.uniform(5, 20, (n, 2))),
    "identical": lambda rng, n: np.tile([0, 0, 5, 5], (n, 1)),
    "concentric": lambda rng, n: _around(np.zeros(2), rng.uniform(1, 100, (n, 2))),
    "all sizes": lambda rng, n: _around(_places(rng, n), rng.lognormal(1, 1.5, (n, 2))),
    "nested": _nested,
    "hairlines": _hairlines,
    "distant sites": lambda rng, n: _scattered(rng, n) + np.tile(rng.choice([-2e6, 0, 3e6], (n, 2)), 2),
    "one huge": lambda rng, n: with_first_row(_scattered(rng, n), [-50, 100, 4000, 4000]),
    "outlier": lambda rng, n: with_first_row(_scattered(rng, n), [1e9, 1e9, 2e9, 2e9]),
    "map coordinates": lambda rng, n: _scattered(rng, n) / 4 + 5.4e6,
    "areas underflow": lambda rng, n: _scattered(rng, n) * 5e-24,
    "areas overflow": lambda rng, n: _scattered(rng, n) * 1.2e18,
    "inverted": lambda rng, n: _around(_places(rng, n), rng.uniform(-10, 20, (n, 2))),
    "not finite": lambda rng, n: spoiled(rng, _scattered(rng, n)),
}

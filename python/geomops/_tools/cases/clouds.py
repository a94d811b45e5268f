"""Inputs meant to mislead the cpu back end's spatial search. The tests check their answers; the benchmark, their time.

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


def _cube(rng: Generator, count: int) -> Array:
    half_side = 0.28 * count ** (1 / 3)
    return rng.uniform(-half_side, half_side, (count, 3))


CLOUDS: dict[str, Callable[[Generator, int], Array]] = {
    "uniform": _cube,
    "sorted": lambda rng, n: np.sort(_cube(rng, n), axis=0),
    "lattice": lambda rng, n: np.round(2 * _cube(rng, n)) / 2,
    "duplicated": lambda rng, n: np.repeat(_cube(rng, n)[: n // 20], 20, axis=0),
    "collinear": lambda rng, n: _cube(rng, n) * [0, 25, 0],
    "identical": lambda rng, n: np.ones((n, 3)),
    "ever denser": lambda rng, n: _cube(rng, n) * np.linspace(9, 0, n)[:, None],
    "map coordinates": lambda rng, n: _cube(rng, n) + np.array([512e3, 5.4e6, 300]),
    "very far": lambda rng, n: _cube(rng, n) + np.array([0, 1e12, -1e12]),
    "outlier": lambda rng, n: with_first_row(_cube(rng, n), [1e30] * 3),
    "not finite": lambda rng, n: spoiled(rng, _cube(rng, n)),
}

import numpy as np
import pytest

from geomops import voxel_reduce
from geomops._tools.cases.voxels.scenes import random_cells
from support.common import (
    FLOAT_TYPES,
    LAYOUTS,
    assert_refused,
    assert_same,
    assert_same_quotients,
    cast,
    each,
    each_refusal,
    zeros,
)
from voxels import reference

EACH_REDUCTION = pytest.mark.parametrize("reduce", ["mean", "sum", "max"])


def check(features, cells, reduce):
    compare = assert_same_quotients if reduce == "mean" else assert_same
    compare(voxel_reduce(features, cells, reduce), reference.voxel_reduce(features, cells, reduce))


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


@pytest.mark.parametrize("size", [0, 1, 64, 65, 129, 513, 1025, 4097])
def test_sizes(backend, rng, size):
    check(normal(rng, size, 4), random_cells(rng, size, (2, 3, 20, 9)), "mean")


@EACH_REDUCTION
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("channels", [0, 1, 64, 129])
def test_channels_and_odd_values(backend, rng, channels, dtype, reduce):
    features = normal(rng, 60, channels)
    features.flat[::23] = rng.choice([np.nan, np.inf, -np.inf], len(features.flat[::23]))
    check(cast(features, dtype), random_cells(rng, 60, (2, 1, 3, 3)), reduce)


@EACH_REDUCTION
def test_one_full_voxel(backend, rng, reduce):
    check(normal(rng, 1300, 3), np.full((1300, 4), 7), reduce)


def test_runs_that_cross_the_shares_of_cores(backend, rng):
    cells = np.repeat(np.arange(14), [1, 63, 2, 62, 65, 700, 1, 1, 127, 128, 129, 3, 257, 64])[:, None] * [0, 1, 0, 1]
    check(normal(rng, len(cells), 2), rng.permutation(cells), "sum")


@each(
    "extents",
    {
        "30_kitti_grids": (30, 41, 1600, 1408),
        "three_digits": (2**30, 2**20, 2**20, 3),
        "four_digits": (2**30,) * 4,
        "index_only": (1, 1, 1, 2**30),
    },
)
def test_wide_cells(backend, rng, extents):
    choices = np.vstack([rng.integers(extents, size=(3, 4)), np.subtract(extents, 1)])
    check(normal(rng, 700, 2), np.take_along_axis(choices, rng.integers(4, size=(700, 4)), axis=0), "sum")


@pytest.mark.slow
@pytest.mark.backends("cpu", "sim")
def test_several_passes_over_long_runs(backend, rng):
    """Long enough that cores share a merge, which must keep the order of the pass before."""
    cells = rng.integers(6, size=(40_000, 4)) * [6, 8, 319, 281]
    check(normal(rng, len(cells), 1), cells, "sum")


def test_the_first_voxel_is_kept_when_no_row_is_left_out(backend):
    points = np.array([[0.2, 0.2, 0.2], [0.4, 0.6, 0.8], [2.5, 1.5, 0.5]], np.float32)
    means, _, inverse = voxel_reduce(points, [[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 1, 2]])
    np.testing.assert_allclose(means, [[0.3, 0.4, 0.5], [2.5, 1.5, 0.5]], rtol=1e-6)
    assert inverse.tolist() == [0, 0, 1]


def test_every_row_is_left_out(backend, rng):
    check(normal(rng, 70, 2), np.full((70, 4), -(2**40)), "max")


@each("layout", LAYOUTS)
def test_views(backend, rng, layout):
    features, cells = normal(rng, 50, 3), random_cells(rng, 50, (2, 2, 2, 2))
    assert_same(voxel_reduce(layout(features), layout(cells), "sum"), reference.voxel_reduce(features, cells, "sum"))


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_transposed_features(backend, rng, dtype):
    check(np.asfortranarray(cast(normal(rng, 600, 67), dtype)), random_cells(rng, 600, (2, 3, 4, 5)), "max")


def test_padded(backend, rng):
    arguments = normal(rng, 50, 3), random_cells(rng, 50, (2, 2, 2, 2)), "max"
    reduced, cells, inverse = reference.voxel_reduce(*arguments)
    expected = reference.padded(reduced, 50, 0), reference.padded(cells, 50, -1), inverse, np.array([len(cells)])
    assert_same(voxel_reduce(*arguments, padded=True), expected)


@pytest.mark.backends("numpy", "cpu")
@EACH_REDUCTION
def test_float64(backend, rng, reduce):
    check(rng.normal(5e6, size=(90, 9)), random_cells(rng, 90, (2, 2, 2, 2)), reduce)


@each_refusal(
    ({"features": zeros(4, 2)}, ValueError, "(5, C)"),
    ({"cells": zeros(5, 3, dtype=int)}, ValueError, "(N, 4)"),
    ({"cells": zeros(5, 4)}, TypeError, "must hold integers"),
    ({"cells": np.full((5, 4), 2**30)}, ValueError, "at most 1073741823"),
    ({"reduce": "min"}, ValueError, "'mean', 'sum' or 'max'"),
)
def test_refusals(refusal):
    assert_refused(refusal, voxel_reduce, features=zeros(5, 2), cells=zeros(5, 4, dtype=int))

import numpy as np
import pytest

from geomops import voxel_neighbors
from geomops._tools.cases.voxels.scenes import SECOND_SHAPE, random_cells
from support.common import LAYOUTS, assert_refused, assert_same, each, each_refusal, zeros
from voxels import reference

EACH_KIND = each("kind", {"submanifold": {"submanifold": True}, "strided": {"stride": 2, "padding": 1}})


def check(*arguments, **options):
    assert_same(voxel_neighbors(*arguments, **options), reference.voxel_neighbors(*arguments, **options))


@EACH_KIND
@pytest.mark.parametrize("size", [0, 1, 65, 513, 1025])
def test_sizes(backend, rng, size, kind):
    check(random_cells(rng, size, (2, 5, 12, 13)), (5, 12, 13), 3, **kind)


@pytest.mark.parametrize("submanifold", [False, True])
@pytest.mark.parametrize(
    ("kernel", "stride", "padding", "dilation"),
    [
        (1, 1, 0, 1),
        (1, 2, 0, 1),
        (2, 2, 0, 1),
        (3, 1, 2, 1),
        (3, 2, 1, 2),
        ((3, 1, 1), (2, 1, 1), 0, 1),
        ((1, 5, 7), (1, 3, 4), (0, 2, 5), (1, 2, 2)),
        ((4, 2, 5), (6, 5, 3), 9, (4, 1, 3)),
    ],
)
def test_kernels(backend, rng, kernel, stride, padding, dilation, submanifold):
    options = {"stride": stride, "padding": padding, "dilation": dilation, "submanifold": submanifold}
    check(random_cells(rng, 120, (2, 5, 6, 7)), (5, 6, 7), kernel, **options)


@EACH_KIND
@each("grid", {"30_kitti_grids": (30, *SECOND_SHAPE), "largest": (2**30, *[2**20] * 3)})
def test_the_corners_of_wide_grids(backend, rng, grid, kind):
    """No line, slice or cloud wraps into the next."""
    check(rng.integers(-2, 2, (300, 4)) % grid, grid[1:], 3, **kind)


@EACH_KIND
def test_many_inputs_for_a_few_outputs(two_simulated_cores, rng, kind):
    """The stretch of inputs that a tile reads is longer than fits on chip, and equal cells straddle its parts."""
    few, many = random_cells(rng, 30, (1, 1, 40, 40)), random_cells(rng, 5000, (1, 1, 40, 20)) | [0, 1, 0, 0]
    check(np.vstack([few, many]), (2, 40, 40), 3, **kind)


@EACH_KIND
def test_padding_with_one_cell(two_simulated_cores, rng, kind):
    cells = np.where(rng.random((3000, 1)) < 0.2, random_cells(rng, 3000, (1, 5, 12, 13)), [0, 1, 5, 5])
    check(cells, (5, 12, 13), 3, **kind)


@pytest.mark.parametrize("dilation", [16, 17])
def test_positions_far_apart(backend, rng, dilation):
    check(random_cells(rng, 150, (2, 1, 3, 50)), (1, 3, 50), (1, 2, 4), dilation=(1, 1, dilation), submanifold=True)


@pytest.mark.parametrize("submanifold", [False, True])
def test_the_largest_kernel(two_simulated_cores, rng, submanifold):
    check(random_cells(rng, 30, (2, 48, 48, 48)), (48, 48, 48), 16, stride=16, submanifold=submanifold)


@EACH_KIND
def test_every_row_is_left_out(backend, kind):
    check(np.full((9, 4), -1), (3, 3, 3), 3, **kind)


@each("layout", LAYOUTS)
def test_views(backend, rng, layout):
    cells = random_cells(rng, 40, (2, 3, 3, 3)).astype(np.int64)
    assert_same(voxel_neighbors(layout(cells), (3, 3, 3), 2), reference.voxel_neighbors(cells, (3, 3, 3), 2))


@EACH_KIND
@pytest.mark.parametrize("limit", [None, 0, 9, 10**30])
def test_padded(backend, rng, kind, limit):
    arguments = random_cells(rng, 100, (2, 5, 6, 7)), (5, 6, 7), 3
    expected = reference.voxel_neighbors(*arguments, **kind)
    rows = min(100 if "submanifold" in kind else 800, 800 if limit is None else limit)
    full = (reference.padded(part, rows, -1) for part in expected)
    assert_same(
        voxel_neighbors(*arguments, **kind, max_output=limit, padded=True), (*full, np.array([len(expected[0])]))
    )


def test_padded_calls_chain(backend, rng):
    cells = voxel_neighbors(random_cells(rng, 20, (2, 8, 8, 8)), (8, 8, 8), 3, stride=2, padding=1, padded=True)[0]
    expected = reference.voxel_neighbors(cells[cells[:, 0] >= 0], (4, 4, 4), 2, stride=2)
    assert_same(voxel_neighbors(cells, (4, 4, 4), 2, stride=2), expected)


@EACH_KIND
def test_a_cut_raises_unless_padded(backend, kind):
    with pytest.raises(ValueError, match="max_output is 1, but there are 2 output cells"):
        voxel_neighbors([[0, 0, 0, 0], [1, 0, 0, 0]], (3, 3, 3), 3, max_output=1, **kind)


@each_refusal(
    ({"cells": [[0, 1, 3, 1]]}, ValueError, "within shape (3, 3, 3), got [0, 1, 3, 1]"),
    ({"cells": zeros(2**20, 4, dtype=np.int32)}, ValueError, "at most 16777216"),
    ({"shape": (3, 3)}, ValueError, "3 numbers"),
    ({"shape": (3, 3, 2**20 + 1)}, ValueError, "from 1 to 1048576"),
    ({"kernel_size": 0}, ValueError, "from 1 to"),
    ({"kernel_size": 4}, ValueError, "must give 1 to"),
    ({"kernel_size": 17}, ValueError, "at most 4096"),
    ({"stride": 1.5}, TypeError, "an integer"),
    ({"padding": -1}, ValueError, "from 0 to"),
    ({"max_output": -1}, ValueError, "at least 0"),
)
def test_refusals(refusal):
    assert_refused(refusal, voxel_neighbors, cells=[[0, 1, 1, 1]], shape=(3, 3, 3), kernel_size=3)

"""mmcv's voxelising after `register_mmcv`, against its own wrapper over a plain loop."""

import pytest
from mmcv.ops import Voxelization, voxelization

import torch
from ports.porting import Watch, unported
from support.torch_references import random_points

SIZE, RANGE = [0.16, 0.3, 2], [0, -0.9, -3, 0.8, 0.9, 1]
SCATTERED = torch.cat(
    [random_points(400) * torch.tensor([1, 2.4, 5]) - torch.tensor([0.1, 1.2, 3.5]), random_points(400)], 1
)
CLOUDS = {
    "scattered": SCATTERED,
    "on edges": (SCATTERED[:, :3] / torch.tensor(SIZE)).round() * torch.tensor(SIZE),
    "not finite": SCATTERED.where(SCATTERED < 0.5, torch.tensor([torch.nan, torch.inf, -1e30] * 2)),
    "all outside": SCATTERED + 10,
    "empty": SCATTERED[:0],
    "float64 view": SCATTERED.double()[::2],
}


@pytest.mark.parametrize(("max_points", "max_voxels"), [(100, 1000), (2, 1000), (3, 7), (0, 7), (3, 0), (-1, -1)])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_voxelization(cloud, max_points, max_voxels):
    layer = Voxelization(SIZE, RANGE, max_points, max_voxels)
    with unported():
        expected = layer(CLOUDS[cloud])
    with Watch() as watch:
        result = layer(CLOUDS[cloud])
    torch.testing.assert_close(result, expected, rtol=0, atol=0, equal_nan=True)
    # The wrapper keeps two small tensors and the count on the host, and reads that count thrice.
    hard = max_points >= 0
    assert watch.waits == ["aten::lift_fresh"] * 2 + ["aten::_local_scalar_dense"] * (1 + 3) * hard


@pytest.mark.parametrize("side", [2.0**-8, 2.0**-9, 2.0**-17])
def test_cells_that_differ_in_any_bits_of_their_number_stay_apart(side):
    corners = torch.cartesian_prod(*[torch.tensor([0, side, 0.5, 1 - side])] * 3)
    voxels, cells, counts = voxelization(corners.repeat(3, 1), [side] * 3, [0, 0, 0, 1, 1, 1], 4, 100)
    torch.testing.assert_close((voxels[:, 2], cells), (corners, (corners / side).int().flip(1)), rtol=0, atol=0)
    assert counts.tolist() == [3] * 64


def test_cells_come_in_the_order_of_their_first_points():
    points = torch.tensor([[2.5, 0, 0], [9, 0, 0], [0, 1, 0], [2, 0, 0], [2.1, 0, 0], [1, 0, 0]])
    voxels, cells, counts = voxelization(points, [1, 1, 1], [0, 0, 0, 3, 2, 1], 2, 2)
    assert (voxels[..., 0].tolist(), cells.tolist(), counts.tolist()) == (
        [[2.5, 2], [0, 0]],
        [[0, 0, 2], [0, 1, 0]],
        [2, 1],
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SCATTERED[:, :2], SIZE, RANGE), "at least 3 columns"),
        ((SCATTERED, SIZE, RANGE[:4]), r"coors_range must have shape \(6\)"),
        ((SCATTERED, [0, 1, 1], RANGE), "must make a grid"),
        ((SCATTERED, SIZE, RANGE[::-1]), "must make a grid"),
        ((SCATTERED, [1e-7] * 3, RANGE), "must make a grid"),
    ],
)
def test_what_makes_no_grid_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        voxelization(*arguments)
